"""An entropy from a sample whose neighbours are not independent: the jackknife over blocks.

Leaving out each run of neighbours in turn removes the plug-in estimate's bias of order 1/n, and
gives its variance, whatever the dependence within a run. The estimate is the sum over blocks of
nH - (n - m)H', over n. Each term can only shrink when outcomes are merged, so corrected estimates
obey the data processing inequality, as plug-in values do.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from seqkernel.theory.entropy_partitions import bits

_BLOCKS = 20
_SATURATED = 0.1  # Of unseen mass.


@dataclass(frozen=True)
class Estimate:
    bits: float
    plug_in: float
    sizes: np.ndarray  # Of the blocks.
    pseudo: np.ndarray  # Each block's own estimate.
    ceiling: float  # The most that the entropy can be.
    unseen: float = 0.0  # The share of the sample whose outcome is in no other block.
    below: float = 0.0  # Allowances for errors that the jackknife does not see.
    above: float = 0.0

    @classmethod
    def of(cls, labels: np.ndarray, reach: int, ceiling: float) -> "Estimate":
        """`labels` are outcomes in the order of the data, each overlapping `reach` others."""
        n, counts = len(labels), np.bincount(labels)
        blocks = np.array_split(labels, min(max(n // (4 * reach), 2), _BLOCKS))
        sizes, plug_in = np.array([len(block) for block in blocks]), bits(counts)
        pseudo, alone = np.empty(len(blocks)), 0
        for index, block in enumerate(blocks):
            rest = counts - np.bincount(block, minlength=len(counts))
            pseudo[index] = (n * plug_in - (n - len(block)) * bits(rest)) / len(block)
            alone += int(counts[rest == 0].sum())
        value = min(float(sizes @ pseudo) / n, math.log2(n), ceiling)
        # Outcomes too rare to be seen are scored as log2 n, but may be worth up to the ceiling.
        above = alone / n * max(ceiling - math.log2(n), 1)
        return cls(max(value, 0.0), plug_in, sizes, pseudo, ceiling, alone / n, above=above)

    @property
    def saturated(self) -> bool:
        return self.unseen > _SATURATED

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Of a coarser outcome, from the same sample."""
        value, plug_in = max(self.bits - other.bits, 0.0), max(self.plug_in - other.plug_in, 0.0)
        pseudo = self.pseudo - other.pseudo
        below, above = self.below + other.above, self.above + other.below
        return replace(self, bits=value, plug_in=plug_in, pseudo=pseudo, below=below, above=above)

    def allowing(self, plug_ins: list[float]) -> "Estimate":
        """With an interval that also allows for these other plug-in values."""
        below = self.plug_in - min(self.plug_in, *plug_ins)
        above = max(self.plug_in, *plug_ins) - self.plug_in
        return replace(self, below=self.below + below, above=self.above + above)

    def interval(self) -> tuple[float, float]:
        """Student's 95% interval, widened by the allowances."""
        n = self.sizes.sum()
        mean = self.sizes @ self.pseudo / n
        variance = np.mean((self.pseudo - mean) ** 2 / (n / self.sizes - 1))
        half = stdtrit(len(self.sizes) - 1, 0.975) * math.sqrt(variance)
        low = min(mean, self.bits) - half - self.below
        high = max(mean, self.bits) + half + self.above
        return max(float(low), 0.0), min(float(high), self.ceiling)


def halves(labels: np.ndarray) -> list[np.ndarray]:
    """The count of each outcome in up to ten halves of a sample, made of long runs.

    A statistic of a half differs from the whole sample's as much as that does from the truth.
    """
    runs = np.arange(len(labels)) * 32 // len(labels)
    parts = (labels[(runs >> bit) & 1 == side] for bit in range(5) for side in (0, 1))
    return [np.bincount(part, minlength=labels.max() + 1) for part in parts if len(part)]
