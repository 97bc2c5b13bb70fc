"""Score tables: the tuned path for kernels that are a mean over letters."""

from collections.abc import Callable
from functools import cached_property, reduce

import numpy as np

from seqkernel.core.machine import require_memory
from seqkernel.core.windows import Windows
from seqkernel.loops import scan
from seqkernel.loops.vectors import aligned_zeros

_MOST_ROWS = 700  # For one word. A tile of a few such words stays near the core.


class ScoreTables:
    """The score of every short word, at every place in the patch, against every template."""

    def __init__(self, templates: np.ndarray, letters: np.ndarray | None, dtype: np.dtype) -> None:
        self.count, self.k = templates.shape
        self.dtype = dtype
        self.whole = letters is None and self.k < 256  # Scores are small whole numbers.
        if letters is None:
            # Letters that no template has are all alike, which keeps large alphabets small.
            used = np.union1d(templates, np.zeros(1, templates.dtype))
            self._rank = np.zeros(int(used[-1]) + 2, np.uint8 if len(used) < 256 else np.uint32)
            self._rank[used] = np.arange(len(used))
            self._pairs = (used[:, None] == templates.T[:, None, :]) & (used[:, None] > 0)
        else:
            self._rank = np.arange(len(letters), dtype=np.uint32)
            self._pairs = letters.astype(dtype)[:, templates.T].transpose(1, 0, 2)
        self._base = max(self._pairs.shape[1], 1)
        widest = max(1, int(np.log(_MOST_ROWS) / np.log(max(self._base, 2))))
        self.words = -(-self.k // widest)
        self._width = -(-self.k // self.words)

    def scores(self, patches: np.ndarray) -> np.ndarray:
        """The kernel of each patch with each template."""
        one_piece = np.zeros(1, np.int64), np.array([0, len(patches)])
        rows = self._rows(patches.reshape(-1), *one_piece, self.k, np.arange(self.k))
        return self._shares(scan.scan_each(self._sums, rows))

    def best(self, offsets: np.ndarray) -> Callable[[Windows], np.ndarray]:
        """A function that gives the largest kernel value in each piece."""
        nibbles = self.whole and self.k < 16
        table = self._nibbles if nibbles else self._sums
        loop = scan.scan_max_nibbles if nibbles else scan.scan_max
        return lambda windows: self._shares(loop(table, self._of(windows, offsets), windows.bounds))

    def exponentials(self, offsets: np.ndarray, rate: float) -> Callable[[Windows], np.ndarray]:
        """A function that gives the sum of exp(rate * kernel) - 1 over each piece."""
        table = self._tabulate(self.dtype)
        table *= self.dtype.type(rate / self.k)
        np.exp(table, out=table)

        def totals(windows: Windows) -> np.ndarray:
            sums = scan.scan_exponentials(table, self._of(windows, offsets), windows.bounds)
            return sums.reshape(len(sums), -1)[:, : self.count]

        return totals

    def _tabulate(self, dtype: np.dtype, together: int = 1) -> np.ndarray:
        """(tiles, words * base ** width, lanes), with the tiles a multiple of `together`."""
        lanes, rows = scan.TILE_BYTES // dtype.itemsize, self._base**self._width
        tiles = -(-self.count // (lanes * together)) * together
        size = (self.words + 2) * rows * tiles * scan.TILE_BYTES
        require_memory(size, f"the table of {self.count:,} templates", "use fewer templates")
        pairs = np.zeros((self.words * self._width, self._base, tiles * lanes), dtype)
        pairs[: self.k, :, : self.count] = self._pairs
        pairs = pairs.reshape(self.words, self._width, self._base, tiles, lanes)
        table = aligned_zeros((tiles, self.words, rows, lanes), dtype)
        for place, word in enumerate(pairs.transpose(0, 1, 3, 2, 4)):
            table[:, place] = reduce(
                lambda start, letter: (start[:, :, None] + letter[:, None]).reshape(
                    tiles, -1, lanes
                ),
                np.ascontiguousarray(word),
            )
        return table.reshape(tiles, -1, lanes)

    @cached_property
    def _sums(self) -> np.ndarray:
        return self._tabulate(np.dtype(np.uint8) if self.whole else self.dtype)

    @cached_property
    def _nibbles(self) -> np.ndarray:
        low, high = np.split(self._tabulate(np.dtype(np.uint8), together=2), 2)
        low += high * np.uint8(16)
        return low

    def _of(self, windows: Windows, offsets: np.ndarray) -> tuple[np.ndarray, ...]:
        places = windows.firsts, windows.bounds, windows.stride
        return tuple(self._rows(windows.values, *places, offsets))

    def _rows(
        self,
        codes: np.ndarray,
        firsts: np.ndarray,
        bounds: np.ndarray,
        stride: int,
        offsets: np.ndarray,
    ) -> np.ndarray:
        ranks = self._rank.take(codes, mode="clip")
        return scan.word_rows(ranks, firsts, bounds, stride, offsets, self._base, self._width)

    def _shares(self, sums: np.ndarray) -> np.ndarray:
        return np.divide(sums.reshape(len(sums), -1)[:, : self.count], self.k, dtype=self.dtype)
