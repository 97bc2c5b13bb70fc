"""Loops over the letters of many records in one buffer."""

import numpy as np

from seqkernel.loops.jit import compiled

# What a byte can stand for besides a letter's code.
SKIP = 255
STOP = 254

_CENSUS_SIZE = 1 << 14


@compiled
def encode(data: np.ndarray, offsets: np.ndarray, code: np.ndarray) -> tuple[np.ndarray, ...]:
    """Codes and lengths of the records. A stop is dropped at the end, and unknown elsewhere."""
    codes = np.empty(len(data), np.uint8)
    lengths = np.empty(len(offsets) - 1, np.int64)
    size = 0
    for record in range(len(lengths)):
        stop = offsets[record + 1]
        while stop > offsets[record] and code[data[stop - 1]] >= STOP:
            stop -= 1
        raw, out = data[offsets[record] : stop], codes[size:]
        for at in range(len(raw)):
            out[at] = code[raw[at]]
        highest = np.uint8(0)
        for at in range(len(raw)):
            highest = max(highest, out[at])
        length = len(raw)
        if highest >= STOP:
            length = 0
            for letter in out[: len(raw)]:
                out[length] = 0 if letter == STOP else letter
                length += letter != SKIP
        lengths[record] = length
        size += length
    return codes[:size], lengths


@compiled
def census(data: np.ndarray, offsets: np.ndarray, kind: np.ndarray, kinds: int) -> np.ndarray:
    """How many bytes of each kind each record has. A long record is sampled evenly."""
    counts = np.zeros((len(offsets) - 1, kinds), np.int64)
    for record in range(len(counts)):
        start, stop = offsets[record], offsets[record + 1]
        step = 1 + (stop - start) // _CENSUS_SIZE
        for at in range(start, stop, step):
            counts[record, kind[data[at]]] += step
    return counts


@compiled
def count_nonzero(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    counts = np.empty(len(starts) - 1, np.int64)
    for record in range(len(counts)):
        part = values[starts[record] : starts[record + 1]]
        count = 0
        for at in range(len(part)):
            count += part[at] != 0
        counts[record] = count
    return counts


@compiled
def reverse(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    out = np.empty_like(values)
    for record in range(len(starts) - 1):
        start, stop = starts[record], starts[record + 1]
        for at in range(stop - start):
            out[start + at] = values[stop - 1 - at]
    return out


@compiled
def wrap(values: np.ndarray, starts: np.ndarray, extra: np.ndarray) -> np.ndarray:
    """Repeat the first ``extra[i]`` letters of record i at its end."""
    out = np.empty(len(values) + extra.sum(), values.dtype)
    size = 0
    for record in range(len(extra)):
        start = starts[record]
        for stop in (starts[record + 1], start + extra[record]):
            for at in range(start, stop):
                out[size] = values[at]
                size += 1
    return out
