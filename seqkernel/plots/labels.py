"""Records' names made fit to draw: short, on one line, and in fonts that have their letters."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font
from matplotlib.textpath import text_to_path

from seqkernel.core.notices import counted, first_few, notify

FONT = "DejaVu Sans"  # It comes with matplotlib.
_LONGEST, _WIDEST = 40, 28.0  # In letters, and in ems.
_LEFT_TO_RIGHT = "\u200e"


def drawable(
    names: list[str], room: float = _WIDEST, numbers: Sequence[int] | None = None
) -> tuple[list[str], list[str]]:
    """Give each name a label of at most `room` ems, and the font families to draw them in.

    A label that no longer tells which record it is ends with the record's number.
    """
    tidy = [" ".join(unicodedata.normalize("NFC", name).split()) for name in names]
    short = [_shortened(name, _LONGEST) for name in tidy]
    families, missing = fonts_for("".join(short))
    lacking = [name for name, label in zip(names, short, strict=True) if missing & set(label)]
    if lacking:
        notify(
            f"no installed font has all the letters of {counted(len(lacking), 'name')} "
            f"({first_few(lacking)}), so the picture shows boxes and record numbers; "
            "install a font for the script, such as Noto Sans"
        )
    boxes = dict.fromkeys(map(ord, missing), "□")

    def fitted(name: str, ending: str = "") -> str:
        name, letters = name.translate(boxes), min(len(name), _LONGEST)
        while True:
            label = _isolated(_shortened(name, letters)) + ending
            if letters <= 3 or (width := ems(label, families)) <= room:
                return label
            letters = max(3, int(letters * room / width))

    labels = [fitted(name) for name in tidy]
    uses = Counter(labels)
    for at, number in enumerate(numbers or range(1, len(names) + 1)):
        if missing & set(short[at]) or uses[labels[at]] > 1:
            labels[at] = fitted(tidy[at], f" (#{number})")
    return labels, families


def titles(
    ids: Sequence[str],
    outputs: Iterable[float],
    labels: Sequence[Any],
    shown: Sequence[int],
    room: float,
) -> tuple[list[str], list[str]]:
    """The name, output and class of each input shown, in `room` ems; and the font families."""
    amounts = [f":  {output:+.3g}" for output in outputs]
    classes = list(dict.fromkeys(str(labels[i]) for i in shown))
    class_names, class_families = drawable(classes, min(_WIDEST, room / 3))
    named = dict(zip(classes, class_names, strict=True))
    endings = [
        amounts[i] + ("" if labels[i] is None else f" for {named[str(labels[i])]}") for i in shown
    ]
    room -= max(ems(ending, class_families) for ending in endings)
    names, families = drawable([ids[i] for i in shown], room, [i + 1 for i in shown])
    lines = [name + ending for name, ending in zip(names, endings, strict=True)]
    return lines, list(dict.fromkeys(families + class_families))


def ems(text: str, families: list[str]) -> float:
    """The width of `text`, in units of its font's size."""
    font = FontProperties(family=families, size=1)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def _shortened(name: str, letters: int) -> str:
    # Long names tend to differ at their ends, in a strain or an accession.
    head, tail = letters // 2, (letters - 1) // 2
    return name if len(name) <= letters else f"{name[:head]}…{name[-tail:]}"


def _isolated(name: str) -> str:
    """Keep Arabic or Hebrew from turning round the words and numbers beside it."""
    if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in name):
        return _LEFT_TO_RIGHT + name + _LEFT_TO_RIGHT
    return name


def fonts_for(text: str) -> tuple[list[str], set[str]]:
    """Choose the families that cover most of `text`, and say which letters are left."""
    families, missing = [FONT], _absent(text, FONT)
    if missing:
        _add_new_fonts()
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


def _add_new_fonts() -> None:
    """Matplotlib lists the fonts once, and would never see one installed on our advice."""
    known = {font.fname for font in fontManager.ttflist}
    for path in sorted(set(findSystemFonts()) - known):
        with suppress(OSError, RuntimeError):  # A damaged font, or one of bitmaps only.
            fontManager.addfont(path)


def _absent(letters: Iterable[str], family: str) -> set[str]:
    try:
        known = get_font(findfont(FontProperties(family=[family]))).get_charmap()
    except (OSError, RuntimeError):  # A damaged font, or one of bitmaps only.
        return set(letters)
    return {letter for letter in letters if ord(letter) not in known}
