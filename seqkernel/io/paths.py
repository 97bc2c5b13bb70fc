"""Input paths: what they are called, and making them readable more than once."""

import shutil
import stat
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_ARCHIVES = {".gz", ".gzip", ".bgz", ".bgzf", ".bz2", ".xz", ".zst", ".zstd"}


def file_stem(path: Path | str) -> str:
    """Name a file without its folder, its extension and that of its compression.

    >>> file_stem("data/pos.fa.gz"), file_stem("E.coli_K12.v2.fasta.gz"), file_stem("-")
    ('pos', 'E.coli_K12.v2', 'stdin')
    >>> file_stem("NC_000913.3"), file_stem("E.coli_K12")
    ('NC_000913.3', 'E.coli_K12')
    """
    if str(path) == "-":
        return "stdin"
    return _unpacked(path).stem if extension(path) else _unpacked(path).name


def extension(path: Path | str) -> str:
    """Give the extension under that of any compression, in lower case and without its dot."""
    suffix = _unpacked(path).suffix[1:].lower()
    # What follows the last dot may instead be a version, or the rest of a name.
    return suffix if suffix.isalnum() and not suffix.lstrip("v").isdigit() else ""


def _unpacked(path: Path | str) -> Path:
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in _ARCHIVES else path


def composed(name: str) -> str:
    """Names that look the same must match, though macOS stores accents apart."""
    return unicodedata.normalize("NFC", name)


def shown(path: Path) -> str:
    """What messages call an input."""
    return "standard input" if str(path) == "-" else str(path)


def unreadable(name: str, error: OSError) -> ValueError:
    """Explain why an input could not be opened."""
    if isinstance(error, FileNotFoundError):
        return ValueError(f"{name}: no such file; check the path")
    if isinstance(error, IsADirectoryError):
        return ValueError(f"{name} is a folder; name the files in it, as in {Path(name) / '*'}")
    return ValueError(f"{name} cannot be read ({error.strerror}); check its path and permissions")


@contextmanager
def spooled(paths: Sequence[Path], folders: bool = False) -> Iterator[list[Path]]:
    """Give paths that can be read again: `-` and pipes become temporary files of the same stem."""
    streams = [path for path in dict.fromkeys(paths) if _is_stream(path, folders)]
    with ExitStack() as stack:
        copies = {}
        for path in streams:
            try:
                folder = stack.enter_context(TemporaryDirectory(prefix="seqkernel-"))
                copies[path] = _copy(path, Path(folder))
            except OSError as error:
                raise ValueError(
                    f"{path} cannot be copied to a temporary file ({error.strerror}); "
                    "give a regular file, or set TMPDIR to a folder with room"
                ) from None
        yield [copies.get(path, path) for path in paths]


def _is_stream(path: Path, folders: bool) -> bool:
    if str(path) == "-":
        if sys.stdin is None:
            raise ValueError("-: standard input is closed; pipe the data in, or name a file")
        return True
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise unreadable(str(path), error) from None
    if stat.S_ISDIR(mode):
        if folders:
            return False
        raise unreadable(str(path), IsADirectoryError())
    # Where opening /dev/fd/N shares a position, even a redirected file can be read only once.
    return not stat.S_ISREG(mode) or str(path.parent) in ("/dev", "/dev/fd")


def _copy(path: Path, folder: Path) -> Path:
    piped = str(path) == "-"
    copy = folder / ("stdin" if piped else path.name)
    with ExitStack() as stack:
        source = sys.stdin.buffer if piped else stack.enter_context(path.open("rb"))
        shutil.copyfileobj(source, stack.enter_context(copy.open("wb")))
    return copy
