"""`seqkernel index` and `search` beside Mash and scikit-learn, and on a million reads.

Needs `mash`.
"""

import csv
import gzip
import tempfile
from pathlib import Path

import numpy as np
from Bio import SeqIO
from harness import SEQKERNEL, THREADS, arguments, run, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

BASES = np.frombuffer(b"ACGT", np.uint8)
COMPLEMENT = bytes.maketrans(b"ACGT", b"TGCA")


def seqkernel(*flags, repeats=1):
    return run(*SEQKERNEL, *flags, "--threads", THREADS, repeats=repeats)


def write_fasta(path, records):
    with path.open("wb") as file:
        file.writelines(b">%b\n%b\n" % (str(name).encode(), text) for name, text in records)
    return path


def with_errors(text, rate, rng):
    """On the opposite strand, with equal shares of substitutions, insertions and deletions."""
    letters = np.frombuffer(text.translate(COMPLEMENT)[::-1], np.uint8).copy()
    kinds = rng.choice(4, len(letters), p=[1 - rate, *[rate / 3] * 3])
    changed = kinds == 1
    steps = rng.integers(1, 4, changed.sum())
    letters[changed] = BASES[(np.searchsorted(BASES, letters[changed]) + steps) % 4]
    pairs = np.stack([letters, rng.choice(BASES, len(letters))], axis=1)
    return pairs[np.stack([kinds != 3, kinds == 2], axis=1)].tobytes()


def pairs_of(output):
    return [line.split("\t") for line in output.splitlines()]


def genes(data, scratch):
    with gzip.open(data / "16s/genes.fa.gz", "rt") as file:
        records = [(r.id, bytes(r.seq.upper())) for r in SeqIO.parse(file, "fasta")]
    with (data / "16s/taxonomy.tsv").open() as file:
        genus = {row["id"]: row["genus"] for row in csv.DictReader(file, delimiter="\t")}
    known = [record for number, record in enumerate(records) if number % 5]
    genera, rng = {genus[name] for name, _ in known}, np.random.default_rng(0)
    targets = write_fasta(scratch / "targets.fa", known)
    clean = write_fasta(scratch / "clean.fa", records[::5])
    noisy = write_fasta(
        scratch / "noisy.fa", [(n, with_errors(t, 0.15, rng)) for n, t in records[::5]]
    )
    seqkernel("index", targets, "-o", scratch / "index")
    for file in targets, clean, noisy:
        run("mash", "sketch", "-i", "-p", THREADS, file)

    def right(best):
        return np.mean([genus[q] == genus[t] for q, t in best.items() if genus[q] in genera])

    for queries in clean, noisy:
        ours = seqkernel("search", scratch / "index", queries, "--top", 1, repeats=3)
        peer = run("mash", "dist", "-p", THREADS, "-t", f"{targets}.msh", f"{queries}.msh")
        header, *rows = pairs_of(peer.output)
        theirs = {row[0]: header[1 + np.argmin(np.array(row[1:], float))] for row in rows}
        best = dict(pair[:2] for pair in pairs_of(ours.output)[1:])
        print(
            f"{queries.stem} 16S queries: seqkernel {right(best):.1%} "
            f"right in {ours}; mash {right(theirs):.1%} in {peer}; "
            f"{peer.seconds / ours.seconds:.1f} times as fast"
        )


def texts(data, scratch):
    """Short texts from a chain of the words of the SMS messages, so their n-grams are realistic."""
    with (data / "sms/train.csv").open(encoding="utf-8") as file:
        words = [word for row in csv.DictReader(file) for word in row["text"].split()]
    following, rng = {}, np.random.default_rng(0)
    for word, after in zip(words, words[1:] + words[:1], strict=True):
        following.setdefault(word, []).append(after)
    lines = []
    for draws in rng.random((100_000, 13)).tolist():
        line = [words[int(draws[0] * len(words))]]
        for draw in draws[1:]:
            line.append(following[line[-1]][int(draw * len(following[line[-1]]))])
        lines.append(" ".join(line))
    with (scratch / "texts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["text"], *([line] for line in lines)])
    ours = seqkernel("compare", scratch / "texts.csv", "--top", 10, "-o", scratch / "top.tsv")

    def peer():
        rows = TfidfVectorizer(analyzer="char", ngram_range=(5, 5), dtype=np.float32).fit_transform(
            lines
        )
        return (
            NearestNeighbors(n_neighbors=10, algorithm="brute", metric="cosine", n_jobs=THREADS)
            .fit(rows)
            .kneighbors()
        )

    seconds = timed(peer)[0]
    print(
        f"top 10 among {len(lines):,} texts: seqkernel {ours}; scikit-learn {seconds:.1f} s; "
        f"{seconds / ours.seconds:.1f} times as fast"
    )


def reads(data, scratch):
    """Reads from a random genome of 30 Mbp. A query is one of them, with 2% errors."""
    rng, seconds = np.random.default_rng(0), []
    genome = rng.choice(BASES, 30_000_000).tobytes()
    for count in 100_000, 1_000_000:
        drawn = [
            genome[at : at + 150] for at in rng.integers(len(genome) - 150, size=count).tolist()
        ]
        targets = write_fasta(scratch / "reads.fa", enumerate(drawn))
        queries = write_fasta(
            scratch / "q.fa", enumerate(with_errors(r, 0.02, rng) for r in drawn[:10_000])
        )
        built = seqkernel("index", targets, "-o", scratch / "reads", repeats=2)
        found = seqkernel("search", scratch / "reads", queries)
        own = sum(query == target for query, target, _ in pairs_of(found.output)) / 10_000
        size = (scratch / "reads").stat().st_size / 1e9
        print(
            f"{count:,} reads: index {built}, a file of {size:.2f} GB; "
            f"search {found}, {own:.1%} found"
        )
        seconds.append(built.seconds)
    print(f"ten times the reads take {seconds[1] / seconds[0]:.1f} times as long to index")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (genes, texts, reads)}
    options = arguments(__doc__, parts)
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            parts[name](options.data, Path(folder))
