"""Output that appears whole or not at all."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_STANDARD_OUTPUT = (None, Path("-"), Path("/dev/stdout"))
_DESCRIPTOR_FOLDER = re.compile(r"/dev/fd|/proc/.+/fd")


def check_writable(path: Path | None) -> None:
    """Raise a ValueError now if `written(path)` would fail after the work."""
    if path is None or path in _STANDARD_OUTPUT:
        return
    try:
        obstacle = _obstacle(path)
    except OSError as error:
        obstacle = f"{(error.strerror or 'it cannot be opened').lower()}; choose another path"
    if obstacle:
        raise ValueError(f"cannot write {path}: {obstacle}")


def version_of(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


@contextmanager
def unchanged(path: Path, version: tuple[int, int]) -> Iterator[None]:
    """Refuse a file that is no longer the version that was read, and hold off other writers."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(stack.enter_context(path.open("rb")), fcntl.LOCK_EX)
        if version_of(path) != version:
            raise ValueError(f"another run changed {path}, so nothing was added: try again")
        yield


@contextmanager
def written(path: Path | None) -> Iterator[BinaryIO]:
    """Open `path` for bytes, which replace it only if the block ends without an exception.

    None and "-" are standard output. Devices and pipes get the bytes as they come.
    """
    check_writable(path)
    if path is None or path in _STANDARD_OUTPUT:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif _is_stream(path):
        # Appending keeps what the shell has already sent to a redirected descriptor.
        with path.open("ab") as stream:
            yield stream
    else:
        with _replacing(path.resolve()) as stream:
            yield stream


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    temporary = _beside(target)
    try:
        with temporary.open("xb") as stream:
            # There may be no file to replace, or a file system without permissions.
            with suppress(OSError):
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _obstacle(path: Path) -> str | None:
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(path.stat().st_mode):
            return "it is a folder; name a file in it"
        if not os.access(path, os.W_OK):
            return "permission denied; choose another path"
        if _is_stream(path):
            return None
    target = path.resolve()
    if not target.parent.is_dir():
        return f"the folder {target.parent} does not exist; create it first"
    # Permission bits do not tell of read-only mounts and quotas, so try it.
    probe = _beside(target)
    probe.touch(exist_ok=False)
    probe.unlink()
    return None


def _is_stream(path: Path) -> bool:
    """Tell whether `path` is a device, a pipe or an open descriptor such as /dev/stderr."""
    if not path.is_file():
        return path.exists()
    while not _DESCRIPTOR_FOLDER.fullmatch(str(path.parent.resolve())):
        if not path.is_symlink():
            return False
        path = path.parent / path.readlink()
    return True


def _beside(target: Path) -> Path:
    # Not derived from the target's name, which may already be as long as a name can be.
    return target.with_name(f".seqkernel-{os.urandom(8).hex()}.tmp")
