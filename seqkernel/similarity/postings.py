"""Counting the templates that responses share."""

from dataclasses import dataclass

import numpy as np

from seqkernel.core.exact import Tally, distinct_keys
from seqkernel.loops import postings as loops
from seqkernel.loops.keys import locate

_COMMON = 1 / 10  # Held by more of the inputs, a template is cheaper in a matrix product.
_DENSE_CELLS = 1 << 26


@dataclass(frozen=True)
class Postings:
    """Some responses, by template. Rare templates list their inputs, and common ones are dense."""

    keys: np.ndarray  # Sorted. A key's place is its column.
    columns: np.ndarray  # Of each key of the tally.
    starts: np.ndarray  # Where each column's inputs begin in `rows`.
    rows: np.ndarray
    held: np.ndarray  # The count in each of `rows`. Empty unless they are `counted`.
    slot: np.ndarray  # Each column's place in `dense`, or -1.
    dense: np.ndarray

    @classmethod
    def of(cls, tally: Tally, counted: bool = False) -> "Postings":
        """A response is 1 for each template that occurs or, if `counted`, how often it does."""
        counts = tally.counts if counted else None
        keys = distinct_keys(tally.keys)
        columns = locate(keys, tally.keys)
        starts, rows, held = loops.invert(tally.bounds, columns, counts, len(keys))
        holders = np.diff(starts)
        common = np.flatnonzero(holders > max(_COMMON * len(tally), 32))
        common = common[np.argsort(-holders[common], kind="stable")[: _DENSE_CELLS // len(tally)]]
        slot = np.full(len(keys), -1, np.int32)
        slot[np.sort(common)] = np.arange(len(common))
        # Products of counts soon pass 2^24, where float32 stops being exact.
        dense = np.zeros((len(tally), len(common)), np.float64 if counted else np.float32)
        loops.spread(tally.bounds, columns, counts, slot, dense)
        return cls(keys, columns, starts, rows, held, slot, dense)

    def shared(
        self, bounds: np.ndarray, columns: np.ndarray, weights: np.ndarray, targets: int
    ) -> np.ndarray:
        """The weight that each query shares with each of the first `targets` inputs.

        Weights are whole numbers, so the sums are exact in whatever order they are taken.
        """
        queries = self._spread(bounds, columns, None)
        queries *= weights[self.slot >= 0]
        totals = (queries @ self.dense[:targets].T).astype(np.float64)
        loops.add_shared(bounds, columns, self.slot, weights, self.starts, self.rows, totals)
        return totals

    def add_products(
        self,
        bounds: np.ndarray,
        columns: np.ndarray,
        counts: np.ndarray,
        weight: float,
        targets: int,
        out: np.ndarray,
    ) -> None:
        """Add `weight` times each query's inner product with the first `targets` counted inputs."""
        if self.dense.size:
            queries = weight * self._spread(bounds, columns, counts)
            out[:, :targets] += queries @ self.dense[:targets].T
        lists = self.slot, self.starts, self.rows, self.held
        loops.add_products(bounds, columns, counts, weight, *lists, targets, out)

    def _spread(
        self, bounds: np.ndarray, columns: np.ndarray, counts: np.ndarray | None
    ) -> np.ndarray:
        queries = np.zeros((len(bounds) - 1, self.dense.shape[1]), self.dense.dtype)
        loops.spread(bounds, columns, counts, self.slot, queries)
        return queries
