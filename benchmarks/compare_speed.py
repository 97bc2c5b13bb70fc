"""The speed of `seqkernel compare` beside Mash, and of the table scan beside BLAS. Needs `mash`."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import SEQKERNEL, THREADS, arguments, run, timed
from threadpoolctl import threadpool_limits

from seqkernel import NeuralResponse


def report(job, ours, peer):
    print(f"{job}: seqkernel {ours}; mash {peer}; {peer.seconds / ours.seconds:.1f} times as fast")


def genomes(data, scratch):
    files = [
        shutil.copyfile(genome, scratch / f"{copy}_{genome.name}")
        for copy in range(10)
        for genome in sorted(data.glob("bacteria/*.gz"))
    ]
    ours = run(*SEQKERNEL, "compare", "--per-file", "--threads", THREADS, *files, repeats=3)
    report(f"{len(files)} genomes", ours, run("mash", "triangle", "-p", THREADS, *files, repeats=3))


def genes(data, scratch):
    file, out = data / "16s/genes.fa.gz", scratch / "16s.npy"
    ours = run(*SEQKERNEL, "compare", "--threads", THREADS, file, "-o", out, repeats=3)
    report("all pairs of 16S genes", ours, run("mash", "triangle", "-i", "-p", THREADS, file))


def one_hot(strings):
    letters = np.frombuffer("".join(strings).encode(), np.uint8).reshape(len(strings), -1)
    return (letters[..., None] == np.frombuffer(b"ACGT", np.uint8)).astype(np.float32)


def by_matrix_product(reads, templates):
    """A read to a thread, so that its scores are pooled before they leave the caches."""
    weights = np.ascontiguousarray(one_hot(templates).reshape(len(templates), -1).T)

    def best(read):
        windows = np.lib.stride_tricks.sliding_window_view(read.reshape(-1), len(weights))[::4]
        return (np.ascontiguousarray(windows) @ weights).max(axis=0)

    with threadpool_limits(1), ThreadPoolExecutor(THREADS) as pool:
        rows = np.array(list(pool.map(best, one_hot(reads))))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def scan(data, scratch):
    rng = np.random.default_rng(0)
    for count, length in (2000, 1000), (10_000, 200):
        reads = ["".join(read) for read in rng.choice(list("ACGT"), (count, length))]
        response = NeuralResponse((12,), 2048, n_jobs=THREADS, random_state=0).fit(reads)
        ours, rows = timed(lambda: response.transform(reads), 7)  # noqa: B023
        peer, expected = timed(lambda: by_matrix_product(reads, response.templates_[0]), 3)  # noqa: B023
        np.testing.assert_allclose(rows, expected, atol=1e-6)
        print(
            f"2,048 12-mers on {count:,} reads of {length:,}: scan {ours:.3f} s; "
            f"one-hot product {peer:.2f} s; {peer / ours:.1f} times as fast"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (genomes, genes, scan)}
    options = arguments(__doc__, parts)
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            parts[name](options.data, Path(folder))
