"""What `seqkernel compare` computes, and the classical string kernels, as functions."""

from typing import Any

import numpy as np

from seqkernel.core.records import distinct_ids
from seqkernel.similarity.classical import Classical
from seqkernel.similarity.comparison import Comparison, require_matrix
from seqkernel.similarity.metrics import Metric
from seqkernel.similarity.responses import respond, respond_with
from seqkernel.similarity.settings import Options
from seqkernel.similarity.sources import Source, block_of, strings_only
from seqkernel.similarity.trees import neighbour_joining


def derived_kernel(
    X: Any, Y: Any = None, *, kernel: str | None = None, n_jobs: int | None = None, **options: Any
) -> np.ndarray:
    """The normalised derived kernel between the strings or images of X and Y, or within X.

    Settings are chosen on Y if it is given, so ``derived_kernel(train)`` and
    ``derived_kernel(test, train)`` are blocks of one matrix. The options are the flags of
    ``seqkernel compare``: `alphabet`, `k`, `sample`, `both_strands`, `circular`, `fold_case` and
    `mask_lowercase`. `n_jobs` is the number of threads, by default all cores.

    By default a k-mer is present or absent. `kernel` names a classical kernel instead, which
    counts them and takes no `sample`: "spectrum" with `k`, "mismatch" with `k` and `mismatches`,
    or "gapped" with `k` positions in a word of `length`. Their defaults follow from the alphabet.

    >>> derived_kernel(["banana", "bandana"], k=2).round(3).tolist()
    [[1.0, 0.775], [0.775, 1.0]]
    >>> derived_kernel(["banana", "bandana"], kernel="spectrum", k=2).round(3).tolist()
    [[1.0, 0.825], [0.825, 1.0]]
    """
    return _compare(X, Y, kernel, Metric.similarity, n_jobs, options)


def derived_distance(
    X: Any,
    Y: Any = None,
    *,
    kernel: str | None = None,
    metric: str = "derived",
    n_jobs: int | None = None,
    **options: Any,
) -> np.ndarray:
    """The distance of eq. (6), sqrt(2 - 2 K), with the arguments of `derived_kernel`.

    With the default kernel, `metric` may name another metric of ``seqkernel compare``: "distance",
    for trees, or "ani".

    >>> derived_distance(["banana", "bandana"], k=2).round(3).tolist()
    [[0.0, 0.671], [0.671, 0.0]]
    """
    return _compare(X, Y, kernel, Metric.named(metric), n_jobs, options)


def derived_tree(
    X: Any,
    ids: Any = None,
    *,
    bootstrap: int = 0,
    random_state: int = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> str:
    """The neighbour-joining tree in Newick, with the options of `derived_kernel`'s default kernel.

    Leaves are named by `ids`, by the ids of `SeqRecord`s, or else by number. `bootstrap`
    resamplings of the templates give each inner branch its support, in percent.
    """
    records = block_of(X, ids)
    names = distinct_ids(records.ids)
    responses = respond([Source.of(records)], Options(**options), n_jobs)
    comparison = Comparison(responses, threads=n_jobs)
    replicates = comparison.resampled(bootstrap, random_state)
    return neighbour_joining(comparison.matrix(Metric.distance), names, replicates).newick()


def _compare(
    X: Any, Y: Any, kernel: str | None, metric: Metric, threads: int | None, options: dict[str, Any]
) -> np.ndarray:
    rows = block_of(X)
    columns = rows if Y is None else block_of(Y)
    require_matrix(len(rows), len(columns))
    sizes = options.pop("mismatches", None), options.pop("length", None)
    if kernel is not None:
        classical = Classical(kernel, Options(**options), *sizes)
        if metric not in (Metric.similarity, Metric.derived):
            raise ValueError(f"metric '{metric}' is for the default kernel: leave out one of them")
        matrix = classical.matrix(
            strings_only(columns), None if Y is None else strings_only(rows), threads
        )
        if metric is Metric.derived:
            for row in matrix:  # In place, so that memory holds one matrix.
                row[:] = metric.of(row, k=1, floor=0)
            if Y is None:
                np.fill_diagonal(matrix, 0)  # For zero responses too.
        return matrix
    if sizes != (None, None):
        raise ValueError("mismatches needs kernel='mismatch', and length needs kernel='gapped'")
    targets = respond([Source.of(columns)], Options(**options), threads)
    queries = None if Y is None else respond_with([Source.of(rows)], targets.settings, threads)
    return Comparison(targets, queries, threads).matrix(metric)
