"""The classes of K̂ = 1 proved from the kernel's own values, and with them Proposition 4.1.

Functions whose patches fall in the same set of classes have the same response by definition. The
proposition says that all other pairs have K̂ < 1, and that is what is proved here, pair by pair and
layer by layer. No code is shared with the refinement.
"""

from dataclasses import dataclass
from decimal import Decimal
from functools import reduce

from flint import arb, arb_mat

from seqkernel.core.machine import require_memory
from seqkernel.theory import balls
from seqkernel.theory.exhaustive import Exhaustive

_DIGITS = 10
_ACCURATE_BITS = 40  # So that the digits shown are right.
_DOUBLINGS = 4


@dataclass(frozen=True)
class Certificate:
    """What ball arithmetic at `precision` bits proved, for each shape from the first patch up."""

    proved: bool  # Proposition 4.1 holds at every layer, so `labels` are the classes of K̂ = 1.
    precision: int
    gaps: tuple[Decimal | None, ...]  # The least 1 - K̂ between classes, as far as proved.
    labels: tuple[list[int], ...]


def certify(architecture: Exhaustive, max_precision: int | None = None) -> Certificate:
    """Raise the precision until all classes are apart, or give up at `max_precision` bits.

    >>> f"{certify(Exhaustive.of(2, 7)).gaps[-1]:.4e}"
    '3.5231e-26'
    """
    # Each layer roughly squares the gap, and so doubles the bits that it takes.
    precision = max(128, 2 ** len(architecture.shapes))
    limit = precision << _DOUBLINGS if max_precision is None else max_precision
    precision = min(precision, limit)
    balls.require_room(architecture, precision)
    labels = _candidates(architecture)
    classes = max(map(max, labels)) + 1
    while True:
        require_memory(
            balls.matrix_bytes(classes, classes, precision),
            f"ball arithmetic on all pairs of {classes:,} classes",
            "use a shorter length, fewer letters or smaller patches",
        )
        gaps = _gaps(architecture, labels, precision)
        if len(gaps) == len(labels) or precision >= limit:
            return Certificate(len(gaps) == len(labels), precision, gaps, labels)
        precision = min(2 * precision, limit)


def _candidates(architecture: Exhaustive) -> tuple[list[int], ...]:
    layers = [list(range(architecture.count(0)))]
    for m in range(1, len(architecture.shapes)):
        known: dict[frozenset[int], int] = {}
        sets = (frozenset(layers[-1][p] for p in row) for row in balls.patches(architecture, m))
        layers.append([known.setdefault(found, len(known)) for found in sets])
    return tuple(layers)


def _gaps(
    architecture: Exhaustive, labels: tuple[list[int], ...], precision: int
) -> tuple[Decimal | None, ...]:
    """The gap of each layer, up to the first that this precision cannot prove."""
    gaps: list[Decimal | None] = []
    responses = balls.responses(architecture, precision)
    with balls.working_at(precision):
        for m, layer in enumerate(labels):
            kernel = _between(next(responses), layer) if m else balls.first_kernel(architecture)
            if kernel is None:
                break
            if len(kernel) == 1:
                gaps.append(None)
                continue
            gap = 1 - reduce(arb.max, (k for i, row in enumerate(kernel) for k in row[:i]))
            if not (gap > 0 and gap.rel_accuracy_bits() >= _ACCURATE_BITS):
                break
            gaps.append(Decimal(gap.mid().str(_DIGITS, radius=False)))
    return tuple(gaps)


def _between(response: arb_mat, labels: list[int]) -> list[list[arb]] | None:
    """K̂ between the classes' first members, or None if a class holds two different responses."""
    firsts: dict[int, list[arb]] = {}
    for label, row in zip(labels, response.tolist(), strict=True):
        if not all(map(arb.overlaps, firsts.setdefault(label, row), row)):
            return None
    return balls.gram(arb_mat(list(firsts.values())))
