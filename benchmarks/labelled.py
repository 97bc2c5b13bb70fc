"""The labelled data sets, each as its strings and their labels."""

import csv
import gzip

from Bio.SeqIO.FastaIO import SimpleFastaParser


def sequences(folder):
    """From a folder with `pos.fa.gz`, labelled 1, and `neg.fa.gz`, labelled 0."""
    strings, labels = [], []
    for name, label in ("pos", 1), ("neg", 0):
        with gzip.open(folder / f"{name}.fa.gz", "rt") as file:
            found = [sequence.upper() for _, sequence in SimpleFastaParser(file)]
        strings += found
        labels += [label] * len(found)
    return strings, labels


def texts(table):
    with table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]
