"""Domains: where the largest patch can be placed on an input.

The engine only translates. A domain adds every other transformation by showing it views of the
input, and the top layer pools over the translations of all views.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqkernel.core.encoding import Encoding, Numbers
from seqkernel.core.groups import Transformation, group_of
from seqkernel.core.inputs import Inputs
from seqkernel.loops import letters


@dataclass(frozen=True)
class Grid:
    """Strings in one dimension, images in two. `group` lists the elements besides the identity."""

    group: tuple[Transformation, ...] = ()

    def views(self, inputs: Inputs, extent: tuple[int, ...]) -> Iterator[Inputs]:
        yield self.unfold(inputs, extent)
        for element in self.group:
            yield self.unfold(element(inputs), extent)

    def unfold(self, inputs: Inputs, extent: tuple[int, ...]) -> Inputs:
        """Lay the inputs on the grid so that each place for a patch is a translation."""
        return inputs


@dataclass(frozen=True)
class Circle(Grid):
    """Strings whose end meets their start."""

    def unfold(self, inputs: Inputs, extent: tuple[int, ...]) -> Inputs:
        extra = np.where(inputs.sizes >= extent[0], extent[0] - 1, 0)
        values = letters.wrap(inputs.values, inputs.starts, extra)
        return Inputs(values, inputs.shapes + extra[:, None])


def domain_for(encoding: Encoding, group: Any, circular: bool) -> Grid:
    if circular and isinstance(encoding, Numbers) and encoding.ndim > 1:
        raise ValueError("only strings can be circular")
    return (Circle if circular else Grid)(group_of(group, encoding))
