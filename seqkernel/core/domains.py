"""Domains: where the largest patch can be placed on an input.

The engine only translates. A domain adds every other transformation by showing it views of the
input, and the top layer pools over the translations of all views.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from seqkernel.core.encoding import Encoding, Numbers
from seqkernel.core.inputs import Inputs
from seqkernel.loops import letters

Transformation = Callable[[Inputs], Inputs]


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


def reverse(inputs: Inputs) -> Inputs:
    return Inputs(letters.reverse(inputs.values, inputs.starts), inputs.shapes)


def reverse_complement(inputs: Inputs) -> Inputs:
    return Inputs(np.array([0, 4, 3, 2, 1], np.uint8)[reverse(inputs).values], inputs.shapes)


def domain_for(encoding: Encoding, group: str | None, circular: bool) -> Grid:
    if isinstance(encoding, Numbers) and encoding.ndim > 1 and (group or circular):
        raise ValueError("group and circular are for strings")
    groups = {None: (), "reversal": (reverse,), "reverse-complement": (reverse_complement,)}
    if group not in groups:
        raise ValueError(f"group must be 'reversal' or 'reverse-complement', not {group!r}")
    if group == "reverse-complement" and getattr(encoding, "kind", None) != "dna":
        raise ValueError("only DNA has a reverse complement: pass alphabet='dna' if this is DNA")
    return (Circle if circular else Grid)(groups[group])
