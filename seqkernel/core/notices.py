"""Things the user should know about a result that is nevertheless right."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

_SHOWN = 3


class Notice(UserWarning):
    """The work went on, but something about the input deserves a look."""


def notify(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=3)


def first_few(names: Sequence[str], total: int | None = None) -> str:
    """List the first names of `total`.

    >>> first_few(["a", "b", "c", "d", "e"])
    'a, b, c and 2 more'
    """
    rest = (len(names) if total is None else total) - min(len(names), _SHOWN)
    return ", ".join(names[:_SHOWN]) + (f" and {rest:,} more" if rest else "")


def counted(number: int, noun: str) -> str:
    """Put a number before a noun.

    >>> counted(1, "record"), counted(1200, "record")
    ('1 record', '1,200 records')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def notify_unknown(ids: Sequence[str], unknown: "np.ndarray") -> None:
    if names := [ids[index] for index in unknown.nonzero()[0].tolist()]:
        notify(
            f"{counted(unknown.sum(), 'ambiguous or unknown symbol')} in "
            f"{counted(len(names), 'record')} ({first_few(names)}) will match nothing"
        )


def notify_blank(names: Sequence[str]) -> None:
    if names:
        notify(
            f"no patch matches anything in {counted(len(names), 'record')} ({first_few(names)}): "
            "empty, too short or all unknown, so kept with a response of zero"
        )


def notify_renamed(names: Sequence[str], total: int) -> None:
    if total:
        notify(f"{counted(total, 'record')} with a repeated id, kept as {first_few(names, total)}")
