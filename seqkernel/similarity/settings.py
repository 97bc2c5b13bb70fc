"""What to compare by, and the rules that choose it from the data."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.domains import domain_for
from seqkernel.core.exact import ExactLayer
from seqkernel.core.patches import Patch

_MEDIAN_KEEPS = 10_000  # Templates. The error of an ANI is then about 0.05 points.
_SHORTEST_KEEPS = 500
_QUERY_KEEPS = 30
_HOLDERS = 64  # How many records may hold a k-mer by chance, however many there are.
MOST_KEPT = 1 << 26  # By all records together, for the sake of the shortest one.
_GENOME = 200_000
_LONGEST_K = 1000


@dataclass(frozen=True)
class Options:
    """What the user asked for. None leaves a choice to the rules."""

    alphabet: Any = None
    k: int | None = None
    sample: int | None = None  # Keep one template in this many.
    both_strands: bool = True
    circular: bool = False
    fold_case: bool = False
    mask_lowercase: bool = False
    shortest_query: int | None = None  # For an index.

    def __post_init__(self) -> None:
        for name, most in (("k", _LONGEST_K), ("sample", 2**40), ("shortest_query", 2**40)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and 1 <= int(value) <= most):
                raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")

    def adapt(self, alphabet: Alphabet) -> Alphabet:
        return replace(alphabet, fold_case=self.fold_case, mask_lowercase=self.mask_lowercase)


@dataclass(frozen=True)
class Settings:
    """Two layers: exact k-mers, pooled by the maximum over the whole input."""

    alphabet: Alphabet
    k: int
    sample: int
    both_strands: bool
    circular: bool

    @cached_property
    def layer(self) -> ExactLayer:
        group = "reverse-complement" if self.both_strands else None
        domain, patch = domain_for(self.alphabet, group, self.circular), Patch.of(self.k, 1)
        canonical = ExactLayer.allows_canonical(domain, patch, 1)
        return ExactLayer(domain, patch, self.alphabet.size, 1, 1 / self.sample, canonical)

    def __str__(self) -> str:
        parts = [self.alphabet.title, f"k = {self.k}"]
        parts.append("every k-mer" if self.sample == 1 else f"1 k-mer in {self.sample:,}")
        if self.alphabet.kind == "dna":
            parts.append("both strands" if self.both_strands else "one strand")
        return ", ".join(parts + ["circular"] * self.circular)


def choose(
    options: Options, alphabet: Alphabet, lengths: np.ndarray, pieces: np.ndarray, variety: float
) -> Settings:
    """`lengths` count the known letters of each input, and `pieces` those of its longest record.

    `variety` is 1 over the chance that two letters are equal.
    """
    k = int(options.k or _patch_size(alphabet, lengths, pieces, variety))
    sample = int(options.sample or _sample(lengths[pieces >= k], options.shortest_query))
    both_strands = options.both_strands and alphabet.kind == "dna"
    return Settings(alphabet, k, sample, both_strands, options.circular)


def _patch_size(alphabet: Alphabet, lengths: np.ndarray, pieces: np.ndarray, variety: float) -> int:
    """The shortest k that a typical record holds by chance only once in 40 times."""
    # Amino acids are unevenly used, so they are worth 16 even letters.
    letters = {"dna": 4, "protein": 16}.get(alphabet.kind, max(variety, 2))

    def rule(usable: np.ndarray) -> int:
        # Many short records must not make long ones look alike by chance.
        typical = max(float(np.median(lengths[usable])), lengths[usable].max() / 4)
        k = math.ceil(math.log(max(40 * typical, lengths[usable].sum() / _HOLDERS), letters) - 1e-9)
        if alphabet.kind == "dna" and typical >= _GENOME:
            k = max(k, 21)  # Published ANI thresholds were set at this k.
        return max(1, min(k, int(np.median(pieces[usable])) // 2))

    if not lengths.any():
        return 1
    # Coming from above, a record too short for the final k never has a say.
    k = rule(pieces == pieces.max())
    while (shorter := rule(pieces >= k)) < k:
        k = shorter
    return k


def _sample(lengths: np.ndarray, query: int | None) -> int:
    if len(lengths) == 0:
        return 1
    for_shortest = min(lengths.min() / _SHORTEST_KEEPS, (query or math.inf) / _QUERY_KEEPS)
    for_shortest = max(for_shortest, lengths.sum() / MOST_KEPT)
    sample = min(float(np.median(lengths)) / _MEDIAN_KEEPS, for_shortest)
    return 1 << int(math.log2(max(sample, 1)))
