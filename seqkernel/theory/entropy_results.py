"""Entropies of each layer, and of the top layer with fewer templates."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Protocol

FIGURES = ("input_bits", "response_bits", "orthant_bits", "discrepancy_bits")


@dataclass(frozen=True)
class LayerEntropy:
    """The entropies of §5 for one patch v, in bits."""

    layer: int  # As the paper counts: the first with a response is 2.
    shape: tuple[int, ...]  # Of v.
    templates: int  # Those that the response has a value for.
    input_bits: float  # S(ρ_v).
    response_bits: float  # Of the normalised response.
    orthant_bits: float  # S(N**ρ_v): of its signs, once centred.
    discrepancy_bits: float  # S(ρ_v) - S(N**ρ_v).
    ties: int  # Pairs of a distinct input and a template whose response was taken as the centre.
    precision: int  # Of the arithmetic, in bits.
    # The rest are for estimates only.
    windows: int | None = None
    intervals: dict[str, tuple[float, float]] | None = None  # 95%, for each figure.
    plug_in: dict[str, float] | None = None  # Each figure without bias correction.
    saturated: bool = False  # Too few windows: the input's entropy is only a lower bound.


class Measurable(Protocol):
    """A layer's responses, with a measure on its inputs."""

    def entropy(self, templates: Sequence[int] | None = None) -> LayerEntropy:
        """With only these templates, so that responses are normalised over them alone."""

    def ranking(self) -> list[int]:
        """The templates, most informative first."""


@dataclass(frozen=True)
class Entropies:
    """`layers` go from the bottom up, and the four figures are the top layer's.

    `templates` has a list for each patch, as `NeuralResponse` takes them.
    """

    layers: tuple[LayerEntropy, ...]
    center: str
    settings: str  # What was measured, in words.
    templates: list[list[Any]] = field(repr=False, compare=False)
    _top: Measurable = field(repr=False, compare=False)

    @property
    def input_bits(self) -> float:
        return self.layers[-1].input_bits

    @property
    def response_bits(self) -> float:
        return self.layers[-1].response_bits

    @property
    def orthant_bits(self) -> float:
        return self.layers[-1].orthant_bits

    @property
    def discrepancy_bits(self) -> float:
        return self.layers[-1].discrepancy_bits

    def by_templates(self) -> list[LayerEntropy]:
        """The top layer with its 1, 2, 3, 4, 6, 8, 11, 16, ... best templates, and with all."""
        total = self.layers[-1].templates
        counts = {round(2 ** (half / 2)) for half in range(2 * total.bit_length())}
        fewer = [self._top.entropy(self._ranking[:k]) for k in sorted(counts) if k < total]
        return [*fewer, self.layers[-1]]

    def fewest_templates(self, share: float) -> tuple[list[Any], LayerEntropy]:
        """The top layer's best templates, just enough to keep a share of its orthant entropy.

        Also gives the entropies of the architecture that has only those. The choice is greedy, so
        a smaller set may exist. Above 32 templates, not every number is tried.
        """
        check_share(share)
        wanted = share * self.orthant_bits - 1e-12
        count = max(1, math.ceil(wanted))  # A sign holds at most one bit.
        while count < len(self._ranking):
            layer = self._top.entropy(self._ranking[:count])
            if layer.orthant_bits >= wanted:
                break
            count += max(1, count // 16)
        else:
            count, layer = len(self._ranking), self.layers[-1]
        return [self.templates[-1][index] for index in self._ranking[:count]], layer

    def as_dict(self) -> dict[str, Any]:
        """What ``seqkernel entropy --json`` prints."""
        layers = [asdict(layer) for layer in self.layers]
        return {**layers[-1], "center": self.center, "layers": layers}

    @cached_property
    def _ranking(self) -> list[int]:
        return self._top.ranking()


def check_share(share: float) -> None:
    if not 0 < share <= 1:
        raise ValueError(f"the share to keep must be above 0 and at most 1, not {share}")
