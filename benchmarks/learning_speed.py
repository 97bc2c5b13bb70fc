"""Fit plus predict beside FastSK and gkmsvm-lite, and how fitting scales. Needs both peers.

Each tool has a process of its own and two threads. Its clock starts after it has imported, read
the data and learnt a few sequences, so that nobody pays for compiling.
"""

import os
import random
import time
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from harness import THREADS, arguments
from labelled import sequences
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

# g and m are what its authors chose for EP300 and ZZZ3. They also report AUCs for 50 sampled
# patches, within 0.001 of the exact kernel's on the binding sets. `max_iters` is for each thread,
# and `skip_variance` spares it the test of convergence, which is slow.
FASTSK = {"g": 10, "m": 4, "approx": True, "max_iters": 50 // THREADS, "skip_variance": True}
MOTIF = "CCACCAGGGGGC"


def seqkernel(train, labels, test):
    from seqkernel import DerivedKernelClassifier

    model = DerivedKernelClassifier(n_jobs=THREADS).fit(train, labels)
    return model.decision_function(test)


def fastsk(train, labels, test):
    from fastsk import FastSK

    kernel = FastSK(t=THREADS, **FASTSK)
    codes = bytes.maketrans(b"ACGTN", bytes(range(1, 6)))
    kernel.compute_kernel(*([list(x.encode().translate(codes)) for x in X] for X in (train, test)))
    machine = SVC(kernel="precomputed").fit(np.array(kernel.get_train_kernel()), labels)
    return machine.decision_function(np.array(kernel.get_test_kernel()))


def gkmsvm_lite(train, labels, test):
    import gkmsvm

    train, test = ([x.replace("N", "A") for x in X] for X in (train, test))  # It refuses N.
    classes = ([x for x, y in zip(train, labels, strict=True) if y == label] for label in (1, 0))
    model = gkmsvm.train_gkmsvm(*classes)
    return np.ravel(model(np.stack([gkmsvm.one_hot_encode(x) for x in test])))


def from_files(folder):
    return sequences(folder / "train"), sequences(folder / "test")


def planted(count):
    """Random sequences of 200 bases, every other one with a motif of which a tenth is redrawn."""
    rng = random.Random(0)

    def sequence(label):
        bases = rng.choices("ACGT", k=200)
        if label:
            for at, base in enumerate(MOTIF, rng.randrange(200 - len(MOTIF))):
                bases[at] = base if rng.random() < 0.9 else bases[at]
        return "".join(bases)

    # The test set is so small that the time is that of fitting.
    return [
        ([sequence(y) for y in labels], labels) for labels in ([0, 1] * (count // 2), [0, 1] * 100)
    ]


@dataclass
class Result:
    seconds: float
    gigabytes: float | None = None  # None if the tool was stopped.
    auc: float | None = None

    def __str__(self):
        if self.auc is None:
            return f"stopped after {self.seconds:.1f} s"
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB, AUC {self.auc:.4f}"

    def over(self, other):
        return f"{'more than ' * (self.auc is None)}{self.seconds / other.seconds:.1f}"


def work(tool, load, pipe):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # FastSK prints its progress.
    (train, labels), (test, truth) = load()
    step = max(len(train) // 100, 1) | 1  # Odd, so that alternating classes are both there.
    tool(train[::step], labels[::step], test[:10])
    pipe.send("ready")
    start = time.perf_counter()
    scores = tool(train, labels, test)
    seconds = time.perf_counter() - start
    # Not `getrusage`, whose peak is inherited from the parent.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    pipe.send(Result(seconds, peak * 1024 / 1e9, roc_auc_score(truth, scores)))


def measure(tool, load, limit=None):
    context = get_context("spawn")
    pipe, other_end = context.Pipe(duplex=False)
    process = context.Process(target=work, args=(tool, load, other_end))
    process.start()
    other_end.close()
    try:
        pipe.recv()
        return pipe.recv() if pipe.poll(limit) else Result(limit)
    except EOFError:
        process.join()
        raise SystemExit(f"{tool.__name__} failed with status {process.exitcode}") from None
    finally:
        process.kill()
        process.join()


def race(name, options):
    load = partial(from_files, options.data / "binding" / name)
    ours = measure(seqkernel, load)
    print(f"{name}: seqkernel {ours}", flush=True)
    limit = options.stop_at and options.stop_at * ours.seconds
    peers = []
    for title, tool in (f"FastSK {FASTSK}", fastsk), ("gkmsvm-lite at its defaults", gkmsvm_lite):
        peers.append(measure(tool, load, limit))
        print(f"{name}: {title}: {peers[-1]}; {peers[-1].over(ours)} times our time", flush=True)
    faster = min(peers, key=lambda peer: peer.seconds)
    print(f"{name}: {faster.over(ours)} times as fast as the faster peer")


def scaling(options):
    results = []
    for count in options.sequences, 10 * options.sequences:
        results.append(measure(seqkernel, partial(planted, count)))
        print(f"fitting {count:,} sequences of 200 bases: {results[-1]}", flush=True)
    print(f"ten times the data takes {results[1].over(results[0])} times the time")


if __name__ == "__main__":
    parts = {"CTCF": partial(race, "CTCF"), "ZZZ3": partial(race, "ZZZ3"), "scaling": scaling}
    flags = {
        "--stop-at": {"type": float, "metavar": "N", "help": "stop a peer at N times our time"},
        "--sequences": {"type": int, "default": 10_000, "help": "the smaller size for scaling"},
    }
    options = arguments(__doc__, parts, flags=flags)
    for library in "NUMBA", "OMP", "OPENBLAS", "MKL":
        os.environ[f"{library}_NUM_THREADS"] = str(THREADS)
    for name in options.only:
        parts[name](options)
