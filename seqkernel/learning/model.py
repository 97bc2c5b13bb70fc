"""A trained model: a sum of linear functions of several responses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from seqkernel.core.cluster import spread
from seqkernel.core.encoding import Encoding, checked, encoded, ids_of
from seqkernel.core.inputs import Inputs, batches
from seqkernel.core.notices import notify_blank
from seqkernel.core.records import Records
from seqkernel.learning.members import Member, SparseRows, blank_rows

_BLOCK_COST = 1 << 17  # Letters, with each input counted as 100 more for its row.


@dataclass(frozen=True, eq=False)
class Model:
    """The outputs are a value, the log-odds of the second of two classes, or a score a class."""

    encoding: Encoding  # Of the training data. A member may read the same text another way.
    members: tuple[Member, ...]
    weights: tuple[np.ndarray, ...]  # (columns, outputs) for each member.
    intercept: np.ndarray
    classes: np.ndarray | None
    validation: dict[str, float]  # Cross-validated scores by name, the chief one first.

    def scores(self, data: Records | Inputs, threads: int | None = None) -> np.ndarray:
        """The outputs, with notices of unknown symbols and of inputs that match nothing."""
        checked(data, self.encoding)
        _, scores, blank = zip(*self.stream([data], threads), strict=True)
        notify_blank(ids_of(data, np.concatenate(blank)))
        return np.concatenate(scores)

    def stream(
        self, blocks: Iterable[Records | Inputs], threads: int | None = None
    ) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
        """For a part of a checked block at a time: any ids, the outputs, and which are blank."""

        def parts() -> Iterator[Records | Inputs]:
            for data in blocks:
                yield from (data.between(*part) for part in batches(data.sizes + 100, _BLOCK_COST))

        return spread(self._scores, parts(), threads)

    def _scores(self, data: Records | Inputs) -> tuple[list[str], np.ndarray, np.ndarray]:
        scores, blank = np.tile(self.intercept, (len(data), 1)), np.ones(len(data), bool)
        inputs = {way: encoded(data, way) for way in {member.encoding for member in self.members}}
        for member, weights in zip(self.members, self.weights, strict=True):
            rows = member.rows(inputs[member.encoding])
            # In float64, so that a score does not depend on the rows beside it.
            scores += (rows if isinstance(rows, SparseRows) else rows.astype(float)) @ weights
            blank &= blank_rows(rows)
        return getattr(data, "ids", []), scores, blank
