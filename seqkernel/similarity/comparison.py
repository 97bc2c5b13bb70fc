"""Matrices of a metric between responses."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from seqkernel.core.inputs import bounds_of
from seqkernel.core.machine import in_threads, require_memory
from seqkernel.core.notices import counted, first_few, notify
from seqkernel.loops.keys import locate
from seqkernel.similarity.metrics import Metric
from seqkernel.similarity.postings import Postings
from seqkernel.similarity.responses import Progress, Responses

_BLOCK_ROWS = 256


def require_matrix(rows: int, columns: int, copies: int = 1) -> None:
    what = f"a matrix of {rows:,} by {columns:,}"
    require_memory(8 * rows * columns * copies, what, "compare fewer records at a time")


class Comparison:
    """Queries against targets, or the targets among themselves."""

    def __init__(
        self, targets: Responses, queries: Responses | None = None, threads: int | None = None
    ) -> None:
        self.targets, self.threads = targets, threads
        self.square = queries is None
        self.queries = targets if queries is None else queries
        require_matrix(len(self.queries.ids), len(targets.ids))
        self._postings = Postings.of(targets.tally)
        self._warned = False

    def matrix(self, metric: Metric, progress: Progress | None = None) -> np.ndarray:
        weights = np.ones(len(self._postings.keys), np.float32)
        sizes = self.queries.tally.sizes, self.targets.tally.sizes
        matrix, apart, examples = self._matrix(metric, weights, *sizes, progress)
        if apart and metric in (Metric.distance, Metric.ani) and not self._warned:
            self._warned = True
            settings = self.targets.settings
            notify(
                f"no k-mer is shared in {counted(apart, 'pair')} ({first_few(examples, apart)}), "
                f"so the distance saturated there: try a -k below {settings.k}"
                + (f" or a --sample below {settings.sample}" if settings.sample > 1 else "")
            )
        return matrix

    def resampled(self, count: int, seed: int) -> Iterator[np.ndarray]:
        """Distances among the targets, each time with their templates drawn with replacement."""
        rng, width = np.random.default_rng(seed), len(self._postings.keys)
        for _ in range(count):
            weights = np.bincount(rng.integers(max(width, 1), size=width), minlength=width)
            sizes = np.diff(bounds_of(weights[self._columns])[self.targets.tally.bounds])
            yield self._matrix(Metric.distance, weights.astype(np.float32), sizes, sizes, None)[0]

    @cached_property
    def _columns(self) -> np.ndarray:
        if self.square:
            return self._postings.columns
        return locate(self._postings.keys, self.queries.tally.keys)

    def _matrix(
        self,
        metric: Metric,
        weights: np.ndarray,
        query_sizes: np.ndarray,
        target_sizes: np.ndarray,
        progress: Progress | None,
    ) -> tuple[np.ndarray, int, list[str]]:
        """The matrix, the number of pairs with nothing in common, and some of those."""
        out = np.empty((len(query_sizes), len(target_sizes)))
        bounds, columns, k = self.queries.tally.bounds, self._columns, self.targets.settings.k
        floor = 0.5 / max(target_sizes.max(), 100)  # Half a shared template.

        def fill(start: int) -> tuple[int, list[str]]:
            stop = min(start + _BLOCK_ROWS, len(out))
            width = stop if self.square else len(target_sizes)
            kernel = self._postings.shared(bounds[start : stop + 1], columns, weights, width)
            norms = np.sqrt(np.outer(query_sizes[start:stop].astype(float), target_sizes[:width]))
            apart = (kernel == 0) & (norms > 0)
            kernel /= np.maximum(norms, 1)
            out[start:stop, :width] = values = metric.of(kernel, k, floor)
            if self.square:
                out[:width, start:stop] = values.T
                apart[:, start:] = np.tril(apart[:, start:])
            pairs = (divmod(int(at), width) for at in np.flatnonzero(apart)[:3])
            names = [f"{self.targets.ids[j]}/{self.queries.ids[start + i]}" for i, j in pairs]
            return int(np.count_nonzero(apart)), names

        apart, examples = 0, []
        starts = range(0, len(out), _BLOCK_ROWS)
        for done, (count, names) in enumerate(in_threads(fill, starts, self.threads), 1):
            apart += count
            examples += names
            if progress:
                progress((done / len(starts)) ** (2 if self.square else 1))
        if self.square and metric is not Metric.similarity:
            np.fill_diagonal(out, metric.of(np.ones(1), k, floor))  # For zero responses too.
        return out, apart, examples
