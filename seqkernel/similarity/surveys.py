"""One reading of some strings: what they are like and, given settings, their tallies."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import chain

import numpy as np

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.cluster import is_spread, spread
from seqkernel.core.exact import Tally
from seqkernel.core.machine import in_threads, thread_count
from seqkernel.core.recognition import Evidence
from seqkernel.loops.letters import count_nonzero
from seqkernel.similarity.settings import Options, Settings, choose
from seqkernel.similarity.sources import Block, Progress, Source, strings_only

_LETTER_BINS = 1 << 14


@dataclass
class Survey:
    alphabet: Alphabet
    evidence: Evidence
    ids: list[str]
    known: np.ndarray  # Letters of each input.
    longest: np.ndarray  # Known letters of its longest record.
    unknown: np.ndarray
    tally: Tally | None
    usage: np.ndarray = field(default_factory=lambda: np.zeros(1))  # Of each letter of text.

    @classmethod
    def of(cls, block: Block, alphabet: Alphabet, settings: Settings | None) -> "Survey":
        records = strings_only(block)
        inputs = alphabet.encode(records)
        known = count_nonzero(inputs.values, inputs.starts)
        tally = settings.layer.tally(inputs) if settings else None
        unknown = inputs.sizes - known
        survey = cls(alphabet, Evidence.of(records), records.ids, known, known, unknown, tally)
        if not alphabet.molecular:
            bins = inputs.values.astype(np.uint32) % (_LETTER_BINS - 3)
            survey.usage = np.bincount(bins, minlength=_LETTER_BINS)
        return survey

    @classmethod
    def joined(cls, parts: Sequence["Survey"]) -> "Survey":
        tallies = [part.tally for part in parts if part.tally is not None]
        return cls(
            parts[0].alphabet,
            reduce(operator.add, (part.evidence for part in parts)),
            list(chain.from_iterable(part.ids for part in parts)),
            np.concatenate([part.known for part in parts]),
            np.concatenate([part.longest for part in parts]),
            np.concatenate([part.unknown for part in parts]),
            Tally.joined(tallies) if len(tallies) == len(parts) else None,
            reduce(operator.add, (part.usage for part in parts)),
        )

    @property
    def keys(self) -> int:
        return 0 if self.tally is None else len(self.tally.keys)

    def merged(self, name: str) -> "Survey":
        return replace(
            self,
            ids=[name],
            known=self.known.sum(keepdims=True),
            longest=self.longest.max(keepdims=True),
            unknown=self.unknown.sum(keepdims=True),
            tally=None if self.tally is None else self.tally.merged(),
        )

    def choose(self, options: Options) -> Settings:
        usage = self.usage.astype(float)
        variety = usage.sum() ** 2 / max(usage @ usage, 1)
        return choose(options, self.alphabet, self.known, self.longest, variety)


def surveys(
    sources: Sequence[Source],
    look: Callable[[Block], Survey],
    threads: int | None,
    progress: Progress | None = None,
) -> Iterator[Survey]:
    """In order, one for each block, or for each source that is one input."""
    report = progress or (lambda share: None)

    def blocks() -> Iterator[Block]:
        for done, source in enumerate(sources, 1):
            yield from source.read()
            if len(sources) > 1:
                report(done / len(sources))

    if sources[0].name is None:
        yield from spread(look, blocks(), threads)
        return
    # Decompression is serial, so many files go one to a thread, and a few are shared out.
    many = is_spread() or len(sources) >= thread_count(threads)
    whole = partial(_of_source, look=look, threads=1 if many else threads)
    for done, survey in enumerate(spread(whole, sources, threads if many else 1), 1):
        report(done / len(sources))
        yield survey


def _of_source(source: Source, look: Callable[[Block], Survey], threads: int | None) -> Survey:
    return _as_one(in_threads(look, source.read(), threads), source.name or "")


def _as_one(parts: Iterable[Survey], name: str) -> Survey:
    """Merge whenever the pile has doubled, so that deep reads cost their distinct k-mers only."""
    pile: list[Survey] = []
    size, limit = 0, 1 << 22
    for part in parts:
        pile.append(part)
        size += part.keys + 8 * len(part.ids)
        if size > limit:
            pile = [Survey.joined(pile).merged(name)]
            size = pile[0].keys
            limit = max(limit, 2 * size)
    return Survey.joined(pile).merged(name)
