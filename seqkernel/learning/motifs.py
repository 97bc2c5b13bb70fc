"""Motifs of DNA and protein, from the places where the evidence peaks.

Around each peak there is at most one site of a motif. Words that carry much evidence seed a
frequency matrix, and expectation-maximisation aligns the peaks to it, on both strands. The best
matrix is trimmed, its sites are erased, and the search goes on among the other peaks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.signal import find_peaks
from scipy.sparse import csr_array
from scipy.special import rel_entr
from scipy.stats import chi2

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.groups import reverse_complement
from seqkernel.core.inputs import Inputs

_MOST_PEAKS = 3000
_FEWEST_SITES = 5
_SEEDS = 4
_ROUNDS = 25
_LEAST_BITS = 0.15  # What a column must tell, to be worth its place.


@dataclass(frozen=True, eq=False)
class Motif:
    """Aligned sites, as counts of each letter at each position."""

    counts: np.ndarray  # (positions, letters)
    letters: str
    background: np.ndarray  # The letters' frequencies in the explained inputs.
    both_strands: bool
    sites: int
    evidence: float  # The sum of the scores at its sites.
    label: Any  # The class that it speaks for.

    @property
    def frequencies(self) -> np.ndarray:
        return self.counts / self.counts.sum(axis=1, keepdims=True)

    @property
    def consensus(self) -> str:
        return "".join(self.letters[letter] for letter in self.counts.argmax(axis=1))

    def __repr__(self) -> str:
        return f"<Motif {self.consensus}: {self.sites} sites, evidence {self.evidence:.3g}>"


@dataclass(frozen=True)
class _Sizes:
    seed: int
    peak: int  # Evidence is summed over so many positions.
    reach: int  # How far a site's middle may lie from its peak.
    half: int  # The matrix has so many columns on each side of its middle.


_SIZES = {"dna": _Sizes(6, 9, 8, 10), "protein": _Sizes(3, 7, 5, 7)}


def find_motifs(
    codes: Sequence[np.ndarray],
    scores: Sequence[np.ndarray],
    alphabet: Alphabet,
    both_strands: bool,
    label: Any,
    n: int,
) -> list[Motif]:
    """Up to `n` motifs, from each input's codes and scores. Fewer if no more stand out."""
    search = _Search(codes, scores, alphabet, both_strands)
    motifs: list[Motif] = []
    while len(motifs) < n and (motif := search.next_motif(label)):
        motifs.append(motif)
    return motifs


class _Search:
    """The inputs lie end to end with blanks between them, followed by the other strand of all."""

    def __init__(
        self,
        codes: Sequence[np.ndarray],
        scores: Sequence[np.ndarray],
        alphabet: Alphabet,
        both_strands: bool,
    ) -> None:
        self.letters, self.sizes = "".join(alphabet.symbols or ()), _SIZES[alphabet.kind]
        self.both_strands = both_strands
        margin = 2 * self.sizes.half + self.sizes.reach + self.sizes.peak
        self.codes, self.scores = _spaced(codes, margin, np.uint8), _spaced(scores, margin, float)
        self.peaks = self._peaks()
        if both_strands:
            other = reverse_complement(Inputs.of([self.codes])).values
            self.codes = np.concatenate([self.codes, other])
            self.scores = np.concatenate([self.scores, self.scores[::-1]])
        counts = np.bincount(self.codes, minlength=len(self.letters) + 1)[1:] + 1
        self.background = counts / counts.sum()

    def next_motif(self, label: Any) -> Motif | None:
        if len(self.peaks) < _FEWEST_SITES:
            return None
        middles = np.add.outer(self.peaks, _around(self.sizes.reach))
        if self.both_strands:
            middles = np.hstack([middles, len(self.codes) - 1 - middles])
        windows = self._one_hot(middles.ravel(), _around(self.sizes.half))
        fits = [self._refined(windows, seed) for seed in self._seeds(middles)]
        if not fits:
            return None
        gain, chances = max(fits, key=lambda fit: fit[0])
        taken = chances.sum(axis=1) > 0.5
        sites = middles[taken, chances[taken].argmax(axis=1)]
        if len(sites) < _FEWEST_SITES:
            return None

        # The matrix may have settled off the motif's middle, so look further than it reaches.
        offsets = _around(2 * self.sizes.half)
        counts = self._one_hot(sites, offsets).sum(axis=0).reshape(len(offsets), -1)[:, 1:]
        kept = self._informative(counts)
        counts, points = counts[kept].astype(int), np.add.outer(sites, offsets[kept])
        # By the Bayesian information criterion, a matrix must earn its free parameters.
        columns = min(len(counts), 2 * self.sizes.half + 1)
        price = columns * (len(self.letters) - 1) / 2 * np.log(len(sites))
        if len(counts) < self.sizes.seed or gain < price:
            return None
        evidence = float(self.scores[points].sum())
        self.peaks = self.peaks[~taken]
        self.codes[points] = 0
        if self.both_strands:
            self.codes[len(self.codes) - 1 - points] = 0
            # Show the strand rich in purines.
            if counts[:, [0, 2]].sum() < counts[:, [1, 3]].sum():
                counts = counts[::-1, ::-1]
        return Motif(
            counts, self.letters, self.background, self.both_strands, len(sites), evidence, label
        )

    def _peaks(self) -> np.ndarray:
        sums = np.convolve(self.scores, np.ones(self.sizes.peak), "same")
        peaks = find_peaks(sums, height=1e-12, distance=2 * self.sizes.reach + 1)[0]
        if len(peaks):
            peaks = peaks[sums[peaks] >= np.quantile(sums[peaks], 0.99) / 5]
        return peaks[np.argsort(-sums[peaks], kind="stable")[:_MOST_PEAKS]]

    def _one_hot(self, middles: np.ndarray, offsets: np.ndarray) -> csr_array:
        """A row for each window, and a column for each offset and code."""
        size = len(self.letters) + 1
        columns = self.codes[np.add.outer(middles, offsets)] + size * np.arange(len(offsets))
        bounds = np.arange(len(middles) + 1) * len(offsets)
        shape = len(middles), size * len(offsets)
        return csr_array((np.ones(columns.size), columns.ravel(), bounds), shape)

    def _seeds(self, middles: np.ndarray) -> list[np.ndarray]:
        """For each of the words with the most evidence, the windows that have it in the middle."""
        k = self.sizes.seed
        points = np.add.outer(middles, np.arange(k) - k // 2)
        letters, places = self.codes[points], (len(self.letters) + 1) ** np.arange(k)
        words = np.where(letters.all(axis=2), letters @ places, 0)
        names = words
        if self.both_strands:  # One seed will do for a word and its reverse complement.
            names = np.minimum(words, (5 - letters[..., ::-1]) @ places)
        totals = np.bincount(names.ravel(), (self.scores[points].sum(axis=2) * (words > 0)).ravel())
        return [words == word for word in np.argsort(-totals)[:_SEEDS] if totals[word] > 0]

    def _refined(self, windows: csr_array, seed: np.ndarray) -> tuple[float, np.ndarray]:
        """The gain in log-likelihood, and the chance that each window of each peak is a site."""
        chances = seed / np.maximum(seed.sum(axis=1, keepdims=True), 1)
        gain, prior = -np.inf, len(self.letters) * self.background
        for _ in range(_ROUNDS):
            counts = (windows.T @ chances.ravel()).reshape(-1, len(self.letters) + 1)[:, 1:]
            smooth = (counts + prior) / (counts + prior).sum(axis=1, keepdims=True)
            # Columns that tell nothing would only learn their own sites by heart.
            odds = np.log(smooth / self.background) * (self._surplus(counts) > 0)[:, None]
            share = np.clip(chances.sum() / len(chances), 1e-3, 0.99)
            ratios = np.exp(windows @ np.pad(odds, ((0, 0), (1, 0))).ravel()).reshape(seed.shape)
            ratios *= share / seed.shape[1]
            totals = ratios.sum(axis=1, keepdims=True) + 1 - share
            chances, before, gain = ratios / totals, gain, float(np.log(totals).sum())
            if abs(gain - before) < 1e-3 * abs(gain):
                break
        return gain, chances

    def _surplus(self, counts: np.ndarray) -> np.ndarray:
        """The bits of each column beyond the least that is useful and unlikely to be chance."""
        sizes = np.maximum(counts.sum(axis=1), 1e-9)
        bits = rel_entr(counts / sizes[:, None], self.background).sum(axis=1) / np.log(2)
        by_chance = chi2.isf(0.005, len(self.letters) - 1) / (2 * np.log(2) * sizes)
        return bits - np.maximum(by_chance, _LEAST_BITS)

    def _informative(self, counts: np.ndarray) -> slice:
        """The run of columns with the greatest surplus."""
        sums = np.append(0, self._surplus(counts).cumsum())
        stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
        return slice(int(np.argmin(sums[: stop + 1])), stop)


def _around(reach: int) -> np.ndarray:
    return np.arange(-reach, reach + 1)


def _spaced(arrays: Sequence[np.ndarray], margin: int, dtype: Any) -> np.ndarray:
    blank = np.zeros(margin, dtype)
    return np.concatenate([blank, *(part for array in arrays for part in (array, blank))])
