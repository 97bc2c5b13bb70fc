"""Vectors held in registers, for any CPU. Left to itself, LLVM keeps running sums in memory.

A contiguous array is read as a list of vectors, and no index is checked.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that no load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


class _Vector(types.Type):
    def __init__(self, dtype: Any, size: int) -> None:
        self.dtype, self.lanes = dtype, size * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.lanes})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _instruction(definition: Callable[..., Any]) -> Any:
    """An intrinsic, which callers use without its first argument."""
    return intrinsic(definition)


def _address(context: Any, builder: Any, array: Any, vector: _Vector, args: Any) -> Any:
    data = context.make_array(array)(context, builder, args[0]).data
    pointer = context.get_value_type(vector).as_pointer()
    return builder.gep(builder.bitcast(data, pointer), [args[1]])


def loader(size: int) -> Any:
    """An instruction ``load(array, index)`` for vectors of `size` bytes."""

    def load(typing: Any, array: Any, index: Any) -> Any:
        vector = _Vector(array.dtype, size)

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, array, vector, args), align=1)

        return vector(array, types.intp), build

    return _instruction(load)


@_instruction
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, vector, args), align=1)
        return cgutils.true_bit

    return types.boolean(array, types.intp, vector), build


@_instruction
def scale(typing: Any, vector: Any, factor: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(args[0], args[1], cgutils.int32_t(0))
        zeros = ir.Constant(ir.VectorType(cgutils.int32_t, vector.lanes), None)
        return builder.fmul(args[0], builder.shuffle_vector(first, first, zeros))

    return vector(vector, vector.dtype), build


def _lanewise(on_integers: Callable[..., Any], on_floats: Callable[..., Any]) -> Any:
    def operation(typing: Any, left: Any, right: Any) -> Any:
        emit = on_integers if isinstance(left.dtype, types.Integer) else on_floats
        return left(left, right), lambda context, builder, signature, args: emit(builder, *args)

    return _instruction(operation)


add = _lanewise(ir.IRBuilder.add, ir.IRBuilder.fadd)
subtract = _lanewise(ir.IRBuilder.sub, ir.IRBuilder.fsub)
multiply = _lanewise(ir.IRBuilder.mul, ir.IRBuilder.fmul)
both = _lanewise(ir.IRBuilder.and_, ir.IRBuilder.and_)
larger = _lanewise(
    lambda builder, a, b: builder.select(builder.icmp_unsigned(">", a, b), a, b),
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b),
)
