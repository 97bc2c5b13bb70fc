"""From streams of inputs to their responses, with settings that follow from them all."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, islice
from typing import Any

import numpy as np

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.cluster import spread
from seqkernel.core.exact import Tally
from seqkernel.core.notices import counted, first_few, notify, notify_blank, notify_unknown
from seqkernel.core.pictures import Pictures
from seqkernel.core.recognition import Evidence
from seqkernel.similarity.images import ImageResponses, ImageSettings
from seqkernel.similarity.settings import MOST_KEPT, Options, Settings
from seqkernel.similarity.sources import Block, Progress, Source, images_only, strings_only
from seqkernel.similarity.surveys import Survey, surveys

_FEW_TEMPLATES = 20


@dataclass(frozen=True)
class StringResponses:
    """Each input responds 1 to the templates in its tally, and 0 to all others."""

    settings: Settings
    ids: list[str]
    tally: Tally

    @classmethod
    def joined(cls, parts: Sequence["StringResponses"]) -> "StringResponses":
        ids = list(chain.from_iterable(part.ids for part in parts))
        return cls(parts[0].settings, ids, Tally.joined([part.tally for part in parts]))

    @property
    def sizes(self) -> np.ndarray:
        """The squared norms."""
        return self.tally.sizes

    @property
    def entries(self) -> int:
        return len(self.tally.keys)

    def between(self, start: int, stop: int) -> "StringResponses":
        bounds = self.tally.bounds[start : stop + 1]
        part = slice(bounds[0], bounds[-1])
        tally = Tally(self.tally.keys[part], self.tally.counts[part], bounds - bounds[0])
        return StringResponses(self.settings, self.ids[start:stop], tally)


Responses = StringResponses | ImageResponses
AnySettings = Settings | ImageSettings


def joined(parts: Sequence[Any]) -> Responses:
    return parts[0] if len(parts) == 1 else type(parts[0]).joined(parts)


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
    guess = _first_guess(sources[0], options)
    if isinstance(guess, ImageSettings):
        return respond_with(sources, guess, threads, progress)
    parts, keys = [], 0

    def look(block: Block) -> Survey:
        # A wrong guess may keep far too much, so past a point it only looks.
        return Survey.of(block, guess.alphabet, guess if keys <= MOST_KEPT else None)

    for part in surveys(sources, look, threads, progress):
        keys += part.keys
        parts.append(part)
    survey = Survey.joined(parts)
    del parts
    settings = _settings(survey, sources, options, threads)
    if (
        survey.tally is None
        or replace(guess, sample=max(guess.sample, settings.sample)) != settings
    ):
        del survey
        return joined(list(stream(sources, settings, threads, progress, checked=False)))
    tally = survey.tally if settings.sample == 1 else survey.tally.thinned(1 / settings.sample)
    _speak_up(survey, tally.sizes, settings)
    return StringResponses(settings, survey.ids, tally)


def settings_for(
    sources: Sequence[Source], options: Options, threads: int | None, progress: Progress | None
) -> AnySettings:
    """The settings that `respond` would choose, without holding any response."""
    guess = _first_guess(sources[0], options)
    if isinstance(guess, ImageSettings):
        return guess
    return _settings(
        _looked_over(sources, guess.alphabet, threads, progress), sources, options, threads
    )


def respond_with(
    sources: Sequence[Source],
    settings: AnySettings,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Responses:
    """Respond with the settings that were chosen for other inputs."""
    return joined(list(stream(sources, settings, threads, progress)))


def stream(
    sources: Sequence[Source],
    settings: AnySettings,
    threads: int | None = None,
    progress: Progress | None = None,
    checked: bool = True,
) -> Iterator[Responses]:
    """Responses block by block, and then one notice of each kind.

    If `checked`, molecules of the other kind than the settings' are refused.
    """
    if isinstance(settings, ImageSettings):
        blocks = (images_only(block) for source in sources for block in source.read())
        blank = []
        for responses in spread(settings.respond, blocks, threads):
            blank += [responses.ids[index] for index in np.flatnonzero(responses.sizes == 0)]
            yield responses
        notify_blank(blank)
        return
    seen, sizes = [], []
    look = partial(Survey.of, alphabet=settings.alphabet, settings=settings)
    for survey in surveys(sources, look, threads, progress):
        assert survey.tally is not None
        if checked:
            survey.evidence.require(settings.alphabet)
        seen.append(replace(survey, tally=None))
        sizes.append(survey.tally.sizes)
        yield StringResponses(settings, survey.ids, survey.tally)
    _speak_up(Survey.joined(seen), np.concatenate(sizes), settings)


def _first_guess(source: Source, options: Options) -> AnySettings:
    start = list(islice(source.read(), 8 if source.name else 1))
    if isinstance(start[0], Pictures):
        if replace(options, shortest_query=None) != Options():
            raise ValueError("the input is images, so leave out the settings for strings")
        return ImageSettings()
    evidence = reduce(operator.add, (Evidence.of(strings_only(block)) for block in start))
    survey = Survey.joined(
        [Survey.of(block, _alphabet(evidence, options), None) for block in start]
    )
    found = (survey.merged(source.name) if source.name else survey).choose(options)
    # A sample that is too large can be thinned later.
    return replace(found, sample=options.sample or max(1, found.sample // 2))


def _alphabet(evidence: Evidence, options: Options) -> Alphabet:
    named = options.alphabet is not None
    return options.adapt(Alphabet.named(options.alphabet) if named else evidence.alphabet())


def _looked_over(
    sources: Sequence[Source], alphabet: Alphabet, threads: int | None, progress: Progress | None
) -> Survey:
    look = partial(Survey.of, alphabet=alphabet, settings=None)
    return Survey.joined(list(surveys(sources, look, threads, progress)))


def _settings(
    survey: Survey, sources: Sequence[Source], options: Options, threads: int | None
) -> Settings:
    alphabet = _alphabet(survey.evidence, options)
    if alphabet != survey.alphabet:  # Then the lengths were counted in the wrong letters.
        survey = _looked_over(sources, alphabet, threads, None)
    return survey.choose(options)


def _speak_up(survey: Survey, sizes: np.ndarray, settings: Settings) -> None:
    def named(chosen: np.ndarray) -> list[str]:
        return [survey.ids[index] for index in np.flatnonzero(chosen)]

    notify_unknown(survey.ids, survey.unknown)
    thinned = (survey.longest >= settings.k) & (settings.sample > 1)
    notify_blank(named((sizes == 0) & ~thinned))
    if names := named((sizes < _FEW_TEMPLATES) & thinned):
        notify(
            f"fewer than {_FEW_TEMPLATES} k-mers were kept of {counted(len(names), 'record')} "
            f"({first_few(names)}), so their values are rough: compare or index with a --sample "
            f"below {settings.sample}"
        )
