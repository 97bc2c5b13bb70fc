import io
import itertools
import sys

import numpy as np
import pytest
from Bio import Phylo

from seqkernel.similarity.trees import neighbour_joining


def parsed(tree):
    return Phylo.read(io.StringIO(tree.newick()), "newick")


def additive(size, clades, lengths=None):
    """Path lengths in the tree that has a branch above each leaf and each of `clades`."""
    branches = [[leaf] for leaf in range(size)] + list(clades)
    distances = np.zeros((size, size))
    for index, clade in enumerate(branches):
        inside = np.isin(range(size), clade)
        distances += (inside[:, None] != inside) * (1 if lengths is None else lengths[index])
    return distances


def random_tree(size, seed):
    rng = np.random.default_rng(seed)
    groups, clades = [[leaf] for leaf in range(size)], []
    while len(groups) > 3:
        rng.shuffle(groups)
        clades.append(groups.pop() + groups.pop())
        groups.append(clades[-1])
    ids = [f"t{leaf}" for leaf in range(size)]
    return additive(size, clades, rng.uniform(0.01, 1, 2 * size)), ids, clades


@pytest.mark.parametrize("size", [3, 4, 5, 8, 16, 23])
def test_an_additive_matrix_gives_back_its_tree(size):
    distances, ids, clades = random_tree(size, seed=size)
    tree = neighbour_joining(distances, ids)
    sides = [{ids[leaf] for leaf in clade} for clade in clades]
    assert tree.splits() == {
        frozenset(min(side, set(ids) - side, key=lambda names: (len(names), min(names))))
        for side in sides
    }
    read = parsed(tree)
    assert len(read.root.clades) == 3
    assert [leaf.name for leaf in read.get_terminals()] == [ids[i] for i in tree.order()]
    for i, j in itertools.combinations(range(size), 2):
        assert read.distance(ids[i], ids[j]) == pytest.approx(distances[i, j], rel=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_the_drawn_tree_is_rooted_at_its_midpoint_and_ladderised(seed):
    distances, ids, _ = random_tree(12, seed)
    tree = neighbour_joining(distances, ids)

    def depths(node):
        below = [depths(child) for child in tree.children[node]]
        assert sorted(below, key=len) == below
        return [depth + tree.lengths[node] for depth in sum(below, []) or [0]]

    for side in tree.children[tree.root]:
        assert max(depths(side)) == pytest.approx(distances.max() / 2)


def test_splits_do_not_depend_on_the_order_of_records():
    distances = additive(6, [[0, 1], [0, 1, 2], [4, 5]])
    forward = neighbour_joining(distances, list("abcdef"))
    backward = neighbour_joining(distances[::-1, ::-1], list("fedcba"))
    assert forward.splits() == backward.splits() == set(map(frozenset, ["ab", "abc", "ef"]))


@pytest.mark.parametrize(
    ("distances", "newick"),
    [
        ([[0]], "(a:0);"),
        ([[0, 3], [3, 0]], "(a:1.5,b:1.5);"),
        ([[0, 3, 5], [3, 0, 6], [5, 6, 0]], "(c:4,a:1,b:2);"),
    ],
)
def test_one_two_and_three_records(distances, newick):
    ids, distances = list("abc"[: len(distances)]), np.array(distances)
    tree = neighbour_joining(distances, ids, [distances])
    assert tree.newick() == newick
    assert sorted(tree.order()) == list(range(len(ids)))
    assert not tree.splits() and not tree.support


@pytest.mark.parametrize("size", [2, 3, 9])
def test_identical_records_have_no_lengths_and_no_support(size):
    zeros = -np.zeros((size, size))
    tree = neighbour_joining(zeros, list("abcdefghi"[:size]), [zeros])
    assert sorted(tree.order()) == list(range(size))
    assert not any(tree.lengths) and not any(tree.support.values())
    assert "-" not in tree.newick()


def test_equally_unrelated_records_have_no_support():
    distances = 0.7 * (1 - np.eye(9))
    assert set(neighbour_joining(distances, list("abcdefghi"), [distances]).support.values()) == {0}


def test_an_untidy_matrix_is_accepted_and_left_alone():
    noise = np.random.default_rng(0).random((20, 20), np.float32) ** 4
    before = noise.copy()
    tree = neighbour_joining(noise, [str(i) for i in range(20)])
    assert min(tree.lengths) == 0
    assert len(tree.splits()) == 17
    assert (noise == before).all()


def test_support_is_the_share_of_replicates_with_the_split():
    usual, other = additive(5, [[0, 1], [3, 4]]), additive(5, [[0, 2], [3, 4]])
    tree = neighbour_joining(usual, list("abcde"), iter([usual, other, usual, usual]))
    assert {
        "".join(sorted(leaf.name for leaf in clade.get_terminals())): clade.confidence
        for clade in parsed(tree).get_nonterminals()
    } == {"abcde": None, "ab": 75, "de": 100}


def test_names_survive_newick():
    ids = ["E_coli", "a b", "f(x)", "a:1", "x,y", "end;", "5'UTR", "[1]", "a\tb", "菌", "12"]
    tree = neighbour_joining(random_tree(len(ids), 0)[0], ids)
    assert [leaf.name for leaf in parsed(tree).get_terminals()] == [ids[i] for i in tree.order()]
    assert "E_coli:" in tree.newick()
    assert "'5''UTR':" in tree.newick()


def test_a_ladder_deeper_than_the_recursion_limit():
    size = 600
    steps = np.arange(size)
    distances = abs(steps[:, None] - steps) + 2.0
    distances[0] += 2 * size  # Puts the midpoint at one end.
    distances[:, 0] += 2 * size
    neighbour_joining(np.zeros((3, 3)), list("abc"))  # Imports need their usual depth.
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(200)
    try:
        tree = neighbour_joining(distances, [str(step) for step in steps], [distances])
        assert tree.order() == list(range(size))
        assert len(tree.splits()) == tree.newick().count(")100:") == size - 3
    finally:
        sys.setrecursionlimit(limit)


@pytest.mark.parametrize(
    ("distances", "ids", "reason"),
    [
        (np.zeros((0, 0)), [], "at least one"),
        (np.zeros((2, 3)), ["a", "b"], "2 x 2"),
        (np.full((2, 2), np.nan), ["a", "b"], "finite"),
    ],
)
def test_bad_distances_are_refused(distances, ids, reason):
    with pytest.raises(ValueError, match=reason):
        neighbour_joining(distances, ids)
