"""The table scan: the scores of a window against a tile of templates are a few vector sums.

A table has the shape (tiles, rows, lanes). Each row holds the scores of one word, a few letters
at one place in the patch, against the templates of a tile. ``rows[w, p]`` is the row of word w of
window p, and piece i has the windows ``bounds[i]:bounds[i + 1]``.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

from seqkernel.loops.jit import compiled

TILE_BYTES = 128


class _Tile(types.Type):
    """A row of a table, held in registers. Left to itself, LLVM keeps running sums in memory."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Tile({dtype})")


@register_model(_Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: _Tile) -> None:
        lane = manager.lookup(tile.dtype).get_value_type()
        super().__init__(manager, tile, ir.VectorType(lane, TILE_BYTES * 8 // tile.dtype.bitwidth))


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    tile = context.get_value_type(_Tile(array_type.dtype))
    return builder.gep(builder.bitcast(data, tile.as_pointer()), [row])


def _instruction(definition: Callable[..., Any]) -> Any:
    """An intrinsic, which callers use without its first argument."""
    return intrinsic(definition)


@_instruction
def _load(typing: Any, array: Any, row: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=1)

    return _Tile(array.dtype)(array, types.intp), build


@_instruction
def _store(typing: Any, array: Any, row: Any, tile: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=1)
        return cgutils.true_bit

    return types.boolean(array, types.intp, tile), build


def _lanewise(on_integers: Callable[..., Any], on_floats: Callable[..., Any]) -> Any:
    def operation(typing: Any, left: Any, right: Any) -> Any:
        emit = on_integers if isinstance(left.dtype, types.Integer) else on_floats
        return left(left, right), lambda context, builder, signature, args: emit(builder, *args)

    return _instruction(operation)


_add = _lanewise(ir.IRBuilder.add, ir.IRBuilder.fadd)
_subtract = _lanewise(ir.IRBuilder.sub, ir.IRBuilder.fsub)
_multiply = _lanewise(ir.IRBuilder.mul, ir.IRBuilder.fmul)
_both = _lanewise(ir.IRBuilder.and_, ir.IRBuilder.and_)
_larger = _lanewise(
    lambda builder, a, b: builder.select(builder.icmp_unsigned(">", a, b), a, b),
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b),
)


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
                score = _add(score, _load(tile, rows[word, p]))
            _store(out, p * tiles + t, score)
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
                    score = _add(score, _load(tile, rows[word][p]))
                best = _larger(best, score)
            _store(out, piece * tiles + t, best)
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
                    score = _add(score, _load(tile, rows[word][p]))
                low = _larger(low, _both(score, mask))
                high = _larger(high, score)  # The largest byte has the largest high half.
            _store(out, 2 * piece * tiles + t, low)
            _store(out, (2 * piece + 1) * tiles + t, high)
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
                    power = _multiply(power, _load(tile, rows[word][p]))
                total = _add(total, _subtract(power, one))
            _store(out, piece * tiles + t, total)
    return out
