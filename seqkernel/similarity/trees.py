"""Neighbour-joining trees with bootstrap support.

Nothing here recurses, because a tree can be as deep as it has leaves.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from seqkernel.core.notices import counted

_NEEDS_QUOTES = re.compile(r"[\s():,;'\[\]]|^$")
# A branch this short, relative to the largest distance, is rounding error.
_NEGLIGIBLE = 1e-12

# An unrooted tree: for each node, its neighbours and the lengths of the branches to them.
_Graph = list[dict[int, float]]


@dataclass(frozen=True, repr=False)
class Tree:
    """An unrooted tree, held as it is drawn: rooted at its midpoint, smaller clades first.

    Nodes are numbers. Leaf `i` is `ids[i]`, every node comes after its children, and the root
    is last. `lengths` and `support` (in percent) describe the branch above a node.
    """

    ids: list[str]
    children: list[list[int]]
    lengths: list[float]
    support: dict[int, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Tree of {counted(len(self.ids), 'record')}>"

    @property
    def root(self) -> int:
        return len(self.children) - 1

    def order(self) -> list[int]:
        """List the leaves' indices from top to bottom."""
        leaves, stack = [], [self.root]
        while stack:
            node = stack.pop()
            stack.extend(reversed(self.children[node]))
            if not self.children[node]:
                leaves.append(node)
        return leaves

    def splits(self) -> set[frozenset[str]]:
        """Give, for each inner branch, the names on its smaller side.

        Of two equal sides it is the one with the name that sorts first, so the splits of two
        trees can be compared whatever the order of their records.
        """
        names = np.array(self.ids, dtype=object)
        first = self.ids.index(min(self.ids))
        splits = set()
        for mask in set(_split_masks(self).values()):
            packed = np.frombuffer(mask.to_bytes(len(names) // 8 + 1, "little"), np.uint8)
            side = np.unpackbits(packed, count=len(names), bitorder="little").astype(bool)
            excess = 2 * mask.bit_count() - len(names)
            if excess > 0 or (excess == 0 and not side[first]):
                side = ~side
            splits.add(frozenset(names[side]))
        return splits

    def newick(self) -> str:
        """Write the tree unrooted, with support as the inner nodes' labels, and no line end."""
        top, lengths = self.children[self.root] or [self.root], list(self.lengths)
        if len(self.ids) > 2:
            # Three branches at the top are how Newick says that there is no root.
            smaller, larger = top
            top = [smaller, *self.children[larger]]
            lengths[smaller] += lengths[larger]

        pieces = []
        stack: list[int | str] = _bracketed(top, ";")
        while stack:
            item = stack.pop()
            if isinstance(item, str):
                pieces.append(item)
            elif self.children[item]:
                label = f"{self.support[item]:.0f}" if item in self.support else ""
                stack += _bracketed(self.children[item], f"{label}:{lengths[item]:.7g}")
            else:
                pieces.append(f"{_quoted(self.ids[item])}:{lengths[item]:.7g}")
        return "".join(pieces)


def neighbour_joining(
    distances: np.ndarray, ids: list[str], replicates: Iterable[np.ndarray] = ()
) -> Tree:
    """Build the tree of Saitou and Nei, with negative branch lengths set to zero.

    `replicates` are bootstrap distance matrices, read one at a time. A split's support is the
    percentage of their trees in which it has a branch longer than zero.

    >>> distances = np.array([[0, 3, 8, 9], [3, 0, 9, 10], [8, 9, 0, 9], [9, 10, 9, 0]])
    >>> neighbour_joining(distances, ["a", "b", "c", "d"], [distances]).newick()
    '((a:1,b:2)100:3,c:4,d:5);'
    """
    tree = _midpoint_rooted(_joined(distances, len(ids)), ids)
    votes: Counter[int] = Counter()
    total = 0
    for replicate in replicates:
        votes.update(_resolved_splits(_midpoint_rooted(_joined(replicate, len(ids)), ids)))
        total += 1
    if not total:
        return tree
    support = {node: 100 * votes[mask] / total for node, mask in _split_masks(tree).items()}
    return replace(tree, support=support)


def _joined(distances: np.ndarray, size: int) -> _Graph:
    """Join neighbours. The first `size` nodes of the result are the leaves."""
    distances = _symmetric(distances, size)
    if size < 3:
        return [{1: float(distances[0, 1])}, {0: float(distances[0, 1])}] if size == 2 else [{}]

    from skbio import DistanceMatrix
    from skbio.tree import nj

    negligible = _NEGLIGIBLE * distances.max()
    top = nj(DistanceMatrix(distances, [str(leaf) for leaf in range(size)]), inplace=True)
    graph: _Graph = [{} for _ in range(size + 1)]
    stack = [(top, size)]
    while stack:
        clade, parent = stack.pop()
        for child in clade.children:
            if child.children:
                node = len(graph)
                graph.append({})
                stack.append((child, node))
            else:
                node = int(child.name)
            length = float(child.length) if child.length > negligible else 0.0
            graph[parent][node] = graph[node][parent] = length
    return graph


def _symmetric(distances: np.ndarray, size: int) -> np.ndarray:
    """Make a copy with the exact symmetry and zero diagonal that scikit-bio demands."""
    if size == 0:
        raise ValueError("a tree needs at least one record")
    if np.shape(distances) != (size, size):
        raise ValueError(
            f"a tree of {counted(size, 'record')} needs {size} x {size} distances, "
            f"not shape {np.shape(distances)}"
        )
    if not np.isfinite(distances).all():
        raise ValueError("a tree needs finite distances, but some are NaN or infinite")
    symmetric = np.add(distances, np.transpose(distances), dtype=np.float64, order="C")
    symmetric /= 2
    symmetric[symmetric <= 0] = 0
    np.fill_diagonal(symmetric, 0)
    return symmetric


def _midpoint_rooted(graph: _Graph, ids: list[str]) -> Tree:
    size = len(ids)
    if size == 1:
        return Tree(list(ids), [[]], [0.0])
    parents, _ = _walk(graph, _insert_midpoint(graph, size))
    # Reversing the walk puts children before parents.
    inner = [node for node in reversed(parents) if node >= size]
    numbers = {node: number for number, node in enumerate([*range(size), *inner])}
    children: list[list[int]] = [[] for _ in graph]
    lengths = [0.0] * len(graph)
    ranks = [(1, leaf) for leaf in range(size)]  # Each clade's size and first leaf.
    for node in inner:
        below = children[numbers[node]]
        for neighbour, length in graph[node].items():
            if neighbour != parents[node]:
                below.append(numbers[neighbour])
                lengths[numbers[neighbour]] = length
        below.sort(key=ranks.__getitem__)
        ranks.append((sum(ranks[i][0] for i in below), min(ranks[i][1] for i in below)))
    return Tree(list(ids), children, lengths)


def _insert_midpoint(graph: _Graph, size: int) -> int:
    """Add a node half way between the two leaves that are farthest apart, and return it."""
    _, depths = _walk(graph, 0)
    start = max(range(size), key=depths.__getitem__)
    parents, depths = _walk(graph, start)
    far = max((leaf for leaf in range(size) if leaf != start), key=depths.__getitem__)
    half = depths[far] / 2
    while depths[parents[far]] > half:
        far = parents[far]
    near, middle = parents[far], len(graph)
    del graph[near][far], graph[far][near]
    graph.append({near: half - depths[near], far: depths[far] - half})
    for end, length in graph[middle].items():
        graph[end][middle] = length
    return middle


def _walk(graph: _Graph, start: int) -> tuple[dict[int, int], dict[int, float]]:
    """Find each node's parent and distance as seen from `start`, listing parents first."""
    parents, depths, stack = {start: start}, {start: 0.0}, [start]
    while stack:
        node = stack.pop()
        for neighbour, length in graph[node].items():
            if neighbour not in parents:
                parents[neighbour], depths[neighbour] = node, depths[node] + length
                stack.append(neighbour)
    return parents, depths


def _split_masks(tree: Tree) -> dict[int, int]:
    """Map the node under each inner branch to the side without leaf 0, a bit for each leaf."""
    size = len(tree.ids)
    clades = [1 << leaf for leaf in range(size)]
    for below in tree.children[size:]:
        clades.append(sum(clades[child] for child in below))
    return {
        node: clade ^ clades[tree.root] if clade & 1 else clade
        for node, clade in enumerate(clades)
        if 1 < clade.bit_count() < size - 1
    }


def _resolved_splits(tree: Tree) -> set[int]:
    # Ties break the same way in every replicate, so counting branches of no length would give
    # full support to an arbitrary grouping of identical records.
    return {mask for node, mask in _split_masks(tree).items() if tree.lengths[node] > 0}


def _bracketed(nodes: list[int], tail: str) -> list[int | str]:
    """Spell `(node,node)tail` backwards, for a stack."""
    items: list[int | str] = [")" + tail]
    for node in reversed(nodes):
        items += [node, ","]
    return [*items[:-1], "("]


def _quoted(name: str) -> str:
    return "'" + name.replace("'", "''") + "'" if _NEEDS_QUOTES.search(name) else name
