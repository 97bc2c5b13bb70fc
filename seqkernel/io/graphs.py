"""Graphs as GraphML files."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from seqkernel.io.atomic import written

if TYPE_CHECKING:
    import networkx as nx

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_graph(path: Path, graph: "nx.Graph") -> None:
    import networkx as nx

    for name in graph:
        if _NOT_XML.search(name):
            raise ValueError(f"the id {name!r} has a character that GraphML cannot hold: rename it")
    with written(path) as stream:
        nx.write_graphml_xml(graph, stream)
