"""Records' names made fit to draw: short, on one line, and in fonts that have their letters."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from seqkernel.core.notices import counted, first_few, notify

FONT = "DejaVu Sans"  # It comes with matplotlib.
_LONGEST = 40


def drawable(names: list[str]) -> tuple[list[str], list[str]]:
    """Give a label for each name, and the font families to draw them in.

    A label that no longer tells which record it is ends with the record's number.
    """
    labels = [_shortened(name) for name in names]
    families, missing = fonts_for("".join(labels))
    lacking = [name for name, label in zip(names, labels, strict=True) if missing & set(label)]
    if lacking:
        notify(
            f"no installed font has all the letters of {counted(len(lacking), 'name')} "
            f"({first_few(lacking)}), so the picture shows boxes and record numbers; "
            "install a font for the script, such as Noto Sans"
        )
    boxes = dict.fromkeys(map(ord, missing), "□")
    uses = Counter(labels)
    return [
        f"{label.translate(boxes)} (#{number})"
        if missing & set(label) or uses[label] > 1
        else label
        for number, label in enumerate(labels, 1)
    ], families


def _shortened(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    # Long names tend to differ at their ends, in a strain or an accession.
    half = _LONGEST // 2
    return name if len(name) <= _LONGEST else f"{name[:half]}…{name[1 - half :]}"


def fonts_for(text: str) -> tuple[list[str], set[str]]:
    """Choose the families that cover most of `text`, and say which letters are left."""
    families, missing = [FONT], _absent(text, FONT)
    installed = {
        font.name
        for font in fontManager.ttflist
        # Last Resort claims every letter and draws a placeholder.
        if font.style == "normal" and font.weight == 400 and "Last" not in font.name
    }
    for family in sorted(installed, key=lambda name: ("Sans" not in name, name)):
        if not missing:
            break
        if (left := _absent(missing, family)) != missing:
            families.append(family)
            missing = left
    return families, missing


def _absent(letters: Iterable[str], family: str) -> set[str]:
    try:
        known = get_font(findfont(FontProperties(family=[family]))).get_charmap()
    except (OSError, RuntimeError):  # A damaged font, or one of bitmaps only.
        return set(letters)
    return {letter for letter in letters if ord(letter) not in known}
