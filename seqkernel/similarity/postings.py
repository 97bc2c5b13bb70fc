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
    slot: np.ndarray  # Each column's place in `dense`, or -1.
    dense: np.ndarray

    @classmethod
    def of(cls, tally: Tally) -> "Postings":
        keys = distinct_keys(tally.keys)
        columns = locate(keys, tally.keys)
        starts, rows = loops.invert(tally.bounds, columns, len(keys))
        holders = np.diff(starts)
        common = np.flatnonzero(holders > max(_COMMON * len(tally), 32))
        common = common[np.argsort(-holders[common], kind="stable")[: _DENSE_CELLS // len(tally)]]
        slot = np.full(len(keys), -1, np.int32)
        slot[np.sort(common)] = np.arange(len(common))
        dense = loops.spread(tally.bounds, columns, slot, len(common))
        return cls(keys, columns, starts, rows, slot, dense)

    def shared(
        self, bounds: np.ndarray, columns: np.ndarray, weights: np.ndarray, targets: int
    ) -> np.ndarray:
        """The weight that each query shares with each of the first `targets` inputs.

        Weights are whole numbers, so the sums are exact in whatever order they are taken.
        """
        queries = loops.spread(bounds, columns, self.slot, self.dense.shape[1])
        queries *= weights[self.slot >= 0]
        totals = (queries @ self.dense[:targets].T).astype(np.float64)
        loops.add_shared(bounds, columns, self.slot, weights, self.starts, self.rows, totals)
        return totals
