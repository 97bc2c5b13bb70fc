"""Inputs as the engine sees them: functions on boxes of a grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Inputs:
    """Arrays of any sizes, end to end. The value 0 is blank: an unknown letter, a black pixel."""

    values: np.ndarray
    shapes: np.ndarray  # (inputs, dimensions)

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray] | np.ndarray) -> "Inputs":
        if isinstance(arrays, np.ndarray):
            shapes = np.tile(np.array(arrays.shape[1:], np.int64), (len(arrays), 1))
            return cls(np.ascontiguousarray(arrays).reshape(-1), shapes)
        shapes = np.array([array.shape for array in arrays], np.int64)
        return cls(np.concatenate([array.reshape(-1) for array in arrays]), shapes)

    @classmethod
    def joined(cls, blocks: Sequence["Inputs"]) -> "Inputs":
        values = np.concatenate([block.values for block in blocks])
        return cls(values, np.concatenate([block.shapes for block in blocks]))

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.shapes.prod(axis=1)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each input begins in `values`, and where the last one ends."""
        return bounds_of(self.sizes)

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.values[self.starts[index] : self.starts[index + 1]].reshape(self.shapes[index])

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def between(self, start: int, stop: int) -> "Inputs":
        stop = min(stop, len(self))
        return Inputs(self.values[self.starts[start] : self.starts[stop]], self.shapes[start:stop])


def bounds_of(sizes: np.ndarray) -> np.ndarray:
    """Where parts of these sizes begin when laid end to end, and where the last one ends."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=bounds[1:])
    return bounds


def counting(sizes: np.ndarray) -> np.ndarray:
    """Count from 0 within each part.

    >>> counting(np.array([2, 0, 3])).tolist()
    [0, 1, 0, 1, 2]
    """
    bounds = bounds_of(sizes)
    return np.arange(bounds[-1]) - np.repeat(bounds[:-1], sizes)


def batches(sizes: np.ndarray, budget: int) -> Iterator[tuple[int, int]]:
    """Ranges of neighbouring parts whose sizes add up to at most `budget`, or of a single part.

    >>> list(batches(np.array([2, 2, 9, 1]), 4))
    [(0, 2), (2, 3), (3, 4)]
    """
    bounds, start = bounds_of(sizes), 0
    while start < len(sizes):
        stop = max(start + 1, int(np.searchsorted(bounds, bounds[start] + budget, "right")) - 1)
        yield start, stop
        start = stop
