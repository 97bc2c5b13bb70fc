"""Trees and ANI from `seqkernel compare` at its defaults, beside Mash. Needs `mash`."""

import io
from itertools import combinations

import numpy as np
from Bio import Phylo
from harness import SEQKERNEL, arguments, run

from seqkernel.similarity.trees import neighbour_joining


def ours(*flags):
    header, *rows = (
        line.split("\t") for line in run(*SEQKERNEL, "compare", *flags).output.splitlines()
    )
    return header[1:], np.array([row[1:] for row in rows], float)


def mash(*flags):
    rows = [line.split("\t") for line in run("mash", "triangle", *flags).output.splitlines()[1:]]
    lower = np.zeros((len(rows), len(rows)))
    for index, row in enumerate(rows):
        lower[index, :index] = row[1:]
    return [row[0] for row in rows], lower + lower.T


def splits(newick):
    tree = Phylo.read(io.StringIO(newick), "newick")
    leaves = frozenset(leaf.name for leaf in tree.get_terminals())
    sides = (frozenset(leaf.name for leaf in clade.get_terminals()) for clade in tree.find_clades())
    return {frozenset([side, leaves - side]) for side in sides if 1 < len(side) < len(leaves) - 1}


def wrong_splits(ids, distances, reference):
    found, true = splits(neighbour_joining(distances, ids).newick()), splits(reference.read_text())
    return len(found ^ true), len(found) + len(true)


def main():
    data = arguments(__doc__).data
    for name, tool, dna, protein in (
        ("seqkernel", ours, [], []),
        ("mash", mash, ["-i"], ["-i", "-a"]),
    ):
        wrong, total = wrong_splits(*tool(*dna, data / "fish/genomes.fa"), data / "fish/tree.nwk")
        shares = [
            np.divide(*wrong_splits(*tool(*protein, family), family.with_suffix(".nwk")))
            for family in sorted(data.glob("swisstree/*.fa"))
        ]
        print(f"{name}: fish {wrong} of {total} wrong, SwissTree mean {np.mean(shares):.3f}")

    genomes = sorted(data.glob("bacteria/*.gz"))
    ids, ani = ours("--per-file", "--metric", "ani", *genomes)
    gap = np.abs(ani - 100 * (1 - mash("-s", 10000, *genomes)[1]))
    species = [name.split("_")[:2] for name in ids]
    within = [gap[i, j] for i, j in combinations(range(len(ids)), 2) if species[i] == species[j]]
    print(f"ANI within species: at most {max(within):.3f} points from mash, in {len(within)} pairs")
    for draft, name in enumerate(ids):
        if name.endswith("_contigs"):
            nearest = max(set(range(len(ids))) - {draft}, key=ani[draft].__getitem__)
            print(f"nearest to {name}: {ids[nearest]}, ANI {ani[draft, nearest]:.2f}")


if __name__ == "__main__":
    main()
