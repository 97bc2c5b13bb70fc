"""Inner products of responses, under a whole-number weight for each template."""

import numpy as np

from seqkernel.core.inputs import bounds_of
from seqkernel.loops.keys import locate
from seqkernel.similarity.images import ImageResponses
from seqkernel.similarity.postings import Postings
from seqkernel.similarity.responses import Responses, StringResponses


class _Sparse:
    def __init__(self, targets: StringResponses, queries: StringResponses) -> None:
        self._postings, self._bounds = Postings.of(targets.tally), queries.tally.bounds
        self._columns = self._postings.columns
        if queries is not targets:
            self._columns = locate(self._postings.keys, queries.tally.keys)
        self.templates = len(self._postings.keys)

    def between(self, start: int, stop: int, targets: int, weights: np.ndarray) -> np.ndarray:
        """Of some queries with the first `targets`."""
        return self._postings.shared(
            self._bounds[start : stop + 1], self._columns, weights, targets
        )

    def squares(self, weights: np.ndarray) -> np.ndarray:
        """Of each query with itself, where the queries are the targets."""
        return np.diff(bounds_of(weights.astype(int)[self._columns])[self._bounds])


class _Dense:
    def __init__(self, targets: ImageResponses, queries: ImageResponses) -> None:
        self._targets, self._queries = targets.rows.astype(float), queries.rows
        self.templates = targets.rows.shape[1]

    def between(self, start: int, stop: int, targets: int, weights: np.ndarray) -> np.ndarray:
        return (self._queries[start:stop] * weights.astype(float)) @ self._targets[:targets].T

    def squares(self, weights: np.ndarray) -> np.ndarray:
        return np.square(self._targets) @ weights


Products = _Sparse | _Dense


def products_of(targets: Responses, queries: Responses) -> Products:
    if isinstance(targets, StringResponses) and isinstance(queries, StringResponses):
        return _Sparse(targets, queries)
    assert isinstance(targets, ImageResponses) and isinstance(queries, ImageResponses)
    return _Dense(targets, queries)
