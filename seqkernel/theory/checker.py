"""Theorem 4.1 checked on every input, and the same question asked of other architectures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import combinations
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.machine import require_memory
from seqkernel.loops.refinement import first_places
from seqkernel.theory import claims
from seqkernel.theory.exhaustive import Exhaustive, Shape
from seqkernel.theory.refinement import ADVICE, refine

if TYPE_CHECKING:
    import networkx

_MEMBERS_SHOWN = 4
_BYTES_IN_A_GRAPH = 500  # For a node or an edge.


@dataclass(frozen=True)
class Report:
    """The classes of K̂ = 1 beside the claim. An image is written as its rows: ``ab/ba``."""

    holds: bool  # In both directions, and by both routes if both were taken.
    strings: int
    classes: int
    largest: list[tuple[int, list[str]]]  # The size of each, and its first members.
    merged: list[tuple[str, str]]  # The smallest pairs with K̂ = 1 that the claim holds apart.
    split: list[tuple[str, str]]  # The smallest pairs with K̂ < 1 that the claim holds equal.
    reversal_invariant: bool  # The conclusion of Corollary 4.1: K̂(f, f∘r) = 1 for every f.
    condition_11: bool
    certified: bool | None  # Whether ball arithmetic proved the same classes, if it was asked.
    min_gap: Decimal | None  # The least 1 - K̂ between two classes, if certified.
    precision: int | None  # In bits.
    _alphabet: Alphabet = field(repr=False)
    _architecture: Exhaustive = field(repr=False)
    _labels: np.ndarray = field(repr=False, compare=False)

    def graph(self, largest: int | None = None) -> "networkx.Graph":
        """Inputs, joined where K̂ = 1 by a `reason`: "reversal", "checkerboard" or "other".

        Each class is a clique. With `largest`, only that many classes are drawn.
        """
        import networkx

        letters, shape = self._architecture.letters, self._architecture.shapes[-1]
        sizes = np.bincount(self._labels)
        kept = np.arange(self.classes) if largest is None else _largest(sizes, largest)
        require_memory(
            _BYTES_IN_A_GRAPH * float((sizes[kept] * (sizes[kept] + 1.0) / 2).sum()),
            f"a graph of {len(kept):,} classes",
            "ask for a few with graph(largest=...), or use a shorter length",
        )
        members: dict[int, list[int]] = {}
        for f in np.flatnonzero(np.isin(self._labels, kept)).tolist():
            members.setdefault(int(self._labels[f]), []).append(f)

        maps, checkerboards = claims.symmetries(shape), set(claims.checkerboards(letters, shape))
        graph = networkx.Graph()
        for label, functions in members.items():
            name = {f: _spelled(self._alphabet, shape, f) for f in functions}
            orbit = {f: min(_digits(letters, shape, f).ravel()[maps].tolist()) for f in functions}
            graph.add_nodes_from(name.values(), label=label)
            for f, g in combinations(functions, 2):
                reason = "checkerboard" if (f, g) in checkerboards else "other"
                graph.add_edge(
                    name[f], name[g], reason="reversal" if orbit[f] == orbit[g] else reason
                )
        return graph


def verify_theorem(
    alphabet: str | Sequence[str],
    length: int | Shape,
    *,
    patches: Sequence[int] | None = None,
    translations: Sequence[Sequence[int | Shape] | None] | None = None,
    checkerboard: bool = True,
    certify: bool = False,
    n_jobs: int | None = None,
) -> Report:
    """Check that K̂(f, g) = 1 exactly when g is f, its reversal, or the opposite checkerboard.

    `length` may be the (height, width) of images, whose reflections and rotations then count as
    reversals. `patches` are the sizes below the whole input, by default all. `translations` lists
    each patch's offsets in the next, from 0, or None for all. ``checkerboard=False`` leaves that
    exception out of the claim. `certify` also proves the classes in ball arithmetic.

    >>> report = verify_theorem("ab", 5)
    >>> report.holds, report.strings, report.classes
    (True, 32, 19)
    >>> verify_theorem("ab", 5, checkerboard=False).merged
    [('ababa', 'babab')]
    """
    letters = closed_alphabet(alphabet)
    architecture = architecture_of(letters, length, patches, translations)
    shape = architecture.shapes[-1]
    certificate = None
    if certify:  # First, since it needs far more memory and must be refused at once.
        from seqkernel.theory.certificate import certify as prove

        certificate = prove(architecture)

    agree = True
    for m, labels in enumerate(refine(architecture, n_jobs)):
        agree &= certificate is None or labels.tolist() == certificate.labels[m]
    certified = None if certificate is None else certificate.proved and agree
    found = claims.compare(architecture.letters, shape, labels, checkerboard, n_jobs)
    largest = _largest(found.sizes, claims.EXAMPLES)
    # The pairs that were split may all be checkerboards, which are no reversals.
    reversals = (
        found.split and claims.compare(architecture.letters, shape, labels, False, n_jobs).split
    )

    def spelled(f: int) -> str:
        return _spelled(letters, shape, f)

    return Report(
        holds=not found.merged and not found.split and certified is not False,
        strings=len(labels),
        classes=len(found.sizes),
        largest=[
            (size, list(map(spelled, first_places(labels, c, min(size, _MEMBERS_SHOWN)))))
            for c, size in zip(largest, found.sizes[largest].tolist(), strict=True)
        ],
        merged=[(spelled(f), spelled(g)) for f, g in found.merged],
        split=[(spelled(f), spelled(g)) for f, g in found.split],
        reversal_invariant=not reversals,
        condition_11=claims.meets_condition_11(architecture),
        certified=certified,
        min_gap=certificate.gaps[-1] if certificate and certified else None,
        precision=certificate.precision if certificate else None,
        _alphabet=letters,
        _architecture=architecture,
        _labels=labels,
    )


def closed_alphabet(alphabet: str | Sequence[str]) -> Alphabet:
    letters = Alphabet.named(alphabet) if isinstance(alphabet, Sequence) else None
    if letters is None or (letters.size or 0) < 2:
        raise ValueError(
            f"the alphabet must be two or more letters, such as 'ab' or 'dna', not {alphabet!r}"
        )
    return letters


def require_listable(alphabet: Alphabet, shape: Shape) -> None:
    """Refuse a size so absurd that even to list its layers could take too long."""
    if (cells := math.prod(shape)) > 64:
        require_memory(2**64, f"classifying {alphabet.size}^{cells} inputs", ADVICE)


def architecture_of(
    alphabet: Alphabet,
    length: int | Shape,
    patches: Sequence[int] | None,
    translations: Sequence[Sequence[int | Shape] | None] | None = None,
) -> Exhaustive:
    shape = _whole_numbers(length, "length")
    if not 1 <= len(shape) <= 2 or min(shape) < 1:
        raise ValueError(f"length must be at least 1, or a height and a width, not {length!r}")
    require_listable(alphabet, shape)
    sides = None if patches is None else _whole_numbers(patches, "patches")
    architecture = Exhaustive.of(len(alphabet.symbols or ()), shape, sides)
    if translations is None:
        return architecture
    if len(translations) != len(architecture.shifts):
        raise ValueError(
            f"translations needs a list, or None, for each of the {len(architecture.shifts)} "
            f"patches, but has {len(translations)}"
        )
    shifts = []
    for m, (given, possible) in enumerate(zip(translations, architecture.shifts, strict=True)):
        if isinstance(given, Integral):
            raise ValueError(f"translations needs a list of offsets for each patch, not {given}")
        chosen = possible if given is None else [_whole_numbers(h, "offsets") for h in given]
        if not chosen or not set(chosen) <= set(possible):
            raise ValueError(
                f"the translations of patch {architecture.shapes[m][0]} must be one or more "
                f"offsets from 0 to {'x'.join(map(str, possible[-1]))}, not {given!r}"
            )
        shifts.append(tuple(sorted(set(chosen))))
    return replace(architecture, shifts=tuple(shifts))


def _whole_numbers(given: int | Sequence[int], name: str) -> tuple[int, ...]:
    numbers = tuple(given) if isinstance(given, Sequence | np.ndarray) else (given,)
    if not all(isinstance(number, Integral) for number in numbers):
        raise ValueError(f"{name} must be given in whole numbers, not as {given!r}")
    return tuple(map(int, numbers))


def _largest(sizes: np.ndarray, count: int) -> np.ndarray:
    """The largest classes, and among equals the first, without sorting millions of them."""
    found = np.zeros(0, np.int64)
    while (missing := min(count, len(sizes)) - len(found)) > 0:
        size = sizes[sizes < sizes[found[-1]]].max() if len(found) else sizes.max()
        found = np.append(found, first_places(sizes, size, missing))
    return found


def _digits(letters: int, shape: Shape, f: int) -> np.ndarray:
    return np.reshape(np.unravel_index(f, (letters,) * math.prod(shape)), shape)


def _spelled(alphabet: Alphabet, shape: Shape, f: int) -> str:
    rows = np.atleast_2d(_digits(len(alphabet.symbols or ()), shape, f))
    return "/".join(alphabet.decode(row + 1) for row in rows)
