"""Named strings as they were read, before an alphabet gives them codes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from io import IOBase
from itertools import pairwise
from typing import Any

import numpy as np

from seqkernel.core.inputs import bounds_of
from seqkernel.core.notices import first_few, notify_renamed

_NO_ID = "<unknown id>"  # Biopython's.


@dataclass(frozen=True)
class Records:
    """A block of records in one buffer: record i is ``data[offsets[i]:offsets[i + 1]]``."""

    ids: list[str]
    data: np.ndarray  # uint8, valid UTF-8
    offsets: np.ndarray  # int64, from 0 to len(data)
    molecular: bool = False  # The format says that these are DNA, RNA or protein.
    source: str = ""  # The file, for messages.
    labels: list[str] | None = None  # From a table's label column.

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        ids: list[str],
        molecular: bool = False,
        source: str = "",
        labels: list[str] | None = None,
    ) -> "Records":
        encoded = [text.encode() for text in texts]
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        data = np.frombuffer(bytearray().join(encoded), np.uint8)
        return cls(ids, data, offsets, molecular, source, labels)

    @classmethod
    def from_python(cls, items: Any) -> "Records":
        """From strings, Biopython's `Seq` or `SeqRecord`, or lists of tokens, in any collection."""
        if isinstance(items, Mapping):
            return replace(cls.from_python(items.values()), ids=list(map(str, items)))
        if isinstance(items, IOBase):
            raise ValueError(
                "expected strings, not an open file: parse it, as Bio.SeqIO.parse does"
            )
        if hasattr(items, "ndim"):  # An array or a data frame.
            items = np.asarray(items)
            if items.ndim == 2 and items.shape[1] == 1:
                items = items[:, 0]
            elif items.ndim == 2 and not all(len(str(cell)) <= 1 for cell in items.flat):
                raise ValueError(f"expected one column of strings, not {items.shape[1]}: pick one")
        if _is_sequence(items) or not isinstance(items, Iterable):
            raise ValueError(f"expected a list of strings, not one {type(items).__name__}")
        items = list(items)
        if not items:
            raise ValueError("expected at least one string, but the list is empty")
        ids = [str(getattr(item, "id", _NO_ID)) for item in items]
        ids = [str(number) if name == _NO_ID else name for number, name in enumerate(ids)]
        texts = [item if type(item) is str else _text(item, at) for at, item in enumerate(items)]
        return cls.of(texts, ids, molecular=all(map(_is_molecule, items)))

    @classmethod
    def joined(cls, blocks: Sequence["Records"]) -> "Records":
        return cls(
            [name for block in blocks for name in block.ids],
            np.concatenate([block.data for block in blocks]),
            bounds_of(np.concatenate([block.sizes for block in blocks])),
            all(block.molecular for block in blocks),
            first_few(list(dict.fromkeys(block.source for block in blocks))),
        )

    @property
    def sizes(self) -> np.ndarray:
        """In bytes."""
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.ids)

    def describe(self, index: int) -> str:
        return f"record {self.ids[index]}" + (f" of {self.source}" if self.source else "")

    def between(self, start: int, stop: int) -> "Records":
        offsets = self.offsets[start : stop + 1]
        return replace(
            self,
            ids=self.ids[start:stop],
            data=self.data[offsets[0] : offsets[-1]],
            offsets=offsets - offsets[0],
            labels=self.labels and self.labels[start:stop],
        )

    def texts(self) -> list[str]:
        raw = self.data.tobytes()
        return [raw[start:stop].decode() for start, stop in pairwise(self.offsets.tolist())]


def distinct_ids(ids: list[str]) -> list[str]:
    """Rename the repeats of an id to id_2, id_3 and so on, passing over names that are taken."""
    taken = set(ids)
    if len(taken) == len(ids):
        return ids
    copies: Counter[str] = Counter()
    distinct, renamed = [], []
    for original in ids:
        name = original
        copies[original] += 1
        if copies[original] > 1:
            while (name := f"{original}_{copies[original]}") in taken:
                copies[original] += 1
            taken.add(name)
            renamed.append(name)
        distinct.append(name)
    notify_renamed(renamed, len(renamed))
    return distinct


def _is_molecule(item: Any) -> bool:
    """Whether this is Biopython's, found out without importing it."""
    return hasattr(item, "reverse_complement")


def _is_sequence(item: Any) -> bool:
    return isinstance(item, str | bytes) or _is_molecule(item)


def _text(item: Any, number: int) -> str:
    if isinstance(item, bytes):
        return item.decode()
    if _is_sequence(item):
        sequence = getattr(item, "seq", item)
        return str(sequence) if sequence is not None and getattr(sequence, "defined", True) else ""
    if isinstance(item, list | tuple | np.ndarray) and all(isinstance(x, str) for x in item):
        return ("" if all(len(token) == 1 for token in item) else " ").join(item)
    raise ValueError(f"input {number} is of type {type(item).__name__}, and must be a string")
