"""`seqkernel compare` when it keeps only the near pairs."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from seqkernel.cli.console import progress_unless_printing, say
from seqkernel.core.notices import counted
from seqkernel.io.graphs import write_graph
from seqkernel.io.matrices import write_table
from seqkernel.similarity.clusters import Neighbourhood
from seqkernel.similarity.index import Found, Index, Request
from seqkernel.similarity.responses import Responses


def write_pairs(
    responses: Responses,
    request: Request,
    output: Path | None,
    clusters: Path | None,
    graph: Path | None,
    threads: int | None,
) -> None:
    ids = responses.ids
    with progress_unless_printing("comparing", output) as report:
        found: Iterable[Found] = Index.of(responses, threads).search(
            [responses], request, threads, own=True, progress=report
        )
        if clusters or graph:
            found = list(found)
            near = Neighbourhood.of(ids, responses.sizes, found, request.metric)
            labels, chiefs = near.clusters
            sizes = np.bincount(labels)
            say(f"{counted(len(sizes), 'cluster')}, the largest of {sizes.max():,}")
        if clusters:
            rows = zip(ids, (labels + 1).tolist(), (ids[chief] for chief in chiefs), strict=True)
            write_table(clusters, ["id", "cluster", "representative"], rows)
        if graph:
            write_graph(graph, near.graph())
        pairs = (
            (block.ids[query], ids[target], value)
            for block in found
            for query, target, value in block.triples()
        )
        write_table(output, ["query", "target", str(request.metric)], pairs)
