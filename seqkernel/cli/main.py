"""The `seqkernel` command, and the one place that turns errors into exit statuses.

Command modules import the rest of the package inside their functions, so `--help` is quick.
"""

import gc
import os
import signal
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from seqkernel import __version__
from seqkernel.cli.compare import compare
from seqkernel.cli.console import say, showing_notices
from seqkernel.cli.embed import embed
from seqkernel.cli.entropy import entropy
from seqkernel.cli.explain import explain
from seqkernel.cli.index import index
from seqkernel.cli.predict import predict
from seqkernel.cli.search import search
from seqkernel.cli.train import train
from seqkernel.cli.verify import verify

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(asked: bool) -> None:
    if asked:
        print(f"seqkernel {__version__}")
        raise typer.Exit


@app.callback()
def _seqkernel(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Derived kernels for DNA, proteins, text and images, with nothing to tune."""


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            with showing_notices():
                command(**arguments)
        except BrokenPipeError:  # The reader has all it wants, as `head` does.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            raise typer.Exit(130) from None
        except (ValueError, OSError, MemoryError) as error:
            say("error: " + " ".join((str(error) or "out of memory").splitlines()))
            raise typer.Exit(1) from None

    return run


for _command in (compare, embed, index, search, train, predict, explain, verify, entropy):
    app.command()(_guarded(_command))


def main() -> None:
    # As an exception, a termination also removes half-written and temporary files.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    # Libraries make many objects that never die. Collecting them is a fifth of a short run.
    gc.set_threshold(200_000)
    try:
        app(prog_name="seqkernel")
    finally:
        gc.freeze()
