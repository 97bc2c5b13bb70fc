"""The translations of the top layer, cut into blocks of work."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from seqkernel.core.inputs import Inputs, batches, bounds_of, counting
from seqkernel.core.patches import Patch, pitch_of


@dataclass(frozen=True)
class Windows:
    """Places for a patch in `values`, in pieces. Each piece lies in a different input."""

    values: np.ndarray
    pitch: np.ndarray  # The flat step along each axis.
    owners: np.ndarray  # The input of each piece.
    firsts: np.ndarray  # The origin of each piece's first window.
    lines: np.ndarray  # How many steps along the first axis each piece has.
    across: np.ndarray  # The origins in one line, from its first: just 0 on a string.
    stride: int

    @cached_property
    def bounds(self) -> np.ndarray:
        """Where each piece's windows begin, and where the last one's end."""
        return bounds_of(self.lines * len(self.across))

    def origins(self) -> np.ndarray:
        steps = counting(self.lines) * (self.stride * self.pitch[0])
        return np.add.outer(np.repeat(self.firsts, self.lines) + steps, self.across).reshape(-1)


def window_counts(inputs: Inputs, patch: Patch, stride: int) -> np.ndarray:
    """How many places the patch has along each axis of each input."""
    return np.maximum((inputs.shapes - patch.extent) // stride + 1, 0)


def blocks_of_windows(inputs: Inputs, patch: Patch, stride: int, budget: int) -> Iterator[Windows]:
    """About `budget` windows at a time. Only an input with more than that is cut."""
    counts = window_counts(inputs, patch, stride)
    # Inputs share a block only if their rows are equally long.
    changes = np.flatnonzero(np.diff(inputs.shapes[:, 1:], axis=0).any(axis=1)) + 1
    for start, stop in pairwise([0, *changes, len(inputs)] if len(inputs) else []):
        pitch = pitch_of(inputs.shapes[start])
        across = np.argwhere(np.ones((1, *counts[start, 1:]), bool)) @ pitch * stride
        if len(across) == 0:
            continue
        most = max(1, budget // len(across))
        pieces = -(-counts[start:stop, 0] // most)
        owners = np.repeat(np.arange(start, stop), pieces)
        skipped = counting(pieces) * most
        lines = np.minimum(counts[owners, 0] - skipped, most)
        firsts = inputs.starts[owners] + skipped * stride * pitch[0]
        for first, last in batches(lines, most):
            part = slice(first, last)
            low = firsts[first]
            high = firsts[last - 1] + ((lines[last - 1] - 1) * stride + patch.extent[0]) * pitch[0]
            values = inputs.values[low:high]
            yield Windows(
                values, pitch, owners[part], firsts[part] - low, lines[part], across, stride
            )
