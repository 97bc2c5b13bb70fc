"""Text or bases, each on a colour that shows its score."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from seqkernel.core.notices import counted
from seqkernel.learning.characters import clusters
from seqkernel.plots.labels import FONT, ems, titles
from seqkernel.plots.lettering import Lettering, joined

_MOST_INPUTS = 12
_COLUMNS = 100
_MOST_SYMBOLS = 300  # Of one input, or more if there are few inputs.
_CELL, _LINE, _MARGIN = 0.092, 0.2, 0.85  # Inches.
_TRACK = 2.4  # Lines, for the outline of an input that is too long to show whole.


@dataclass(frozen=True)
class _Cell:
    text: str
    position: int
    score: float
    width: int


def highlight_plot(
    ids: Sequence[str],
    texts: Sequence[str],
    scores: Sequence[np.ndarray],
    outputs: np.ndarray,
    labels: Sequence[Any],
) -> Figure:
    """All inputs or those with the highest outputs, and of a long one its strongest stretch."""
    shown, heading = featured(outputs, labels)
    room = max(_MOST_SYMBOLS, 12 // len(shown) * _COLUMNS)
    spans = [_strongest(scores[i], room) for i in shown]
    parts = [joined(list(clusters(texts[i][span]))) for i, span in zip(shown, spans, strict=True)]
    lettering = Lettering({letter for letters in parts for letter, _ in letters}, _CELL)
    blocks = [
        _lines(letters, scores[i], span.start, lettering)
        for i, letters, span in zip(shown, parts, spans, strict=True)
    ]
    colours = ScalarMappable(Normalize(-1, 1), "RdBu_r")
    # Each input has its own scale: in a long one the evidence is spread thinly.
    limits = [
        max([abs(cell.score) for line in lines for cell in line], default=0) for lines in blocks
    ]
    cut = [span.stop - span.start < len(texts[i]) for i, span in zip(shown, spans, strict=True)]
    details = [
        (f";  darkest colour ±{limit:.2g}" if limit else "")
        + (f";  positions {span.start + 1:,} to {span.stop:,} of {len(texts[i]):,}" * partial)
        for i, limit, span, partial in zip(shown, limits, spans, cut, strict=True)
    ]
    width = _COLUMNS * _CELL * 72 / 9 - max(ems(detail, [FONT]) for detail in details)
    captions, families = titles(ids, outputs, labels, shown, width)

    height = sum(len(lines) + 1.7 for lines in blocks) + _TRACK * sum(cut)
    figure, axes = _page(height, colours, heading)
    y = 0.0
    for at, i in enumerate(shown):
        title = captions[at] + details[at]
        axes.text(0, y + 0.6, title, size=9, va="center", family=families, parse_math=False)
        y += 1.2
        if cut[at]:
            _outline(axes, scores[i], spans[at], y, colours)
            y += _TRACK
        for line in blocks[at]:
            scaled = [replace(cell, score=cell.score / (limits[at] or 1)) for cell in line]
            _draw(axes, scaled, y, colours, lettering)
            y += 1
        y += 0.5
    return figure


def featured(outputs: np.ndarray, labels: Sequence[Any]) -> tuple[list[int], str]:
    """The inputs to draw, and a heading that says which they are."""
    heading = counted(len(outputs), "input")
    if len(outputs) <= _MOST_INPUTS:
        return list(range(len(outputs))), heading
    heading = f"The {_MOST_INPUTS} of {heading} with the highest outputs"
    return _highest(outputs, labels), heading + ", class by class" * (len(set(labels)) > 1)


def _highest(outputs: np.ndarray, labels: Sequence[Any]) -> list[int]:
    """The classes take turns, so that one does not fill the page."""
    order = np.argsort(-outputs, kind="stable")
    classes, turns = np.array([str(label) for label in labels])[order], np.zeros(len(order))
    for name in np.unique(classes):
        turns[classes == name] = np.arange(np.count_nonzero(classes == name))
    return order[np.argsort(turns, kind="stable")[:_MOST_INPUTS]].tolist()


def draw_key(key: Axes, colours: ScalarMappable) -> None:
    key.figure.colorbar(colours, key, orientation="horizontal")
    key.set_xticks([-1, 0, 1], ["against", "0", "for"], size=8)
    key.set_title("evidence, on each input's own scale", size=8, pad=4)


def _page(lines: float, colours: ScalarMappable, heading: str) -> tuple[Figure, Axes]:
    """Axes whose units are cells and lines, under a key."""
    width, head = _MARGIN + _CELL * _COLUMNS + 0.2, 0.75
    height = head + _LINE * lines
    figure = Figure(figsize=(width, height), dpi=150, facecolor="white")
    axes = figure.add_axes((_MARGIN / width, 0, _CELL * _COLUMNS / width, 1 - head / height))
    axes.set(xlim=(0, _COLUMNS), ylim=(lines, 0))
    axes.set_axis_off()
    key = figure.add_axes((1 - 2.9 / width, 1 - 0.42 / height, 2.6 / width, 0.12 / height))
    draw_key(key, colours)
    figure.text(_MARGIN / width, 1 - 0.38 / height, heading, size=11)
    return figure, axes


def _strongest(scores: np.ndarray, room: int) -> slice:
    """The stretch around the strongest few positions."""
    if len(scores) <= room:
        return slice(0, len(scores))
    middle = int(np.abs(np.convolve(scores, np.ones(15), "same")).argmax())
    start = min(max(middle - room // 2, 0), len(scores) - room)
    return slice(start, start + room)


def _lines(
    letters: list[tuple[str, int]], scores: np.ndarray, at: int, lettering: Lettering
) -> list[list[_Cell]]:
    """A cell for each letter, from position `at`. Lines break after a space if one is near."""
    lines: list[list[_Cell]] = [[]]
    for letter, length in letters:
        width = lettering.cells[letter]
        line = lines[-1]
        if sum(cell.width for cell in line) + width > _COLUMNS:
            ends = [k + 1 for k in range(len(line))[-20:] if line[k].text == " "]
            end = max(ends, default=len(line))
            lines[-1:] = line[:end], line[end:]
        lines[-1].append(_Cell(letter, at + 1, float(scores[at : at + length].sum()), width))
        at += length
    return lines


def _in_reading_order(line: list[_Cell]) -> list[_Cell]:
    """Runs of Arabic or Hebrew go from right to left, but the numbers in them do not."""
    ways = {"R": "R", "AL": "R", "L": "L", "EN": "N", "AN": "N"}
    kinds = "".join(ways.get(unicodedata.bidirectional(cell.text[0]), " ") for cell in line)
    line = list(line)
    for run in re.finditer("R([^L]*[RN])?", kinds):
        numbers = re.compile("N+").finditer(kinds, *run.span())
        for start, stop in [*(number.span() for number in numbers), run.span()]:
            line[start:stop] = line[start:stop][::-1]
    return line


def _draw(
    axes: Axes, line: list[_Cell], y: float, colours: ScalarMappable, lettering: Lettering
) -> None:
    if not line:
        return
    axes.text(-0.8, y + 0.68, f"{line[0].position:,}", size=7, color="#666666", ha="right")
    line = _in_reading_order(line)
    edges = np.cumsum([0, *(cell.width for cell in line)])
    fills = colours.to_rgba(np.array([cell.score for cell in line]))
    boxes = [
        [(left, y), (right, y), (right, y + 0.92), (left, y + 0.92)]
        for left, right in zip(edges, edges[1:], strict=False)
    ]
    axes.add_collection(PolyCollection(boxes, facecolors=fills, linewidths=0, antialiaseds=False))
    # One collection, since a Text for each letter would be laid out anew, thousands of times.
    letters = PathCollection(
        [lettering.outlines[cell.text] for cell in line],
        offsets=np.column_stack([(edges[:-1] + edges[1:]) / 2, np.full(len(line), y + 0.7)]),
        offset_transform=axes.transData,
        transform=Affine2D().scale(1 / 72) + axes.figure.dpi_scale_trans,
        facecolors=np.where(fills[:, :3] @ (0.3, 0.59, 0.11) < 0.5, "white", "black").tolist(),
        linewidths=0,
        snap=False,
        clip_on=False,
    )
    axes.add_collection(letters, autolim=False)


def _outline(
    axes: Axes, scores: np.ndarray, span: slice, y: float, colours: ScalarMappable
) -> None:
    """The highest and lowest scores along a whole input, with the stretch below in grey."""
    starts = np.linspace(0, len(scores), min(len(scores), 500), endpoint=False).astype(int)
    x, middle = np.append(starts, len(scores)) * _COLUMNS / len(scores), y + _TRACK / 2 - 0.15
    scale = (_TRACK / 2 - 0.2) / (np.abs(scores).max() or 1)
    ends = np.array([span.start, span.stop]) * _COLUMNS / len(scores) + (-0.2, 0.2)
    axes.fill_between(ends, y, y + _TRACK - 0.3, color="#dddddd", linewidth=0)
    for extreme, shade in ((np.maximum, 0.9), (np.minimum, 0.1)):
        peaks = np.append(extreme(extreme.reduceat(scores, starts), 0), 0)
        colour = colours.get_cmap()(shade)
        axes.fill_between(x, middle, middle - scale * peaks, step="post", color=colour, lw=0.3)
