"""Each of 30 bacteria with its nearest relative, and their tree, from 16S genes."""

from pathlib import Path

import numpy as np
from Bio import SeqIO

from seqkernel import derived_distance, derived_tree

genes = list(SeqIO.parse(Path(__file__).parents[1] / "data/16s.fa", "fasta"))

identity = derived_distance(genes, metric="ani")
np.fill_diagonal(identity, 0)
for gene, row in zip(genes, identity, strict=True):
    print(f"{gene.id:30} {genes[row.argmax()].id:30} {row.max():.1f}%")

print(derived_tree(genes, bootstrap=100))
