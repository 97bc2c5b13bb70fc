"""Symbols become codes, once. Letters count from 1, and 0 is a symbol that matches nothing."""

import re
import string
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from hashlib import blake2b
from itertools import chain

import numpy as np

from seqkernel.core.inputs import Inputs
from seqkernel.core.records import Records
from seqkernel.loops import letters

BASES = "ACGT"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
KINDS = ("dna", "protein", "text", "words")
GAPS = "-.~"


@dataclass(frozen=True)
class Alphabet:
    """One of `KINDS`. Text and words may be open, with no list of symbols: all are known then.

    >>> dna = Alphabet.named("dna")
    >>> dna.encode(Records.of(["ac-gu N"], ["x"]))[0].tolist()
    [1, 2, 3, 4, 0]
    """

    kind: str
    symbols: tuple[str, ...] | None = None
    fold_case: bool = False  # For text and words.
    mask_lowercase: bool = False  # For DNA and protein.

    @classmethod
    def named(cls, name: str | Sequence[str]) -> "Alphabet":
        """The alphabet of a kind, of the characters of a string, or of a list of words."""
        if isinstance(name, str):
            bases = "".join(sorted(name.upper())) in (BASES, "ACGU")
            kind = "dna" if bases or name.lower() == "rna" else name.lower()
            if kind in KINDS:
                symbols = {"dna": tuple(BASES), "protein": tuple(AMINO_ACIDS)}.get(kind)
                return cls(kind, symbols)
        symbols = tuple(unicodedata.normalize("NFC", symbol) for symbol in name)
        if not symbols or len(set(symbols)) < len(symbols):
            raise ValueError(f"alphabet must be one of {KINDS} or distinct symbols, not {name!r}")
        return cls("text" if all(len(symbol) == 1 for symbol in symbols) else "words", symbols)

    @property
    def molecular(self) -> bool:
        return self.kind in ("dna", "protein")

    @property
    def title(self) -> str:
        return "DNA" if self.kind == "dna" else self.kind

    @property
    def size(self) -> int | None:
        return None if self.symbols is None else len(self.symbols)

    def closed_on(self, records: Records) -> "Alphabet":
        """This alphabet or, if it is open, the symbols that the records use."""
        if self.symbols is not None:
            return self
        seen = set(chain.from_iterable(map(self.split, records.texts())))
        return replace(self, symbols=tuple(sorted(seen)))

    def split(self, text: str) -> Sequence[str]:
        """The symbols of a text, one for each of its codes."""
        if self.molecular:
            return self.decode(self.encode(Records.of([text], [""])).values)
        text = unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
        if self.fold_case:
            text = unicodedata.normalize("NFC", text.casefold())
        return _word_pattern().findall(text) if self.kind == "words" else text

    def join(self, symbols: Sequence[str]) -> str:
        return (" " if self.kind == "words" else "").join(symbols)

    def encode(self, records: Records) -> Inputs:
        if self.molecular:
            codes, lengths = letters.encode(records.data, records.offsets, self._byte_codes)
        else:
            texts = [self.split(text) for text in records.texts()]
            lengths = np.fromiter(map(len, texts), np.int64, len(texts))
            codes = self._word_codes(texts) if self.kind == "words" else self._text_codes(texts)
        return Inputs(codes, lengths[:, None])

    def decode(self, codes: np.ndarray) -> str:
        """The text of codes of a closed alphabet."""
        return self.join([self._spellings[code] for code in codes.tolist()])

    @cached_property
    def _spellings(self) -> tuple[str, ...]:
        unknown = {"dna": "N", "protein": "X"}.get(self.kind, "\N{REPLACEMENT CHARACTER}")
        return (unknown, *(self.symbols or ()))

    @cached_property
    def _byte_codes(self) -> np.ndarray:
        table = np.zeros(256, np.uint8)
        table[list((string.whitespace + string.digits + GAPS).encode())] = letters.SKIP
        # A character beyond ASCII counts once, by its first byte, and a no-break space not at all.
        table[0x80:0xC3] = letters.SKIP
        table[ord("*")] = letters.STOP
        for code, symbol in enumerate(self.symbols or (), 1):
            spellings = "TU" if self.kind == "dna" and symbol == "T" else symbol
            table[list(spellings.encode())] = code
            table[list(spellings.lower().encode())] = 0 if self.mask_lowercase else code
        return table

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {symbol: code for code, symbol in enumerate(self.symbols or (), 1)}

    def _text_codes(self, texts: list[Sequence[str]]) -> np.ndarray:
        points = np.frombuffer(bytearray("".join(map(str, texts)), "utf-32-le"), np.uint32)
        if self.symbols is None:
            return points
        table = np.zeros(sys.maxunicode + 1, np.uint8 if len(self.symbols) < 256 else np.uint32)
        table[[ord(symbol) for symbol in self.symbols]] = np.arange(1, len(self.symbols) + 1)
        return table[points]

    def _word_codes(self, texts: list[Sequence[str]]) -> np.ndarray:
        words = chain.from_iterable(texts)
        if self.symbols is None:
            return np.fromiter(map(_digest, words), np.uint64)
        return np.fromiter((self._codes.get(word, 0) for word in words), np.uint32)


@lru_cache(1 << 16)
def _digest(word: str) -> int:
    return int.from_bytes(blake2b(word.encode(), digest_size=8).digest(), "little") | 1


@cache
def _word_pattern() -> re.Pattern[str]:
    """A word, or one mark or emoji. The class \\w would cut Indic words at their vowel signs."""
    marks = (chr(point) for point in range(0x20000))
    escaped = re.escape("".join(mark for mark in marks if unicodedata.category(mark)[0] in "PS"))
    return re.compile(rf"[^\s{escaped}]+|\S")
