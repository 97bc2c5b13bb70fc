"""A 64-bit key for each window, so that exact matching is a comparison of integers.

The key is a scrambled polynomial of the codes. With the alphabet's size as the base it is one to
one. Where the patch is too long for that, the base is a large odd number and two different
windows share a key with a chance near 2^-64. Key 0 is for a window with an unknown letter.
"""

import numpy as np

from seqkernel.loops.jit import compiled

_CHUNK = 2048  # Windows at a time, so that their keys stay in the first-level cache.
_ONE = np.uint64(1)


@compiled
def scramble(key: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64: a bijection that keeps 0 and looks random."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@compiled
def fill_keys(
    codes: np.ndarray, stride: int, offsets: np.ndarray, base: np.uint64, out: np.ndarray
) -> None:
    """The keys of the first ``len(out)`` windows."""
    k = len(offsets)
    if stride == 1 and offsets[-1] == k - 1:
        leaving = _ONE
        for _ in range(k - 1):
            leaving *= base
        key, known = np.uint64(0), 0
        for at in range(len(out) + k - 1):
            key = key * base + np.uint64(codes[at])
            known = known + 1 if codes[at] else 0
            if at >= k - 1:
                out[at - k + 1] = key if known >= k else np.uint64(0)
                key -= leaving * np.uint64(codes[at - k + 1])
    else:
        for p in range(len(out)):
            key, known = np.uint64(0), 0
            for offset in offsets:
                code = codes[p * stride + offset]
                key = key * base + np.uint64(code)
                known += code != 0
            out[p] = key if known == k else np.uint64(0)
    for p in range(len(out)):
        out[p] = scramble(out[p])


@compiled
def fill_canonical_keys(codes: np.ndarray, k: int, out: np.ndarray) -> None:
    """The keys of DNA k-mers, each read on the strand where it comes first in the alphabet.

    Bases are packed 32 to a word, once in each direction. A k-mer is then a shift of two words,
    and since no key waits for the one before it, the loops are vectorised.
    """
    codes = codes[: len(out) + k - 1]
    forward = np.zeros(len(codes) // 32 + 2, np.uint64)
    backward = np.zeros(len(forward), np.uint64)
    lowest = np.uint8(1)
    for word in range(len(forward) - 1):
        part = codes[32 * word : 32 * word + 32]
        ahead = behind = np.uint64(0)
        for at in range(len(part)):
            digit = np.uint64(part[at] - 1) & np.uint64(3)
            ahead |= digit << np.uint64(62 - 2 * at)
            behind |= digit << np.uint64(2 * at)
        forward[word], backward[word] = ahead, ~behind
    mask = (_ONE << np.uint64(2 * k)) - _ONE
    ones = mask // np.uint64(3)  # Codes start at 1, as in `fill_keys`.
    spare = np.uint64(64 - 2 * k)
    for word in range(-(-len(out) // 32)):
        keys = out[32 * word : 32 * word + 32]
        ahead, further_ahead = forward[word], forward[word + 1] >> _ONE
        behind, further_behind = backward[word], backward[word + 1] << _ONE
        for at in range(len(keys)):
            used, rest = np.uint64(2 * at), np.uint64(63 - 2 * at)
            one = ((ahead << used) | (further_ahead >> rest)) >> spare
            other = ((behind >> used) | (further_behind << rest)) & mask
            keys[at] = scramble(min(one, other) + ones)
    for at in range(len(codes)):
        lowest = min(lowest, codes[at])
    if lowest == 0:
        for at in range(len(codes)):
            if codes[at] == 0:
                out[max(at - k + 1, 0) : at + 1] = 0


@compiled
def window_keys(
    codes: np.ndarray,
    firsts: np.ndarray,
    windows: np.ndarray,
    stride: int,
    offsets: np.ndarray,
    base: np.uint64,
    canonical: bool,
    limit: np.uint64,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The keys from 1 to `limit`, the origins of their windows, and where each record's begin."""
    total = windows.sum()
    room = min(total, int(2.0 * total * (limit / 2.0**64))) + _CHUNK
    keys, origins = np.empty(room, np.uint64), np.empty(room, np.int64)
    bounds = np.zeros(len(firsts) + 1, np.int64)
    buffer = np.empty(_CHUNK, np.uint64)
    size = 0
    for record in range(len(firsts)):
        for done in range(0, windows[record], _CHUNK):
            chunk = buffer[: min(_CHUNK, windows[record] - done)]
            first = firsts[record] + done * stride
            if canonical:
                fill_canonical_keys(codes[first:], len(offsets), chunk)
            else:
                fill_keys(codes[first:], stride, offsets, base, chunk)
            if size + len(chunk) > len(keys):
                keys, origins = np.concatenate((keys, keys)), np.concatenate((origins, origins))
            size += _keep(chunk, limit, first, stride, keys[size:], origins[size:])
        bounds[record + 1] = size
    return keys[:size], origins[:size], bounds


@compiled
def _keep(
    chunk: np.ndarray, limit: np.uint64, first: int, stride: int, keys: np.ndarray, at: np.ndarray
) -> int:
    size = 0
    for p in range(len(chunk)):
        if chunk[p] - _ONE < limit:
            keys[size], at[size] = chunk[p], first + p * stride
            size += 1
    return size


@compiled
def distinct(keys: np.ndarray, counts: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, ...]:
    """Within each record, keep the first of equal keys and add up their counts."""
    out_keys, out_counts = np.empty_like(keys), np.empty_like(counts)
    out_bounds = np.zeros_like(bounds)
    longest = np.diff(bounds).max() if len(bounds) > 1 else 0
    slots = np.empty(4 * longest + 1, np.int64)
    size = 0
    for record in range(len(bounds) - 1):
        room = 1
        while room < 2 * (bounds[record + 1] - bounds[record]):
            room *= 2
        slots[:room] = -1
        mask = np.uint64(room - 1)
        for at in range(bounds[record], bounds[record + 1]):
            slot = keys[at] & mask
            while slots[slot] >= 0 and out_keys[slots[slot]] != keys[at]:
                slot = (slot + _ONE) & mask
            if slots[slot] < 0:
                slots[slot] = size
                out_keys[size], out_counts[size] = keys[at], 0
                size += 1
            out_counts[slots[slot]] += counts[at]
        out_bounds[record + 1] = size
    return out_keys[:size].copy(), out_counts[:size].copy(), out_bounds


@compiled
def locate(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The place of each key in a sorted table, or -1.

    Keys are spread evenly, so a few interpolations land beside the place.
    """
    places = np.full(len(keys), -1, np.int64)
    if len(table) == 0:
        return places
    last = len(table) - 1
    density = last / float(table[last])
    if len(keys) > last:  # Then it pays to note where each stretch of values begins.
        firsts = np.zeros(last + 3, np.int64)
        for key in table:
            firsts[int(key * density) + 1] += 1
        firsts = np.cumsum(firsts)
        for at in range(len(keys)):
            key = keys[at]
            place = min(firsts[int(min(key, table[last]) * density)], last)
            for _ in range(3):  # Without a branch, which could not be predicted.
                place = min(place + (table[place] < key), last)
            while place < last and table[place] < key:
                place += 1
            places[at] = place if table[place] == key else -1
        return places
    for at in range(len(keys)):
        key, guess = keys[at], 0
        for _ in range(4):
            step = (float(key) - float(table[guess])) * density
            guess = int(min(max(guess + step, 0.0), float(last)))
        low, high, reach = guess, guess, 2
        while low > 0 and table[low] > key:
            low, reach = max(low - reach, 0), 2 * reach
        while high < last and table[high] < key:
            high, reach = min(high + reach, last), 2 * reach
        while low < high:
            middle = (low + high) // 2
            if table[middle] < key:
                low = middle + 1
            else:
                high = middle
        if table[low] == key:
            places[at] = low
    return places
