"""Definition 2.1 in ball arithmetic: each number is an interval that holds the true value.

Nothing here knows of classes, so it can vouch for the refinement.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce

import numpy as np
from flint import arb, arb_mat, ctx

from seqkernel.core.machine import require_memory
from seqkernel.theory.exhaustive import Exhaustive, Shape


def responses(architecture: Exhaustive, precision: int) -> Iterator[arb_mat]:
    """N̂ for each shape above the first: a row for each function, a column for each template.

    Rows have Euclidean norm 1. flint's own precision is as the caller left it between yields, so
    do any arithmetic on the results inside `working_at`.

    >>> top = list(responses(Exhaustive.of(2, 2), 64))[-1]
    >>> [round(float(value), 4) for value in top.tolist()[1]]
    [0.7071, 0.7071]
    """
    require_room(architecture, precision)
    response = None
    for m in range(1, len(architecture.shapes)):
        with working_at(precision):
            kernel = first_kernel(architecture) if response is None else gram(response)
            response = arb_mat([_response(kernel, row) for row in patches(architecture, m)])
        del kernel
        yield response


@contextmanager
def working_at(precision: int) -> Iterator[None]:
    """Set flint's precision, which is global, and put it back."""
    before, ctx.prec = ctx.prec, precision
    try:
        yield
    finally:
        ctx.prec = before


def first_kernel(architecture: Exhaustive) -> list[list[arb]]:
    """The share of matching positions, between all functions on the first patch."""
    values = _functions(architecture.letters, architecture.shapes[0])
    values = values.reshape(len(values), -1)
    shares = [arb(matches) / values.shape[1] for matches in range(values.shape[1] + 1)]
    return [[shares[matches] for matches in (values == f).sum(axis=1)] for f in values]


def gram(response: arb_mat) -> list[list[arb]]:
    """K̂ between the rows of normalised responses."""
    return (response * response.transpose()).tolist()


def patches(architecture: Exhaustive, m: int) -> list[list[int]]:
    """The number of f∘h for each h, for each function f on shape m."""
    values = _functions(architecture.letters, architecture.shapes[m])
    patch = architecture.shapes[m - 1]
    places = architecture.letters ** np.arange(math.prod(patch))[::-1]
    columns = []
    for shift in architecture.shifts[m - 1]:
        box = (slice(start, start + side) for start, side in zip(shift, patch, strict=True))
        columns.append(values[:, *box].reshape(len(values), -1) @ places)
    return np.transpose(columns).tolist()


def matrix_bytes(rows: int, columns: int, precision: int) -> int:
    """A matrix of balls, the same as Python objects, and flint's room to multiply."""
    return rows * columns * (250 + 3 * precision // 4)


def require_room(architecture: Exhaustive, precision: int) -> None:
    """Refuse an architecture whose kernels and responses would not fit in memory."""
    counts = [architecture.count(m) for m in range(len(architecture.shapes))]
    templates = counts[-2] if len(counts) > 1 else counts[0]
    cells = math.prod(architecture.shapes[-1])
    require_memory(
        matrix_bytes(counts[-1] + templates, templates, precision) + 64 * counts[-1] * cells,
        f"ball arithmetic on {architecture.letters}^{cells} inputs",
        "use a shorter length, fewer letters or smaller patches",
    )


def _functions(letters: int, shape: Shape) -> np.ndarray:
    cells = math.prod(shape)
    digits = np.arange(letters**cells)[:, None] // letters ** np.arange(cells)[::-1] % letters
    return digits.reshape(-1, *shape)


def _response(kernel: list[list[arb]], patches: list[int]) -> list[arb]:
    # arb.max encloses the maximum even of balls that overlap; Python's max would pick one of them.
    pooled = reduce(lambda a, b: list(map(arb.max, a, b)), (kernel[p] for p in set(patches)))
    scale = sum((value * value for value in pooled), arb(0)).rsqrt()
    return [value * scale for value in pooled]
