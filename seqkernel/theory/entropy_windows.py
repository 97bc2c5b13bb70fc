"""Samples of ρ_v: the windows of strings, signals or images."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from seqkernel.core.groups import reverse_complement
from seqkernel.core.inputs import Inputs
from seqkernel.core.machine import require_memory
from seqkernel.core.patches import Patch
from seqkernel.core.windows import blocks_of_windows, window_counts
from seqkernel.loops.dense import gather
from seqkernel.theory.entropy_partitions import distinct_rows


@dataclass(frozen=True)
class Sample:
    distinct: np.ndarray  # Each kind of window once, with the window's own axes.
    kinds: np.ndarray  # Of each window, in the order of the data.
    unknown: int  # How many more were left out for an unknown letter.

    @classmethod
    def of(
        cls, inputs: Inputs, side: int, most: int, both_strands: bool, rng: np.random.Generator
    ) -> "Sample":
        """All windows, or `most` of them drawn without replacement."""
        patch = Patch.of(side, inputs.shapes.shape[1])
        rows = _drawn(inputs, patch, most, rng)
        drawn = len(rows)
        if rows.dtype.kind == "u":
            rows = rows[rows.all(axis=1)]
        if len(rows) < 2:
            raise ValueError(
                f"the inputs have fewer than 2 windows of size {side} without an unknown letter: "
                "give more data or a smaller window"
            )
        if both_strands:
            rows = one_strand(Inputs.of(rows)).values.reshape(rows.shape)
        first, kinds = distinct_rows(rows)
        return cls(rows[first].reshape(-1, *patch.extent), kinds, drawn - len(rows))


def one_strand(inputs: Inputs) -> Inputs:
    """Of each piece of DNA and its reverse complement, the first in alphabetical order."""
    other = reverse_complement(inputs).values
    differ = np.append(inputs.values != other, True)
    # A piece with no difference is its own reverse complement, so either strand will do.
    first = [at + differ[at : end + 1].argmax() for at, end in pairwise(inputs.starts.tolist())]
    flipped = np.append(other < inputs.values, False)[first]
    return Inputs(np.where(np.repeat(flipped, inputs.sizes), other, inputs.values), inputs.shapes)


def quantised(inputs: Inputs, levels: int) -> Inputs:
    """The partition π of §5: equal steps from the least value of all inputs to the greatest.

    >>> quantised(Inputs.of([np.array([0.0, 100, 200, 255])]), 3).values.tolist()
    [0.0, 1.0, 2.0, 2.0]
    """
    values = inputs.values.astype(float) - inputs.values.min()
    # A value on a boundary goes up, even if scaling to float32 has left it just below.
    steps = np.floor(values * (levels / (values.max() or 1)) + 1e-6 * levels)
    return Inputs(np.minimum(steps, levels - 1), inputs.shapes)


def _drawn(inputs: Inputs, patch: Patch, most: int, rng: np.random.Generator) -> np.ndarray:
    total = int(window_counts(inputs, patch, 1).prod(axis=1).sum())
    count = min(most, total)
    require_memory(32 * count * len(patch), "the sample", "lower --samples or the window's size")
    draws = np.arange(total) if count == total else np.sort(rng.choice(total, count, replace=False))
    parts = [np.empty((0, len(patch)), inputs.values.dtype)]
    for block in blocks_of_windows(inputs, patch, 1, 1 << 16):
        here, draws = np.split(draws, [np.searchsorted(draws, block.bounds[-1])])
        draws -= block.bounds[-1]
        parts.append(gather(block.values, block.origins()[here], patch.points @ block.pitch))
    return np.concatenate(parts)
