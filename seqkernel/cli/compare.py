"""`seqkernel compare`."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from seqkernel.cli import flags
from seqkernel.cli.console import progress

if TYPE_CHECKING:
    import numpy as np


class MetricName(StrEnum):
    distance = "distance"
    similarity = "similarity"
    derived = "derived"
    ani = "ani"


def compare(
    inputs: flags.Inputs,
    per_file: flags.PerFile = False,
    metric: Annotated[
        MetricName,
        Option(
            case_sensitive=False,
            help="distance: changes per letter; similarity: the kernel; derived: its own "
            "distance; ani: identity in percent.",
        ),
    ] = MetricName.distance,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="The matrix, as .tsv, .csv, .phy or .npy."),
    ] = None,
    tree: Annotated[
        Path | None, Option(metavar="FILE", help="A neighbour-joining tree, in Newick.")
    ] = None,
    bootstrap: Annotated[
        int, Option(min=0, metavar="N", help="Give the tree support from N resamplings.")
    ] = 0,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="A heat map with the tree: .png, .pdf or .svg.")
    ] = None,
    alphabet: flags.Alphabet = None,
    k: flags.K = None,
    sample: flags.Sample = None,
    one_strand: flags.OneStrand = False,
    circular: flags.Circular = False,
    fold_case: flags.FoldCase = False,
    mask_lowercase: flags.MaskLowercase = False,
    encoding: flags.Encoding = "utf-8",
    id_column: flags.IdColumn = None,
    text_column: flags.TextColumn = None,
    threads: flags.Threads = None,
    seed: flags.Seed = 0,
) -> None:
    """Compare all with all: a matrix, a tree and a picture."""
    from seqkernel.cli.files import check_outputs, opened, responses_of
    from seqkernel.io.atomic import written
    from seqkernel.io.figures import check_figure_path, write_figure
    from seqkernel.io.matrices import matrix_format, write_matrix
    from seqkernel.io.reading import ReadOptions
    from seqkernel.similarity.comparison import Comparison, require_matrix
    from seqkernel.similarity.metrics import Metric
    from seqkernel.similarity.settings import Options
    from seqkernel.similarity.trees import neighbour_joining

    with flags.usage_errors():
        options = Options(alphabet, k, sample, not one_strand, circular, fold_case, mask_lowercase)
        matrix_format(output)
        if plot:
            check_figure_path(plot)
        if bootstrap and not (tree or plot):
            raise ValueError("--bootstrap is for a tree: add --tree or --plot")
    check_outputs([output, tree, plot], inputs)
    with opened(inputs, ReadOptions(encoding, per_file, id_column, text_column)) as sources:
        responses = responses_of(sources, options, threads)

    ids, chosen = responses.ids, Metric(metric)
    require_matrix(len(ids), len(ids), copies=5 if tree or plot else 1)
    with progress("comparing") as report:
        comparison = Comparison(responses, threads=threads)
        matrix = comparison.matrix(chosen, report)
    if tree or plot:
        with progress("joining neighbours") as report:
            distances = matrix if chosen is Metric.distance else comparison.matrix(Metric.distance)
            replicates = _reported(comparison.resampled(bootstrap, seed), bootstrap, report)
            joined = neighbour_joining(distances, ids, replicates)
    if tree:
        with written(tree) as stream:
            stream.write(f"{joined.newick()}\n".encode(errors="backslashreplace"))
    if plot:
        from seqkernel.plots.heatmap import heat_map

        write_figure(plot, heat_map(matrix, ids, joined, chosen.caption, chosen.high_is_close))
    write_matrix(output, ids, matrix)  # Last, since `head` may cut it short.


def _reported(
    replicates: Iterator["np.ndarray"], total: int, report: Callable[[float], None]
) -> Iterator["np.ndarray"]:
    for done, replicate in enumerate(replicates):
        report(done / total)
        yield replicate
