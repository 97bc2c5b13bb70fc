"""`seqkernel verify` on 67 million strings, beside the same refinement with `numpy.unique`."""

import json
import sys

from harness import SEQKERNEL, THREADS, arguments, run

SIZES = {"binary": ("ab", 26), "dna": ("ACGT", 13)}

# The peer only counts the classes. It does not compare them with the theorem.
PEER = """
import sys
import numpy as np

letters, length = map(int, sys.argv[1:])
labels, classes = np.arange(letters, dtype=np.uint32), letters
for _ in range(length - 1):
    first, last = np.repeat(labels, letters), np.tile(labels, letters)
    keys = np.minimum(first, last).astype(np.uint64) << 32 | np.maximum(first, last)
    del first, last
    distinct, labels = np.unique(keys, return_inverse=True)
    labels, classes = labels.astype(np.uint32), len(distinct)
print(classes)
"""


def verify(alphabet, length):
    flags = "--alphabet", alphabet, "--length", length, "--threads", THREADS, "--json"
    return run(*SEQKERNEL, "verify", *flags)


if __name__ == "__main__":
    options = arguments(__doc__, SIZES, data=False)
    verify("ab", 3)  # Compiles the loops, once for an installation.
    for alphabet, length in map(SIZES.get, options.only):
        ours, peer = (
            verify(alphabet, length),
            run(sys.executable, "-c", PEER, len(alphabet), length),
        )
        report = json.loads(ours.output)
        assert report["holds"] and report["classes"] == int(peer.output)
        print(
            f"{alphabet}, length {length}, {report['classes']:,} classes: seqkernel {ours}; "
            f"numpy.unique {peer}; {peer.seconds / ours.seconds:.1f} times as fast"
        )
