"""The classes of K̂ = 1 in an architecture with exhaustive templates, with no arithmetic on K̂.

Two functions have K̂ = 1 exactly when their patches fall in the same set of classes one layer
down: one way by Proposition 4.1, the other because the maximum sees only that set.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from seqkernel.core.machine import in_threads, require_memory
from seqkernel.loops.refinement import NONE, number_sets, patch_sets
from seqkernel.theory.exhaustive import Exhaustive

_BLOCK = 1 << 17
ADVICE = "use a shorter length or fewer letters"


def refine(architecture: Exhaustive, threads: int | None = None) -> Iterator[np.ndarray]:
    """For each shape, bottom up, the class of every function, numbered by first member.

    >>> [labels.tolist() for labels in refine(Exhaustive.of(2, 3))]
    [[0, 1], [0, 1, 1, 2], [0, 1, 2, 3, 1, 2, 3, 4]]
    """
    require_room(architecture)
    # The share of matching positions is 1 only between a function and itself.
    labels = np.arange(architecture.count(0), dtype=np.uint32)
    yield labels
    for m in range(1, len(architecture.shapes)):
        labels = _refined(architecture, m, labels, threads)
        yield labels


def require_room(architecture: Exhaustive) -> None:
    """Refuse an architecture whose classes might not fit in memory."""
    # The labels, and two numbers a class for whoever counts them.
    need = 4 * architecture.count() + 8 * _most_classes(architecture, -1)
    for m, shifts in enumerate(architecture.shifts, 1):
        labels = architecture.count(m - 1) + architecture.count(m)
        need = max(need, 4 * labels + 4 * (len(shifts) + 2) * _most_classes(architecture, m))
    what = f"classifying {architecture.letters}^{math.prod(architecture.shapes[-1])} inputs"
    require_memory(need, what, ADVICE)
    if architecture.count() > NONE:
        raise ValueError(f"{what} needs labels of more than 32 bits: {ADVICE}")


def in_blocks(
    loop: Callable[[np.ndarray, np.ndarray], np.ndarray],
    letters: int,
    cells: int,
    maps: np.ndarray,
    threads: int | None,
) -> Iterator[tuple[slice, np.ndarray]]:
    """Run a loop over all functions on some cells, in order. Row h of `maps` lists h's cells.

    The number of f∘h is linear in the digits of f, so it is the sum of an entry for f's first half
    and one for its second. The loop is given those two tables.
    """
    weights = np.zeros((cells, len(maps)), np.int64)
    weights[maps.T, np.arange(len(maps))] = letters ** np.arange(maps.shape[1])[::-1, None]
    high, low = (_sums(letters, half) for half in np.split(weights, [(cells + 1) // 2]))
    step = max(1, _BLOCK // len(low))

    def block(start: int) -> tuple[slice, np.ndarray]:
        result = loop(high[start : start + step], low)
        return slice(start * len(low), start * len(low) + len(result)), result

    return in_threads(block, range(0, len(high), step), threads)


def _sums(letters: int, weights: np.ndarray) -> np.ndarray:
    table = np.zeros((1, weights.shape[1]), np.int64)
    for weight in weights:
        table = (table[:, None] + np.outer(range(letters), weight)).reshape(-1, len(weight))
    return table.astype(np.uint32)


def _most_classes(architecture: Exhaustive, m: int) -> int:
    """There are no more classes than functions, nor than sets of classes below."""
    most = architecture.count(0)
    for layer in range(1, m % len(architecture.shapes) + 1):
        count = architecture.count(layer)
        most = min(count, 1 << min(most, count.bit_length()))
    return most


def _refined(
    architecture: Exhaustive, m: int, below: np.ndarray, threads: int | None
) -> np.ndarray:
    patch, shape = architecture.shapes[m - 1 : m + 1]
    cells = np.arange(math.prod(shape)).reshape(shape)
    windows = np.lib.stride_tricks.sliding_window_view(cells, patch)
    maps = np.array([windows[shift].ravel() for shift in architecture.shifts[m - 1]])

    most, kinds = _most_classes(architecture, m), int(below.max()) + 1
    if len(maps) <= 2:  # Neighbouring functions share labels, so this keeps their buckets close.
        spread = max(1, most // (2 * kinds))
        heads = np.full(kinds * spread, NONE)
    else:  # The least of many labels is nearly always small, and would crowd a few buckets.
        spread = most
        heads = np.full(spread, NONE)
    known = np.empty((most, len(maps) + 1), np.uint32)  # Only the rows written take memory.
    labels, classes = np.empty(architecture.count(m), np.uint32), 0
    loop = partial(patch_sets, below)
    for block, sets in in_blocks(loop, architecture.letters, cells.size, maps, threads):
        classes = number_sets(sets, heads, spread, known, classes, labels[block])
    return labels
