"""Figures as PNG, PDF or SVG files."""

from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from seqkernel.io.atomic import written

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Without dates, the same figure gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}


def check_figure_path(path: Path) -> None:
    """Raise a ValueError unless the suffix names a format of `write_figure`."""
    if path.suffix[1:].lower() not in _METADATA:
        raise ValueError(f"cannot write a picture to {path}: end the name with .png, .pdf or .svg")


def write_figure(path: Path, figure: "Figure") -> None:
    """Write `figure` in the format that the suffix names, whole or not at all."""
    from matplotlib import rc_context

    check_figure_path(path)
    form = path.suffix[1:].lower()
    picture = BytesIO()  # The PDF writer asks for its position, which a pipe cannot tell.
    with rc_context({"svg.hashsalt": "seqkernel"}):  # The ids in an SVG are otherwise random.
        figure.savefig(picture, format=form, dpi="figure", metadata=_METADATA[form])
    with written(path) as stream:
        stream.write(picture.getbuffer())
