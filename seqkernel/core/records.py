"""Named strings as they were read, before an alphabet gives them codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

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

    def __len__(self) -> int:
        return len(self.ids)

    def texts(self) -> list[str]:
        raw = self.data.tobytes()
        return [raw[start:stop].decode() for start, stop in pairwise(self.offsets.tolist())]
