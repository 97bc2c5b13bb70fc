"""Where inputs come from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from seqkernel.core.encoding import gathered
from seqkernel.core.inputs import batches
from seqkernel.core.pictures import Pictures
from seqkernel.core.records import Records

Block = Records | Pictures
Progress = Callable[[float], None]
"""Told the share of a job that is done."""

_BLOCK_SIZE = 1 << 20


@dataclass(frozen=True)
class Source:
    """Blocks that can be read more than once. With a `name`, they are the pieces of one input."""

    read: Callable[[], Iterable[Block]]
    name: str | None = None

    @classmethod
    def of(cls, block: Block) -> "Source":
        parts = list(batches(block.sizes, _BLOCK_SIZE))
        return cls(lambda: (block.between(*part) for part in parts))


def block_of(items: Any, ids: Any = None) -> Block:
    """From the strings or the images that a caller passes, and any names for them."""
    data = gathered(items)
    if not isinstance(data, Records | Pictures):
        data = Pictures(data.values, data.shapes, list(map(str, range(len(data)))))
    names = data.ids if ids is None else [str(name) for name in ids]
    if len(names) != len(data):
        raise ValueError(f"there are {len(names)} ids for {len(data)} inputs")
    return replace(data, ids=names)


def strings_only(block: Block) -> Records:
    if not isinstance(block, Records):
        raise ValueError(f"{block.source or 'the input'} holds images, where strings are expected")
    return block


def images_only(block: Block) -> Pictures:
    if not isinstance(block, Pictures):
        raise ValueError(f"{block.source or 'the input'} holds strings, where images are expected")
    return block
