"""Weighing linear models by their held-out scores, which also calibrates probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

_PRIOR = 1.0  # How strongly the weights are drawn to be equal, in rows of evidence.


def probabilities(scores: np.ndarray) -> np.ndarray:
    """From one score for each class or, for two classes, the log-odds of the second."""
    return np.exp(_log_probabilities(scores))


def _log_probabilities(scores: np.ndarray) -> np.ndarray:
    return log_softmax(np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores, axis=1)


def equal_weights(models: int, classes: bool) -> np.ndarray:
    """The weights before any evidence. A margin of 1 then means odds of about 20."""
    return np.full(models, (3.0 if classes else 1.0) / models)


def stack(
    held_out: np.ndarray,
    targets: np.ndarray,
    costs: np.ndarray,
    classes: bool,
    doubtful: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A weight of at least 0 for each model, and an offset for each output.

    `held_out` is (rows, outputs, models). They minimise the log loss of classes, or else the
    squared error. The `doubtful` models get none unless they lower it by two standard errors.
    """
    weights, offsets, losses = _minimise(held_out, targets, costs, classes)
    if not doubtful.any():
        return weights, offsets
    fewer, other_offsets, other_losses = _minimise(
        held_out[..., ~doubtful], targets, costs, classes
    )
    gains = (other_losses - losses) * costs
    if gains.mean() > 2 * gains.std() / np.sqrt(len(gains)):
        return weights, offsets
    weights[doubtful], weights[~doubtful] = 0, fewer
    return weights, other_offsets


def _minimise(
    held_out: np.ndarray, targets: np.ndarray, costs: np.ndarray, classes: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights, the offsets, and each row's loss."""
    rows, outputs, models = held_out.shape
    flat, prior = held_out.reshape(-1, models).astype(float), equal_weights(models, classes)
    if classes:
        truth = (np.hstack([-targets, targets]) if outputs == 1 else targets) > 0
        truth = (truth * rows + 1 / truth.shape[1]) / (rows + 1)  # Finite, however well they part.

    def losses_and_slopes(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = (flat @ point[:models]).reshape(rows, outputs) + point[models:]
        if not classes:
            return np.square(scores - targets).sum(axis=1) / 2, scores - targets
        logs = _log_probabilities(scores)
        return -(truth * logs).sum(axis=1), (np.exp(logs) - truth)[:, -outputs:]

    start = np.concatenate([prior, np.zeros(outputs)])
    stiffness = _PRIOR * np.concatenate(
        [np.full(models, models / prior.sum() ** 2), np.ones(outputs)]
    )

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        losses, slopes = losses_and_slopes(point)
        slopes, pull = slopes * costs[:, None], stiffness * (point - start)
        gradient = np.concatenate([slopes.reshape(-1) @ flat, slopes.sum(axis=0)])
        return costs @ losses + pull @ (point - start) / 2, gradient + pull

    bounds = [(0, None)] * models + [(None, None)] * outputs
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    # Where held-out scores show nothing, the model still ranks inputs, but with little confidence.
    weights = best[:models] if best[:models].any() else prior / 100
    return weights, best[models:], losses_and_slopes(best)[0]
