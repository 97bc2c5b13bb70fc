"""From streams of records to their sparse responses, with settings that follow from them all."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import chain, islice

import numpy as np

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.exact import Tally
from seqkernel.core.inputs import batches
from seqkernel.core.machine import in_threads, thread_count
from seqkernel.core.notices import counted, first_few, notify, notify_blank, notify_unknown
from seqkernel.core.recognition import Evidence
from seqkernel.core.records import Records
from seqkernel.loops.letters import count_nonzero
from seqkernel.similarity.settings import MOST_KEPT, Options, Settings, choose

Progress = Callable[[float], None]
"""Told the share of a job that is done."""

_BLOCK_BYTES = 1 << 20
_FEW_TEMPLATES = 50
_LETTER_BINS = 1 << 14


@dataclass(frozen=True)
class Source:
    """Records that can be read more than once. With a `name`, they are the pieces of one input."""

    read: Callable[[], Iterable[Records]]
    name: str | None = None

    @classmethod
    def of(cls, records: Records) -> "Source":
        blocks = list(batches(np.diff(records.offsets), _BLOCK_BYTES))
        return cls(lambda: (records.between(*block) for block in blocks))


@dataclass(frozen=True)
class Responses:
    """Each input responds 1 to the templates in its tally, and 0 to all others."""

    settings: Settings
    ids: list[str]
    tally: Tally


def respond(
    sources: Sequence[Source],
    options: Options,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Responses:
    """Choose the settings, and respond.

    The settings depend on all the input, which may not fit in memory. So they are guessed from its
    start, and it is read again only if the guess turns out wrong.
    """
    named = None if options.alphabet is None else Alphabet.named(options.alphabet)

    def alphabet_of(evidence: Evidence) -> Alphabet:
        return options.adapt(named or evidence.alphabet())

    def first_guess() -> Settings:
        start = list(islice(sources[0].read(), 8 if sources[0].name else 1))
        alphabet = alphabet_of(reduce(operator.add, map(Evidence.of, start)))
        found = _survey([replace(sources[0], read=lambda: start)], alphabet, None, 1).choose(
            options
        )
        # A sample that is too large can be thinned later.
        return replace(found, sample=options.sample or max(1, found.sample // 2))

    guess = first_guess()
    alphabet = guess.alphabet
    survey = _survey(sources, alphabet, guess, threads, progress, MOST_KEPT)
    if alphabet != (alphabet := alphabet_of(survey.evidence)):
        survey = _survey(sources, alphabet, None, threads, progress)
    settings = survey.choose(options)
    right = replace(guess, sample=max(guess.sample, settings.sample)) == settings
    if survey.tally is None or not right:
        survey = _survey(sources, alphabet, settings, threads, progress)
    return survey.responses(settings)


def respond_with(
    sources: Sequence[Source],
    settings: Settings,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Responses:
    """Respond with the settings that were chosen for other inputs."""
    survey = _survey(sources, settings.alphabet, settings, threads, progress)
    survey.evidence.require(settings.alphabet)
    return survey.responses(settings)


@dataclass
class _Survey:
    """What one reading found in some inputs."""

    alphabet: Alphabet
    evidence: Evidence
    ids: list[str]
    known: np.ndarray  # Letters of each input.
    longest: np.ndarray  # Known letters of its longest record.
    unknown: np.ndarray
    tally: Tally | None
    usage: np.ndarray = field(default_factory=lambda: np.zeros(1))  # Of each letter of text.

    @classmethod
    def of(cls, records: Records, alphabet: Alphabet, settings: Settings | None) -> "_Survey":
        inputs = alphabet.encode(records)
        known = count_nonzero(inputs.values, inputs.starts)
        tally = settings.layer.tally(inputs) if settings else None
        survey = cls(
            alphabet, Evidence.of(records), records.ids, known, known, inputs.sizes - known, tally
        )
        if not alphabet.molecular:
            bins = inputs.values.astype(np.uint32) % (_LETTER_BINS - 3)
            survey.usage = np.bincount(bins, minlength=_LETTER_BINS)
        return survey

    @classmethod
    def joined(cls, parts: Sequence["_Survey"]) -> "_Survey":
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

    def merged(self, name: str) -> "_Survey":
        known, unknown = self.known.sum(keepdims=True), self.unknown.sum(keepdims=True)
        tally = None if self.tally is None else self.tally.merged()
        return replace(
            self,
            ids=[name],
            known=known,
            longest=self.longest.max(keepdims=True),
            unknown=unknown,
            tally=tally,
        )

    def choose(self, options: Options) -> Settings:
        usage = self.usage.astype(float)
        variety = usage.sum() ** 2 / max(usage @ usage, 1)
        return choose(options, self.alphabet, self.known, self.longest, variety)

    def responses(self, settings: Settings) -> Responses:
        assert self.tally is not None
        tally = self.tally if settings.sample == 1 else self.tally.thinned(1 / settings.sample)

        def named(chosen: np.ndarray) -> list[str]:
            return [self.ids[index] for index in np.flatnonzero(chosen)]

        notify_unknown(self.ids, self.unknown)
        thinned = (self.longest >= settings.k) & (settings.sample > 1)
        notify_blank(named((tally.sizes == 0) & ~thinned))
        if names := named((tally.sizes < _FEW_TEMPLATES) & thinned):
            notify(
                f"fewer than {_FEW_TEMPLATES} k-mers were kept of {counted(len(names), 'record')} "
                f"({first_few(names)}), so their values are rough: lower --sample"
            )
        return Responses(settings, self.ids, tally)


def _survey(
    sources: Sequence[Source],
    alphabet: Alphabet,
    settings: Settings | None,
    threads: int | None,
    progress: Progress | None = None,
    most_keys: float = np.inf,
) -> _Survey:
    """Read everything once. Past `most_keys`, go on without the tally."""
    keys = 0

    def of_block(records: Records) -> _Survey:
        return _Survey.of(records, alphabet, settings if keys <= most_keys else None)

    def of_source(source: Source, threads: int | None) -> Iterator[_Survey]:
        parts = in_threads(of_block, source.read(), threads)
        return parts if source.name is None else iter([_as_one(parts, source.name)])

    # Decompression is serial, so many files go one to a thread, and a few are shared out.
    by_source: Iterable[Iterable[_Survey]] = map(partial(of_source, threads=threads), sources)
    if len(sources) >= thread_count(threads) and sources[0].name is not None:
        by_source = in_threads(partial(of_source, threads=1), sources, threads)
    parts = []
    for done, surveys in enumerate(by_source, 1):
        for part in surveys:
            keys += 0 if part.tally is None else len(part.tally.keys)
            parts.append(part)
        if progress:
            progress(done / len(sources))
    return _Survey.joined(parts)


def _as_one(parts: Iterable[_Survey], name: str) -> _Survey:
    """Merge whenever the pile has doubled, so that deep reads cost their distinct k-mers only."""
    pile: list[_Survey] = []
    size, limit = 0, 1 << 22
    for part in parts:
        pile.append(part)
        size += _weight(part)
        if size > limit:
            pile = [_Survey.joined(pile).merged(name)]
            size = _weight(pile[0])
            limit = max(limit, 2 * size)
    return _Survey.joined(pile).merged(name)


def _weight(part: _Survey) -> int:
    return 8 * len(part.ids) + (0 if part.tally is None else len(part.tally.keys))
