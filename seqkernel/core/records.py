"""Named strings as they were read, before an alphabet gives them codes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np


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
        if hasattr(items, "ndim"):  # An array or a data frame.
            items = np.asarray(items)
            items = items[:, 0] if items.ndim == 2 and items.shape[1] == 1 else items
        if _is_sequence(items) or not isinstance(items, Iterable):
            raise ValueError(f"expected a list of strings, not one {type(items).__name__}")
        items = list(items)
        if not items:
            raise ValueError("expected at least one string, but the list is empty")
        ids = [str(getattr(item, "id", number)) for number, item in enumerate(items)]
        texts = [item if type(item) is str else _text(item, at) for at, item in enumerate(items)]
        return cls.of(texts, ids, molecular=all(map(_is_molecule, items)))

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
