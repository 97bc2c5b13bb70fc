"""What the benchmarks share: their arguments, and timing of whole processes and of calls."""

import argparse
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

THREADS = 2
SEQKERNEL = [sys.executable, "-m", "seqkernel"]


def arguments(description, parts=(), data=True, flags=None):
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help="the folder described in docs/benchmarks.md")
    if parts:
        parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    for flag, settings in (flags or {}).items():
        parser.add_argument(flag, **settings)
    return parser.parse_args()


@dataclass
class Run:
    seconds: float
    gigabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def run(*command, repeats=1):
    """The quickest of some runs of a whole process, with its peak memory and standard output."""
    runs = []
    for _ in range(repeats):
        # GNU time, because a child of this process would inherit this one's peak.
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "%M", *map(str, command)], capture_output=True, text=True, check=False
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            raise SystemExit(f"{command[0]} failed: {done.stderr[-2000:]}")
        runs.append(Run(seconds, int(done.stderr.split()[-1]) * 1024 / 1e9, done.stdout))
    return min(runs, key=lambda one: one.seconds)


def timed(function, repeats=1):
    """The quickest of some calls, and its result."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        best = min(best, time.perf_counter() - start)
    return best, result
