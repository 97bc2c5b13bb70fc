"""Arrays in IDX and .npy files, read a few rows at a time and never unpickled."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.lib import format as npy

from seqkernel.core.machine import require_memory
from seqkernel.io.blocks import BLOCK
from seqkernel.io.decoding import damage_reported, damaged

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


@dataclass(frozen=True)
class StoredArray:
    """An array whose header has been read from `stream`."""

    stream: IO[bytes]
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran: bool = False

    @classmethod
    def of(cls, stream: IO[bytes], kind: str, name: str) -> "StoredArray":
        with damage_reported(name):
            if kind == "idx":
                code, ndim = stream.read(4)[2:]
                shape = struct.unpack(f">{ndim}I", stream.read(4 * ndim))
                return cls(stream, name, shape, np.dtype(_IDX_TYPES[code]))
            old = npy.read_magic(stream) == (1, 0)
            header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            shape, fortran, dtype = header(stream)
        if min(shape, default=0) < 0:
            raise damaged(name, f"its header gives the shape {shape}")
        return cls(stream, name, shape, dtype, fortran)

    def parts(self, whole: bool = False) -> Iterator[np.ndarray]:
        """Runs of rows along the first axis or, if `whole`, all of them at once."""
        if self.dtype.hasobject:
            raise ValueError(
                f"{self.name} holds pickled objects, which are never loaded: save a plain array "
                "or, for images of several sizes, a folder of files"
            )
        count, *rest = self.shape
        row = math.prod(rest) * self.dtype.itemsize
        if not count * row:
            raise ValueError(
                f"{self.name} is empty: its shape is {self.shape}; check the step that wrote it"
            )
        # In Fortran's order each row is spread over the whole file.
        step = count if whole or self.fortran else max(1, BLOCK // 4 // math.prod(rest))
        if step * row > BLOCK:
            require_memory(2 * step * row, self.name, "split it into several files")
        for start in range(0, count, step):
            rows = min(step, count - start)
            with damage_reported(self.name):
                raw = self.stream.read(rows * row)
                # Reading on also has a decompressor check its sum.
                surplus = start + rows == count and self.stream.read(1)
            if len(raw) < rows * row or surplus:
                amount = "more" if surplus else "less"
                raise damaged(self.name, f"it holds {amount} than its shape of {self.shape}")
            values = np.frombuffer(raw, self.dtype)
            yield values.reshape((rows, *rest), order="F" if self.fortran else "C")
