"""Definition 2.1, literally. It is slow, shares no code with the engine, and is its oracle.

A function on an index set is a tuple of values. A transformation is a function that takes such a
tuple f and gives f∘h.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

Function = tuple[Any, ...]


@dataclass(frozen=True)
class LiteralLayer:
    templates: Sequence[Function]  # T_m
    restrictions: Callable[[Function], Iterable[Function]]  # f∘h for each h in H_m
    pool: Callable[[list[float]], float] = max
    activation: Callable[[float], float] = float


class Definition:
    """K_m and N_m for a first kernel K_1 and the layers above it."""

    def __init__(
        self, first: Callable[[Function, Function], float], layers: Sequence[LiteralLayer]
    ) -> None:
        self.first, self.layers = first, layers
        self._known_response = cache(self.response)

    def response(self, m: int, f: Function) -> list[float]:
        """N_m(f)(t) = max over h of K̂_(m-1)(f∘h, t), for each t in T_(m-1)."""
        layer = self.layers[m - 2]
        patches = list(layer.restrictions(f))
        return [
            layer.pool([self._score(m - 1, patch, t) for patch in patches]) if patches else 0.0
            for t in layer.templates
        ]

    def kernel(self, m: int, f: Function, g: Function) -> float:
        """K_m(f, g) = <N_m(f), N_m(g)>, with the uniform measure on the templates."""
        if m == 1:
            return self.first(f, g)
        of_f, of_g = self._known_response(m, f), self._known_response(m, g)
        return math.fsum(a * b for a, b in zip(of_f, of_g, strict=True)) / len(of_f)

    def normalised_kernel(self, m: int, f: Function, g: Function) -> float:
        """Eq. (1), and 0 where a norm is zero."""
        norms = self._norms(m, f, g)
        return self.kernel(m, f, g) / norms if norms else 0.0

    def distance(self, m: int, f: Function, g: Function) -> float:
        """Eq. (6)."""
        return math.sqrt(max(2 * (1 - self.normalised_kernel(m, f, g)), 0))

    def _norms(self, m: int, f: Function, g: Function) -> float:
        return math.sqrt(self.kernel(m, f, f)) * math.sqrt(self.kernel(m, g, g))

    def _score(self, m: int, patch: Function, template: Function) -> float:
        if not self._norms(m, patch, template):
            return 0.0
        return self.layers[m - 1].activation(self.normalised_kernel(m, patch, template))
