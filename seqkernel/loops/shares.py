"""The steps of Algorithm 1 backwards: credit for a result is shared among what produced it."""

import numpy as np

from seqkernel.loops.jit import compiled


@compiled
def claims(
    scores: np.ndarray, members: np.ndarray, bounds: np.ndarray, best: np.ndarray, add: bool
) -> np.ndarray:
    """For each group of `dense.pool`, the sum of its scores' sizes, or how many equal `best`."""
    out = np.zeros_like(best)
    for group in range(len(out)):
        total, top = out[group], best[group]
        for member in members[bounds[group] : bounds[group + 1]]:
            row = scores[member]
            if add:
                for t in range(len(row)):
                    total[t] += abs(row[t])
            else:
                for t in range(len(row)):
                    total[t] += np.float32(row[t] == top[t])
    return out


@compiled
def unpool(
    scores: np.ndarray,
    members: np.ndarray,
    bounds: np.ndarray,
    best: np.ndarray,
    add: bool,
    rates: np.ndarray,
) -> np.ndarray:
    """The credit of each score, if each group pays `rates` for a unit of its `claims`."""
    out = np.zeros_like(scores)
    for group in range(len(rates)):
        rate, top = rates[group], best[group]
        for member in members[bounds[group] : bounds[group + 1]]:
            row, credit = scores[member], out[member]
            if add:
                for t in range(len(row)):
                    credit[t] += rate[t] * abs(row[t])
            else:
                for t in range(len(row)):
                    credit[t] += rate[t] * np.float32(row[t] == top[t])
    return out


@compiled
def among_letters(credit: np.ndarray, patches: np.ndarray, likeness: np.ndarray) -> np.ndarray:
    """Share ``credit[patch, t]`` among the points j by ``likeness[letter at j, j, t]``.

    Credit from a template that is like none of the letters is left out.
    """
    out = np.zeros(patches.shape)
    rate = np.empty(credit.shape[1], likeness.dtype)
    for p in range(len(patches)):
        own = credit[p]
        if np.count_nonzero(own) * 64 < len(own):  # After a maximum, few templates pay a patch.
            for payer in np.flatnonzero(own):
                total = 0.0
                for j in range(patches.shape[1]):
                    total += likeness[patches[p, j], j, payer]
                for j in range(patches.shape[1] if total > 0 else 0):
                    out[p, j] += likeness[patches[p, j], j, payer] * own[payer] / total
            continue
        rate[:] = 0
        for j in range(patches.shape[1]):
            row = likeness[patches[p, j], j]
            for t in range(len(rate)):
                rate[t] += row[t]
        for t in range(len(rate)):
            rate[t] = own[t] / rate[t] if rate[t] > 0 else np.float32(0)
        for j in range(patches.shape[1]):
            out[p, j] = np.dot(likeness[patches[p, j], j], rate)
    return out
