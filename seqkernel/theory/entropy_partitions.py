"""The partitions of inputs that §5 compares: by response, and by orthant.

Responses are a row for each input and a column for each template. They are floats or fixed-point
Python integers, and two that differ by no more than `tolerance` are taken as equal.
"""

import heapq
from typing import Any

import numpy as np


def bits(weights: np.ndarray, labels: np.ndarray | None = None) -> float:
    """The Shannon entropy of a measure or, with `labels`, of its push-forward by them.

    >>> bits(np.array([1, 1, 2])), bits(np.array([1, 1, 2]), np.array([0, 0, 1]))
    (1.5, 1.0)
    """
    shares = (weights / weights.sum()).astype(float)
    shares = shares if labels is None else np.bincount(labels, shares)
    shares = shares[shares > 0] / shares.sum()
    return float(shares @ -np.log2(shares)) + 0.0


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of one row of each kind, and the kind of each row."""
    rows = np.ascontiguousarray(np.packbits(rows, axis=1) if rows.dtype == bool else rows)
    whole = rows.view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
    return np.unique(whole, return_index=True, return_inverse=True)[1:]


def equal_responses(responses: np.ndarray, tolerance: Any) -> tuple[np.ndarray, np.ndarray]:
    """`distinct_rows`, within the tolerance. Rounding to a grid would split values at its lines."""
    ranks = np.zeros(responses.shape, np.int32)
    for column, rank in zip(responses.T, ranks.T, strict=True):
        order = np.argsort(column)
        rank[order[1:]] = np.cumsum(np.diff(column[order]) > tolerance)
    return distinct_rows(ranks)


def centres(responses: np.ndarray, measures: np.ndarray, center: str) -> np.ndarray:
    """Each template's mean or lower median, under each row of weights in `measures`.

    Neither has a larger error than the responses have.
    """
    if center == "median":
        medians = [_lower_medians(column, measures) for column in responses.T]
        return np.array(medians, responses.dtype).T
    totals = measures.sum(axis=1, keepdims=True)
    if responses.dtype == object:
        return measures @ responses // totals
    # Sums of small differences round less.
    return responses[0] + (measures / totals) @ (responses - responses[0])


def signs(
    responses: np.ndarray, centre: np.ndarray, tolerance: Any
) -> tuple[np.ndarray, np.ndarray]:
    """N*: which responses are above the centre, and how many of each row tie, and so are not."""
    centred = responses - centre
    return centred > tolerance, (abs(centred) <= tolerance).sum(axis=1)


def check_center(center: str) -> None:
    if center not in ("mean", "median"):
        raise ValueError(f"center must be 'mean' or 'median', not {center!r}")


def best_first(positive: np.ndarray, weights: np.ndarray) -> list[int]:
    """The templates in greedy order: each one's sign adds most to the entropy of those before.

    Entropy is submodular, so an old gain bounds the present one, and few need working out again.
    """
    shares = (weights / weights.sum()).astype(float)
    orthants, so_far, order = np.zeros(len(positive), np.int64), 0.0, []
    gains = [(-1.0, template) for template in range(positive.shape[1])]
    while gains:
        _, template = heapq.heappop(gains)
        split = 2 * orthants + positive[:, template]
        entry = (round(so_far - bits(shares, split), 12), template)
        if gains and entry > gains[0]:
            heapq.heappush(gains, entry)
            continue
        order.append(template)
        orthants = np.cumsum(np.bincount(split) > 0)[split] - 1
        so_far = bits(shares, orthants)
    return order


def _lower_medians(values: np.ndarray, measures: np.ndarray) -> np.ndarray:
    order = np.argsort(values)
    below = np.cumsum(measures[:, order], axis=1)
    return values[order[np.argmax(2 * below >= below[:, -1:], axis=1)]]
