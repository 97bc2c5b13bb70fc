"""Clusters and a graph, from near pairs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from seqkernel.similarity.index import Found
from seqkernel.similarity.metrics import Metric
from seqkernel.similarity.shelves import Hits

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True)
class Neighbourhood:
    """The near pairs among some inputs, each pair once."""

    ids: list[str]
    sizes: np.ndarray
    pairs: Hits
    values: np.ndarray
    metric: Metric

    @classmethod
    def of(
        cls, ids: list[str], sizes: np.ndarray, found: Iterable[Found], metric: Metric
    ) -> "Neighbourhood":
        parts, values, done = [], [], 0
        for block in found:
            parts.append(block.hits._replace(queries=block.hits.queries + done))
            values.append(block.values)
            done += len(block.ids)
        hits = Hits.joined(parts)
        low, high = np.sort([hits.queries, hits.targets], axis=0)
        # Containment differs by direction, and the larger one counts.
        order = np.argsort(-hits.values, kind="stable")[: np.count_nonzero(hits.values)]
        kept = order[np.unique((low * len(ids) + high)[order], return_index=True)[1]]
        pairs = Hits(low[kept], high[kept], hits.values[kept])
        return cls(ids, sizes, pairs, np.concatenate(values)[kept], metric)

    @cached_property
    def clusters(self) -> tuple[np.ndarray, np.ndarray]:
        """Each input's cluster, numbered by first member, and its cluster's representative.

        Clusters are connected components, so no near pair is split. The representative is the
        member most similar to the others in all, then the one with most templates, then the first.
        """
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        count, (low, high, values) = len(self.ids), self.pairs
        links = coo_array((values, (low, high)), (count, count))
        labels = connected_components(links, directed=False)[1]
        closeness = np.bincount(low, values, count) + np.bincount(high, values, count)
        order = np.lexsort((-self.sizes, -closeness.round(9), labels))
        return labels, order[np.unique(labels[order], return_index=True)[1]][labels]

    def graph(self) -> "nx.Graph":
        import networkx as nx

        graph = nx.Graph()
        for name, cluster, chief in zip(self.ids, *self.clusters, strict=True):
            graph.add_node(name, cluster=int(cluster) + 1, representative=self.ids[chief])
        for low, high, weight, value in zip(*self.pairs, self.values, strict=True):
            facts = {"weight": float(weight), str(self.metric): float(value)}
            graph.add_edge(self.ids[low], self.ids[high], **facts)
        return graph
