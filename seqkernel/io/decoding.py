"""From a file, compressed or not, to its bytes or to chunks of text."""

import codecs
import io
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from xopen import xopen

from seqkernel.io.paths import unreadable

CHUNK = 1 << 18  # Characters: few enough that every pass over them finds them in the cache.

_BGZIP_START = bytes.fromhex("1f8b08040000000000ff060042430200")
_BGZIP_END = _BGZIP_START + bytes.fromhex("1b0003000000000000000000")
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def read_chunks(path: Path, encoding: str, name: str) -> Generator[str, None, None]:
    """Yield whole lines, many at a time. Each ends in a line feed, whatever it ended in before."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise ValueError(
            f"{name}: unknown encoding {encoding!r}; give --encoding one such as cp1252 or utf-16"
        ) from None
    with _opened(path, encoding, name) as text:
        while True:
            try:
                chunk = text.read(CHUNK) + text.readline()
            except UnicodeError as error:
                raise _not_text(path, encoding, name, getattr(error, "object", b"")) from None
            except MemoryError:
                raise
            except Exception as error:  # The decompressors' errors have no other base in common.
                raise damaged(name, str(error)) from None
            if not chunk:
                return
            if "\0" in chunk:
                raise _not_text(path, encoding, name, b"\0")
            # Files joined with cat have byte-order marks past the first line too.
            chunk = chunk.removeprefix("\ufeff").replace("\n\ufeff", "\n")
            yield chunk if chunk.endswith("\n") else chunk + "\n"


def lines_of(chunks: Iterable[str]) -> Iterator[str]:
    """Yield lines without their ends. Unlike `str.splitlines`, only a line feed ends one."""
    for chunk in chunks:
        yield from chunk.split("\n")[:-1]


@contextmanager
def _opened(
    path: Path, encoding: str, name: str, errors: str = "strict"
) -> Iterator[io.TextIOWrapper]:
    with decompressed(path, name) as stream, io.TextIOWrapper(stream, encoding, errors) as text:
        yield text


@contextmanager
def decompressed(path: Path, name: str) -> Iterator[IO[bytes]]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise unreadable(name, error) from None
    with file:
        if _lacks_bgzip_end(file):
            raise damaged(name, "bgzip's end marker is missing")
        # xopen believes an extension over the content, so it gets a file that has no name.
        with (
            open(file.fileno(), "rb", closefd=False) as nameless,
            xopen(nameless, "rb", threads=0) as stream,
        ):
            yield stream


@contextmanager
def damage_reported(name: str) -> Iterator[None]:
    """For calls to decompressors and decoders, whose errors have no other base in common."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise damaged(name, " ".join(str(error).split())[:200]) from None


def _lacks_bgzip_end(file: io.BufferedReader) -> bool:
    """A bgzip file that stops between two blocks is still valid gzip."""
    raw = file.raw
    start = raw.read(len(_BGZIP_START))
    raw.seek(max(raw.seek(0, io.SEEK_END) - len(_BGZIP_END), 0), io.SEEK_SET)
    end = raw.read(len(_BGZIP_END))
    raw.seek(0, io.SEEK_SET)
    return start == _BGZIP_START and end != _BGZIP_END


def damaged(name: str, reason: str) -> ValueError:
    return ValueError(f"{name} is truncated or corrupt ({reason}); download or compress it again")


def _not_text(path: Path, encoding: str, name: str, culprit: bytes) -> ValueError:
    line = 1
    # Lines are counted only now, by a second reading, so that good files do not pay for it.
    with suppress(Exception), _opened(path, encoding, name, "surrogateescape") as text:
        while (piece := text.readline(CHUNK)) and not _NOT_TEXT.search(piece):
            line += piece.endswith("\n")
    if b"\0" in culprit and not culprit.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ValueError(
            f"{name}, line {line}: a NUL byte, so this is not {encoding.upper()} text and is in "
            "no known format; give FASTA, FASTQ, GenBank, EMBL, a table or text "
            "(for UTF-16, --encoding utf-16-le), or images as PNG, JPEG, IDX or .npy"
        )
    return ValueError(
        f"{name}, line {line}: the bytes are not {encoding.upper()}; save the file as UTF-8, or "
        "name the encoding of all files given, as in --encoding cp1252 or --encoding utf-16"
    )
