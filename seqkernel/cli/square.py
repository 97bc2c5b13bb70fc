"""`seqkernel compare` when it keeps all pairs."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from seqkernel.cli.console import progress
from seqkernel.io.atomic import written
from seqkernel.io.figures import write_figure
from seqkernel.io.matrices import write_matrix
from seqkernel.similarity.comparison import Comparison, require_matrix
from seqkernel.similarity.metrics import Metric
from seqkernel.similarity.responses import Responses
from seqkernel.similarity.trees import neighbour_joining


def write_square(
    responses: Responses,
    metric: Metric,
    output: Path | None,
    tree: Path | None,
    plot: Path | None,
    bootstrap: int,
    seed: int,
    threads: int | None,
) -> None:
    ids = responses.ids
    require_matrix(len(ids), len(ids), copies=5 if tree or plot else 1)
    with progress("comparing") as report:
        comparison = Comparison(responses, threads=threads)
        matrix = comparison.matrix(metric, report)
    if tree or plot:
        with progress("joining neighbours") as report:
            distances = matrix if metric is Metric.distance else comparison.matrix(Metric.distance)
            replicates = _reported(comparison.resampled(bootstrap, seed), bootstrap, report)
            joined = neighbour_joining(distances, ids, replicates)
    if tree:
        with written(tree) as stream:
            stream.write(f"{joined.newick()}\n".encode(errors="backslashreplace"))
    if plot:
        from seqkernel.plots.heatmap import heat_map

        write_figure(plot, heat_map(matrix, ids, joined, metric.caption, metric.high_is_close))
    write_matrix(output, ids, matrix)  # Last, since `head` may cut it short.


def _reported(
    replicates: Iterator[np.ndarray], total: int, report: Callable[[float], None]
) -> Iterator[np.ndarray]:
    for done, replicate in enumerate(replicates):
        report(done / total)
        yield replicate
