"""Dual coordinate descent for many linear models at once, one to a lane.

Lane l minimises |w|²/2 + Σ_i loss(y_il, w·x_i) / (2 ridge_il), with a constant 1 appended to each
x_i. The loss is the squared error or, with `hinge`, the squared hinge. An infinite ridge leaves a
row out. At the optimum w = Σ_i alpha_il x_i.

Sparse rows come in parts: part p of row i is ``bounds[p, i]:bounds[p, i + 1]``.
"""

from typing import Any

import numpy as np

from seqkernel.loops.jit import compiled
from seqkernel.loops.vectors import add, loader, scale, store

LANES = 16
_load = loader(4 * LANES)


@compiled
def step(
    score: np.ndarray,
    square: Any,
    target: np.ndarray,
    ridge: np.ndarray,
    hinge: bool,
    alpha: np.ndarray,
    change: np.ndarray,
) -> float:
    """The best change of one row's alphas. Returns the sum of the squared changes of its scores."""
    moved = np.float32(0)
    for lane in range(len(alpha)):
        new = np.float32(0)
        if ridge[lane] < np.inf:
            new = (target[lane] - score[lane] + square * alpha[lane]) / (square + ridge[lane])
            if hinge and new * target[lane] < 0:
                new = np.float32(0)
        change[lane] = new - alpha[lane]
        alpha[lane] = new
        moved += (square * change[lane]) ** 2
    return float(moved)


@compiled
def dense_pass(
    gram: np.ndarray,
    scores: np.ndarray,
    order: np.ndarray,
    targets: np.ndarray,
    ridges: np.ndarray,
    hinge: bool,
    alphas: np.ndarray,
) -> tuple[np.ndarray, float]:
    """One pass over a batch of rows, through their Gram matrix. Returns the alphas' changes."""
    changes = np.zeros_like(scores)
    moved = 0.0
    for i in order:
        change = changes[i]
        size = step(scores[i], gram[i, i], targets[i], ridges[i], hinge, alphas[i], change)
        if size > 0:
            moved += size
            for j in range(len(gram)):
                score, product = scores[j], gram[i, j]
                for lane in range(len(change)):
                    score[lane] += product * change[lane]
    return changes, moved


@compiled
def sparse_pass(
    bounds: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    squares: np.ndarray,
    order: np.ndarray,
    targets: np.ndarray,
    ridges: np.ndarray,
    hinge: bool,
    alphas: np.ndarray,
    weights: np.ndarray,
) -> float:
    """One pass over all rows, for `LANES` models. The last row of `weights` is the constant's."""
    score, change = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    moved = 0.0
    for i in order:
        total = _load(weights, len(weights) - 1)
        for part in range(len(bounds)):
            for at in range(np.uint64(bounds[part, i]), np.uint64(bounds[part, i + 1])):
                total = add(total, scale(_load(weights, columns[at]), values[at]))
        store(score, 0, total)
        size = step(score, squares[i], targets[i], ridges[i], hinge, alphas[i], change)
        if size > 0:
            moved += size
            weights[-1] += change
            changes = _load(change, 0)
            for part in range(len(bounds)):
                for at in range(np.uint64(bounds[part, i]), np.uint64(bounds[part, i + 1])):
                    column = columns[at]
                    store(weights, column, add(_load(weights, column), scale(changes, values[at])))
    return moved


@compiled
def sparse_product(
    bounds: np.ndarray, columns: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    out = np.zeros((bounds.shape[1] - 1, weights.shape[1]))
    for part in range(len(bounds)):
        for i in range(len(out)):
            total = out[i]
            for at in range(bounds[part, i], bounds[part, i + 1]):
                weight, value = weights[columns[at]], values[at]
                for lane in range(len(total)):
                    total[lane] += value * weight[lane]
    return out


@compiled
def normalise_sparse(bounds: np.ndarray, values: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Scale rows to norm 1 in place, and return the norms that they had, or 0 for an empty row.

    `rest` is the part of each squared norm that lies outside the columns.
    """
    norms = np.zeros(bounds.shape[1] - 1)
    for i in range(len(norms)):
        for part in range(len(bounds)):
            for value in values[bounds[part, i] : bounds[part, i + 1]]:
                norms[i] += value * value
        norms[i] = np.sqrt(norms[i] + rest[i]) if norms[i] else 0.0
        for part in range(len(bounds)):
            values[bounds[part, i] : bounds[part, i + 1]] /= np.float32(norms[i])
    return norms
