"""The entropies of §5 for a measure on all inputs of an exhaustive architecture."""

import math
from collections.abc import Sequence
from itertools import islice, product
from typing import Any

import numpy as np
from flint import arb

from seqkernel.core.alphabets import KINDS, Alphabet
from seqkernel.theory import balls, measures
from seqkernel.theory.entropy_partitions import (
    best_first,
    bits,
    centres,
    check_center,
    distinct_rows,
    equal_responses,
    signs,
)
from seqkernel.theory.entropy_results import Entropies, LayerEntropy
from seqkernel.theory.exhaustive import Exhaustive, Shape
from seqkernel.theory.refinement import refine

_FIRST_PRECISION = 64
_MOST_PRECISION = 1 << 14
_HEADROOM = 4  # Signs get this many times the precision that tells all classes apart.
_MOST_RESPONSES = 1 << 20  # Each is a Python object at each precision, so more take many minutes.


def exact(
    alphabet: str | Sequence[str],
    length: int | Shape,
    *,
    patches: Sequence[int] | None = None,
    letters: Any = None,
    markov: Any = None,
    weights: Any = None,
    center: str = "mean",
    n_jobs: int | None = None,
) -> Entropies:
    """Each layer's entropies, for all strings of a length or all images of a shape.

    Templates are exhaustive, and `patches` are the sizes below the whole input: by default all.
    The measure is uniform, unless one of these is given. None needs to add up to 1.

    - `letters`: a weight for each letter, drawn independently at each position.
    - `markov`: a row of weights for what follows each letter. The first letter is drawn from
      `letters`, or else from the stationary distribution.
    - `weights`: a mapping from strings to weights, or a weight for each input in order.

    >>> found = exact("ab", 3)  # Only reversals, and aba with bab, are confused.
    >>> found.input_bits, found.response_bits
    (3.0, 2.25)
    """
    check_center(center)
    # Listed letters keep their order, which the weights follow, even if they are those of DNA.
    is_kind = isinstance(alphabet, str) and alphabet.lower() in (*KINDS, "rna")
    named = Alphabet.named(alphabet if is_kind else list(alphabet))
    if named.symbols is None:
        raise ValueError(f"{alphabet!r} has no fixed symbols: list them, as in 'ab'")
    architecture = _feasible(len(named.symbols), length, patches)
    shapes = architecture.shapes
    measure = _measure(named, shapes[-1], letters, markov, weights)
    layers = []
    for m, classes in islice(enumerate(refine(architecture, n_jobs)), 1, None):
        on_patch = measures.on_patch(measure, shapes[-1], shapes[m])
        top = _Certified(architecture, m, classes, on_patch, center)
        layers.append(top.entropy())
    templates = [_spelled(named, shape) for shape in shapes[:-1]]
    settings = f"exact over {architecture.count():,} inputs, centred by the {center}"
    return Entropies(tuple(layers), center, settings, templates, top)


class _Certified:
    """Layer m's responses, in as much precision as their signs need."""

    def __init__(
        self,
        architecture: Exhaustive,
        m: int,
        classes: np.ndarray,
        weights: np.ndarray,
        center: str,
    ) -> None:
        self._architecture, self._m, self._center = architecture, m, center
        self._input_bits = bits(weights)
        possible = np.flatnonzero(weights)
        _, first, labels, self._members = np.unique(
            classes[possible], return_index=True, return_inverse=True, return_counts=True
        )
        self._representatives = possible[first]
        self._weights = np.zeros(len(first), object)
        np.add.at(self._weights, labels, weights[possible])
        self._known: dict[int, np.ndarray] = {}
        self._resolving = self._resolving_precision()

    def entropy(self, templates: Sequence[int] | None = None) -> LayerEntropy:
        classes, positive, ties, precision = self._signs(templates)
        weights = np.zeros(len(positive), object)
        np.add.at(weights, classes, self._weights)
        orthant_bits = bits(weights, distinct_rows(positive)[1])
        return LayerEntropy(
            layer=self._m + 1,
            shape=self._architecture.shapes[self._m],
            templates=positive.shape[1],
            input_bits=self._input_bits,
            response_bits=bits(weights),
            orthant_bits=orthant_bits,
            discrepancy_bits=max(self._input_bits - orthant_bits, 0.0),
            ties=int(ties[classes] @ self._members),
            precision=precision,
        )

    def ranking(self) -> list[int]:
        return best_first(self._signs(None)[1], self._weights)

    def _signs(
        self, templates: Sequence[int] | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """Which response each class has, each response's signs and ties, and the precision."""
        precision = self._resolving
        while True:
            rows, tolerance = self._responses(precision, templates)
            [centre] = centres(rows, self._weights[None], self._center)
            positive, ties = signs(rows, centre, tolerance)
            first = classes = np.arange(len(rows))
            if templates is not None:  # The refinement speaks only of all templates.
                first, classes = equal_responses(rows, tolerance)
            decided = len(first) == len(rows) and not ties.any()
            if decided or precision >= _HEADROOM * self._resolving:
                return classes, positive[first], ties[first], precision
            precision *= 2

    def _resolving_precision(self) -> int:
        precision = _FIRST_PRECISION
        while len(equal_responses(*self._responses(precision))[0]) < len(self._weights):
            del self._known[precision]
            precision *= 2
            if _HEADROOM * precision > _MOST_PRECISION:
                raise ValueError(
                    f"the signs of layer {self._m + 1} need more than {_MOST_PRECISION:,} bits "
                    "of precision: use fewer layers"
                )
        return precision

    def _responses(
        self, precision: int, templates: Sequence[int] | None = None
    ) -> tuple[np.ndarray, int]:
        if precision not in self._known:
            matrix = next(islice(balls.responses(self._architecture, precision), self._m - 1, None))
            columns = range(matrix.ncols())
            self._known[precision] = np.array(
                [[matrix[f, t] for t in columns] for f in self._representatives.tolist()], object
            )
        rows = self._known[precision]
        with balls.working_at(precision):
            if templates is not None:
                rows = rows[:, templates]
                squares = (rows * rows).sum(axis=1)
                rows = rows * np.array([[0 if s.is_zero() else s.rsqrt()] for s in squares], object)
            return _fixed_point(rows, precision)


def _fixed_point(rows: np.ndarray, precision: int) -> tuple[np.ndarray, int]:
    """Midpoints in units of 2^-precision, and how far apart two equal values can then lie."""

    def units(number: arb) -> int:
        mantissa, exponent = map(int, number.man_exp())
        shift = exponent + precision
        return mantissa << shift if shift >= 0 else mantissa >> -shift

    values = np.array([units(ball.mid()) for ball in rows.flat], object).reshape(rows.shape)
    # A unit each for rounding down the radius, the midpoint and a mean.
    return values, 2 * (units(max(ball.rad() for ball in rows.flat)) + 3)


def _feasible(letters: int, length: int | Shape, patches: Sequence[int] | None) -> Exhaustive:
    cells = math.prod(length) if isinstance(length, Sequence) else length
    too_many = (
        f"exact entropies of {letters}^{cells} inputs need more than {_MOST_RESPONSES:,} responses "
        "in ball arithmetic: use a shorter length, fewer letters or smaller patches"
    )
    if letters < 2 or cells < 2:
        raise ValueError("exact entropies need at least 2 letters and a length of at least 2")
    if cells > _MOST_RESPONSES.bit_length():  # Before a huge architecture is even described.
        raise ValueError(too_many)
    architecture = Exhaustive.of(letters, length, patches)
    if len(architecture.shapes) < 2:
        raise ValueError("patches must list at least one size")
    if architecture.count() * architecture.count(-2) > _MOST_RESPONSES:
        raise ValueError(too_many)
    # Each layer about doubles the precision that the next one needs.
    balls.require_room(architecture, max(256, 2 << len(architecture.shapes)))
    return architecture


def _measure(
    alphabet: Alphabet, whole: Shape, letters: Any, markov: Any, weights: Any
) -> np.ndarray:
    size, cells = alphabet.size or 0, math.prod(whole)
    if weights is not None:
        if letters is not None or markov is not None:
            raise ValueError("weights are a whole measure: give them without letters or markov")
        return measures.given(weights, alphabet, cells)
    if markov is None:
        return measures.independent([1] * size if letters is None else letters, size, cells)
    if len(whole) > 1:
        raise ValueError("a Markov chain is for strings: give images letters or weights")
    return measures.markov_chain(markov, letters, size, cells)


def _spelled(alphabet: Alphabet, shape: Shape) -> list[Any]:
    """Every function on a shape: strings, or arrays of the letters' numbers."""
    functions = np.array(list(product(range(alphabet.size or 0), repeat=math.prod(shape))))
    if len(shape) > 1:
        return list(functions.reshape(-1, *shape))
    return [alphabet.decode(codes + 1) for codes in functions]
