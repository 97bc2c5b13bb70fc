"""Responses to a list of exact templates, as a sparse matrix."""

import numpy as np
from scipy import sparse

from seqkernel.core.engine import Architecture
from seqkernel.core.exact import ExactLayer, distinct_keys
from seqkernel.core.inputs import Inputs, batches, bounds_of
from seqkernel.core.kernels import ExactMatch
from seqkernel.core.machine import in_threads
from seqkernel.core.windows import window_counts
from seqkernel.loops.keys import locate

_BLOCK_LETTERS = 1 << 18


def is_sparse(architecture: Architecture) -> bool:
    """Whether a template that does not occur has the response 0."""
    layer, *above = architecture.layers
    on_strings = not above and layer.patch.mask.ndim == 1
    return on_strings and isinstance(architecture.kernel, ExactMatch) and layer.gamma is None


class SparseEngine:
    """What `Engine` computes, for architectures that are sparse."""

    def __init__(self, architecture: Architecture) -> None:
        (self._layer,) = architecture.layers
        self._dtype = architecture.dtype
        self._exact = ExactLayer(architecture.domain, self._layer.patch, None, self._layer.stride)
        keys = self._exact.keys_of(self._layer.templates)
        self._keys = distinct_keys(keys)
        # Sampled templates may repeat, so a key can have several columns.
        columns = np.flatnonzero(keys)
        self._columns = sparse.csr_array(
            (np.ones(len(columns), self._dtype), (locate(self._keys, keys[columns]), columns)),
            shape=(len(self._keys), len(keys)),
        )

    def respond(self, inputs: Inputs, threads: int | None = None) -> sparse.csr_matrix:
        blocks = (inputs.between(*block) for block in batches(inputs.sizes, _BLOCK_LETTERS))
        return sparse.vstack(list(in_threads(self._respond, blocks, threads)), format="csr")

    def _respond(self, inputs: Inputs) -> sparse.csr_matrix:
        layer, tally = self._layer, self._exact.tally(inputs)
        places = locate(self._keys, tally.keys)
        found = places >= 0
        bounds = bounds_of(found)[tally.bounds]
        values = np.ones(bounds[-1], self._dtype)
        if layer.pooling.adds:
            views = self._exact.views(inputs)
            windows = sum(window_counts(view, layer.patch, layer.stride)[:, 0] for view in views)
            totals = layer.pooling.lift(values) * tally.counts[found].astype(self._dtype)
            values = layer.pooling.finish(totals, np.repeat(windows, np.diff(bounds)))
        shape = len(inputs), len(self._keys)
        rows = sparse.csr_matrix((values, places[found], bounds), shape) @ self._columns
        rows.sort_indices()
        owners = np.repeat(np.arange(len(inputs)), np.diff(rows.indptr))
        rows.data /= np.sqrt(np.bincount(owners, np.square(rows.data, dtype=float)))[owners]
        return rows
