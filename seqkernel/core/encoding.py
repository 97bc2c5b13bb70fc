"""From what a caller passes, strings or arrays of numbers, to the engine's inputs."""

from dataclasses import dataclass
from io import IOBase
from typing import Any

import numpy as np

from seqkernel.core.alphabets import KINDS, Alphabet
from seqkernel.core.images import on_common_grid
from seqkernel.core.inputs import Inputs
from seqkernel.core.notices import notify_unknown
from seqkernel.core.recognition import Evidence
from seqkernel.core.records import Records
from seqkernel.loops.letters import count_nonzero


@dataclass(frozen=True)
class Numbers:
    """Stands in for the alphabet of signals and images. With `levels`, values are letters.

    With a `shape`, images are resampled to it.
    """

    ndim: int
    levels: tuple[float, ...] | None = None
    shape: tuple[int, ...] | None = None

    @property
    def size(self) -> int | None:
        return None if self.levels is None else len(self.levels)

    def encode(self, arrays: Inputs) -> Inputs:
        if arrays.shapes.shape[1] != self.ndim:
            raise ValueError(f"expected {self.ndim}-D inputs, not {arrays.shapes.shape[1]}-D ones")
        if self.levels is None:
            return arrays if self.shape is None else on_common_grid(arrays, self.shape)
        levels = np.array(self.levels)
        places = np.searchsorted(levels, arrays.values).clip(max=len(levels) - 1)
        codes = np.where(levels[places] == arrays.values, places + 1, 0)
        return Inputs(codes.astype(np.uint32), arrays.shapes)

    def decode(self, values: np.ndarray) -> np.ndarray:
        return values if self.levels is None else np.array([np.nan, *self.levels])[values]


Encoding = Alphabet | Numbers


def gathered(items: Any) -> Records | Inputs:
    """Strings as records, and numbers as inputs."""
    if isinstance(items, Records | Inputs):
        return items
    if hasattr(items, "__next__") and not isinstance(items, IOBase):
        items = list(items)
    if hasattr(items, "ndim"):
        items = np.asarray(items)
    if not _holds_numbers(items):
        return Records.from_python(items)
    arrays = items
    if not isinstance(items, np.ndarray) or items.dtype == object:
        arrays = [np.asarray(item) for item in items]
    if len({array.ndim for array in arrays}) > 1 or arrays[0].ndim == 0:
        raise ValueError("expected a list of strings, of 1-D signals or of 2-D images")
    inputs = Inputs.of(arrays)
    values = inputs.values.astype(np.result_type(inputs.values, np.float32), copy=False)
    if not np.isfinite(values).all():
        first = np.searchsorted(inputs.starts, np.argmin(np.isfinite(values)), "right") - 1
        raise ValueError(f"input {first} holds NaN or infinity: replace or remove those values")
    return Inputs(values, inputs.shapes)


def _holds_numbers(items: Any) -> bool:
    if not isinstance(items, list | tuple | np.ndarray) or getattr(items, "ndim", 1) == 0:
        return False
    if len(items) == 0 or not isinstance(items[0], list | tuple | np.ndarray):
        return False
    return np.size(items[0]) > 0 and np.asarray(items[0]).dtype.kind in "biuf"


def ids_of(data: Records | Inputs, chosen: np.ndarray | None = None) -> list[str]:
    """The names of all inputs, or of those that a mask chooses. Bare arrays go by number."""
    ids = getattr(data, "ids", range(len(data)))
    return [str(ids[at]) for at in (range(len(ids)) if chosen is None else np.flatnonzero(chosen))]


def encoding_for(data: Records | Inputs, alphabet: Any, discrete: bool) -> Encoding:
    """A closed alphabet for records. Numbers are letters if `discrete` or if some are listed."""
    if isinstance(data, Records):
        found = Evidence.of(data).alphabet() if alphabet is None else Alphabet.named(alphabet)
        if (
            len(data.data)
            and found.symbols
            and not found.molecular
            and not found.encode(data).values.any()
        ):
            raise ValueError(f"the inputs hold no symbol of {alphabet!r}, which is none of {KINDS}")
        return found.closed_on(data)
    if isinstance(alphabet, str):
        raise ValueError(f"the alphabet {alphabet!r} is for strings, but the inputs are numbers")
    if alphabet is None and not discrete:
        return Numbers(data.shapes.shape[1])
    levels = np.unique(data.values if alphabet is None else alphabet)
    return Numbers(data.shapes.shape[1], tuple(levels.tolist()))


def checked(data: Records | Inputs, encoding: Encoding) -> Inputs:
    """Encode inputs for something that was fitted, and speak up about what it cannot know."""
    inputs = encoded(data, encoding)
    if isinstance(data, Records) and isinstance(encoding, Alphabet):
        Evidence.of(data).require(encoding)
        notify_unknown(data.ids, inputs.sizes - count_nonzero(inputs.values, inputs.starts))
    return inputs


def encoded(items: Any, encoding: Encoding) -> Inputs:
    data = gathered(items)
    if isinstance(encoding, Alphabet) and isinstance(data, Records):
        return encoding.encode(data)
    if isinstance(encoding, Numbers) and isinstance(data, Inputs):
        return encoding.encode(data)
    wanted = "strings" if isinstance(encoding, Alphabet) else "arrays of numbers"
    raise ValueError(f"expected {wanted}, like the inputs that were fitted")
