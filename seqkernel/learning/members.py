"""The responses that a model joins. Each turns inputs into rows, on which the model is linear."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.encoding import Encoding
from seqkernel.core.engine import Architecture, Engine
from seqkernel.core.exact import ExactLayer, Tally, distinct_keys
from seqkernel.core.inputs import Inputs, batches, bounds_of
from seqkernel.core.kernels import ExactMatch, normalised
from seqkernel.loops.descent import normalise_sparse, sparse_product
from seqkernel.loops.keys import locate

_FEW = 16  # With fewer inputs, their own templates are all that tells them apart.


@dataclass(frozen=True, eq=False)
class DenseMember:
    """The normalised response of any architecture, less its mean over the training data."""

    encoding: Encoding
    architecture: Architecture
    centre: np.ndarray

    @classmethod
    def fit(
        cls,
        encoding: Encoding,
        architecture: Architecture,
        inputs: Inputs,
        threads: int | None,
        sampled: bool = False,
    ) -> tuple["DenseMember", np.ndarray]:
        """`sampled` says that the top layer's templates were cut from these inputs."""
        rows = Engine(architecture).pooled(inputs, threads)
        tolerant = not isinstance(architecture.kernel, ExactMatch)  # Or little else would match.
        if sampled and tolerant and _FEW <= len(rows) <= rows.shape[1] // 2:
            _lower_own_matches(rows)
        normalised(rows)
        centre = rows.sum(axis=0, dtype=np.float64) / max(np.count_nonzero(rows.any(axis=1)), 1)
        member = cls(encoding, architecture, centre.astype(rows.dtype))
        return member, member._centred(rows)

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.architecture)

    def rows(self, inputs: Inputs) -> np.ndarray:
        return self._centred(self.engine.respond(inputs, 1))

    def _centred(self, rows: np.ndarray) -> np.ndarray:
        """A zero response is no evidence, so it stays zero."""
        return np.subtract(rows, self.centre, out=rows, where=rows.any(axis=1, keepdims=True))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "engine"}


def _lower_own_matches(rows: np.ndarray) -> None:
    """Give each template's best input the score of its second best.

    The best is the one that it was cut from. New inputs have no such perfect matches, which would
    swell the norms of the held-out rows and so spoil the calibration.
    """
    best = rows.argmax(axis=0), np.arange(rows.shape[1])
    rows[best] = 0
    rows[best] = rows.max(axis=0)


@dataclass(frozen=True)
class SparseRows:
    """Rows in parts, as `seqkernel.loops.descent` takes them, and their norms before scaling."""

    bounds: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    norms: np.ndarray
    width: int

    def __len__(self) -> int:
        return len(self.norms)

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        return sparse_product(self.bounds, self.columns, self.values, weights)


@dataclass(frozen=True, eq=False)
class ExactMember:
    """Exact templates on several patches, pooled by rms and normalised together.

    The columns are the templates of the training data, known by their keys. A template's value is
    the square root of its count, times its `rarity`: a measure on templates that is not uniform.
    Others count in the norm, as the rarest. Otherwise new inputs would score higher than the
    held-out ones on which the model was calibrated.
    """

    encoding: Alphabet
    layers: tuple[ExactLayer, ...]
    keys: tuple[np.ndarray, ...]  # Sorted, for each layer. Columns follow them in order.
    rarity: np.ndarray

    @classmethod
    def fit(
        cls, encoding: Alphabet, layers: tuple[ExactLayer, ...], by_rarity: bool, inputs: Inputs
    ) -> tuple["ExactMember", SparseRows]:
        keys, rarities, filling = [], [], _Filling(layers, inputs)
        for layer in layers:
            tallies = _tallies(layer, inputs)
            keys.append(distinct_keys(np.concatenate([distinct_keys(t.keys) for t in tallies])))
            rarity = np.ones(len(keys[-1]), np.float32)
            if by_rarity:  # The smoothed inverse document frequency.
                found = np.concatenate([tally.keys for tally in tallies])
                rarity += np.log((1 + len(inputs)) / (1 + np.bincount(locate(keys[-1], found))))
            rarities.append(rarity)
            filling.add(tallies, keys[-1], rarity)
        return cls(encoding, layers, tuple(keys), np.concatenate(rarities)), filling.rows()

    def rows(self, inputs: Inputs) -> SparseRows:
        filling = _Filling(self.layers, inputs)
        for layer, keys in zip(self.layers, self.keys, strict=True):
            rarity = self.rarity[filling.width : filling.width + len(keys)]
            filling.add(_tallies(layer, inputs), keys, rarity)
        return filling.rows()


def _tallies(layer: ExactLayer, inputs: Inputs) -> list[Tally]:
    """In blocks, which keeps what is passing through small and in the cache."""
    return [layer.tally(inputs.between(*block)) for block in batches(inputs.sizes, 1 << 17)]


class _Filling:
    """Sparse rows, a part at a time. Room that is never written takes no memory."""

    def __init__(self, layers: tuple[ExactLayer, ...], inputs: Inputs) -> None:
        room = len(inputs.values) * sum(1 + len(layer.domain.group) for layer in layers)
        self.columns, self.values = np.empty(room, np.uint32), np.empty(room, np.float32)
        self.bounds: list[np.ndarray] = []
        self.unseen = np.zeros(len(inputs))  # Their part of each squared norm.
        self.size = self.width = 0

    def add(self, tallies: list[Tally], keys: np.ndarray, rarity: np.ndarray) -> None:
        ends, done = [np.array([self.size])], 0
        for tally in tallies:
            places, counts, bounds = locate(keys, tally.keys), tally.counts, tally.bounds
            if not (known := places >= 0).all():
                unseen = np.diff(bounds_of(counts * ~known)[bounds])
                self.unseen[done : done + len(tally)] += unseen * rarity.max(initial=1) ** 2
                places, counts, bounds = places[known], counts[known], bounds_of(known)[bounds]
            part = slice(self.size, self.size + len(places))
            np.add(places, self.width, out=self.columns[part], casting="unsafe")
            np.multiply(np.sqrt(counts, dtype=np.float32), rarity[places], out=self.values[part])
            ends.append(bounds[1:] + self.size)
            self.size += len(places)
            done += len(tally)
        self.bounds.append(np.concatenate(ends))
        self.width += len(keys)

    def rows(self) -> SparseRows:
        bounds, values = np.array(self.bounds), self.values[: self.size]
        norms = normalise_sparse(bounds, values, self.unseen)
        return SparseRows(bounds, self.columns[: self.size], values, norms, self.width)


def blank_rows(rows: np.ndarray | SparseRows) -> np.ndarray:
    return rows.norms == 0 if isinstance(rows, SparseRows) else np.logical_not(rows.any(axis=1))


Member = DenseMember | ExactMember
