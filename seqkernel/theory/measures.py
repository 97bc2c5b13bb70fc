"""Measures on the inputs of an exhaustive architecture, as whole-number weights.

Deep responses differ from their mean by far less than a float's rounding, so the weights that
make the mean must be exact. They are Python integers in an array with an axis for each position.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
from flint import fmpz_mat

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.records import Records
from seqkernel.theory.exhaustive import Shape


def independent(letters: Sequence[float], size: int, cells: int) -> np.ndarray:
    """Each position draws a letter by itself.

    >>> independent([0.75, 0.25], 2, 2).tolist()
    [[9, 3], [3, 1]]
    """
    return reduce(np.multiply.outer, [_whole(letters, size, "letters")] * cells)


def markov_chain(rows: Any, first: Sequence[float] | None, size: int, length: int) -> np.ndarray:
    """Row i weighs the letters that follow letter i. By default the chain is stationary."""
    if len(rows) != size:
        raise ValueError(f"markov needs {size} rows, one for each letter, but has {len(rows)}")
    steps = [_whole(row, size, "each row of markov") for row in rows]
    total = math.lcm(*(row.sum() for row in steps))
    matrix = np.array([row * (total // row.sum()) for row in steps])
    weights = _stationary(matrix, total) if first is None else _whole(first, size, "letters")
    for _ in range(length - 1):
        weights = weights[..., None] * matrix
    return weights


def given(weights: Any, alphabet: Alphabet, cells: int) -> np.ndarray:
    """A weight for each input in the alphabet's order, or for some strings by name."""
    size = alphabet.size or 0
    shape = (size,) * cells
    if not isinstance(weights, Mapping):
        return _whole(np.ravel(np.array(weights, object)), size**cells, "weights").reshape(shape)
    table, names = np.zeros(shape, object), list(weights)
    values = _whole(list(weights.values()), len(names), "weights")
    strings = alphabet.encode(Records.from_python(names))
    for name, codes, value in zip(names, strings, values, strict=True):
        if len(codes) != cells or not codes.all():
            raise ValueError(f"{name!r} has a weight, but is not {cells} letters of the alphabet")
        table[tuple(codes - 1)] += value
    return table


def on_patch(weights: np.ndarray, whole: Shape, patch: Shape) -> np.ndarray:
    """ρ_v: the weights of what a patch shows, at a place in the input drawn uniformly."""
    cells = np.arange(weights.ndim).reshape(whole)
    total = np.zeros(weights.shape[: math.prod(patch)], object)
    for corner in product(*(range(a - b + 1) for a, b in zip(whole, patch, strict=True))):
        seen = cells[tuple(slice(at, at + side) for at, side in zip(corner, patch, strict=True))]
        total += weights.sum(axis=tuple(np.setdiff1d(cells, seen)))
    return total.reshape(-1)


def _stationary(matrix: np.ndarray, total: int) -> np.ndarray:
    flow = matrix.T - total * np.eye(len(matrix), dtype=object)
    basis, solutions = fmpz_mat(flow.tolist()).nullspace()
    if solutions != 1:
        raise ValueError(
            "the Markov chain has more than one stationary distribution: "
            "give that of its first letter (--letters)"
        )
    return np.array([abs(int(basis[row, 0])) for row in range(len(matrix))], object)


def _whole(values: Any, count: int, name: str) -> np.ndarray:
    if isinstance(values, Mapping):
        raise ValueError(f"{name} must be a list of numbers, in the alphabet's order")
    try:
        fractions = [_fraction(value) for value in values]
    except (TypeError, ValueError, ArithmeticError):
        raise ValueError(f"{name} must be a list of finite numbers") from None
    if len(fractions) != count:
        raise ValueError(f"{name} must have {count:,} numbers, not {len(fractions):,}")
    if not any(fractions) or min(fractions) < 0:
        raise ValueError(f"{name} must have a positive number, and no negative one")
    scale = math.lcm(*(fraction.denominator for fraction in fractions))
    return np.array([int(fraction * scale) for fraction in fractions], object)


def _fraction(value: Any) -> Fraction:
    """A float stands for the simple fraction that rounds to it, or else for its decimal.

    >>> _fraction(0.1), _fraction(1 / 3), _fraction("2/7")
    (Fraction(1, 10), Fraction(1, 3), Fraction(2, 7))
    """
    written = Fraction(str(value))
    simple = written.limit_denominator(10**6)
    return simple if isinstance(value, float) and float(simple) == value else written
