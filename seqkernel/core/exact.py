"""The tuned path for exact templates: sparse responses, in time linear in the input."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seqkernel.core.domains import Grid
from seqkernel.core.groups import reverse_complement
from seqkernel.core.inputs import Inputs, bounds_of, counting
from seqkernel.core.patches import Patch
from seqkernel.core.windows import window_counts
from seqkernel.loops import keys as loops

_LARGE_BASE = 0x9E3779B97F4A7C15
_LAST_KEY = 2**64 - 1


@dataclass(frozen=True)
class Tally:
    """For each input, the keys of the templates that occur in it, and how often they do."""

    keys: np.ndarray
    counts: np.ndarray
    bounds: np.ndarray

    @classmethod
    def joined(cls, tallies: Sequence["Tally"]) -> "Tally":
        """The inputs of all, in order."""
        return cls(
            np.concatenate([tally.keys for tally in tallies]),
            np.concatenate([tally.counts for tally in tallies]),
            bounds_of(np.concatenate([tally.sizes for tally in tallies])),
        )

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def merged(self) -> "Tally":
        """All inputs as the pieces of one."""
        return Tally(*loops.distinct(self.keys, self.counts, self.bounds[[0, -1]]))

    def thinned(self, fraction: float) -> "Tally":
        """What a smaller hashed sample would have kept."""
        kept = self.keys <= _limit(fraction)
        return Tally(self.keys[kept], self.counts[kept], bounds_of(kept)[self.bounds])


@dataclass(frozen=True, eq=False)
class ExactLayer:
    """One layer with the exact-match kernel, whose templates are never listed.

    They are all strings on the patch whose key lies in the lowest `fraction` of all keys.
    With `canonical`, only the first of a template and its reverse complement is among them: under
    max pooling over both strands the two always respond alike, and one pass then does the work.
    """

    domain: Grid
    patch: Patch
    letters: int | None  # The alphabet's size, if it is closed.
    stride: int = 1
    fraction: float = 1.0
    canonical: bool = False

    def __post_init__(self) -> None:
        if self.canonical and not self.allows_canonical(self.domain, self.patch, self.stride):
            raise ValueError("canonical templates need both strands, no gaps and no stride")

    @staticmethod
    def allows_canonical(domain: Grid, patch: Patch, stride: int) -> bool:
        """The patch and its translations must be their own mirror image: condition (11)."""
        mirrored = stride == 1 and bool(patch.mask.all())
        return domain.group == (reverse_complement,) and mirrored and len(patch) < 32

    def tally(self, inputs: Inputs) -> Tally:
        found = [self.occurrences(view) for view in self.views(inputs)]
        keys, _, bounds = found[0]
        if len(found) > 1:
            sizes = np.array([np.diff(bounds) for _, _, bounds in found])
            bounds = bounds_of(sizes.sum(axis=0))
            keys = np.empty(bounds[-1], np.uint64)
            firsts = bounds[:-1] + sizes.cumsum(axis=0) - sizes
            for (part, _, _), first, size in zip(found, firsts, sizes, strict=True):
                keys[np.repeat(first, size) + counting(size)] = part
        return Tally(*loops.distinct(keys, np.ones(len(keys), np.uint32), bounds))

    def views(self, inputs: Inputs) -> list[Inputs]:
        if self.canonical:
            return [self.domain.unfold(inputs, self.patch.extent)]
        return list(self.domain.views(inputs, self.patch.extent))

    def occurrences(self, view: Inputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The key and the origin of each occurrence in a view, and where each input's begin."""
        windows = window_counts(view, self.patch, self.stride)[:, 0].copy()
        offsets = self.patch.points[:, 0].copy()
        return loops.window_keys(
            view.values,
            view.starts[:-1],
            windows,
            self.stride,
            offsets,
            self._base,
            self.canonical,
            _limit(self.fraction),
        )

    def keys_of(self, templates: np.ndarray) -> np.ndarray:
        """The key of each template, given one to a row. It is 0 if a letter is unknown."""
        keys, k = np.empty(len(templates), np.uint64), len(self.patch)
        loops.fill_keys(templates.reshape(-1), k, np.arange(k), self._base, keys)
        return keys

    @property
    def _base(self) -> np.uint64:
        base = max(self.letters or _LAST_KEY, 2)
        return np.uint64(base if base ** len(self.patch) <= 2**62 else _LARGE_BASE)


def _limit(fraction: float) -> np.uint64:
    return np.uint64(min(int(fraction * 2**64), _LAST_KEY))


def distinct_keys(keys: np.ndarray) -> np.ndarray:
    """Sorted. `numpy.unique` hashes, which is many times slower than its vectorised sort."""
    keys = np.sort(keys)
    new = keys > 0
    np.not_equal(keys[1:], keys[:-1], out=new[1:])
    return keys[new]
