"""Matrices of a metric between responses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seqkernel.core.cluster import spread
from seqkernel.core.machine import require_memory
from seqkernel.core.notices import counted, first_few, notify
from seqkernel.similarity.metrics import Metric, floor_of
from seqkernel.similarity.products import Products, products_of
from seqkernel.similarity.responses import AnySettings, Responses
from seqkernel.similarity.settings import Settings
from seqkernel.similarity.sources import Progress

_BLOCK_ROWS = 256
_SCANT = 2  # So few shared k-mers, of a sample, may as well be none.


def require_matrix(rows: int, columns: int, copies: int = 1) -> None:
    what = f"a matrix of {rows:,} by {columns:,}"
    require_memory(
        8 * rows * columns * copies,
        what,
        "keep only the near pairs, with --top or similarity_graph",
    )


def notify_saturated(
    pairs: int, examples: list[str], metric: Metric, settings: AnySettings
) -> bool:
    if not (pairs and metric in (Metric.distance, Metric.ani) and isinstance(settings, Settings)):
        return False
    none = "no" if settings.sample == 1 else "next to no"
    notify(
        f"{none} k-mer is shared in {counted(pairs, 'pair')} ({first_few(examples, pairs)}), "
        f"so the distance saturated there: try a -k below {settings.k}"
        + (f" or a --sample below {settings.sample}" if settings.sample > 1 else "")
    )
    return True


class Comparison:
    """Queries against targets, or the targets among themselves."""

    def __init__(
        self, targets: Responses, queries: Responses | None = None, threads: int | None = None
    ) -> None:
        self.targets, self.threads = targets, threads
        self.square = queries is None
        self.queries = targets if queries is None else queries
        require_matrix(len(self.queries.ids), len(targets.ids))
        self._products = products_of(targets, self.queries)
        self._warned = False

    def matrix(self, metric: Metric, progress: Progress | None = None) -> np.ndarray:
        metric.require(isinstance(self.targets.settings, Settings))
        weights = np.ones(self._products.templates, np.float32)
        sizes = self.queries.sizes, self.targets.sizes
        matrix, apart, examples = self._matrix(metric, weights, *sizes, progress)
        if not self._warned:
            self._warned = notify_saturated(apart, examples, metric, self.targets.settings)
        return matrix

    def resampled(self, count: int, seed: int) -> Iterator[np.ndarray]:
        """Distances among the targets, each time with their templates drawn with replacement."""
        rng, width = np.random.default_rng(seed), self._products.templates
        for _ in range(count):
            weights = np.bincount(rng.integers(max(width, 1), size=width), minlength=width)
            sizes = self._products.squares(weights)
            yield self._matrix(Metric.distance, weights.astype(np.float32), sizes, sizes, None)[0]

    def _matrix(
        self,
        metric: Metric,
        weights: np.ndarray,
        query_sizes: np.ndarray,
        target_sizes: np.ndarray,
        progress: Progress | None,
    ) -> tuple[np.ndarray, int, list[str]]:
        """The matrix, the number of pairs with nothing in common, and some of those."""
        out = np.empty((len(query_sizes), len(target_sizes)))
        k, floor = self.targets.settings.k, floor_of(target_sizes)

        mirrored = self.square and metric is not Metric.containment
        scant = _SCANT if getattr(self.targets.settings, "sample", 1) > 1 else 0
        sizes = query_sizes, target_sizes
        work = _Rows(self._products, metric, k, floor, weights, *sizes, mirrored, scant)
        apart, examples = 0, list[str]()
        starts = range(0, len(out), _BLOCK_ROWS)
        for start, (values, count, pairs) in zip(
            starts, spread(work, starts, self.threads), strict=True
        ):
            stop, width = start + len(values), values.shape[1]
            out[start:stop, :width] = values
            if mirrored:
                out[:width, start:stop] = values.T
            apart += count
            examples += [f"{self.targets.ids[j]}/{self.queries.ids[start + i]}" for i, j in pairs]
            if progress:
                progress((stop / len(out)) ** (2 if mirrored else 1))
        if mirrored and metric is not Metric.similarity:
            np.fill_diagonal(out, metric.of(np.ones(1), k, floor))  # For zero responses too.
        return out, apart, examples


@dataclass(frozen=True)
class _Rows:
    """A block of a matrix's rows: up to the diagonal, if the rest is `mirrored`."""

    products: Products
    metric: Metric
    k: int
    floor: float
    weights: np.ndarray
    query_sizes: np.ndarray
    target_sizes: np.ndarray
    mirrored: bool
    scant: int  # A pair that shares no more templates is as good as unrelated.

    def __call__(self, start: int) -> tuple[np.ndarray, int, list[tuple[int, int]]]:
        stop = min(start + _BLOCK_ROWS, len(self.query_sizes))
        width = stop if self.mirrored else len(self.target_sizes)
        kernel = self.products.between(start, stop, width, self.weights)
        ours = self.query_sizes[start:stop, None].astype(float)
        contained = self.metric is Metric.containment
        norms = ours if contained else np.sqrt(ours * self.target_sizes[:width])
        apart = (kernel <= self.scant) & (kernel < norms)
        if self.mirrored:
            apart[:, start:] = np.tril(apart[:, start:])
        kernel /= np.maximum(norms, 1)
        pairs = [divmod(at, width) for at in np.flatnonzero(apart)[:3].tolist()]
        return self.metric.of(kernel, self.k, self.floor), int(np.count_nonzero(apart)), pairs
