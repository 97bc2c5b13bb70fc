"""The spectrum, mismatch and gapped k-mer kernels, as weighted sums of exact layers.

Each adds up, over all pairs of words in two inputs, a function of the number s of positions where
the pair agrees. The pair matches exactly on C(s, j) of the patches that have j positions. Every
function of s is a sum of those binomials, so exact templates and mean pooling give all three.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from math import comb
from numbers import Integral

import numpy as np

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.domains import Grid, domain_for
from seqkernel.core.exact import ExactLayer, Tally
from seqkernel.core.inputs import Inputs, bounds_of, counting
from seqkernel.core.machine import in_threads, require_memory, thread_count
from seqkernel.core.notices import notify_blank, notify_unknown
from seqkernel.core.patches import Patch
from seqkernel.core.recognition import Evidence
from seqkernel.core.records import Records
from seqkernel.loops.keys import locate
from seqkernel.loops.letters import count_nonzero
from seqkernel.similarity.postings import Postings
from seqkernel.similarity.settings import Options

KERNELS = ("spectrum", "mismatch", "gapped")
_DEFAULT_K = {
    "spectrum": {"dna": 6, "protein": 3, "text": 3, "words": 1},
    "mismatch": {"dna": 8, "protein": 5, "text": 5, "words": 3},
    "gapped": {"dna": 6, "protein": 3, "text": 3, "words": 2},
}
_DEFAULT_GAPS = {"dna": 4, "protein": 2, "text": 2, "words": 1}
_LONGEST_WORD = 1000
_MOST_PATCHES = 20_000
_BLOCK_ROWS = 128
_WORD_BYTES = 100  # For one patch: keys, counts and postings, at their peak.


@dataclass(frozen=True)
class Classical:
    """A kernel by its name. None leaves a size to the alphabet."""

    name: str
    options: Options
    mismatches: int | None = None
    length: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in KERNELS:
            raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, not {self.name!r}")
        if self.options.sample not in (None, 1):
            raise ValueError(f"the {self.name} kernel counts every word: leave out sample")
        for name, owner, least in (("mismatches", "mismatch", 0), ("length", "gapped", 1)):
            if (value := getattr(self, name)) is None:
                continue
            if self.name != owner:
                raise ValueError(f"{name} is for kernel={owner!r}, not {self.name!r}: leave it out")
            if not (isinstance(value, Integral) and least <= int(value) <= _LONGEST_WORD):
                raise ValueError(
                    f"{name} must be a whole number from {least} to {_LONGEST_WORD:,}, "
                    f"not {value!r}"
                )

    def matrix(self, targets: Records, queries: Records | None, threads: int | None) -> np.ndarray:
        """The normalised kernel of the queries against the targets, or among the targets."""
        named = self.options.alphabet
        alphabet = Evidence.of(targets).alphabet() if named is None else Alphabet.named(named)
        alphabet = self.options.adapt(alphabet)
        if self.name == "mismatch":  # Its templates are all k-mers, so the letters must be known.
            alphabet = alphabet.closed_on(targets)
        if queries is not None:
            Evidence.of(queries).require(alphabet)
        length, weights = self._expansion(alphabet)
        both_strands = self.options.both_strands and alphabet.kind == "dna"
        group = "reverse-complement" if both_strands else None
        domain = domain_for(alphabet, group, self.options.circular)
        sides = [targets] if queries is None else [targets, queries]
        words = [_words(records, alphabet, domain, length) for records in sides]
        return _gram(words, list(_patches(length, weights, both_strands)), alphabet.size, threads)

    def _expansion(self, alphabet: Alphabet) -> tuple[int, dict[int, int]]:
        """The length of a word, and the weight of its patches by their number of positions."""
        default = _DEFAULT_K[self.name][alphabet.kind]
        k = int(self.options.k or min(default, self.length or default))
        if self.name == "spectrum":
            return k, {k: 1}
        if self.name == "gapped":
            length = int(self.length or k + _DEFAULT_GAPS[alphabet.kind])
            if k > length:
                raise ValueError(f"k = {k} positions do not fit in a length of {length}: lower k")
            _require_few(comb(length, k), "bring length closer to k")
            return length, {k: 1}
        mismatches = 1 if self.mismatches is None else int(self.mismatches)
        if mismatches >= k:
            raise ValueError(f"mismatches = {mismatches} lets any {k}-mers match: keep it below k")
        sizes = range(max(k - 2 * mismatches, 0), k + 1)  # With less agreement, nothing is shared.
        _require_few(sum(comb(k, j) for j in sizes), "lower mismatches or k")
        shared = {s: _near_both(s, k - s, mismatches, alphabet.size or 1) for s in sizes}
        # Binomial inversion of shared[s] = the sum over j of weights[j] C(s, j).
        return k, {
            j: sum((-1) ** (j - s) * comb(j, s) * shared[s] for s in sizes if s <= j) for j in sizes
        }


def _require_few(patches: int, advice: str) -> None:
    if patches > _MOST_PATCHES:
        raise ValueError(f"these sizes need more than {_MOST_PATCHES:,} spaced patches: {advice}")


def _near_both(agreeing: int, differing: int, mismatches: int, letters: int) -> int:
    """How many templates are within `mismatches` of both of two words."""
    total = 0
    # A template changes some agreeing positions. At the rest it follows one word, or neither.
    for changed, neither in product(range(mismatches + 1), range(differing + 1)):
        spare, followed = mismatches - changed - neither, differing - neither
        ways = sum(comb(followed, one) for one in range(max(followed - spare, 0), spare + 1))
        ways *= comb(agreeing, changed) * (letters - 1) ** changed
        total += ways * comb(differing, neither) * (letters - 2) ** neither
    return total


def _patches(
    length: int, weights: dict[int, int], both_strands: bool
) -> Iterator[tuple[Patch, float]]:
    """Each keeps the word's extent, so it is only placed where the whole word fits."""
    for size, weight in weights.items():
        for points in combinations(range(length), size) if weight else ():
            # On both strands, a patch and its mirror image give the same kernel.
            mirror = tuple(length - 1 - at for at in points[::-1]) if both_strands else points
            if points <= mirror:
                mask = np.isin(np.arange(length), points)
                yield Patch(mask), float(weight * len({points, mirror}))


@dataclass(frozen=True)
class _Words:
    """For each input, its words from every view end to end, but none with an unknown letter."""

    inputs: Inputs
    length: int

    def tally(self, patch: Patch, letters: int | None) -> Tally:
        if len(patch):
            return ExactLayer(Grid(), patch, letters, stride=self.length).tally(self.inputs)
        # On no positions there is one template, which every word matches.
        counts = (self.inputs.sizes // self.length).astype(np.uint32)
        return Tally(np.ones(len(counts), np.uint64), counts, np.arange(len(counts) + 1))


def _words(records: Records, alphabet: Alphabet, domain: Grid, length: int) -> _Words:
    inputs = alphabet.encode(records)
    notify_unknown(records.ids, inputs.sizes - count_nonzero(inputs.values, inputs.starts))
    size = (1 + len(domain.group)) * len(inputs.values) * (2 * length * inputs.values.itemsize + 40)
    require_memory(size, f"listing every word of {length}", "use fewer or shorter inputs")
    layer = ExactLayer(domain, Patch.of(length, 1), alphabet.size)
    found = [(view, *layer.occurrences(view)[1:]) for view in layer.views(inputs)]
    counts = np.sum([np.diff(bounds) for _, _, bounds in found], axis=0)
    firsts = bounds_of(counts)
    words = np.empty((firsts[-1], length), inputs.values.dtype)
    for view, origins, bounds in found:
        sizes = np.diff(bounds)
        places = np.repeat(firsts[:-1], sizes) + counting(sizes)
        for at in range(length):
            words[places, at] = view.values[origins + at]
        firsts[:-1] += sizes
    notify_blank([records.ids[index] for index in np.flatnonzero(counts == 0)])
    return _Words(Inputs(words.reshape(-1), length * counts[:, None]), length)


@dataclass(frozen=True)
class _Term:
    """The kernel on one patch, ready to be added to the matrix."""

    weight: float
    postings: Postings  # Of the targets.
    queries: Tally
    columns: np.ndarray  # Of the queries' keys.
    squares: list[np.ndarray]  # Each input's kernel with itself, for each side.

    @classmethod
    def of(cls, sides: list[_Words], letters: int | None, patch: tuple[Patch, float]) -> "_Term":
        tallies = [words.tally(patch[0], letters) for words in sides]
        postings, queries = Postings.of(tallies[0], counted=True), tallies[-1]
        columns = postings.columns if len(sides) == 1 else locate(postings.keys, queries.keys)
        squares = [np.diff(bounds_of(t.counts.astype(np.int64) ** 2)[t.bounds]) for t in tallies]
        return cls(patch[1], postings, queries, columns, squares)


def _gram(
    sides: list[_Words],
    patches: list[tuple[Patch, float]],
    letters: int | None,
    threads: int | None,
) -> np.ndarray:
    """`sides` are the targets and then, unless they are the same, the queries."""
    square = len(sides) == 1
    out = np.zeros((len(sides[-1].inputs), len(sides[0].inputs)))
    squares = [np.zeros(len(words.inputs)) for words in sides]
    count = sum(len(words.inputs.values) // words.length for words in sides)
    starts = range(0, len(out), _BLOCK_ROWS)

    def add(terms: list[_Term], start: int) -> None:
        stop = min(start + _BLOCK_ROWS, len(out))
        width = stop if square else out.shape[1]
        for term in terms:
            bounds, counts = term.queries.bounds[start : stop + 1], term.queries.counts
            block = out[start:stop]
            term.postings.add_products(bounds, term.columns, counts, term.weight, width, block)

    # One patch a thread at a time: with more, their postings would leave the caches.
    batch = min(thread_count(threads), len(patches))
    needed = out.nbytes + batch * count * _WORD_BYTES
    require_memory(needed, f"counting {count:,} words", "use fewer inputs or threads")
    for first in range(0, len(patches), batch):
        some = patches[first : first + batch]
        terms = list(in_threads(partial(_Term.of, sides, letters), some, threads))
        list(in_threads(partial(add, terms), starts, threads))
        for side, total in enumerate(squares):
            for term in terms:
                total += term.weight * term.squares[side]
        terms.clear()
    for start in starts:
        rows = slice(start, start + _BLOCK_ROWS)
        width = rows.stop if square else None
        block = out[rows, :width]
        block /= np.maximum(np.sqrt(np.outer(squares[-1][rows], squares[0][:width])), 1)
        block.clip(0, 1, out=block)  # Sums are exact up to 2^53, and may be rounded beyond.
        if square:
            out[:start, rows] = out[rows, :start].T
    return out
