"""Assumption 1 and Proposition 3.1, for any architecture and group."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from seqkernel.core import groups
from seqkernel.core.encoding import encoded, gathered
from seqkernel.core.engine import Architecture, Engine
from seqkernel.core.inputs import Inputs
from seqkernel.core.patches import Patch
from seqkernel.core.templates import sampled

if TYPE_CHECKING:
    from seqkernel.core.response import NeuralResponse

_PATCHES_TRIED = 256


@dataclass(frozen=True)
class Invariance:
    """The premises of Proposition 3.1, and its conclusion."""

    assumption: tuple[bool, ...]  # Assumption 1, for the translations of each patch.
    first_kernel: bool  # K̂(f, f∘r) = 1 on patches of the inputs.
    response: bool  # N̂(f) = N̂(f∘r) on the inputs.

    @property
    def holds(self) -> bool:
        """Whether this case agrees with the proposition."""
        return self.response or not (all(self.assumption) and self.first_kernel)


def check_invariance(response: "NeuralResponse", group: Any, X: Any) -> Invariance:
    """Check a fitted `NeuralResponse` against a group, as its `group` argument takes one, on X.

    Assumption 1 is decided exactly, for the shapes in X. The kernel and the response are compared
    in floating point, to within rounding.
    """
    encoding, architecture = response._fitted()
    inputs, elements = encoded(gathered(X), encoding), groups.group_of(group, encoding)
    layers, domain = architecture.layers, architecture.domain
    tolerance = 100 * np.finfo(architecture.dtype).eps

    def commute(patch: Patch, stride: int, within: np.ndarray, top: bool) -> bool:
        # Each point holds its own number, so that equal restrictions mean equal maps.
        numbers = Inputs.of([np.where(within, np.arange(within.size).reshape(within.shape) + 1, 0)])

        def restrictions(f: Inputs) -> Inputs:
            return _restrictions((domain.unfold(f, patch.extent) if top else f)[0], patch, stride)

        # Letters play no part in the assumption.
        moves = [groups.reverse if r is groups.reverse_complement else r for r in elements]
        plain = restrictions(numbers)
        return not len(plain) or all(
            _listed(restrictions(r(numbers))) == _listed(r(plain)) for r in moves
        )

    shapes = [shape for shape in np.unique(inputs.shapes, axis=0) if shape.all()]
    assumption = (
        *(commute(low.patch, low.stride, high.patch.mask, False) for low, high in pairwise(layers)),
        all(commute(layers[-1].patch, layers[-1].stride, np.ones(s, bool), True) for s in shapes),
    )
    engine = Engine(architecture)
    rows = engine.respond(inputs)
    return Invariance(
        assumption,
        all(_first_kernel_gap(architecture, r, inputs) < tolerance for r in elements),
        all(np.abs(engine.respond(r(inputs)) - rows).max() < tolerance for r in elements),
    )


def _restrictions(f: np.ndarray, patch: Patch, stride: int) -> Inputs:
    """f∘h for each translation h, with 0 in the patch's gaps."""
    if np.less(f.shape, patch.extent).any():
        return Inputs.of(np.empty((0, *patch.extent), f.dtype))
    windows = np.lib.stride_tricks.sliding_window_view(f, patch.extent)
    boxes = windows[(slice(None, None, stride),) * f.ndim].reshape(-1, *patch.extent) * patch.mask
    return Inputs.of(boxes[boxes[:, patch.mask].all(axis=1)])


def _listed(functions: Inputs) -> list[tuple[tuple[int, ...], bytes]]:
    return sorted((f.shape, f.tobytes()) for f in functions)


def _first_kernel_gap(
    architecture: Architecture, r: groups.Transformation, inputs: Inputs
) -> float:
    patch = architecture.layers[0].patch
    patches = sampled(inputs, patch, _PATCHES_TRIED, np.random.default_rng(0))
    moved = r(Inputs.of(patch.boxed(patches)))
    if (moved.shapes != patch.extent).any():
        return 1.0
    match = architecture.kernel.against(patches, architecture.dtype)
    others = np.ascontiguousarray(moved.values.reshape(-1, *patch.extent)[:, patch.mask])
    return float(np.abs(np.diag(match(others)) - np.diag(match(patches.copy()))).max())
