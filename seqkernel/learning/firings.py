"""Evidence on images: where templates fired, and scores on an image's own pixels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqkernel.core.encoding import encoded
from seqkernel.core.inputs import Inputs
from seqkernel.learning.evidence import Descent
from seqkernel.learning.members import DenseMember
from seqkernel.learning.ranking import template_array


class Firing(NamedTuple):
    """A template and its window, in the image's own pixels from its top left corner."""

    template: np.ndarray
    top: float
    left: float
    height: float
    width: float
    contribution: float


def firings_of(member: DenseMember, weights: np.ndarray, image: Inputs) -> Iterator[Firing]:
    """For each window, the template that adds most to the output or takes most away.

    Only a response above its mean in training counts: below it, the evidence is an absence.
    """
    if member.architecture.domain.group:
        raise ValueError("firings are for a model whose templates are only shifted")
    inputs = encoded(image, member.encoding)
    credit = np.maximum(member.rows(inputs), 0) * weights
    descent, scale = Descent(member.engine), image.shapes[0] / inputs.shapes[0]
    layer = descent.layers[descent.matched]
    totals = np.zeros((len(inputs.values), len(layer.templates)))
    for _, sources, origins, paid in descent.payments(inputs, credit):
        totals[sources[origins]] += paid
    size = (layer.patch.extent * scale).tolist()
    for origin in np.flatnonzero(totals.any(axis=1)):
        best = np.abs(totals[origin]).argmax()
        top, left = (np.array(divmod(origin, inputs.shapes[0, 1])) * scale).tolist()
        template = template_array(layer.templates[best], layer.patch, member.encoding)
        yield Firing(template, top, left, size[0], size[1], float(totals[origin, best]))


def apart(firings: list[Firing], n: int) -> list[Firing]:
    """The `n` strongest, passing over any that has most of its area in a stronger one."""
    kept: list[Firing] = []
    for firing in sorted(firings, key=lambda firing: -abs(firing.contribution)):
        area = firing.height * firing.width
        if len(kept) < n and all(2 * _overlap(firing, other) <= area for other in kept):
            kept.append(firing)
    return kept


def _overlap(a: Firing, b: Firing) -> float:
    height = min(a.top + a.height, b.top + b.height) - max(a.top, b.top)
    width = min(a.left + a.width, b.left + b.width) - max(a.left, b.left)
    return max(height, 0) * max(width, 0)


def on_pixels(scores: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Share each score among the pixels that its own covers, by area, so the sum is kept.

    >>> on_pixels(np.array([[3.0, 6.0]]), (1, 3)).round(9).tolist()
    [[2.0, 3.0, 4.0]]
    """
    if scores.shape == shape:
        return scores
    down, across = (
        np.diff(np.clip(np.linspace(0, old, new + 1)[:, None] - np.arange(old), 0, 1), axis=0)
        for old, new in zip(scores.shape, shape, strict=True)
    )
    return down @ scores @ across.T
