"""FASTA and FASTQ, a chunk of whole lines at a time.

Both scanners take the chunk's bytes, the position of each line feed in it, and a `state` that they
carry from chunk to chunk. They fill `letters` with the sequences, `names` with the first word of
each header and a line feed, and `starts` with the place in `letters` where each record begins.
They return the number of lines, letters, bytes of names and records that they took, and a fault.
"""

import numpy as np

from seqkernel.loops.jit import compiled

Scanned = tuple[int, int, int, int, int]

NO_FAULT, STRAY_MARK, NO_HEADER, NO_PLUS, OTHER_NAME, OTHER_LENGTH, STRAY_READ = range(7)

# The fields of the state, and the values of the first.
EXPECTED, UNSCORED, NAME_HASH, SEEN_AT = range(4)
HEADER, SEQUENCE, QUALITY = range(3)

_FEED, _SPACE, _BANG, _HASH, _PLUS, _SEMICOLON, _MARK, _AT = b"\n !#+;>@"


@compiled
def _is_comment(first: int) -> bool:
    return first in (_HASH, _SEMICOLON, _BANG)


@compiled
def _skip_blanks(chunk: np.ndarray, start: int, stop: int) -> int:
    while start < stop and chunk[start] <= _SPACE:
        start += 1
    return start


@compiled
def _first_word(chunk: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    start = end = _skip_blanks(chunk, start, stop)
    while end < stop and chunk[end] > _SPACE:
        end += 1
    return start, end


@compiled
def _hash(chunk: np.ndarray, start: int, stop: int) -> int:
    value = 0
    for i in range(start, stop):
        value = (value * 1_000_003 + chunk[i]) & 0xFF_FFFF_FFFF
    return value


@compiled
def _append(chunk: np.ndarray, start: int, stop: int, target: np.ndarray, used: int) -> int:
    # Unsigned indices cannot wrap around, which lets the copy be vectorised.
    source, place = np.uint64(start), np.uint64(used)
    for i in range(np.uint64(stop - start)):
        target[place + np.uint64(i)] = chunk[source + np.uint64(i)]
    return used + stop - start


@compiled
def _holds_mark(chunk: np.ndarray, start: int, stop: int) -> bool:
    found = False
    for i in range(np.uint64(start), np.uint64(stop)):
        found |= chunk[i] == _MARK
    return found


@compiled
def scan_fasta(
    chunk: np.ndarray,
    feeds: np.ndarray,
    state: np.ndarray,
    letters: np.ndarray,
    names: np.ndarray,
    starts: np.ndarray,
) -> Scanned:
    """Scan FASTA from its first header on. A line with @ and then one with + are a FASTQ read."""
    used = named = records = 0
    for line in range(len(feeds)):
        start, stop = feeds[line - 1] + 1 if line else 0, feeds[line]
        first = _skip_blanks(chunk, start, stop)
        if first == stop or _is_comment(chunk[first]):
            continue
        if chunk[first] == _MARK:
            start, stop = _first_word(chunk, first + 1, stop)
            named = _append(chunk, start, stop, names, named) + 1
            names[named - 1] = _FEED
            starts[records] = used
            records += 1
            state[SEEN_AT] = 0
        elif _holds_mark(chunk, start, stop):
            return line, used, named, records, STRAY_MARK
        elif chunk[first] == _PLUS and state[SEEN_AT]:
            return line, used, named, records, STRAY_READ
        else:
            if chunk[first] == _AT:
                state[SEEN_AT] = 1
            used = _append(chunk, start, stop, letters, used)
    return len(feeds), used, named, records, NO_FAULT


@compiled
def scan_fastq(
    chunk: np.ndarray,
    feeds: np.ndarray,
    state: np.ndarray,
    letters: np.ndarray,
    names: np.ndarray,
    starts: np.ndarray,
) -> Scanned:
    """Scan FASTQ. Qualities may begin with @ or +, so only their number tells where they end."""
    used = named = records = 0
    for line in range(len(feeds)):
        start, stop = feeds[line - 1] + 1 if line else 0, feeds[line]
        start = _skip_blanks(chunk, start, stop)
        if start == stop:
            continue
        while chunk[stop - 1] <= _SPACE:
            stop -= 1
        first = chunk[start]
        if state[EXPECTED] == HEADER:
            if _is_comment(first):
                continue
            if first != _AT:
                return line, used, named, records, NO_HEADER
            start, stop = _first_word(chunk, start + 1, stop)
            named = _append(chunk, start, stop, names, named) + 1
            names[named - 1] = _FEED
            starts[records] = used
            records += 1
            state[NAME_HASH] = _hash(chunk, start, stop)
            state[EXPECTED] = SEQUENCE
        elif state[EXPECTED] == QUALITY:
            state[UNSCORED] -= stop - start
            if state[UNSCORED] < 0:
                return line, used, named, records, OTHER_LENGTH
            if state[UNSCORED] == 0:
                state[EXPECTED] = HEADER
        elif first == _PLUS:
            start, stop = _first_word(chunk, start + 1, stop)
            if start < stop and _hash(chunk, start, stop) != state[NAME_HASH]:
                return line, used, named, records, OTHER_NAME
            state[EXPECTED] = QUALITY if state[UNSCORED] else HEADER
        elif first == _AT:
            return line, used, named, records, NO_PLUS
        else:
            used = _append(chunk, start, stop, letters, used)
            state[UNSCORED] += stop - start
    return len(feeds), used, named, records, NO_FAULT
