"""Transformations besides translations. A group is listed without its identity."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqkernel.core.encoding import Encoding, Numbers
from seqkernel.core.inputs import Inputs
from seqkernel.loops import letters

Transformation = Callable[[Inputs], Inputs]

_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def reverse(inputs: Inputs) -> Inputs:
    return Inputs(letters.reverse(inputs.values, inputs.starts), inputs.shapes)


def reverse_complement(inputs: Inputs) -> Inputs:
    return Inputs(np.array([0, 4, 3, 2, 1], np.uint8)[reverse(inputs).values], inputs.shapes)


def other_strand(text: str) -> str:
    return text.translate(_COMPLEMENT)[::-1]


@dataclass(frozen=True)
class Each:
    """A function of one array, applied to each input."""

    function: Callable[[np.ndarray], np.ndarray]

    def __call__(self, inputs: Inputs) -> Inputs:
        return Inputs.of([np.asarray(self.function(f), inputs.values.dtype) for f in inputs])


@dataclass(frozen=True)
class _Turn:
    quarters: int
    mirrored: bool

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return np.rot90(np.fliplr(image) if self.mirrored else image, self.quarters)


def _turns(*turns: tuple[int, bool]) -> tuple[Transformation, ...]:
    return tuple(Each(_Turn(*turn)) for turn in turns)


_QUARTER_TURNS = _turns((1, False), (2, False), (3, False))
_GROUPS: dict[int, dict[str, tuple[Transformation, ...]]] = {
    1: {"reversal": (reverse,), "reverse-complement": (reverse_complement,)},
    2: {
        "mirror": _turns((0, True)),
        "reflections": _turns((0, True), (2, True), (2, False)),
        "quarter-turns": _QUARTER_TURNS,
        "square": _QUARTER_TURNS + _turns((0, True), (1, True), (2, True), (3, True)),
    },
}


def group_of(spec: Any, encoding: Encoding) -> tuple[Transformation, ...]:
    """From None, a name, or a list of functions of one array."""
    if spec is None:
        return ()
    if isinstance(spec, list | tuple) and all(map(callable, spec)):
        return tuple(map(Each, spec))
    named = _GROUPS.get(encoding.ndim if isinstance(encoding, Numbers) else 1, {})
    if not isinstance(spec, str) or spec not in named:
        raise ValueError(f"group must be a list of functions or one of {list(named)}, not {spec!r}")
    if spec == "reverse-complement" and getattr(encoding, "kind", None) != "dna":
        raise ValueError("only DNA has a reverse complement: pass alphabet='dna' if this is DNA")
    return named[spec]
