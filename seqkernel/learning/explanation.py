"""Where a model's evidence is: positions, templates, motifs, firings and variants."""

import re
from collections.abc import Callable
from functools import cached_property
from itertools import chain
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.encoding import encoded, gathered, ids_of
from seqkernel.core.groups import reverse_complement
from seqkernel.core.inputs import Inputs, batches
from seqkernel.core.machine import in_threads, require_memory
from seqkernel.core.notices import counted, first_few, notify
from seqkernel.core.records import Records
from seqkernel.learning.characters import on_characters
from seqkernel.learning.evidence import Sharer
from seqkernel.learning.firings import Firing, apart, firings_of, on_pixels
from seqkernel.learning.members import DenseMember
from seqkernel.learning.model import Model
from seqkernel.learning.motifs import Motif, find_motifs
from seqkernel.learning.ranking import Template, strongest

_BATCH = 1 << 12  # Points, with each input counted as 20 more. Their scores are held at once.
_POSITIVE = {"pos", "positive", "positives", "true", "yes", "case", "bound", "peaks", "foreground"}
_NEGATIVE = {"neg", "negative", "negatives", "false", "no", "not", "non", "control", "unbound"}
_NEGATIVE |= {"background", "random", "shuffled", "other"}


class Variant(NamedTuple):
    id: str
    label: Any
    reference: float
    altered: float
    change: float


def explain(estimator: Any, X: Any, *, label: Any = None) -> "Explanation":
    """Say where a fitted `DerivedKernelClassifier` or `DerivedKernelRegressor` finds evidence.

    Positive numbers speak for the class `label`. By default that is, of two classes, the one named
    like "pos", or else the second; of more, each input's predicted class.
    """
    if not hasattr(estimator, "_fitted"):
        raise ValueError(
            "explain takes a DerivedKernelClassifier or a DerivedKernelRegressor, not a "
            f"{type(estimator).__name__}: pass a pipeline's last step or a search's best_estimator_"
        )
    return Explanation(estimator._fitted(), gathered(X), label, estimator.n_jobs)


class Explanation:
    """What `explain` returns. Each part is worked out when it is first asked for.

    Attributes
    ----------
    ids, labels
        For each input, its name and the class explained (None for a regressor).
    outputs, baselines
        For each input, the model's output for that class, and what an empty input would get.
    positions
        For each input, a score for each letter, character or pixel. They add up to its output less
        its baseline.
    """

    ids: list[str]
    labels: list[Any]
    outputs: np.ndarray
    baselines: np.ndarray

    def __init__(
        self, model: Model, data: Records | Inputs, label: Any, threads: int | None
    ) -> None:
        chosen = _chosen(model.classes, label)
        self._model, self._data, self._threads = model, data, threads
        self.ids, self._scores = ids_of(data), model.scores(data, threads)
        places = self._scores.argmax(axis=1) if chosen is None else np.full(len(data), chosen)
        self._places = places
        self.labels = (
            [None] * len(data) if model.classes is None else model.classes[places].tolist()
        )
        # Two classes share one output, which speaks for the second.
        self._columns = np.minimum(places, self._scores.shape[1] - 1)
        two = model.classes is not None and len(model.classes) == 2
        self._sign = -1.0 if two and chosen == 0 else 1.0
        self.outputs = self._sign * self._scores[np.arange(len(data)), self._columns]
        self.baselines = self._sign * model.intercept[self._columns]

    @cached_property
    def positions(self) -> list[np.ndarray]:
        return self._positions(lambda share: None)

    @cached_property
    def symbols(self) -> list[str]:
        """The strings that `positions` refers to: text as given, molecules as they were read."""
        alphabet = self._model.encoding
        if not isinstance(alphabet, Alphabet) or not isinstance(self._data, Records):
            raise ValueError("these inputs are numbers, which have no symbols")
        if alphabet.molecular:
            return [alphabet.decode(codes) for codes in alphabet.encode(self._data)]
        return self._data.texts()

    def templates(self, n: int = 20) -> list[Template]:
        """The `n` templates that add most to the outputs of these inputs, or take most away."""
        _check_count(n)
        spans, found = list(batches(self._data.sizes + 20, 32 * _BATCH)), []
        for own, label in self._classes():
            parts = [(self._data.between(*span), own[slice(*span)]) for span in spans]
            parts = [(data, counts) for data, counts in parts if counts.any()]
            for member, weights in zip(self._model.members, self._model.weights, strict=True):
                column = self._sign * weights[:, self._columns[own][0]]
                found += strongest(member, column, label, parts, n)
        return sorted(found, key=lambda template: -abs(template.contribution))[:n]

    def firings(self, index: int, n: int = 4) -> list[Firing]:
        """The `n` templates that matter most in one image, each at another place, and where."""
        _check_count(n)
        if not isinstance(self._data, Inputs) or self._data.shapes.shape[1] != 2:
            raise ValueError("firings are for images: for these inputs, look at the templates")
        index = range(len(self.ids))[index]
        image, found = self._data.between(index, index + 1), list[Firing]()
        for member, weights in zip(self._model.members, self._model.weights, strict=True):
            assert isinstance(member, DenseMember)
            found += firings_of(member, self._sign * weights[:, self._columns[index]], image)
        return apart(found, n)

    def motifs(self, n: int = 5) -> list[Motif]:
        """Up to `n` motifs of DNA or protein, those with the most evidence first."""
        _check_count(n)
        alphabet = molecular_alphabet(self._model)
        first = self._model.members[0]
        domain = (first.architecture if isinstance(first, DenseMember) else first.layers[0]).domain
        inputs, found = encoded(self._data, alphabet), []
        for own, label in self._classes():
            places = np.flatnonzero(own).tolist()
            codes, scores = [inputs[i] for i in places], [self.positions[i] for i in places]
            both_strands = reverse_complement in domain.group
            # The motif found first need not have the most evidence, so look for a few more.
            found += find_motifs(codes, scores, alphabet, both_strands, label, max(n, 5))
        return sorted(found, key=lambda motif: -motif.evidence)[:n]

    def variants(self, altered: Any) -> list[Variant]:
        """How each altered input changes the prediction for its reference among these inputs.

        A prediction is the log-odds of the reference's explained class, or a regressor's value.
        Inputs are paired by id, or else in order. A single reference serves for all.
        """
        data = gathered(altered)
        ids = ids_of(data)
        pairs = _references(self.ids, ids, getattr(data, "source", ""))
        before, after = (
            self._sign * _log_odds(scores, self._columns[pairs])
            for scores in (self._scores[pairs], self._model.scores(data, self._threads))
        )
        return [
            Variant(name, self.labels[pair], old, new, new - old)
            for name, pair, old, new in zip(
                ids, pairs, before.tolist(), after.tolist(), strict=True
            )
        ]

    def _classes(self) -> list[tuple[np.ndarray, Any]]:
        """For each class explained, which inputs are its own."""
        places, firsts = np.unique(self._places, return_index=True)
        return [(self._places == at, self.labels[i]) for at, i in zip(places, firsts, strict=True)]

    def _positions(self, progress: Callable[[float], None]) -> list[np.ndarray]:
        model = self._model
        grid = getattr(model.encoding, "shape", None)
        worked = np.full(len(self.ids), np.prod(grid)) if grid else self._data.sizes
        need = 8.0 * self._data.sizes.sum() + 400.0 * worked.max() + 16.0 * self._data.sizes.max()
        require_memory(need, "a score for each position", "explain fewer or shorter inputs")
        sharers = [Sharer(*pair) for pair in zip(model.members, model.weights, strict=True)]

        def work(span: tuple[int, int]) -> list[np.ndarray]:
            data, columns = self._data.between(*span), self._columns[slice(*span)]
            readings = []
            for way in dict.fromkeys(member.encoding for member in model.members):
                inputs = encoded(data, way)
                own = [share(inputs, columns) for share in sharers if share.member.encoding == way]
                parts = list(Inputs(self._sign * np.sum(own, axis=0), inputs.shapes))
                if isinstance(way, Alphabet) and isinstance(data, Records) and not way.molecular:
                    pairs = zip(parts, data.texts(), strict=True)
                    parts = [on_characters(part, text, way) for part, text in pairs]
                elif grid and isinstance(data, Inputs):
                    parts = list(map(on_pixels, parts, map(tuple, data.shapes.tolist())))
                readings.append(parts)
            progress(span[1] / len(self.ids))
            return [np.sum(parts, axis=0) for parts in zip(*readings, strict=True)]

        dense = any(isinstance(member, DenseMember) for member in model.members)
        spans = batches(worked + 20, _BATCH if dense else 16 * _BATCH)
        return list(chain.from_iterable(in_threads(work, spans, self._threads)))


def molecular_alphabet(model: Model) -> Alphabet:
    if not isinstance(model.encoding, Alphabet) or not model.encoding.molecular:
        raise ValueError("motifs are for DNA and protein: look at the templates (--top-templates)")
    return model.encoding


def _check_count(n: Any) -> None:
    if not isinstance(n, Integral) or int(n) < 1:
        raise ValueError(f"n must be a whole number of at least 1, not {n!r}")


def _chosen(classes: np.ndarray | None, label: Any) -> int | None:
    """The place of the class to explain, or None for each input's predicted one."""
    if classes is None:
        if label is not None:
            raise ValueError(f"the model predicts a number, so it has no class {label!r}")
        return 0
    names = [str(name) for name in classes]
    if label is not None:
        for place, own in enumerate(classes.tolist()):
            if label == own or label == names[place]:
                return place
        raise ValueError(f"the model has no class {label!r}: its classes are {', '.join(names)}")
    if len(names) > 2:
        return None
    words = [set(re.findall("[a-z]+", name.lower())) for name in names]
    leanings = [-1 if own & _NEGATIVE else int(bool(own & _POSITIVE)) for own in words]
    return int(leanings[1] >= leanings[0])


def _references(references: list[str], altered: list[str], source: str) -> np.ndarray:
    """The place of each altered input's reference."""
    places = {name: place for place, name in enumerate(references)}
    strays = [name for name in altered if name not in places]
    if len(references) == 1:
        return np.zeros(len(altered), int)
    if not strays and len(places) == len(references):
        return np.array([places[name] for name in altered])
    if len(altered) != len(references):
        cause = f"no reference is named {first_few(strays)}" if strays else "reference ids repeat"
        raise ValueError(
            f"cannot pair {counted(len(altered), 'altered record')}{source and f' of {source}'} "
            f"with {len(references):,} references, since {cause}: "
            "give each the id of one reference, or as many of both"
        )
    if any(new in places and new != old for old, new in zip(references, altered, strict=True)):
        notify("only some ids match those of the references, so records are paired in order")
    return np.arange(len(altered))


def _log_odds(scores: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Of a class against all others. A single output is that already, or a value."""
    if scores.shape[1] == 1:
        return scores[:, 0]
    own = np.arange(scores.shape[1]) == columns[:, None]
    return scores[own] - logsumexp(np.where(own, -np.inf, scores), axis=1)
