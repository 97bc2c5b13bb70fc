"""What §4 predicts, and where computed classes depart from it.

On a box of any dimension, reversal becomes the box's symmetries: its reflections and, where sides
are equal, its rotations. A checkerboard has one letter on the even cells and another on the odd.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, permutations, product

import numpy as np

from seqkernel.loops.refinement import first_places, least_images, tally
from seqkernel.theory.exhaustive import Exhaustive, Shape
from seqkernel.theory.refinement import in_blocks

EXAMPLES = 5


@dataclass(frozen=True)
class Comparison:
    """Functions are numbers here. Pairs are the first few, in order of their greater member."""

    sizes: np.ndarray  # Of each class.
    merged: list[tuple[int, int]]  # K̂ = 1, against the claim.
    split: list[tuple[int, int]]  # K̂ < 1, against the claim.


def compare(
    letters: int, shape: Shape, labels: np.ndarray, checkerboard: bool, threads: int | None
) -> Comparison:
    """Compare classes with the claim, in both directions."""
    seen = np.zeros((int(labels.max()) + 1, 2), np.uint32)
    merged: list[int] = []
    split: list[tuple[int, int]] = []
    for block, claimed in claimed_firsts(letters, shape, checkerboard, threads):
        strays, apart = map(np.flatnonzero, tally(labels, block.start, claimed, seen))
        merged += (block.start + strays[: EXAMPLES - len(merged)]).tolist()
        split += [(int(claimed[f]), block.start + int(f)) for f in apart[: EXAMPLES - len(split)]]
    pairs = [(int(first_places(labels, labels[g], 1)[0]), g) for g in merged]
    return Comparison(seen[:, 0], pairs, split)


def claimed_firsts(
    letters: int, shape: Shape, checkerboard: bool, threads: int | None
) -> Iterator[tuple[slice, np.ndarray]]:
    """For each function, in blocks, the least one that the claim makes equal to it."""
    # With an even side, a reflection already swaps the letters of a checkerboard.
    excepted = checkerboard and all(side % 2 for side in shape)
    pairs = np.array(checkerboards(letters, shape) if excepted else [], np.int64).reshape(-1, 2)
    maps = symmetries(shape)
    for block, least in in_blocks(least_images, letters, math.prod(shape), maps, threads):
        first, second = pairs[(block.start <= pairs[:, 1]) & (pairs[:, 1] < block.stop)].T
        least[second - block.start] = first
        yield block, least


def symmetries(shape: Shape) -> np.ndarray:
    """Each symmetry of a box as an order of its cells.

    >>> symmetries((3,)).tolist(), len(symmetries((2, 3))), len(symmetries((3, 3)))
    ([[0, 1, 2], [2, 1, 0]], 4, 8)
    """
    cells = np.arange(math.prod(shape)).reshape(shape)
    turned = (cells.transpose(axes) for axes in permutations(range(len(shape))))
    flips = list(product((slice(None), slice(None, None, -1)), repeat=len(shape)))
    return np.array([box[flip].ravel() for box in turned if box.shape == shape for flip in flips])


def checkerboards(letters: int, shape: Shape) -> list[tuple[int, int]]:
    """Each pair aba…, bab…, the lesser first. A single cell has no pattern."""
    if math.prod(shape) == 1:
        return []
    odd = np.indices(shape).sum(axis=0).ravel() % 2 == 1
    places = letters ** np.arange(len(odd))[::-1]
    evens, odds = int(places[~odd].sum()), int(places[odd].sum())
    return [
        (a * evens + b * odds, b * evens + a * odds) for a, b in combinations(range(letters), 2)
    ]


def meets_condition_11(architecture: Exhaustive) -> bool:
    """The premise of Remark 4.1: each layer's translations are their own mirror image."""
    for m, shifts in enumerate(architecture.shifts):
        patch, shape = architecture.shapes[m : m + 2]
        used = np.zeros(np.subtract(shape, patch) + 1, bool)
        used[*np.transpose(shifts)] = True
        if (used.ravel()[symmetries(used.shape)] != used.ravel()).any():
            return False
    return True
