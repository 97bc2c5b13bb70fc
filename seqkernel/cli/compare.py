"""`seqkernel compare`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from seqkernel.cli import flags


def compare(
    inputs: flags.Inputs,
    per_file: flags.PerFile = False,
    metric: flags.Metric = flags.MetricName.distance,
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
    top: flags.Top = None,
    min_similarity: flags.MinSimilarity = None,
    min_ani: flags.MinAni = None,
    clusters: Annotated[
        Path | None,
        Option(metavar="FILE", help="The clusters that near pairs make, with representatives."),
    ] = None,
    graph: Annotated[
        Path | None, Option(metavar="FILE", help="The near pairs, as GraphML.")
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
    scheduler: flags.Scheduler = None,
    seed: flags.Seed = 0,
) -> None:
    """Compare all with all: a matrix, a tree and a picture, or only the near pairs."""
    from seqkernel.cli.files import check_outputs, opened, responses_of
    from seqkernel.cli.pairs import write_pairs
    from seqkernel.cli.square import write_square
    from seqkernel.core.cluster import on_cluster
    from seqkernel.io.figures import check_figure_path
    from seqkernel.io.matrices import matrix_format, table_format
    from seqkernel.io.reading import ReadOptions
    from seqkernel.similarity.index import Request
    from seqkernel.similarity.metrics import Metric
    from seqkernel.similarity.settings import Options

    near = (top, min_similarity, min_ani) != (None, None, None)
    with flags.usage_errors():
        options = Options(alphabet, k, sample, not one_strand, circular, fold_case, mask_lowercase)
        request = Request(Metric(metric), top, min_similarity, min_ani)
        (table_format if near else matrix_format)(output)
        table_format(clusters)
        if plot:
            check_figure_path(plot)
        if bootstrap and not (tree or plot):
            raise ValueError("--bootstrap is for a tree: add --tree or --plot")
        if near and (tree or plot):
            raise ValueError("--tree and --plot need all pairs: leave out --top and thresholds")
        if not near and (clusters or graph):
            raise ValueError("--clusters and --graph need --min-similarity, --min-ani or --top")
    check_outputs([output, tree, plot, clusters, graph], inputs)
    with on_cluster(scheduler):
        with opened(inputs, ReadOptions(encoding, per_file, id_column, text_column)) as sources:
            responses = responses_of(sources, options, threads)
        if near:
            write_pairs(responses, request, output, clusters, graph, threads)
        else:
            write_square(responses, request.metric, output, tree, plot, bootstrap, seed, threads)
