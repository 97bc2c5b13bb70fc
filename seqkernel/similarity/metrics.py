"""The metrics, each a function of the derived kernel."""

from enum import StrEnum

import numpy as np


def floor_of(target_sizes: np.ndarray) -> float:
    """The kernel of half a shared template."""
    return 0.5 / max(target_sizes.max(), 100)


class Metric(StrEnum):
    distance = "distance"
    similarity = "similarity"
    derived = "derived"
    ani = "ani"

    @property
    def high_is_close(self) -> bool:
        return self in (Metric.similarity, Metric.ani)

    @property
    def caption(self) -> str:
        return {
            Metric.distance: "distance",
            Metric.similarity: "derived kernel K̂",
            Metric.derived: "derived distance",
            Metric.ani: "average identity (%)",
        }[self]

    def require(self, strings: bool) -> None:
        if not strings and self is Metric.ani:
            raise ValueError(f"the metric {self} is for strings: use distance or similarity")

    def of(self, kernel: np.ndarray, k: int, floor: float) -> np.ndarray:
        """`floor` stands in for a kernel of 0, and lies below every other value."""
        if self is Metric.similarity:
            return kernel
        if self is Metric.derived:
            return np.sqrt(2 * (1 - kernel))
        # A letter survives a distance d with probability exp(-d), and a k-mer with exp(-k d).
        distance = np.abs(np.log(np.maximum(kernel, floor))) / k
        if self is Metric.distance:
            return distance
        return np.where(kernel > 0, 100 * np.maximum(1 - distance, 0), 0)
