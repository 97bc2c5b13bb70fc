"""`seqkernel embed`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from seqkernel.cli import flags
from seqkernel.cli.console import progress


def embed(
    inputs: flags.Inputs,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="A sparse .npz, or .npy, .tsv or .csv."),
    ] = None,
    per_file: flags.PerFile = False,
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
) -> None:
    """Write each input's neural response, a vector of norm 1.

    The inner product of two rows is the similarity that compare gives.
    """
    from seqkernel.cli.files import check_outputs, opened, responses_of
    from seqkernel.core.cluster import on_cluster
    from seqkernel.io.embeddings import embedding_format, write_embedding
    from seqkernel.io.reading import ReadOptions
    from seqkernel.similarity.embedding import embedding
    from seqkernel.similarity.settings import Options

    with flags.usage_errors():
        options = Options(alphabet, k, sample, not one_strand, circular, fold_case, mask_lowercase)
        embedding_format(output)
    check_outputs([output], inputs)
    reading = ReadOptions(encoding, per_file, id_column, text_column)
    with on_cluster(scheduler), opened(inputs, reading) as sources:
        responses = responses_of(sources, options, threads)
        with progress("naming templates"):
            rows, templates = embedding(responses, sources)
    write_embedding(output, responses.ids, rows, templates)
