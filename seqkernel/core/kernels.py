"""First kernels: the normalised similarity of two patches of the smallest size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqkernel.core.tables import ScoreTables

Matcher = Callable[[np.ndarray], np.ndarray]
"""Takes patches, one to a row, and gives their scores against some templates."""


def normalised(rows: np.ndarray) -> np.ndarray:
    """Scale float rows to norm 1, in place. A zero row stays zero, so it matches nothing."""
    squares = np.einsum("ij,ij->i", rows, rows)
    limits = np.finfo(rows.dtype)
    extreme = np.flatnonzero((squares < limits.tiny / limits.eps) | np.isinf(squares))
    if len(extreme):  # Their squares underflow or overflow.
        peaks = np.abs(rows[extreme]).max(axis=1, keepdims=True)
        scaled = rows[extreme] / np.where(peaks > 0, peaks, 1)
        rows[extreme] = scaled
        squares[extreme] = np.maximum(np.einsum("ij,ij->i", scaled, scaled), 1)
    rows *= 1 / np.sqrt(squares)[:, None]
    return rows


class FirstKernel:
    def against(self, templates: np.ndarray, dtype: np.dtype) -> Matcher:
        raise NotImplementedError

    def blank(self, patches: np.ndarray) -> np.ndarray:
        """Which patches have zero norm. They score 0, whatever the activation."""
        return np.logical_not(patches.any(axis=1))


class InnerProduct(FirstKernel):
    """The normalised inner product. On responses it is the derived kernel, with Π of §2.4."""

    def against(self, templates: np.ndarray, dtype: np.dtype) -> Matcher:
        transposed = np.ascontiguousarray(normalised(templates.astype(dtype)).T)
        return lambda patches: normalised(patches.astype(dtype, copy=False)) @ transposed


@dataclass(frozen=True)
class Unnormalised(FirstKernel):
    """The derived kernel K as the Appendix has it or, for its Gaussian, 1 - d²/2 by that K."""

    measure: float  # Of one template of the layer below.
    as_distance: bool

    def against(self, templates: np.ndarray, dtype: np.dtype) -> Matcher:
        def scores(patches: np.ndarray) -> np.ndarray:
            products = patches @ templates.T
            if self.as_distance:
                products -= (
                    np.add.outer(*(np.square(x).sum(axis=1) for x in (patches, templates))) / 2
                )
            return products * self.measure + self.as_distance

        return scores


@dataclass(frozen=True, eq=False)
class Letterwise(FirstKernel):
    """The mean over positions of a kernel on letters: by default the share that match."""

    letters: np.ndarray | None = None  # Indexed by code.

    def against(self, templates: np.ndarray, dtype: np.dtype) -> Matcher:
        return ScoreTables(templates, self.letters, dtype).scores


class ExactMatch(FirstKernel):
    def against(self, templates: np.ndarray, dtype: np.dtype) -> Matcher:
        share = Letterwise().against(templates, dtype)
        return lambda patches: (share(patches) == 1).astype(dtype)


@dataclass(frozen=True)
class UserKernel(FirstKernel):
    """A function of two patches, normalised here. `present` turns a row into its argument."""

    function: Callable[[Any, Any], float]
    present: Callable[[np.ndarray], Any]

    def against(self, templates: np.ndarray, dtype: np.dtype) -> Matcher:
        others, their_scales = self._presented(templates)

        def scores(patches: np.ndarray) -> np.ndarray:
            distinct, back = np.unique(patches, axis=0, return_inverse=True)
            ours, our_scales = self._presented(distinct)
            raw = self._checked([[self.function(a, b) for b in others] for a in ours])
            return (raw * np.outer(our_scales, their_scales)).astype(dtype)[back.reshape(-1)]

        return scores

    def _presented(self, patches: np.ndarray) -> tuple[list[Any], np.ndarray]:
        shown = [self.present(patch) for patch in patches]
        squares = self._checked([self.function(patch, patch) for patch in shown])
        usable = (squares > 0) & ~self.blank(patches)
        return shown, usable / np.sqrt(np.where(usable, squares, 1))

    @staticmethod
    def _checked(values: list[Any]) -> np.ndarray:
        array = np.array(values, float)
        if not (np.isfinite(array) & (array >= 0)).all():
            raise ValueError("the kernel function must give finite values of at least 0")
        return array
