"""The steps of Algorithm 1 between its matrix products."""

import numpy as np

from seqkernel.loops.jit import compiled


@compiled
def gather(values: np.ndarray, origins: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The patch at each origin, one to a row."""
    out = np.empty((len(origins), len(offsets)), values.dtype)
    for row in range(len(origins)):
        for column in range(len(offsets)):
            out[row, column] = values[np.uint64(origins[row] + offsets[column])]
    return out


@compiled
def compose(origins: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct sums of an origin and a shift, and the place of each sum among them."""
    low = origins.min()
    place = np.zeros(origins.max() + shifts.max() + 1 - low, np.int64)
    for origin in origins:
        for shift in shifts:
            place[origin + shift - low] = 1
    sums = np.flatnonzero(place)
    for index in range(len(sums)):
        place[sums[index]] = index
    members = np.empty(len(origins) * len(shifts), np.int64)
    for row in range(len(origins)):
        for column in range(len(shifts)):
            members[row * len(shifts) + column] = place[origins[row] + shifts[column] - low]
    return sums + low, members


@compiled
def pool(scores: np.ndarray, members: np.ndarray, bounds: np.ndarray, add: bool) -> np.ndarray:
    """Row i is the sum or the maximum of the rows ``members[bounds[i]:bounds[i + 1]]``."""
    width = scores.shape[1]
    out = np.empty((len(bounds) - 1, width), scores.dtype)
    for group in range(len(out)):
        total = out[group]
        row = scores[members[bounds[group]]]
        for t in range(width):
            total[t] = row[t]
        for member in members[bounds[group] + 1 : bounds[group + 1]]:
            row = scores[member]
            if add:
                for t in range(width):
                    total[t] += row[t]
            else:
                for t in range(width):
                    total[t] = row[t] if row[t] > total[t] else total[t]
    return out
