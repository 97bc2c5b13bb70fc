"""First kernels for images: the normalised inner product of some features of a patch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqkernel.core.kernels import FirstKernel, InnerProduct, Matcher
from seqkernel.core.patches import Patch

FEATURES = ("centred", "histogram", "rings")
_BINS = 8
_FLAT = 1e-5  # Less contrast than this, relative to the brightness, is rounding.


@dataclass(frozen=True, eq=False)
class Features(FirstKernel):
    """One of `FEATURES`. None of them depends on the scale of the values.

    centred: the values less their mean, so the kernel is their correlation and may be negative.
    histogram: the shares of values in bins up to the patch's largest. No rearrangement changes it.
    rings: the mean at each distance from the centre, which is the average over all rotations.
    """

    name: str
    patch: Patch

    def __post_init__(self) -> None:
        if self.name not in FEATURES:
            raise ValueError(
                f"kernel {self.name!r} is not one for arrays: "
                f"{', '.join(('inner', *FEATURES, 'matches', 'exact'))}"
            )

    def against(self, templates: np.ndarray, dtype: np.dtype) -> Matcher:
        match = InnerProduct().against(self.of(templates.astype(dtype)), dtype)
        return lambda patches: match(self.of(patches.astype(dtype, copy=False)))

    def blank(self, patches: np.ndarray) -> np.ndarray:
        return super().blank(self.of(patches))

    def of(self, patches: np.ndarray) -> np.ndarray:
        if self.name == "rings":
            return patches @ self._rings.astype(patches.dtype)
        if self.name == "centred":
            means = patches @ np.full(patches.shape[1], 1 / patches.shape[1], patches.dtype)
            centred = patches - means[:, None]
            flat = np.einsum("ij,ij->i", centred, centred) <= (_FLAT * means) ** 2 * len(self.patch)
            centred[flat] = 0
            return centred
        peaks = np.abs(patches).max(axis=1, keepdims=True)
        levels = np.abs(patches) * (_BINS - 1) / np.where(peaks > 0, peaks, 1)
        shares = [np.maximum(1 - np.abs(levels - level), 0).sum(axis=1) for level in range(_BINS)]
        return np.stack(shares, axis=1) * (peaks > 0)

    @cached_property
    def _rings(self) -> np.ndarray:
        """Each point is shared between the two whole radii beside its own."""
        radii = np.linalg.norm(self.patch.points - (np.array(self.patch.extent) - 1) / 2, axis=1)
        shares = np.maximum(1 - np.abs(radii[:, None] - np.arange(int(radii.max()) + 2)), 0)
        shares = shares[:, shares.any(axis=0)]
        return shares / np.sqrt(shares.sum(axis=0))
