"""Inner products of sparse rows, through the list of rows that hold each column."""

import numpy as np

from seqkernel.loops.jit import compiled


@compiled
def invert(bounds: np.ndarray, columns: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the rows that hold it, in order."""
    starts = np.zeros(width + 2, np.int64)
    for column in columns:
        starts[column + 2] += 1
    starts = np.cumsum(starts)
    rows = np.empty(len(columns), np.uint32)
    for row in range(len(bounds) - 1):
        for column in columns[bounds[row] : bounds[row + 1]]:
            rows[starts[column + 1]] = row
            starts[column + 1] += 1
    return starts[:-1], rows


@compiled
def spread(bounds: np.ndarray, columns: np.ndarray, slot: np.ndarray, width: int) -> np.ndarray:
    """The columns that have a slot, as a dense matrix of 0 and 1."""
    out = np.zeros((len(bounds) - 1, width), np.float32)
    for row in range(len(out)):
        for column in columns[bounds[row] : bounds[row + 1]]:
            if column >= 0 and slot[column] >= 0:
                out[row, slot[column]] = 1
    return out


@compiled
def add_shared(
    bounds: np.ndarray,
    columns: np.ndarray,
    slot: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the weight of each shared column that has no slot, for as many rows as `out` is wide."""
    for query in range(len(out)):
        totals = out[query]
        for column in columns[bounds[query] : bounds[query + 1]]:
            if column >= 0 and slot[column] < 0:
                weight = weights[column]
                for row in rows[starts[column] : starts[column + 1]]:
                    if row >= len(totals):
                        break
                    totals[row] += weight
