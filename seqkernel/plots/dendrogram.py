"""A tree drawn from left to right, with branch lengths to scale."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from seqkernel.core.notices import notify
from seqkernel.similarity.trees import Tree

_INK = "0.2"
_SUPPORT_POINTS = 6.0
_DIGIT_WIDTH, _DIGIT_HEIGHT, _CLEARANCE = 0.64 * _SUPPORT_POINTS, 0.76 * _SUPPORT_POINTS, 1.0


def draw_tree(axes: Axes, tree: Tree) -> None:
    """Draw `tree` with its leaves at heights 0, 1, 2 and so on from the top."""
    size = len(tree.ids)
    x, y = _positions(tree)
    reach = x.max() or 1.0
    axes.set(xlim=(-0.03 * reach, 1.02 * reach), ylim=(size - 0.5, -0.5), yticks=[])
    axes.spines[["left", "right", "top"]].set_visible(False)
    if x.max() > 0:
        _draw_scale(axes, reach)
    else:
        axes.set_axis_off()

    lines = []
    for node in range(size, len(x)):
        below = tree.children[node]
        lines.append([(x[node], y[below[0]]), (x[node], y[below[-1]])])
        lines += [[(x[node], y[child]), (x[child], y[child])] for child in below]
    row = _in_points(axes, np.array([[0, 0], [0, 1]]))[:, 1]
    row_points = row[0] - row[1]
    width = float(np.clip(row_points / 8, 0.3, 1.1))
    axes.add_collection(LineCollection(lines, colors=_INK, lw=width, capstyle="projecting"))
    if row_points >= _DIGIT_HEIGHT and lines:
        axes.hlines(y[:size], x[:size], 1.02 * reach, colors="0.75", lw=0.5, ls=":", zorder=0)
        _draw_support(axes, tree, np.column_stack([x, y]), np.array(lines))
    elif tree.support:
        notify(f"the picture has no room for the support of {size:,} leaves: --tree writes it")


def _positions(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    size = len(tree.ids)
    x, y = np.zeros((2, len(tree.children)))
    y[tree.order()] = range(size)
    for node in range(size, len(y)):
        y[node] = y[tree.children[node]].mean()
    for node in reversed(range(size, len(x))):
        for child in tree.children[node]:
            x[child] = x[node] + tree.lengths[child]
    return x, y


def _draw_scale(axes: Axes, reach: float) -> None:
    ticks = [tick for tick in MaxNLocator(3).tick_values(0, reach) if 0 <= tick <= reach]
    axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    axes.tick_params(labelsize=7, length=2, color="0.5", labelcolor=_INK)
    axes.spines["bottom"].set(bounds=(0, ticks[-1]), position=("outward", 4), color="0.5")
    axes.set_xlabel("branch length", size=8, color=_INK)


def _draw_support(axes: Axes, tree: Tree, nodes: np.ndarray, lines: np.ndarray) -> None:
    """Put each value beside its node where it covers nothing else, deepest splits first."""
    # Every line is level or upright, so it is its own box: [lower left, upper right].
    taken = np.sort(_in_points(axes, lines), axis=1)
    left, right = _in_points(axes, np.array([(x, 0) for x in axes.get_xlim()]))[:, 0]
    gap = 1.5 * _CLEARANCE
    for node in sorted(tree.support, reverse=True):
        text = f"{tree.support[node]:.0f}"
        width, height = len(text) * _DIGIT_WIDTH, _DIGIT_HEIGHT
        for offset in (-width - gap, gap), (-width - gap, -height - gap), (gap, -height / 2):
            low = _in_points(axes, nodes[node]) + offset
            high = low + (width, height)
            hits = (taken[:, 0] < high + _CLEARANCE) & (taken[:, 1] > low - _CLEARANCE)
            if left <= low[0] and high[0] <= right and not hits.all(axis=1).any():
                taken = np.concatenate([taken, [[low, high]]])
                axes.annotate(
                    text,
                    tuple(nodes[node]),
                    offset,
                    textcoords="offset points",
                    size=_SUPPORT_POINTS,
                    color="#a8431c",
                )
                break


def _in_points(axes: Axes, places: np.ndarray) -> np.ndarray:
    pixels = axes.transData.transform(places.reshape(-1, 2)).reshape(places.shape)
    return pixels * 72 / axes.figure.dpi
