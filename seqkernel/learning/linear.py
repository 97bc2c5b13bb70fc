"""Linear models on one member's rows: every fold and every ridge in the same passes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seqkernel.core.machine import in_threads
from seqkernel.learning.members import SparseRows
from seqkernel.loops import descent
from seqkernel.loops.vectors import aligned_zeros

FOLDS = 4
RIDGES = 3  # With the fit to all rows, (FOLDS + 1) * RIDGES models fill the loops' lanes.
_MODELS = (FOLDS + 1) * RIDGES
_SETTLED = 0.025  # The root mean square change of a score in one pass.
_BATCH = 256
_OUTPUTS_AT_ONCE = 5


@dataclass(frozen=True)
class Problem:
    targets: np.ndarray  # (rows, outputs): ±1 for classes, or standardised values.
    costs: np.ndarray  # The weight of each row.
    folds: np.ndarray  # The fold of each row.
    hinge: bool
    passes: int = 30  # At most.


@dataclass(frozen=True)
class Fits:
    """For each ridge: scores of rows while they were held out, and the fit to all rows."""

    held_out: np.ndarray  # (rows, outputs, ridges)
    weights: np.ndarray  # (columns + 1, outputs, ridges). The last row is the intercept.


def fit_linear(
    rows: np.ndarray | SparseRows,
    problem: Problem,
    ridges: tuple[float, ...],
    threads: int | None,
) -> Fits:
    """Ridges are relative to rows whose mean squared norm is 1."""
    with np.errstate(divide="ignore"):
        used = problem.folds[:, None] != np.arange(FOLDS + 1)
        lanes = np.divide(ridges, (problem.costs[:, None] * used)[:, :, None]).astype(np.float32)
    lanes = lanes.reshape(len(rows), _MODELS)
    targets = problem.targets.astype(np.float32)
    sparse = isinstance(rows, SparseRows)

    def fit(outputs: np.ndarray) -> Fits:
        if isinstance(rows, SparseRows):
            scores, weights = _fit_sparse(rows, targets[:, outputs], lanes, problem)
        else:
            scores, weights = _fit_dense(rows, targets[:, outputs], lanes, problem)
        shape = -1, len(outputs), FOLDS + 1, RIDGES
        held_out = scores.reshape(shape)[np.arange(len(rows)), :, problem.folds]
        return Fits(held_out, weights.reshape(shape)[:, :, FOLDS].copy())

    count = targets.shape[1]
    groups = np.array_split(np.arange(count), count if sparse else -(-count // _OUTPUTS_AT_ONCE))
    fits = list(in_threads(fit, groups, threads))
    return Fits(
        np.concatenate([part.held_out for part in fits], axis=1),
        np.concatenate([part.weights for part in fits], axis=1),
    )


def _descend(one_pass: Callable[[np.random.Generator], float], scores: int, passes: int) -> None:
    rng = np.random.default_rng(0)
    for _ in range(passes):
        if one_pass(rng) < _SETTLED**2 * scores:
            return


def _fit_sparse(
    rows: SparseRows, targets: np.ndarray, ridges: np.ndarray, problem: Problem
) -> tuple[np.ndarray, np.ndarray]:
    ridges = np.pad(ridges, ((0, 0), (0, descent.LANES - _MODELS)), constant_values=np.inf)
    targets = np.repeat(targets, descent.LANES, axis=1)
    alphas = np.zeros_like(targets)
    weights = aligned_zeros((rows.width + 1, descent.LANES), np.float32)
    data = rows.bounds, rows.columns, rows.values, (rows.norms > 0) + np.float32(1)
    _descend(
        lambda rng: descent.sparse_pass(
            *data, rng.permutation(len(rows)), targets, ridges, problem.hinge, alphas, weights
        ),
        alphas.size,
        problem.passes,
    )
    return (rows @ weights + weights[-1])[:, :_MODELS], weights[:, :_MODELS]


def _fit_dense(
    rows: np.ndarray, targets: np.ndarray, ridges: np.ndarray, problem: Problem
) -> tuple[np.ndarray, np.ndarray]:
    """The same steps as on sparse rows, in batches so that matrix products do the work."""
    targets, ridges = np.repeat(targets, _MODELS, axis=1), np.tile(ridges, targets.shape[1])
    gain = np.float32(1 / (np.einsum("ij,ij->i", rows, rows).mean() or 1))
    weights = np.zeros((rows.shape[1] + 1, targets.shape[1]), np.float32)
    shuffled = np.random.default_rng(0).permutation(len(rows))
    batches = [
        (chosen, (part := rows[chosen]) @ part.T * gain + 1, np.zeros_like(targets[chosen]))
        for chosen in np.array_split(shuffled, -(-len(rows) // _BATCH))
    ]

    def one_pass(rng: np.random.Generator) -> float:
        moved = 0.0
        for index in rng.permutation(len(batches)):
            chosen, gram, alphas = batches[index]
            part, order = rows[chosen], rng.permutation(len(chosen))
            scores = part @ weights[:-1] + weights[-1]
            changes, size = descent.dense_pass(
                gram, scores, order, targets[chosen], ridges[chosen], problem.hinge, alphas
            )
            weights[:-1] += part.T @ (changes * gain)
            weights[-1] += changes.sum(axis=0)
            moved += size
        return moved

    _descend(one_pass, targets.size, problem.passes)
    return rows @ weights[:-1] + weights[-1], weights
