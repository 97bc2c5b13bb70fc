"""The notions of §4 for single strings, decided exactly and without enumerating all strings."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from seqkernel.core.records import Records
from seqkernel.theory.exhaustive import Exhaustive
from seqkernel.theory.refinement import refine


def equivalent(f: str, g: str) -> bool:
    """f ∼ g of Definition 4.1: they are equal, or each is the other's reversal."""
    return f in (g, g[::-1])


def checkerboard_partner(f: str) -> str | None:
    """The string babab… if f is ababa… of odd length.

    >>> checkerboard_partner("aba"), checkerboard_partner("abab"), checkerboard_partner("aaa")
    ('bab', None, None)
    """
    if len(f) < 3 or len(f) % 2 == 0 or f[0] == f[1] or f[2:] != f[:-2]:
        return None
    return f[1:] + f[1]


def occurs(t: Any, f: Any, *, patches: Sequence[int] | None = None) -> bool:
    """Whether N(f)(t) = 1, that is, whether K̂ = 1 between t and a patch of f (Definition 4.2).

    `patches` are the sizes of the architecture's patches. By default it has all, and is exhaustive.

    >>> occurs("cba", "xabcx"), occurs("bab", "xabax"), occurs("acb", "xabcx")
    (True, True, False)
    """
    t, f = _texts(t, f)
    if not t:
        raise ValueError("a template needs at least one letter")
    of_t, of_f = _classes([t, f], _sizes(len(t), patches))
    return bool(of_t[0] in of_f)


def distinguishing_templates(
    f: Any, g: Any, length: int | None = None, *, patches: Sequence[int] | None = None
) -> list[str]:
    """All templates of a length that occur in just one of f and g (Definition 4.3), sorted.

    By default they are those of the top layer: one letter shorter than the shorter string, or
    the size of the last of `patches`.

    >>> distinguishing_templates("abc", "abb")
    ['bb', 'bc', 'cb']
    >>> distinguishing_templates("ababa", "babab")
    []
    """
    f, g = _texts(f, g)
    if length is None:
        length = max(() if patches is None else patches, default=max(min(len(f), len(g)) - 1, 1))
    if length < 1:
        raise ValueError(f"length must be at least 1, not {length}")
    sizes = _sizes(length, patches)
    labels = _classes([f, g], sizes)
    in_one = np.setxor1d(labels[0], labels[1])
    found = {
        text[at : at + length]
        for text, classes in zip((f, g), labels, strict=True)
        for at in np.flatnonzero(np.isin(classes, in_one))
    }
    if len(sizes) < length:
        return _with_equals(found, sizes)
    # In the exhaustive architecture, Theorem 4.1 names every string that is equal to these.
    partners = filter(None, map(checkerboard_partner, found))
    return sorted({*found, *(t[::-1] for t in found), *partners})


def _texts(*strings: Any) -> list[str]:
    return [unicodedata.normalize("NFC", text) for text in Records.from_python(strings).texts()]


def _sizes(length: int, patches: Sequence[int] | None) -> list[int]:
    """The patch sizes up to and including `length`."""
    if patches is None:
        return list(range(1, length + 1))
    if any(below >= above for below, above in pairwise([0, *patches])):
        raise ValueError(f"patch sizes must rise from at least 1, but are {list(patches)}")
    return [*(size for size in patches if size < length), length]


def _classes(texts: list[str], sizes: list[int]) -> list[np.ndarray]:
    """A label for each substring of the last size, equal where K̂ = 1.

    That is where the sets of their patches' labels are equal (Proposition 4.1).
    """
    names: dict[Any, int] = {}

    def labelled(keys: Any) -> list[int]:
        return [names.setdefault(key, len(names)) for key in keys]

    first = sizes[0]
    labels = [labelled(t[at : at + first] for at in range(len(t) - first + 1)) for t in texts]
    for below, above in pairwise(sizes):
        names.clear()
        span = above - below + 1
        labels = [
            labelled(frozenset(row[at : at + span]) for at in range(len(row) - span + 1))
            for row in labels
        ]
    return [np.array(row, int) for row in labels]


def _with_equals(strings: set[str], sizes: list[int]) -> list[str]:
    """No theorem describes the classes of other architectures, so go through all strings."""
    if not strings:
        return []
    letters = sorted(set("".join(strings)))
    *_, labels = refine(Exhaustive.of(len(letters), sizes[-1], sizes[:-1]))
    powers = len(letters) ** np.arange(sizes[-1])[::-1]
    numbers = np.array([[letters.index(letter) for letter in text] for text in strings]) @ powers
    equal = np.flatnonzero(np.isin(labels, labels[numbers]))
    return ["".join(row) for row in np.array(letters)[equal[:, None] // powers % len(letters)]]
