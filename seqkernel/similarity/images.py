"""The response by which images are compared. It depends on no data, so there is nothing to fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from seqkernel.core.encoding import Numbers
from seqkernel.core.engine import Engine
from seqkernel.core.pictures import Pictures
from seqkernel.core.recipes import Recipe

# Stored indexes hold these responses, so a change here needs a new format version.
_SIDE, _PATCH, _CELL, _STEP, _ANGLES, _PHASES = 28, 7, 12, 4, 8, 4
_CELLS = (_SIDE - _CELL) // _STEP + 1
WIDTH = _CELLS**2 * _ANGLES * _PHASES
_UNIT = 2**15 - 1


@dataclass(frozen=True)
class ImageSettings:
    """S1 and C1 with Gabor templates, and the extension step over the whole image."""

    k = 1  # The distance is then -ln(K̂).

    def respond(self, pictures: Pictures) -> "ImageResponses":
        grid, engine = _engine()
        rows = engine.respond(grid.encode(pictures), 1)
        return ImageResponses(self, pictures.ids, np.rint(rows * _UNIT).astype(np.int16))

    def templates(self) -> list[str]:
        """A name for each column of the responses."""
        return [
            f"row{row + 1}_column{column + 1}_angle{180 * angle / _ANGLES:g}_phase{90 * phase}"
            for row, column, angle, phase in np.ndindex(_CELLS, _CELLS, _ANGLES, _PHASES)
        ]

    def __str__(self) -> str:
        return (
            f"images, at {_SIDE} by {_SIDE}, {_ANGLES * _PHASES} edges and bars of {_PATCH} pixels"
        )


@dataclass(frozen=True)
class ImageResponses:
    """Rounded to whole numbers, so that inner products are exact and ties are real."""

    settings: ImageSettings
    ids: list[str]
    rows: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["ImageResponses"]) -> "ImageResponses":
        ids = [name for part in parts for name in part.ids]
        return cls(parts[0].settings, ids, np.concatenate([part.rows for part in parts]))

    @cached_property
    def sizes(self) -> np.ndarray:
        """The squared norms."""
        return np.einsum("ij,ij->i", self.rows, self.rows, dtype=np.int64)

    @property
    def entries(self) -> int:
        return self.rows.size

    def between(self, start: int, stop: int) -> "ImageResponses":
        return ImageResponses(self.settings, self.ids[start:stop], self.rows[start:stop])


@cache
def _engine() -> tuple[Numbers, Engine]:
    y, x = np.indices((_PATCH, _PATCH)) - _PATCH // 2
    gabors = [
        np.exp(-(x**2 + y**2) / 8)
        * np.cos(
            (x * np.sin(np.pi * angle / _ANGLES) + y * np.cos(np.pi * angle / _ANGLES)) * 0.8
            + 2 * np.pi * phase / _PHASES
        )
        for angle, phase in np.ndindex(_ANGLES, _PHASES)
    ]
    # In float32, an image's place in its block would sometimes show in the rounded response.
    recipe = Recipe(
        (_PATCH, _CELL), [gabors, None], None, "centred", [1, _STEP], gamma=[3.0, None], dtype="f8"
    )
    _, architecture = recipe.fit(gabors, np.random.default_rng(0))
    return Numbers(2, shape=(_SIDE, _SIDE)), Engine(architecture)
