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
    containment = "containment"  # The share of the query's templates, which is no function of K̂.

    @classmethod
    def named(cls, name: str) -> "Metric":
        if name not in list(cls):
            raise ValueError(f"metric must be one of {', '.join(cls)}, not {name!r}")
        return cls(name)

    @property
    def high_is_close(self) -> bool:
        return self in (Metric.similarity, Metric.ani, Metric.containment)

    @property
    def caption(self) -> str:
        return {
            Metric.distance: "distance",
            Metric.similarity: "derived kernel K̂",
            Metric.derived: "derived distance",
            Metric.containment: "share of the row's k-mers in the column",
            Metric.ani: "average identity (%)",
        }[self]

    def require(self, strings: bool) -> None:
        if not strings and self in (Metric.ani, Metric.containment):
            raise ValueError(f"the metric {self} is for strings: use distance or similarity")

    def of(self, kernel: np.ndarray, k: int, floor: float) -> np.ndarray:
        """`floor` stands in for a kernel of 0, and lies below every other value."""
        if self in (Metric.similarity, Metric.containment):
            return kernel
        if self is Metric.derived:
            return np.sqrt(2 * (1 - kernel))
        # A letter survives a distance d with probability exp(-d), and a k-mer with exp(-k d).
        distance = np.abs(np.log(np.maximum(kernel, floor))) / k
        if self is Metric.distance:
            return distance
        return np.where(kernel > 0, 100 * np.maximum(1 - distance, 0), 0)
