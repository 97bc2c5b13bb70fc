"""What the benchmarks share: their arguments, and timing of whole processes and of calls."""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

THREADS = 2
SEQKERNEL = [sys.executable, "-m", "seqkernel"]


def arguments(description, parts=(), data=True):
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help="the folder described in docs/benchmarks.md")
    if parts:
        parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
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
        start = time.perf_counter()
        with subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"failed: {' '.join(map(str, command))[:300]}")
        runs.append(Run(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, output))
    return min(runs, key=lambda one: one.seconds)


def timed(function, repeats=1):
    """The quickest of some calls, and its result."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        best = min(best, time.perf_counter() - start)
    return best, result
