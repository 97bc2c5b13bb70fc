"""Sequence logos."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from scipy.special import entr

from seqkernel.core.notices import counted
from seqkernel.learning.motifs import Motif
from seqkernel.plots.labels import FONT, drawable, ems

_GREEN, _BLUE, _ORANGE, _RED, _PURPLE = "#009e73", "#0072b2", "#e69f00", "#d5331f", "#9a4c9c"
_BASES = {"A": _GREEN, "C": _BLUE, "G": _ORANGE, "T": _RED}
_CHEMISTRY = {"GSTYC": _GREEN, "NQ": _PURPLE, "KRH": _BLUE, "DE": _RED, "AVLIPWFM": "#222222"}
_RESIDUES = {letter: colour for group, colour in _CHEMISTRY.items() for letter in group}


def logo_plot(motifs: Sequence[Motif]) -> Figure:
    """One logo a row, all at the same scale. A stack is as high as its information in bits."""
    widest = max([16, *(len(motif.counts) for motif in motifs)])
    size = 0.8 + 0.3 * widest, 1.55 * max(len(motifs), 1)
    figure = Figure(figsize=size, dpi=150, facecolor="white", layout="constrained")
    if not motifs:
        figure.text(0.5, 0.5, "no motif stands out", ha="center", va="center")
        return figure
    names = list(dict.fromkeys(str(motif.label) for motif in motifs))
    titles = [
        f"{rank}.  {counted(motif.sites, 'site')}, evidence {motif.evidence:,.1f}"
        for rank, motif in enumerate(motifs, 1)
    ]
    room = 0.3 * widest * 72 / 10 - max(ems(f"{title} for ", [FONT]) for title in titles)
    labels, families = drawable(names, room)
    rows = figure.subplots(len(motifs), squeeze=False)[:, 0]
    for axes, motif, title in zip(rows, motifs, titles, strict=True):
        _draw(axes, motif)
        axes.set_xlim(0.4, widest + 0.6)
        if motif.label is not None:
            title += f" for {labels[names.index(str(motif.label))]}"
        axes.set_title(title, loc="left", fontsize=10, family=families, parse_math=False)
    return figure


def _draw(axes: Axes, motif: Motif) -> None:
    colours = _BASES if len(motif.letters) == 4 else _RESIDUES
    most, shares = np.log2(len(motif.letters)), motif.frequencies
    heights = shares * (most - entr(shares).sum(axis=1, keepdims=True) / np.log(2))
    font = FontProperties(family=[FONT], weight="bold")
    glyphs = [TextPath((0, 0), letter, size=1, prop=font) for letter in motif.letters]
    boxes = [glyph.get_extents() for glyph in glyphs]
    for position, stack in enumerate(heights, 1):
        floor = 0.0
        for at in np.argsort(stack):
            if stack[at] > 0.005:
                box, letter = boxes[at], motif.letters[at]
                width = 0.3 if letter == "I" else 0.92  # Stretched, an I would be a block.
                fit = Affine2D().translate(-box.x0, -box.y0)
                fit.scale(width / box.width, stack[at] / box.height)
                shape = fit.translate(position - width / 2, floor).transform_path(glyphs[at])
                axes.add_artist(PathPatch(shape, facecolor=colours[letter], linewidth=0))
            floor += stack[at]
    axes.set(ylim=(0, most), ylabel="bits", xticks=range(1, len(heights) + 1))
    axes.set_yticks(range(int(most) + 1))
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines["bottom"].set_bounds(0.4, len(heights) + 0.6)
