"""`seqkernel search`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from seqkernel.cli import flags
from seqkernel.cli.console import progress_unless_printing

if TYPE_CHECKING:
    from seqkernel.core.records import Records
    from seqkernel.similarity.index import Found
    from seqkernel.similarity.settings import Settings

_MATCH_COLUMNS = ["query", "target", "template", "in", "query_at", "target_at", "strand"]


def search(
    index: Annotated[
        Path,
        Argument(metavar="INDEX", show_default=False, readable=False, help="A file from index."),
    ],
    queries: flags.Queries,
    top: flags.Top = None,
    min_similarity: flags.MinSimilarity = None,
    min_ani: flags.MinAni = None,
    metric: flags.Metric = flags.MetricName.similarity,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="The hits, as .tsv or .csv.")
    ] = None,
    matches: Annotated[
        Path | None,
        Option(metavar="FILE", help="Each hit's shared and distinguishing k-mers, with positions."),
    ] = None,
    per_file: flags.PerFile = False,
    encoding: flags.Encoding = "utf-8",
    id_column: flags.IdColumn = None,
    text_column: flags.TextColumn = None,
    threads: flags.Threads = None,
) -> None:
    """Find each query's nearest targets, exactly: by default the top 10.

    To find a short query in a long target, use --metric containment.
    """
    from contextlib import closing
    from dataclasses import replace

    from seqkernel.cli.files import check_outputs, opened
    from seqkernel.cli.origins import chosen, targets_of
    from seqkernel.io.indexes import read_index
    from seqkernel.io.matrices import table_format, write_table
    from seqkernel.io.naming import Names
    from seqkernel.io.reading import ReadOptions
    from seqkernel.similarity.index import Request
    from seqkernel.similarity.metrics import Metric
    from seqkernel.similarity.responses import stream
    from seqkernel.similarity.settings import Settings

    with flags.usage_errors():
        request = Request(Metric(metric), top, min_similarity, min_ani)
        table_format(output)
        table_format(matches)
    check_outputs([output, matches], [index, *queries])
    targets = read_index(index)
    if matches and not isinstance(targets.settings, Settings):
        raise ValueError(f"{index} holds images, and --matches is for strings")
    pairs: list[tuple[int, str, int]] = []

    def rows(blocks: Iterable["Found"]) -> Iterator[tuple[str, str, float]]:
        done = 0
        for found in blocks:
            for query, target, value in found.triples():
                if matches:
                    pairs.append((done + query, found.ids[query], target))
                yield found.ids[query], targets.ids[target], value
            done += len(found.ids)

    reading = ReadOptions(encoding, per_file, id_column, text_column)
    with opened(queries, reading) as sources, closing(Names()) as names:
        with progress_unless_printing("searching", output) as report:
            blocks = stream(sources, targets.settings, threads, report)
            named = (replace(block, ids=names.distinct(block.ids)) for block in blocks)
            hits = rows(targets.search(named, request, threads))
            write_table(output, ["query", "target", str(metric)], hits)
        names.report()
        if matches and isinstance(targets.settings, Settings):
            ours = dict(chosen(sources, {query for query, _, _ in pairs}))
            theirs = targets_of(targets, index, {target for _, _, target in pairs})
            table = (
                [name, targets.ids[target], *row]
                for query, name, target in pairs
                for row in _matches(ours[query], theirs[target], targets.settings)
            )
            write_table(matches, _MATCH_COLUMNS, table)


def _matches(query: "Records", target: "Records", settings: "Settings") -> Iterator[list[Any]]:
    from seqkernel.similarity.spelling import Occurrence, matches

    def place(found: Occurrence | None, records: "Records") -> str | int:
        if found is None:
            return ""
        return found.position if len(records) == 1 else f"{found.record}:{found.position}"

    for match in matches(query, target, settings):
        where, strand = "query" if match.query else "target", ""
        if match.query and match.target:
            where, strand = (
                "both",
                "same" if match.query.forward == match.target.forward else "opposite",
            )
        yield [
            match.template,
            where,
            place(match.query, query),
            place(match.target, target),
            strand,
        ]
