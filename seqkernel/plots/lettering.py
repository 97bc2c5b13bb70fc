"""Letters of any script as outlines, each fitted to a whole number of cells."""

import math
import unicodedata
from collections.abc import Collection

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from seqkernel.core.notices import counted, notify
from seqkernel.plots.labels import ems, fonts_for

_POINTS = 9.5
# Arabic letters at the start, middle and end of a word: "<initial> 0628" gives "ﺑ".
_SHAPES = {unicodedata.decomposition(chr(code)): chr(code) for code in range(0xFB50, 0xFEFD)}
_JOINING = {shape for name, shape in _SHAPES.items() if name.startswith(("<ini", "<med", "<fin"))}


class Lettering:
    """`outlines` are in points from the middle of the baseline, and `cells` are their widths."""

    def __init__(self, letters: Collection[str], inches: float) -> None:
        families, missing = fonts_for("".join(letters))
        if missing:
            notify(
                f"no installed font has {counted(len(missing), 'character')} of the inputs, so "
                "the picture shows boxes; install a font for the script, such as Noto Sans"
            )
        families = ["DejaVu Sans Mono", *families]
        font, cell = FontProperties(family=families), 72 * inches
        self.outlines: dict[str, Path] = {}
        self.cells: dict[str, int] = {}
        for letter in letters:
            text = "□" if letter[0] in missing else "".join(c for c in letter if c not in missing)
            width = _POINTS * ems(text, families)
            least = 2 if unicodedata.east_asian_width(letter[0]) in "WF" else 1
            # A little squeezing reads better than a gap in a word.
            self.cells[letter] = cells = min(max(least, math.ceil(width / cell - 0.3)), 4)
            points, codes = text_to_path.get_text_path(font, text)
            if not width or not len(points):
                self.outlines[letter] = Path(np.empty((0, 2)))
                continue
            stretch = cells * cell / width
            fit = Affine2D().scale(_POINTS / text_to_path.FONT_SCALE).translate(-width / 2, 0)
            fit.scale(stretch if text[0] in _JOINING else min(stretch, 1), 1)
            self.outlines[letter] = fit.transform_path(Path(points, codes))


def joined(parts: list[str]) -> list[tuple[str, int]]:
    """What to draw for each letter with its marks, and how many positions it stands for.

    Each is drawn alone, so Arabic is given here the shapes that join it to its neighbours.
    """
    letters = [
        " "
        if part[0].isspace() or unicodedata.category(part[0]) in ("Cc", "Cf")
        else unicodedata.normalize("NFC", part)
        for part in parts
    ]
    links = [
        bool(_shape(before, "initial") and _shape(after, "final"))
        for before, after in zip([" ", *letters], [*letters, " "], strict=True)
    ]
    forms = {(False, True): "initial", (True, True): "medial", (True, False): "final"}
    return [
        (_shape(letter, forms.get((links[at], links[at + 1]), "")) or letter, len(parts[at]))
        for at, letter in enumerate(letters)
    ]


def _shape(letter: str, form: str) -> str | None:
    shape = _SHAPES.get(f"<{form}> {ord(letter[0]):04X}")
    return shape and shape + letter[1:]
