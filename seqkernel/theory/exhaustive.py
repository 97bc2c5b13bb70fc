"""Architectures whose templates are all the functions on each patch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Exhaustive:
    """Boxes `shapes`, from the first patch up to the whole input, over `letters` letters.

    The first kernel is the share of matching positions, which on single letters is the exact
    match of §4. A function on a box is numbered by reading its values row by row as the digits of
    a number in base `letters`, most significant first. `shifts[m]` are the translations of
    ``shapes[m]`` inside the next shape: by default all of them.

    >>> Exhaustive.of(2, 4).shapes, Exhaustive.of(2, (3, 3), [1, 2]).shapes
    (((1,), (2,), (3,), (4,)), ((1, 1), (2, 2), (3, 3)))
    """

    letters: int
    shapes: tuple[Shape, ...]
    shifts: tuple[tuple[Shape, ...], ...]

    @classmethod
    def of(
        cls, letters: int, size: int | Shape, patches: Sequence[int] | None = None
    ) -> "Exhaustive":
        """For strings of a length or images of a shape. `patches` are the sides below that."""
        whole = tuple(size) if isinstance(size, Sequence) else (size,)
        sides = list(
            range(1, min(whole) + (min(whole) < max(whole))) if patches is None else patches
        )
        if letters < 1 or min(whole) < 1:
            raise ValueError("the alphabet needs a letter, and the length must be at least 1")
        shapes = (*((side,) * len(whole) for side in sides), whole)
        if min(sides, default=1) < 1 or any(
            below == above or below[0] > min(above) for below, above in pairwise(shapes)
        ):
            raise ValueError(
                "patch sizes must rise from at least 1 to below the whole input's, "
                f"but are {', '.join(map(str, sides))}"
            )
        shifts = tuple(
            tuple(product(*(range(big - small + 1) for small, big in zip(*pair, strict=True))))
            for pair in pairwise(shapes)
        )
        return cls(letters, shapes, shifts)

    def count(self, m: int = -1) -> int:
        """How many functions there are on a shape: by default, how many inputs."""
        return int(self.letters ** math.prod(self.shapes[m]))
