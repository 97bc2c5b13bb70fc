"""Matrices of a metric between responses."""

from collections.abc import Iterator

import numpy as np

from seqkernel.core.machine import in_threads, require_memory
from seqkernel.core.notices import counted, first_few, notify
from seqkernel.similarity.metrics import Metric, floor_of
from seqkernel.similarity.products import products_of
from seqkernel.similarity.responses import AnySettings, Responses
from seqkernel.similarity.settings import Settings
from seqkernel.similarity.sources import Progress

_BLOCK_ROWS = 256


def require_matrix(rows: int, columns: int, copies: int = 1) -> None:
    what = f"a matrix of {rows:,} by {columns:,}"
    require_memory(8 * rows * columns * copies, what, "compare fewer records at a time")


def notify_saturated(
    pairs: int, examples: list[str], metric: Metric, settings: AnySettings
) -> bool:
    if not (pairs and metric in (Metric.distance, Metric.ani) and isinstance(settings, Settings)):
        return False
    notify(
        f"no k-mer is shared in {counted(pairs, 'pair')} ({first_few(examples, pairs)}), "
        f"so the distance saturated there: try a -k below {settings.k}"
        + (f" or a --sample below {settings.sample}" if settings.sample > 1 else "")
    )
    return True


class Comparison:
    """Queries against targets, or the targets among themselves."""

    def __init__(
        self, targets: Responses, queries: Responses | None = None, threads: int | None = None
    ) -> None:
        self.targets, self.threads = targets, threads
        self.square = queries is None
        self.queries = targets if queries is None else queries
        require_matrix(len(self.queries.ids), len(targets.ids))
        self._products = products_of(targets, self.queries)
        self._warned = False

    def matrix(self, metric: Metric, progress: Progress | None = None) -> np.ndarray:
        metric.require(isinstance(self.targets.settings, Settings))
        weights = np.ones(self._products.templates, np.float32)
        sizes = self.queries.sizes, self.targets.sizes
        matrix, apart, examples = self._matrix(metric, weights, *sizes, progress)
        if not self._warned:
            self._warned = notify_saturated(apart, examples, metric, self.targets.settings)
        return matrix

    def resampled(self, count: int, seed: int) -> Iterator[np.ndarray]:
        """Distances among the targets, each time with their templates drawn with replacement."""
        rng, width = np.random.default_rng(seed), self._products.templates
        for _ in range(count):
            weights = np.bincount(rng.integers(max(width, 1), size=width), minlength=width)
            sizes = self._products.squares(weights)
            yield self._matrix(Metric.distance, weights.astype(np.float32), sizes, sizes, None)[0]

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
        k, floor = self.targets.settings.k, floor_of(target_sizes)

        def fill(start: int) -> tuple[int, list[str]]:
            stop = min(start + _BLOCK_ROWS, len(out))
            width = stop if self.square else len(target_sizes)
            kernel = self._products.between(start, stop, width, weights)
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
