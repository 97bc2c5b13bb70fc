"""Inner products of sparse rows, through the list of rows that hold each column."""

import numpy as np

from seqkernel.loops.jit import compiled


@compiled
def invert(
    bounds: np.ndarray, columns: np.ndarray, counts: np.ndarray | None, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each column, the rows that hold it, in order, and their counts if there are any."""
    starts = np.zeros(width + 2, np.int64)
    for column in columns:
        starts[column + 2] += 1
    starts = np.cumsum(starts)
    rows = np.empty(len(columns), np.uint32)
    held = np.empty(0 if counts is None else len(columns), np.uint32)
    for row in range(len(bounds) - 1):
        for at, column in enumerate(columns[bounds[row] : bounds[row + 1]]):
            rows[starts[column + 1]] = row
            if counts is not None:
                held[starts[column + 1]] = counts[bounds[row] + at]
            starts[column + 1] += 1
    return starts[:-1], rows, held


@compiled
def spread(
    bounds: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray | None,
    slot: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the columns that have a slot into a dense matrix: their counts, or else 1."""
    for row in range(len(out)):
        for at, column in enumerate(columns[bounds[row] : bounds[row + 1]]):
            if column >= 0 and slot[column] >= 0:
                out[row, slot[column]] = 1 if counts is None else counts[bounds[row] + at]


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


@compiled
def add_products(
    bounds: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    weight: float,
    slot: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    held: np.ndarray,
    targets: int,
    out: np.ndarray,
) -> None:
    """Add the products of counts in columns that have no slot, for the first `targets` rows."""
    for query in range(len(out)):
        totals = out[query]
        for at in range(bounds[query], bounds[query + 1]):
            column = columns[at]
            if column >= 0 and slot[column] < 0:
                value = weight * counts[at]
                # Unsigned, which spares each access the check for a negative index.
                for place in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                    if rows[place] >= targets:
                        break
                    totals[rows[place]] += value * held[place]


@compiled
def roughly_sorted(keys: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keys and their rows, in order of the keys' first bits and then of rows.

    Looking them up in that order stays in the cache.
    """
    shift, highest = np.uint64(0), keys.max() if len(keys) else np.uint64(0)
    while highest >> shift >= 256:
        shift += np.uint64(1)
    places = np.zeros(257, np.int64)
    for key in keys:
        places[np.int64(key >> shift) + 1] += 1
    places = np.cumsum(places)
    out, rows = np.empty_like(keys), np.empty(len(keys), np.uint32)
    for row in range(len(bounds) - 1):
        for key in keys[bounds[row] : bounds[row + 1]]:
            place = places[key >> shift]
            out[place], rows[place] = key, row
            places[key >> shift] = place + 1
    return out, rows
