"""What `seqkernel index`, `search` and `compare --top` do, for Python."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from seqkernel.core.records import distinct_ids
from seqkernel.io.indexes import read_index, write_index
from seqkernel.similarity.clusters import Neighbourhood
from seqkernel.similarity.index import SHORTEST_QUERY, Index, Request
from seqkernel.similarity.metrics import Metric
from seqkernel.similarity.responses import respond, settings_for, stream
from seqkernel.similarity.settings import Options, Settings
from seqkernel.similarity.sources import Source, block_of, strings_only
from seqkernel.similarity.spelling import Match, matches

if TYPE_CHECKING:
    import networkx as nx


class Hit(NamedTuple):
    target: str  # Its id.
    number: int  # Its place in the index.
    value: float


class SearchIndex:
    """An exact index of strings or images, named by `ids`, by their own ids, or by number.

    The options are those of `derived_kernel`, and `shortest_query`, the length that sampling must
    allow for. They are fixed by the first targets.

    >>> index = SearchIndex(["banana", "bandana", "cabana"], ["a", "b", "c"], k=2)
    >>> [(hit.target, round(hit.value, 2)) for hit in index.search(["bandit"], top=2)[0]]
    [('b', 0.6), ('a', 0.52)]
    """

    def __init__(
        self, X: Any, ids: Any = None, *, n_jobs: int | None = None, **options: Any
    ) -> None:
        sources = [Source.of(block_of(X, ids))]
        options.setdefault("shortest_query", SHORTEST_QUERY)
        wishes = Options(**options)
        self.n_jobs = n_jobs
        self._index = Index(settings_for(sources, wishes, n_jobs, None)).added(sources, n_jobs)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, n_jobs: int | None = None) -> "SearchIndex":
        """Open a file from `save` or from ``seqkernel index``, without reading it whole."""
        index = cls.__new__(cls)
        index.n_jobs, index._index = n_jobs, read_index(Path(path))
        return index

    def save(self, path: str | os.PathLike[str]) -> None:
        write_index(Path(path), self._index)

    @property
    def ids(self) -> list[str]:
        return list(self._index.ids)

    def __len__(self) -> int:
        return len(self._index.ids)

    def __repr__(self) -> str:
        return f"<SearchIndex of {len(self):,}: {self._index.settings}>"

    def add(self, X: Any, ids: Any = None) -> None:
        block = block_of(X, ids)
        if ids is None and block.ids == list(map(str, range(len(block)))):  # Numbers go on.
            block = replace(block, ids=list(map(str, range(len(self), len(self) + len(block)))))
        self._index = self._index.added([Source.of(block)], self.n_jobs)

    def search(
        self,
        X: Any,
        top: int | None = None,
        *,
        metric: str = "similarity",
        min_similarity: float | None = None,
        min_ani: float | None = None,
    ) -> list[list[Hit]]:
        """Each query's hits, best first: the `top`, those above a threshold, or by default 10.

        `metric` is one of ``seqkernel search``, such as "containment" for a short query.
        """
        request, index = Request(Metric.named(metric), top, min_similarity, min_ani), self._index
        queries = stream([Source.of(block_of(X))], index.settings, self.n_jobs)
        lists: list[list[Hit]] = []
        for found in index.search(queries, request, self.n_jobs):
            block: list[list[Hit]] = [[] for _ in found.ids]
            for query, target, value in found.triples():
                block[query].append(Hit(index.ids[target], target, value))
            lists += block
        return lists

    def matches(self, query: Any, target: Any) -> list[Match]:
        """The shared and the distinguishing templates of two strings, with their positions."""
        if not isinstance(settings := self._index.settings, Settings):
            raise ValueError("only strings have templates that match exactly")
        ours, theirs = (strings_only(block_of([item])) for item in (query, target))
        return list(matches(ours, theirs, settings))


def similarity_graph(
    X: Any,
    ids: Any = None,
    *,
    top: int | None = None,
    min_similarity: float | None = None,
    min_ani: float | None = None,
    metric: str = "similarity",
    n_jobs: int | None = None,
    **options: Any,
) -> "nx.Graph":
    """The near pairs as a networkx graph, found without the square matrix.

    An edge has the similarity as its `weight`. A node has its `cluster`, a connected component,
    and that cluster's `representative`. The options are those of `derived_kernel`.

    >>> graph = similarity_graph(["banana", "bananas", "cherry"], min_similarity=0.8, k=2)
    >>> dict(graph.nodes(data="cluster"))
    {'0': 1, '1': 1, '2': 2}
    """
    request = Request(Metric.named(metric), top, min_similarity, min_ani)
    block = block_of(X, ids)
    responses = respond(
        [Source.of(replace(block, ids=distinct_ids(block.ids)))], Options(**options), n_jobs
    )
    found = Index.of(responses, n_jobs).search([responses], request, n_jobs, own=True)
    return Neighbourhood.of(responses.ids, responses.sizes, found, request.metric).graph()
