"""Shelves: the responses of some targets, laid out for finding the nearest.

The large arrays may be mapped from a file. Each page of them has a checksum, which is tested when
a query first needs that page.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from seqkernel.core.exact import distinct_keys
from seqkernel.loops import nearest as loops
from seqkernel.loops.keys import locate
from seqkernel.loops.postings import invert, roughly_sorted
from seqkernel.similarity.images import ImageResponses
from seqkernel.similarity.responses import Responses, StringResponses, joined

PAGE = 1024  # Templates, or images.
_SHELF_ENTRIES = 1 << 24


class Hits(NamedTuple):
    queries: np.ndarray
    targets: np.ndarray
    values: np.ndarray  # The kernel, or the containment.

    @classmethod
    def joined(cls, parts: Iterable["Hits"]) -> "Hits":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Wanted(NamedTuple):
    top: int | None
    least: float = 0.0
    containment: bool = False


@dataclass(eq=False, kw_only=True)
class _Shelf:
    sizes: np.ndarray  # The squared norm of each target.
    checks: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint32))
    file: str = ""  # If the arrays come from one.

    def __post_init__(self) -> None:
        self._unchecked = np.full(len(self.checks), bool(self.file))

    def __len__(self) -> int:
        return len(self.sizes)

    def checksum(self, page: int) -> int:
        """Or -1, if the page holds values that would lead a loop astray."""
        raise NotImplementedError

    def check(self, pages: np.ndarray) -> None:
        for page in np.unique(pages[self._unchecked[pages]]).tolist():
            if self.checksum(page) != self.checks[page]:
                raise ValueError(f"{self.file} is a damaged index; copy it again, or make it anew")
            self._unchecked[page] = False

    def _seal(self, pages: int) -> None:
        self.checks = np.array([self.checksum(page) for page in range(pages)], np.uint32)
        self.__post_init__()


@dataclass(eq=False, kw_only=True)
class StringShelf(_Shelf):
    """For each template, the targets that hold it."""

    keys: np.ndarray  # Sorted.
    starts: np.ndarray  # Where each key's targets begin in `rows`.
    rows: np.ndarray
    fences: np.ndarray  # The first key of each page.

    @classmethod
    def of(cls, responses: StringResponses) -> "StringShelf":
        tally = responses.tally
        held, holders = roughly_sorted(tally.keys, tally.bounds)
        keys = distinct_keys(held)
        # As one row whose counts are the holders, so that they come out grouped by key.
        starts, _, rows = invert(tally.bounds[[0, -1]], locate(keys, held), holders, len(keys))
        starts, fences = starts.astype(np.uint32), keys[::PAGE].copy()
        shelf = cls(sizes=tally.sizes, keys=keys, starts=starts, rows=rows, fences=fences)
        shelf._seal(len(fences))
        return shelf

    def checksum(self, page: int) -> int:
        starts = self.starts[page * PAGE : (page + 1) * PAGE + 1]
        rows = self.rows[starts[0] : starts[-1]]
        ordered = (starts[1:] > starts[:-1]).all() and starts[-1] <= len(self.rows)
        if not ordered or rows.max() >= len(self):
            return -1
        keys = self.keys[page * PAGE : (page + 1) * PAGE]
        return zlib.crc32(rows.data, zlib.crc32(starts.data, zlib.crc32(keys.data)))

    def nearest(self, queries: Responses, wanted: Wanted, own: int) -> Hits:
        assert isinstance(queries, StringResponses)
        tally = queries.tally
        pages = np.searchsorted(self.fences, tally.keys, "right") - 1
        self.check(pages[pages >= 0])
        columns = loops.locate_in_pages(self.keys, tally.keys, pages, PAGE)
        lists, top = (self.starts, self.rows, self.sizes), min(wanted.top or len(self), len(self))
        return Hits(*loops.nearest_sparse(tally.bounds, columns, *lists, own, top, *wanted[1:]))


@dataclass(eq=False, kw_only=True)
class ImageShelf(_Shelf):
    rows: np.ndarray

    @classmethod
    def of(cls, responses: ImageResponses) -> "ImageShelf":
        shelf = cls(sizes=responses.sizes, rows=responses.rows)
        shelf._seal(-(-len(shelf) // PAGE))
        return shelf

    def checksum(self, page: int) -> int:
        return zlib.crc32(self.rows[page * PAGE : (page + 1) * PAGE].data)

    def nearest(self, queries: Responses, wanted: Wanted, own: int) -> Hits:
        assert isinstance(queries, ImageResponses)
        self.check(np.arange(len(self.checks)))
        rows, products = queries.rows.astype(float), np.empty((len(queries.ids), len(self)))
        for start in range(0, len(self), PAGE):
            page = slice(start, start + PAGE)
            products[:, page] = rows @ self.rows[page].T.astype(float)
        top = min(wanted.top or len(self), len(self))
        return Hits(
            *loops.nearest_dense(products, queries.sizes, self.sizes, own, top, wanted.least)
        )


Shelf = StringShelf | ImageShelf


def loads(blocks: Iterable[Responses]) -> Iterator[Responses]:
    """The responses again, in amounts that suit one shelf."""
    pile: list[Responses] = []
    entries = 0
    for block in blocks:
        pile.append(block)
        entries += block.entries
        if entries >= _SHELF_ENTRIES:
            yield joined(pile)
            pile, entries = [], 0
    if pile:
        yield joined(pile)


def shelved(responses: Responses) -> Shelf:
    if isinstance(responses, StringResponses):
        return StringShelf.of(responses)
    return ImageShelf.of(responses)
