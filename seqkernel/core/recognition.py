"""Telling DNA, protein and text apart. One verdict covers the whole input."""

import string
from dataclasses import dataclass, field

import numpy as np

from seqkernel.core.alphabets import GAPS, Alphabet
from seqkernel.core.records import Records
from seqkernel.loops.letters import census

# N and X are evidence of nothing, so that a masked record leaves the verdict alone.
_LETTERS = ("ACGT", "U", "RYSWKMDHV", "B", "EFILPQ", "JOZ", "NX")
_BASE, _U, _AMBIGUOUS, _B, _AMINO, _ODD, _UNKNOWN = range(len(_LETTERS))
_LAYOUT, _GAP, _OTHER = range(2 * len(_LETTERS), 2 * len(_LETTERS) + 3)
_LONG = 50  # From this many letters on, a record's own alphabet is plain.


def _byte_kinds() -> np.ndarray:
    kinds = np.full(256, _OTHER, np.uint8)
    for kind, members in enumerate([*_LETTERS, *map(str.lower, _LETTERS)]):
        kinds[list(members.encode())] = kind
    kinds[list((string.whitespace + string.digits).encode())] = _LAYOUT
    kinds[list((GAPS + "*").encode())] = _GAP
    return kinds


_BYTE_KINDS = _byte_kinds()


def _either_case(counts: np.ndarray) -> np.ndarray:
    return counts[..., : len(_LETTERS)] + counts[..., len(_LETTERS) : _LAYOUT]


@dataclass
class Evidence:
    """What the records seen so far say about their alphabet. Evidence adds up.

    >>> [Evidence.of(Records.of([text], ["x"])).kind() for text in ("acgtn", "MKVLA", "a cat sat.")]
    ['dna', 'protein', 'text']
    """

    counts: np.ndarray = field(default_factory=lambda: np.zeros(_OTHER + 1, np.int64))
    records: int = 0
    molecular: bool = True
    plainly: dict[str, str] = field(default_factory=dict)  # A kind, and a long record of it.
    oddest: str = "the input"  # A record with letters that DNA lacks.

    @classmethod
    def of(cls, records: Records) -> "Evidence":
        counts = census(records.data, records.offsets, _BYTE_KINDS, _OTHER + 1)
        letters = _either_case(counts)
        telling = letters[:, :_UNKNOWN].sum(axis=1)
        bases = letters[:, _BASE] + letters[:, _U]
        plainly = {}
        for kind, plain in (
            ("dna", bases >= 0.98 * telling),
            ("protein", (bases < 0.6 * telling) & (letters[:, _AMINO] > 0.1 * telling)),
        ):
            for index in np.flatnonzero(plain & (telling >= _LONG))[:1]:
                plainly[kind] = records.describe(index)
        oddest = records.describe(int(letters[:, _AMINO].argmax()))
        used = int(np.count_nonzero(telling))
        return cls(counts.sum(axis=0), used, records.molecular, plainly, oddest)

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(
            self.counts + other.counts,
            self.records + other.records,
            self.molecular and other.molecular,
            other.plainly | self.plainly,
            self.oddest,
        )

    def kind(self) -> str:
        letters = _either_case(self.counts)
        telling = letters[:_UNKNOWN].sum()
        bases, alien = letters[_BASE] + letters[_U], letters[_AMINO] + letters[_ODD]
        wordlike = not self.molecular and self.counts[len(_LETTERS) : _LAYOUT].any()
        dna = bases >= 0.9 * telling or (
            alien == 0 and (self.molecular or bases >= 0.7 * telling and not wordlike)
        )
        if self.molecular:
            is_text = self.counts[_OTHER] > 0.1 * letters.sum()
        else:
            is_text = not self._could_be_molecules(dna)
        return "text" if is_text else "dna" if dna else "protein"

    def alphabet(self) -> Alphabet:
        kind = self.kind()
        if kind != "text" and len(self.plainly) > 1:
            raise ValueError(
                f"{self.plainly['dna']} is DNA but {self.plainly['protein']} is protein: "
                "give one kind at a time, or name the alphabet (--alphabet)"
            )
        return Alphabet.named(kind)

    def require(self, alphabet: Alphabet) -> None:
        """Refuse molecules that are plainly of the other kind."""
        letters = _either_case(self.counts)
        peptides = letters[_AMINO] > 0.1 * letters[:_UNKNOWN].sum() and letters[_AMINO] > 3
        if alphabet.kind == "dna" and ("protein" in self.plainly or peptides):
            culprit = f"{self.plainly.get('protein', self.oddest)} is protein or text"
        elif alphabet.kind == "protein" and "dna" in self.plainly and self.kind() == "dna":
            culprit = f"{self.plainly['dna']} is DNA"
        else:
            return
        raise ValueError(
            f"{culprit}, where {alphabet.title} is expected: give {alphabet.title} only"
        )

    def _could_be_molecules(self, dna: bool) -> bool:
        """Whether strings from no sequence format can pass for molecules."""
        letters = _either_case(self.counts)
        total = letters.sum()
        long = total >= 25 * self.records
        # Blocks of ten with position numbers reach a fifth; short ids like "A12" are text.
        layout = 0.4 if dna and long else 0.15 if dna or long else 0
        other = 0.1 if dna else 0.005
        if (
            total == 0
            or self.counts[_LAYOUT] > layout * total
            or self.counts[_OTHER] > other * total
        ):
            return False
        lower = self.counts[len(_LETTERS) : _LAYOUT].any()
        return dna or (letters[[_U, _B, _ODD]].sum() <= 0.02 * total and (long or not lower))
