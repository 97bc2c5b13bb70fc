"""A matrix of all pairs as a heat map, ordered by the tree that is drawn beside it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from seqkernel.core.notices import counted
from seqkernel.plots.dendrogram import draw_tree
from seqkernel.plots.labels import drawable
from seqkernel.similarity.trees import Tree

_MOST_NAMED = 160
_MOST_WITH_VALUES = 12
_DPI = 150
# In inches.
_MARGIN, _GAP, _BAR_HEIGHT, _BAR_WIDTH, _TEXT_ROOM = 0.25, 0.06, 0.13, 2.4, 0.45


def heat_map(
    matrix: np.ndarray, ids: list[str], tree: Tree, label: str, high_is_close: bool = False
) -> Figure:
    """Draw `matrix`, whose rows and columns are `ids`, under a colour bar titled `label`.

    Close pairs are dark: pass `high_is_close` for a similarity.
    """
    size = len(ids)
    if matrix.shape != (size, size) or list(ids) != tree.ids:
        raise ValueError("a heat map needs a square matrix and a tree of the same ids, in order")
    if not np.isfinite(matrix).all():
        raise ValueError("a heat map needs finite values, but some are NaN or infinite")
    order = tree.order()
    side = _side(size)
    names, families = drawable(ids) if size <= _MOST_NAMED else ([], [])
    style: dict[str, Any] = {
        "family": families,
        "size": min(9.0, 0.8 * 72 * side / size),
        "parse_math": False,
        "usetex": False,
    }

    figure = Figure(dpi=_DPI, facecolor="white")
    tree_axes, map_axes, bar_axes = _lay_out(figure, side, _widest(figure, names, style))
    draw_tree(tree_axes, tree)
    low, high = _colour_limits(matrix, high_is_close)
    image = map_axes.imshow(
        matrix[np.ix_(order, order)],
        cmap="YlGnBu" if high_is_close else "YlGnBu_r",
        vmin=low,
        vmax=high,
        origin="upper",
        aspect="auto",
        interpolation="none" if size <= side * _DPI else "antialiased",
        interpolation_stage="data",
    )
    map_axes.set(xticks=[], yticks=[], frame_on=False)
    map_axes.tick_params(length=0, pad=4, labelleft=False, labelright=True)
    if names:
        shown = [names[leaf] for leaf in order]
        map_axes.set_yticks(range(size), shown, **style)
        map_axes.set_xticks(range(size), shown, rotation=90, **style)
    else:
        map_axes.set_xlabel(f"{counted(size, 'record')}, in the order of the tree", size=9)
    if size <= _MOST_WITH_VALUES:
        _draw_values(map_axes, image)
    _draw_colour_bar(bar_axes, image, label, matrix.min() < low, matrix.max() > high)
    return figure


def _side(size: int) -> float:
    """Choose the width of the matrix, in inches."""
    if size <= _MOST_WITH_VALUES:
        return max(_BAR_WIDTH, 0.55 * size)
    return float(np.clip(0.17 * size, 5, 13)) if size <= _MOST_NAMED else 9.0


def _widest(figure: Figure, names: list[str], style: dict[str, Any]) -> float:
    renderer = FigureCanvasAgg(figure).get_renderer()
    texts = (Text(text=name, figure=figure, **style) for name in names)
    return max((text.get_window_extent(renderer).width for text in texts), default=0) / _DPI


def _lay_out(figure: Figure, side: float, name_room: float) -> list[Axes]:
    """Size the figure, and place the tree, the matrix and the colour bar in it."""
    tree_width = max(1.6, 0.4 * side)
    left = _MARGIN + tree_width + _GAP
    bottom = _MARGIN + max(name_room + _GAP, _TEXT_ROOM)
    bar_bottom = bottom + side + 2 * _GAP
    bar_width = max(_BAR_WIDTH, 0.5 * side)
    width = left + side + _GAP + name_room + _MARGIN
    height = bar_bottom + _BAR_HEIGHT + _TEXT_ROOM + _MARGIN
    figure.set_size_inches(width, height)
    boxes = [
        (_MARGIN, bottom, tree_width, side),
        (left, bottom, side, side),
        (left + (side - bar_width) / 2, bar_bottom, bar_width, _BAR_HEIGHT),
    ]
    return [figure.add_axes((x / width, y / height, w / width, h / height)) for x, y, w, h in boxes]


def _colour_limits(matrix: np.ndarray, high_is_close: bool) -> tuple[float, float]:
    """Span the values, except the diagonal and a few records if they lie far from the rest.

    Percentiles of the pairs would not do: one stray record in 30 is in 7% of them, while the
    close pairs of many small clusters are rarer than that and are the point of the picture.
    """
    size = len(matrix)
    sign = -1 if high_is_close else 1
    apart = sign * matrix
    others = apart[~np.eye(size, dtype=bool)].reshape(size, size - 1)
    candidates = [apart]
    if size >= 5:  # With fewer, a scale from the closest pair would make it look identical.
        few = max(1, size // 10)
        others.sort(axis=1)
        near = np.sort(others[:, 0])[2 * few]  # A close pair takes two records.
        far = np.sort(others[:, -1 - few])[-1 - few]
        slack = (far - near) / 2
        candidates[:0] = apart[(apart >= near - slack) & (apart <= far + slack)], others
    for values in candidates:
        # Values that differ only by rounding must not get opposite colours.
        if values.size and not np.isclose(values.min(), values.max(), rtol=1e-6, atol=1e-12):
            low, high = sorted([sign * float(values.min()), sign * float(values.max())])
            return low, high
    value = float(matrix[0, 0])
    return (0.0, value) if high_is_close and value > 0 else (value, value + 1)


def _draw_values(axes: Axes, image: AxesImage) -> None:
    values = np.asarray(image.get_array())
    lightness = np.asarray(image.to_rgba(values))[..., :3] @ (0.3, 0.59, 0.11)
    for (row, column), value in np.ndenumerate(values):
        digits = 4 if abs(value) >= 0.9 else 3 if abs(value) >= 0.01 else 2  # To fit the cell.
        text = f"{value + 0.0:.{digits}g}"
        colour = "white" if lightness[row, column] < 0.55 else "0.1"
        axes.text(column, row, text, ha="center", va="center", size=8, color=colour)
    borders = np.arange(len(values) - 1) + 0.5
    for draw in axes.hlines, axes.vlines:
        draw(borders, -0.5, len(values) - 0.5, colors="white", lw=1)


def _draw_colour_bar(axes: Axes, image: AxesImage, label: str, under: bool, over: bool) -> None:
    bar = axes.figure.colorbar(
        image,
        cax=axes,
        orientation="horizontal",
        ticklocation="top",
        extend="both" if under and over else "min" if under else "max" if over else "neither",
        ticks=MaxNLocator(4),
        format="%.7g",
    )
    bar.set_label(label, size=10, parse_math=False, usetex=False)
    axes.tick_params(labelsize=8, length=2, color="0.5")
    axes.spines["outline"].set(edgecolor="0.7", linewidth=0.5)  # The pale end needs an edge.
