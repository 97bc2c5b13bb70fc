"""Patches: finite sets of grid points, and the translations of one inside another."""

import re
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Patch:
    """An index set, as a mask on its bounding box.

    >>> Patch.of("1101", 1).points.tolist()
    [[0], [1], [3]]
    """

    mask: np.ndarray

    @classmethod
    def of(cls, spec: Any, ndim: int) -> "Patch":
        """A patch from a side length, a disc such as "disc7", or a mask of 0 and 1."""
        if isinstance(spec, Integral):
            if int(spec) < 1:
                raise ValueError(f"a patch needs a size of at least 1, not {spec}")
            return cls(np.ones((int(spec),) * ndim, bool))
        if isinstance(spec, str) and (disc := re.fullmatch(r"disc([1-9]\d{0,3})", spec)):
            side = int(disc[1])
            spec = np.square(np.indices((side,) * ndim) - (side - 1) / 2).sum(axis=0) <= side**2 / 4
        elif isinstance(spec, str):
            spec = ["01".find(digit) for digit in spec]
        mask = np.asarray(spec)
        if mask.ndim != ndim or not np.isin(mask, (0, 1)).all() or not mask.any():
            raise ValueError(f"a patch is a size or a {ndim}-D mask of 0 and 1, such as '1101'")
        return cls(mask[tuple(slice(at.min(), at.max() + 1) for at in mask.nonzero())] != 0)

    @cached_property
    def points(self) -> np.ndarray:
        return np.argwhere(self.mask)

    @property
    def extent(self) -> tuple[int, ...]:
        return self.mask.shape

    def __len__(self) -> int:
        return len(self.points)

    def boxed(self, rows: np.ndarray) -> np.ndarray:
        """Functions on the patch, given one to a row, on its bounding box with 0 in the gaps."""
        boxes = np.zeros((len(rows), *self.extent), rows.dtype)
        boxes[:, self.mask] = rows
        return boxes

    def translations(self, within: "Patch", stride: int) -> np.ndarray:
        """H: the shifts, by multiples of the stride, that keep this patch inside the other."""
        fits: Any = np.zeros(0, bool)
        if all(np.less_equal(self.extent, within.extent)):
            windows = np.lib.stride_tricks.sliding_window_view(within.mask, self.extent)
            fits = windows[(slice(None, None, stride),) * self.mask.ndim][..., self.mask].all(-1)
        if not fits.any():
            raise ValueError(
                f"each patch must fit inside the next, but one of extent {self.extent} does not "
                f"fit inside one of extent {within.extent} at a stride of {stride}"
            )
        return np.argwhere(fits) * stride


def patch_specs(patches: Any) -> list[Any]:
    """One patch may be given without a list."""
    return [patches] if isinstance(patches, Integral | str) else list(patches)


def pitch_of(shape: Any) -> np.ndarray:
    """What one step along each axis adds to a flat index."""
    return np.cumprod([1, *shape[:0:-1]], dtype=np.int64)[::-1]


def factors(shifts: np.ndarray) -> list[np.ndarray]:
    """Sets whose sums give each shift once. A box is one set an axis, so pooling is separable."""
    axes = [np.unique(column) for column in shifts.T]
    if np.prod([len(axis) for axis in axes]) != len(shifts):
        return [shifts]
    return [
        np.outer(axis, unit) for axis, unit in zip(axes, np.eye(len(axes), dtype=int), strict=True)
    ]
