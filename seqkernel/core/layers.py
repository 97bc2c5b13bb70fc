"""What a layer is made of: a patch, its translations, templates, an activation and pooling."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from seqkernel.core.patches import Patch

_SHARPEST = 40.0  # exp(2 * 40) still fits a float32.


@dataclass(frozen=True)
class Pooling:
    """The maximum, or a mean of lifted scores: "mean", "rms", or log-mean-exp of sharpness beta.

    Each maps scores of 0 to 0, so blank stays blank and sparse stays sparse.
    """

    kind: str | float = "max"

    def __post_init__(self) -> None:
        soft = isinstance(self.kind, Real) and 0 < float(self.kind) <= _SHARPEST
        if not soft and self.kind not in ("max", "mean", "rms"):
            raise ValueError(
                f"pooling must be 'max', 'mean', 'rms' or a number above 0 and up to "
                f"{_SHARPEST:g}, not {self.kind!r}"
            )

    @property
    def adds(self) -> bool:
        return self.kind != "max"

    @property
    def beta(self) -> float | None:
        return None if isinstance(self.kind, str) else float(self.kind)

    def lift(self, scores: np.ndarray) -> np.ndarray:
        if self.beta:
            return np.expm1(self.beta * scores)
        return np.square(scores) if self.kind == "rms" else scores

    def finish(self, totals: np.ndarray, count: np.ndarray | int) -> np.ndarray:
        """From the maximum or the sum of `count` lifted scores."""
        if not self.adds:
            return totals
        mean = totals / np.maximum(count, 1).astype(totals.dtype)
        if self.beta:
            return np.log1p(np.maximum(mean, np.finfo(mean.dtype).epsneg - 1)) / self.beta
        return np.sqrt(mean) if self.kind == "rms" else mean


@dataclass(frozen=True, eq=False)
class Layer:
    """Slides `patch` by `stride` over the next patch, or over the input if there is none.

    Without templates it is the extension step (19): it lays the responses of its patches side by
    side, where other layers match and pool them.
    """

    patch: Patch
    templates: np.ndarray  # (templates, points of the patch)
    stride: int = 1
    pooling: Pooling = Pooling()
    gamma: float | None = None  # Scores become exp(-gamma d^2), with the distance d of eq. (6).

    @property
    def extends(self) -> bool:
        return len(self.templates) == 0

    def __post_init__(self) -> None:
        if not isinstance(self.stride, Integral) or self.stride < 1:
            raise ValueError(f"stride must be a whole number of at least 1, not {self.stride!r}")
        if self.gamma is not None and not (isinstance(self.gamma, Real) and self.gamma > 0):
            raise ValueError(f"gamma must be a positive number or None, not {self.gamma!r}")
