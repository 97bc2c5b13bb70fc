"""Notices and progress, on standard error."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from seqkernel.core.notices import Notice


def say(message: str) -> None:
    print(f"seqkernel: {message}", file=sys.stderr, flush=True)


@contextmanager
def showing_notices() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("always", Notice)
        warnings.showwarning = lambda message, *where, **more: say(f"note: {message}")
        yield


def progress_unless_printing(
    doing: str, output: Path | None
) -> AbstractContextManager[Callable[[float], None]]:
    """Rows on a terminal show the progress themselves, and a bar would garble them."""
    return progress(doing, shown=output is not None or not sys.stdout.isatty())


@contextmanager
def progress(doing: str, shown: bool = True) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, which goes when the work is done. It pulses until it is told a share."""
    if not (shown and sys.stderr.isatty()):
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns()[:3], TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda share: bar.update(task, total=1, completed=share)
