"""From scores of the symbols that a member read, to scores of the characters that were typed."""

import unicodedata
from dataclasses import replace

import numpy as np

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.inputs import bounds_of, counting


def on_characters(scores: np.ndarray, text: str, alphabet: Alphabet) -> np.ndarray:
    """A word's score is split among its letters, and case folding and composition are undone.

    >>> on_characters(np.array([8.0, 1.0]), "Maß !", Alphabet("words", fold_case=True)).tolist()
    [2.0, 2.0, 4.0, 0.0, 1.0]
    """
    letters = replace(alphabet, kind="text")
    read = str(letters.split(text))
    if alphabet.kind == "words":
        words, starts, at = alphabet.split(text), [], 0
        for word in words:
            starts.append(read.index(word, at))
            at = starts[-1] + len(word)
        sizes = np.array([len(word) for word in words], int)
        each, scores = np.repeat(scores / sizes, sizes), np.zeros(len(read))
        scores[np.repeat(np.array(starts, int), sizes) + counting(sizes)] = each
    if text.isascii() or read == text:
        return scores
    parts = clusters(text)
    typed = bounds_of(np.array([len(part) for part in parts]))
    seen = bounds_of(np.array([len(letters.split(part)) for part in parts]))
    edges = np.interp(np.arange(len(text) + 1), typed, seen * (len(read) / seen[-1]))
    return np.diff(np.interp(edges, np.arange(len(read) + 1), np.append(0, scores.cumsum())))


def clusters(text: str) -> list[str]:
    """Each letter with the marks, or the later parts of a Hangul syllable, that follow it."""
    parts: list[str] = []
    for character in text:
        if parts and (
            unicodedata.category(character)[0] == "M" or "\u1160" <= character <= "\u11ff"
        ):
            parts[-1] += character
        else:
            parts.append(character)
    return parts
