"""`seqkernel index`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from seqkernel.cli import flags
from seqkernel.cli.console import progress, say


def index(
    inputs: flags.Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="INDEX", help="The index file.")],
    add: Annotated[
        bool, Option("--add", help="Add to the index, with the settings that it has.")
    ] = False,
    per_file: flags.PerFile = False,
    shortest_query: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Keep k-mers for queries this long. By default, 1000."),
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
) -> None:
    """Build an index to search, or add to one."""
    from contextlib import nullcontext
    from dataclasses import replace

    from seqkernel.cli.files import check_outputs, opened
    from seqkernel.cli.origins import origin_of
    from seqkernel.core.cluster import on_cluster
    from seqkernel.core.notices import counted
    from seqkernel.io.atomic import unchanged, version_of
    from seqkernel.io.indexes import read_index, write_index
    from seqkernel.io.reading import ReadOptions
    from seqkernel.similarity.index import SHORTEST_QUERY, Index
    from seqkernel.similarity.responses import settings_for
    from seqkernel.similarity.settings import Options

    with flags.usage_errors():
        options = Options(
            alphabet, k, sample, not one_strand, circular, fold_case, mask_lowercase, shortest_query
        )
        if add and options != Options():
            raise ValueError("an index keeps its settings, so --add takes none")
    check_outputs([output], inputs)
    version = version_of(output) if add else None
    old = read_index(output) if add else None
    reading = ReadOptions(encoding, per_file, id_column, text_column)
    with on_cluster(scheduler), opened(inputs, reading) as sources:
        if old is None:
            with progress("reading") as report:
                options = replace(options, shortest_query=shortest_query or SHORTEST_QUERY)
                old = Index(settings_for(sources, options, threads, report))
        with progress("indexing") as report:
            new = old.added(sources, threads, report)
    origin = origin_of(inputs, reading, output, range(len(old.ids), len(new.ids)))
    with unchanged(output, version) if version else nullcontext():
        write_index(output, replace(new, origins=(*old.origins, origin)))
    say(f"{counted(len(new.ids), 'target')} in {output}: {new.settings}")
