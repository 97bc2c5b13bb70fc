"""An index: targets on shelves, and the exact search through them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np

from seqkernel.core.cluster import spread
from seqkernel.core.inputs import batches, bounds_of, counting
from seqkernel.core.notices import counted, first_few, notify
from seqkernel.core.records import distinct_ids
from seqkernel.similarity.comparison import notify_saturated
from seqkernel.similarity.metrics import Metric, floor_of
from seqkernel.similarity.responses import AnySettings, Responses, stream
from seqkernel.similarity.settings import Settings
from seqkernel.similarity.shelves import Hits, Shelf, Wanted, loads, shelved
from seqkernel.similarity.sources import Progress, Source

SHORTEST_QUERY = 1000
_TOP = 10
_BLOCK_QUERIES = 256
_BLOCK_ENTRIES = 1 << 18


@dataclass(frozen=True)
class Request:
    """Which hits to give, and by what metric. A threshold of containment is `min_similarity`."""

    metric: Metric
    top: int | None = None
    min_similarity: float | None = None
    min_ani: float | None = None

    def __post_init__(self) -> None:
        if self.top is not None and not (isinstance(self.top, Integral) and self.top >= 1):
            raise ValueError(f"top must be a whole number of at least 1, not {self.top!r}")
        for name, most in ("min_similarity", 1), ("min_ani", 100):
            if getattr(self, name) is not None and not 0 < getattr(self, name) <= most:
                raise ValueError(f"{name} must be above 0 and at most {most}")
        if self.min_ani is not None and self.min_ani <= 1:
            raise ValueError("min_ani is in percent, such as 95")
        if self.min_ani is not None and self.metric is Metric.containment:
            raise ValueError("min_ani does not go with containment: use min_similarity")

    def wanted(self, settings: AnySettings) -> Wanted:
        for metric in (self.metric, *([Metric.ani] if self.min_ani else [])):
            metric.require(isinstance(settings, Settings))
        by_ani = math.exp(settings.k * (self.min_ani / 100 - 1)) if self.min_ani else 0.0
        by_ani *= 1 - 1e-12  # So that rounding loses no pair that is exactly at the threshold.
        least = max(float(self.min_similarity or 0), by_ani)
        return Wanted(
            self.top or (None if least else _TOP), least, self.metric is Metric.containment
        )


@dataclass(frozen=True)
class Found:
    """The hits of a block of queries: each query's in turn, best first."""

    ids: list[str]  # Of the queries.
    hits: Hits
    values: np.ndarray  # In the metric.

    def triples(self) -> Iterator[tuple[int, int, float]]:
        columns = self.hits.queries, self.hits.targets, self.values
        return zip(*(column.tolist() for column in columns), strict=True)


@dataclass(frozen=True)
class Index:
    settings: AnySettings
    ids: list[str] = field(default_factory=list)
    shelves: tuple[Shelf, ...] = ()
    origins: tuple[dict[str, Any], ...] = ()  # Where the command line read the targets.

    @classmethod
    def of(cls, responses: Responses, threads: int | None) -> "Index":
        parts = batches(_entries(responses), _BLOCK_ENTRIES)
        return cls(responses.settings)._with((responses.between(*part) for part in parts), threads)

    def added(
        self, sources: Sequence[Source], threads: int | None, progress: Progress | None = None
    ) -> "Index":
        """With more targets. The settings stay."""
        blocks = stream(sources, self.settings, threads, progress, checked=bool(self.ids))
        grown = self._with(blocks, threads)
        if self.ids and isinstance(self.settings, Settings):
            _notify_outgrown(
                grown.ids[len(self.ids) :], grown.sizes[len(self.ids) :], self.settings
            )
        return grown

    def search(
        self,
        blocks: Iterable[Responses],
        request: Request,
        threads: int | None,
        own: bool = False,
        progress: Progress | None = None,
    ) -> Iterator[Found]:
        """With `own`, the queries are the targets, none is its own hit, and progress is known."""

        def tasks() -> Iterator[tuple[Responses, int]]:
            done = 0
            for block in blocks:
                costs = np.maximum(_entries(block), _BLOCK_ENTRIES // _BLOCK_QUERIES)
                for start, stop in batches(costs, _BLOCK_ENTRIES):
                    yield block.between(start, stop), done + start if own else len(self.ids)
                    if progress:
                        progress((done + start) / len(self.ids))
                done += len(block.ids)

        work = partial(_search, self.shelves, request.wanted(self.settings))
        floor, apart, examples = floor_of(self.sizes), 0, list[str]()
        alone: list[str] = []
        for ids, sizes, hits in spread(work, tasks(), threads):
            if not own:
                lonely = np.setdiff1d(hits.queries, hits.queries[hits.values > 0])
                alone += [ids[query] for query in lonely[sizes[lonely] > 0]]
            none = (hits.values == 0) & (sizes[hits.queries] > 0) & (self.sizes[hits.targets] > 0)
            apart += int(none.sum())
            for at in np.flatnonzero(none)[: 3 - len(examples)]:
                examples.append(f"{ids[hits.queries[at]]}/{self.ids[hits.targets[at]]}")
            yield Found(ids, hits, request.metric.of(hits.values, self.settings.k, floor))
        if not notify_saturated(apart, examples, request.metric, self.settings) and alone:
            notify(
                f"{counted(len(alone), 'record')} ({first_few(alone)}) shared nothing with any "
                "target, so the first targets stand in as hits"
            )

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.concatenate([shelf.sizes for shelf in self.shelves])

    def _with(self, blocks: Iterable[Responses], threads: int | None) -> "Index":
        ids = list(self.ids)

        def named() -> Iterator[Responses]:
            for load in loads(blocks):
                ids.extend(load.ids)
                yield load

        shelves = tuple(spread(shelved, named(), threads, ahead=1))
        return replace(self, ids=distinct_ids(ids), shelves=self.shelves + shelves)


def _notify_outgrown(ids: list[str], sizes: np.ndarray, settings: Settings) -> None:
    """The rule for k leaves the longest of the first targets under a fifth of all k-mers."""
    if settings.alphabet.size is None:
        return
    possible = settings.alphabet.size ** min(settings.k, 32) / (1 + settings.layer.canonical)
    if names := [ids[at] for at in np.flatnonzero(sizes * settings.sample > possible / 5)]:
        notify(
            f"k = {settings.k} is too small for {counted(len(names), 'new target')} "
            f"({first_few(names)}), which any query will match by chance: index everything anew"
        )


def _entries(responses: Responses) -> np.ndarray:
    if isinstance(responses.settings, Settings):
        return responses.sizes
    return np.full(len(responses.ids), responses.entries // len(responses.ids))


def _search(
    shelves: Sequence[Shelf], wanted: Wanted, task: tuple[Responses, int]
) -> tuple[list[str], np.ndarray, Hits]:
    queries, own = task
    firsts = bounds_of(np.array([len(shelf) for shelf in shelves]))
    parts = []
    for shelf, first in zip(shelves, firsts.tolist(), strict=False):
        hits = shelf.nearest(queries, wanted, own - first)
        parts.append(hits._replace(targets=hits.targets + first))
    hits, count = Hits.joined(parts), len(queries.ids)
    if wanted.top and not wanted.least:
        hits = Hits.joined([hits, _strangers(hits, count, own, wanted.top, int(firsts[-1]))])
    order = np.lexsort((hits.targets, -hits.values, hits.queries))
    if wanted.top:
        order = order[counting(np.bincount(hits.queries, minlength=count)) < wanted.top]
    return queries.ids, queries.sizes, Hits(*(part[order] for part in hits))


def _strangers(hits: Hits, count: int, own: int, top: int, targets: int) -> Hits:
    """For queries with too few hits, the first targets that have nothing in common with them."""
    short = np.flatnonzero(np.bincount(hits.queries, minlength=count) < top)
    queries, firsts = np.divmod(
        np.arange(len(short) * min(top + 1, targets)), min(top + 1, targets)
    )
    queries = short[queries]
    new = ~np.isin(queries * targets + firsts, hits.queries * targets + hits.targets)
    new &= firsts != own + queries
    return Hits(queries[new], firsts[new], np.zeros(np.count_nonzero(new)))
