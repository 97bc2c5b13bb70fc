"""Images, each beside its evidence and the templates that fired on it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from seqkernel.core.images import resized
from seqkernel.learning.firings import Firing
from seqkernel.plots.highlights import draw_key, featured
from seqkernel.plots.labels import titles

_FRAMES = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7")  # Told apart with any colour vision.
_IMAGE, _TEMPLATE, _GAP, _TITLE, _HEAD = 1.5, 0.5, 0.12, 0.36, 0.95  # Inches.
_PANEL = 2 * (_IMAGE + _GAP) + 2 * (_TEMPLATE + _GAP) + 0.25
_MOST_DRAWN = 512  # Pixels along a side.


def firing_plot(
    ids: Sequence[str],
    images: Sequence[np.ndarray],
    scores: Sequence[np.ndarray],
    outputs: np.ndarray,
    labels: Sequence[Any],
    firings: Callable[[int, int], list[Firing]],
) -> Figure:
    """All inputs or those with the highest outputs. `firings` is `Explanation.firings`."""
    shown, heading = featured(outputs, labels)
    rows, columns = -(-len(shown) // 2), min(len(shown), 2)
    width, height = max(0.2 + columns * _PANEL, 7.4), _HEAD + rows * (_IMAGE + _TITLE) + 0.15
    figure = Figure(figsize=(width, height), dpi=150, facecolor="white")

    def box(left: float, top: float, across: float, down: float) -> Axes:
        place = left / width, 1 - (top + down) / height, across / width, down / height
        return figure.add_axes(place, xticks=[], yticks=[], anchor="N")

    def write(left: float, top: float, text: str, **style: Any) -> None:
        figure.text(left / width, 1 - top / height, text, parse_math=False, **style)

    write(0.25, 0.38, heading, size=11)
    legend = "Left to right: where templates fired, each pixel's evidence, and those templates"
    write(0.25, 0.8, f"{legend} with what they add to the output.", size=8, color="#555555")
    key = box(width - 2.2, 0.3, 1.9, 0.1)
    draw_key(key, ScalarMappable(Normalize(-1, 1), "RdBu_r"))

    captions, families = titles(ids, outputs, labels, shown, (_PANEL - 0.3) * 72 / 9)
    for at, (i, title) in enumerate(zip(shown, captions, strict=True)):
        left, top = 0.25 + at % 2 * _PANEL, _HEAD + _TITLE + at // 2 * (_IMAGE + _TITLE)
        write(left, top - 0.08, title, size=9, family=families)
        picture = box(left, top, _IMAGE, _IMAGE)
        _show(picture, images[i], cmap="gray")
        _evidence(box(left + _IMAGE + _GAP, top, _IMAGE, _IMAGE), images[i], scores[i])
        for rank, firing in enumerate(firings(i, len(_FRAMES))):
            frame: dict[str, Any] = {"color": _FRAMES[rank], "linewidth": 1.6}
            corner, order = (firing.left, firing.top), 9 - rank
            picture.add_patch(
                Rectangle(corner, firing.width, firing.height, fill=False, zorder=order, **frame)
            )
            x = left + 2 * (_IMAGE + _GAP) + rank % 2 * (_TEMPLATE + _GAP)
            y = top + rank // 2 * (_IMAGE / 2 + 0.03)
            template = box(x, y, _TEMPLATE, _TEMPLATE)
            _show(template, firing.template, cmap="gray")
            template.spines[:].set(**frame)
            amount = f"{firing.contribution:+.2g}"
            write(x + _TEMPLATE / 2, y + _TEMPLATE + 0.15, amount, size=8, ha="center")
    return figure


def _evidence(axes: Axes, image: np.ndarray, scores: np.ndarray) -> None:
    """With the image's outline, to find one's way by."""
    # A lone speck can outweigh a stroke, and would leave all else pale.
    limit = np.quantile(np.abs(scores), 0.995) or np.abs(scores).max() or 1
    _show(axes, scores / limit, cmap="RdBu_r", vmin=-1, vmax=1)
    small = _reduced(image, 64)
    if min(small.shape) > 1 and small.min() < (middle := (small.min() + small.max()) / 2):
        y, x = (
            (np.arange(few) + 0.5) * all_ / few
            for few, all_ in zip(small.shape, image.shape, strict=True)
        )
        axes.contour(x, y, small, [middle], colors="#222222", linewidths=0.5, linestyles="solid")


def _show(axes: Axes, values: np.ndarray, **style: Any) -> None:
    """In units of pixels, from the top left corner."""
    extent = 0, values.shape[1], values.shape[0], 0
    axes.imshow(_reduced(values, _MOST_DRAWN), extent=extent, **style)
    axes.spines[:].set(color="#bbbbbb", linewidth=0.5)


def _reduced(values: np.ndarray, most: int) -> np.ndarray:
    return resized(values, np.minimum(values.shape, most).tolist())
