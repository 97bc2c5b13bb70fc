"""Integer labels for every function on a box, a block of functions at a time.

Function number ``i * len(low) + j``, read through map h, is function ``high[i, h] + low[j, h]``.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from seqkernel.loops.jit import compiled

NONE = np.uint32(0xFFFFFFFF)
_AHEAD = 16
_ODD = np.uint64(0x9E3779B97F4A7C15)


@compiled
def patch_sets(labels: np.ndarray, high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """The distinct labels of each function's patches, rising, with the last one repeated."""
    width = low.shape[1]
    sets = np.empty((len(high) * len(low), width), np.uint32)
    for i in range(len(high)):
        for j in range(len(low)):
            f = i * len(low) + j
            if width == 2:  # The exhaustive architecture, without branches.
                one, other = labels[high[i, 0] + low[j, 0]], labels[high[i, 1] + low[j, 1]]
                sets[f, 0], sets[f, 1] = min(one, other), max(one, other)
                continue
            size = 0
            for h in range(width):
                label = labels[high[i, h] + low[j, h]]
                place, seen = 0, False
                for k in range(size):
                    place += sets[f, k] < label
                    seen |= sets[f, k] == label
                if not seen:
                    for k in range(size, place, -1):
                        sets[f, k] = sets[f, k - 1]
                    sets[f, place] = label
                    size += 1
            for k in range(size, width):
                sets[f, k] = sets[f, size - 1]
    return sets


def _hint(typing: Any, array: Any, index: Any) -> Any:
    """Hint that an item of a contiguous array, counted flat, is about to be read."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # To read, to keep, of data.
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, *flags])

    return types.void(array, types.intp), emit


_prefetch: Any = intrinsic(_hint)


@compiled
def _buckets(sets: np.ndarray, spread: int, stride: int) -> np.ndarray:
    buckets = np.empty(len(sets), np.uint32)
    for f in range(len(sets)):
        mixed = np.uint64(0)
        for k in range(sets.shape[1]):
            mixed = (mixed ^ (mixed >> np.uint64(29)) ^ np.uint64(sets[f, k])) * _ODD
        within = (mixed >> np.uint64(32)) * np.uint64(spread) >> np.uint64(32)
        buckets[f] = sets[f, 0] * np.uint64(stride) + within
    return buckets


@compiled
def number_sets(
    sets: np.ndarray,
    heads: np.ndarray,
    spread: int,
    known: np.ndarray,
    classes: int,
    labels: np.ndarray,
) -> int:
    """Write each set's label, and return how many classes there now are.

    Row c of `known` is the set of class c and then the next class in its bucket, whose first is
    in `heads`. A hash only picks the bucket: sets are always compared in full. If `spread` is
    less than the number of buckets, each least label has that many buckets to itself.
    """
    width = sets.shape[1]
    buckets = _buckets(sets, spread, spread if spread < len(heads) else 0)
    for f in range(len(sets)):
        # A reversed string's class is far from its neighbour's, so nearly every look-up would
        # wait for memory. Ask ahead for a bucket, then its first class, then its second.
        if f + 3 * _AHEAD < len(sets):
            _prefetch(heads, buckets[f + 3 * _AHEAD])
            soon, sooner = heads[buckets[f + 2 * _AHEAD]], heads[buckets[f + _AHEAD]]
            _prefetch(known, (soon if soon != NONE else 0) * (width + 1))
            second = known[sooner if sooner != NONE else 0, width]
            _prefetch(known, (second if second != NONE else 0) * (width + 1))
        bucket = buckets[f]
        label = heads[bucket]
        while label != NONE:
            same = True
            for k in range(width):
                same &= known[label, k] == sets[f, k]
            if same:
                break
            label = known[label, width]
        if label == NONE:
            label = np.uint32(classes)
            classes += 1
            for k in range(width):
                known[label, k] = sets[f, k]
            known[label, width] = heads[bucket]
            heads[bucket] = label
        labels[f] = label
    return classes


@compiled
def least_images(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """The least of the functions that the maps make of each function."""
    least = np.empty(len(high) * len(low), np.uint32)
    for i in range(len(high)):
        for j in range(len(low)):
            best = high[i, 0] + low[j, 0]
            for h in range(1, low.shape[1]):
                best = min(best, high[i, h] + low[j, h])
            least[i * len(low) + j] = best
    return least


@compiled
def tally(
    labels: np.ndarray, start: int, claimed: np.ndarray, seen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Hold the functions from `start` on to a claim, which names an equal for each of them.

    Returns which have another claim than their class's first member, and which are in another
    class than their claimed equal. Row c of `seen` keeps the size of class c so far, and the
    claim for its first member.
    """
    merged, split = np.empty(len(claimed), np.bool_), np.empty(len(claimed), np.bool_)
    for f in range(len(claimed)):
        if f + 2 * _AHEAD < len(claimed):
            _prefetch(seen, 2 * labels[start + f + 2 * _AHEAD])
            _prefetch(labels, claimed[f + 2 * _AHEAD])
        label = labels[start + f]
        if seen[label, 0] == 0:
            seen[label, 1] = claimed[f]
        seen[label, 0] += 1
        merged[f], split[f] = seen[label, 1] != claimed[f], labels[claimed[f]] != label
    return merged, split


@compiled
def first_places(values: np.ndarray, value: int, count: int) -> np.ndarray:
    """Where a value first occurs, up to `count` times, which is at least 1."""
    places, found = np.empty(count, np.int64), 0
    for at in range(len(values)):
        if values[at] == value:
            places[found] = at
            found += 1
            if found == count:
                break
    return places[:found]
