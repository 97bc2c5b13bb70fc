"""The table scan: the scores of a window against a tile of templates are a few vector sums.

A table has the shape (tiles, rows, lanes). Each row holds the scores of one word, a few letters
at one place in the patch, against the templates of a tile. ``rows[w, p]`` is the row of word w of
window p, and piece i has the windows ``bounds[i]:bounds[i + 1]``.
"""

from typing import Any

import numpy as np

from seqkernel.loops.jit import compiled
from seqkernel.loops.vectors import add, both, larger, loader, multiply, store, subtract

TILE_BYTES = 128
_load = loader(TILE_BYTES)


@compiled
def word_rows(
    codes: np.ndarray,
    firsts: np.ndarray,
    bounds: np.ndarray,
    stride: int,
    offsets: np.ndarray,
    base: int,
    width: int,
) -> np.ndarray:
    """Read each window as words of `width` letters. Piece i starts at ``codes[firsts[i]]``."""
    rows = np.empty((-(-len(offsets) // width), bounds[-1]), np.uint32)
    for word in range(len(rows)):
        rows[word] = word
        for offset in offsets[word * width : (word + 1) * width]:
            for piece in range(len(firsts)):
                out = rows[word, bounds[piece] : bounds[piece + 1]]
                letters = codes[firsts[piece] + offset :]
                if stride == 1:  # Only a known stride is vectorised.
                    for p in range(len(out)):
                        out[p] = out[p] * np.uint32(base) + letters[p]
                else:
                    for p in range(len(out)):
                        out[p] = out[p] * np.uint32(base) + letters[p * stride]
        # A short last word is padded with blanks.
        for _ in range(len(offsets), (word + 1) * width):
            rows[word] *= np.uint32(base)
    return rows


@compiled
def scan_each(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The score of every window, as (windows, tiles, lanes)."""
    tiles = len(table)
    out = np.empty((rows.shape[1], tiles, table.shape[2]), table.dtype)
    for t in range(tiles):
        tile = table[t]
        for p in range(rows.shape[1]):
            score = _load(tile, rows[0, p])
            for word in range(1, len(rows)):
                score = add(score, _load(tile, rows[word, p]))
            store(out, p * tiles + t, score)
    return out


@compiled
def scan_max(table: np.ndarray, rows: Any, bounds: np.ndarray) -> np.ndarray:
    """The best score in each piece, as (pieces, tiles, lanes).

    `rows` is a tuple here and below: its length is part of its type, so the words are unrolled.
    """
    tiles = len(table)
    out = np.zeros((len(bounds) - 1, tiles, table.shape[2]), table.dtype)
    for t in range(tiles):
        tile = table[t]
        for piece in range(len(out)):
            best = _load(out, piece * tiles + t)
            for p in range(np.uint64(bounds[piece]), np.uint64(bounds[piece + 1])):
                score = _load(tile, rows[0][p])
                for word in range(1, len(rows)):
                    score = add(score, _load(tile, rows[word][p]))
                best = larger(best, score)
            store(out, piece * tiles + t, best)
    return out


@compiled
def scan_max_nibbles(table: np.ndarray, rows: Any, bounds: np.ndarray) -> np.ndarray:
    """`scan_max` with two templates to a byte, for scores under 16: (pieces, 2, tiles, lanes)."""
    tiles = len(table)
    out = np.zeros((len(bounds) - 1, 2, tiles, TILE_BYTES), np.uint8)
    mask = _load(np.full(TILE_BYTES, 15, np.uint8), 0)
    for t in range(tiles):
        tile = table[t]
        for piece in range(len(out)):
            low = high = _load(out, 2 * piece * tiles + t)
            for p in range(np.uint64(bounds[piece]), np.uint64(bounds[piece + 1])):
                score = _load(tile, rows[0][p])
                for word in range(1, len(rows)):
                    score = add(score, _load(tile, rows[word][p]))
                low = larger(low, both(score, mask))
                high = larger(high, score)  # The largest byte has the largest high half.
            store(out, 2 * piece * tiles + t, low)
            store(out, (2 * piece + 1) * tiles + t, high)
    out[:, 1] >>= np.uint8(4)
    return out


@compiled
def scan_exponentials(table: np.ndarray, rows: Any, bounds: np.ndarray) -> np.ndarray:
    """The sum of exp(score) - 1 over each piece, from a table of exponentials."""
    tiles = len(table)
    out = np.zeros((len(bounds) - 1, tiles, table.shape[2]), table.dtype)
    one = _load(np.ones(table.shape[2], table.dtype), 0)
    for t in range(tiles):
        tile = table[t]
        for piece in range(len(out)):
            total = _load(out, piece * tiles + t)
            for p in range(np.uint64(bounds[piece]), np.uint64(bounds[piece + 1])):
                power = _load(tile, rows[0][p])
                for word in range(1, len(rows)):
                    power = multiply(power, _load(tile, rows[word][p]))
                total = add(total, subtract(power, one))
            store(out, piece * tiles + t, total)
    return out
