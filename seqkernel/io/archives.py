"""The container of models and indexes: a zip file of a JSON manifest and .npy arrays.

Nothing in it is pickled, so reading runs no code from it. Nothing is compressed, so no size that it
states is believed beyond the size of the file itself.
"""

import json
import math
import mmap
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, TypeVar

import numpy as np

from seqkernel.io.atomic import written
from seqkernel.io.paths import spooled, unreadable

Built = TypeVar("Built")

_MANIFEST = "manifest.json"
_ARRAY = "$array"  # An object with this key stands for the array in the entry that it names.
_MAPPED = "$mapped"
_ALIGNMENT = 64
_START = b"PK\x03\x04"


@dataclass(frozen=True)
class Mapped:
    """An array that is read back as a map of the file. Its reader must guard it against damage."""

    array: np.ndarray


def write_archive(path: Path, kind: str, version: int, content: Any) -> None:
    """Write a tree of JSON values and NumPy arrays. The same content gives the same bytes."""
    arrays: dict[str, np.ndarray] = {}

    def reference(array: Any) -> dict[str, str]:
        key, array = (_MAPPED, array.array) if isinstance(array, Mapped) else (_ARRAY, array)
        if not isinstance(array, np.ndarray) or array.dtype.hasobject:
            raise TypeError(f"an archive holds JSON values and plain arrays, not {array!r}")
        arrays[name := f"{len(arrays)}.npy"] = array
        return {key: name}

    manifest = {"format": "seqkernel", "kind": kind, "version": version, "content": content}
    text = json.dumps(manifest, default=reference, allow_nan=False, indent=1)
    with written(path) as stream:
        # Without `seek`, zipfile writes the same bytes to a file as to a pipe.
        forward: Any = SimpleNamespace(write=stream.write, flush=stream.flush)
        with zipfile.ZipFile(forward, "w") as archive:
            archive.writestr(_entry(_MANIFEST), text)
            for name, array in arrays.items():
                # An extra field pads the entry's header, so that its array can be mapped.
                padding = -(archive.start_dir + 30 + len(name) + 4 + 20) % _ALIGNMENT
                (info := _entry(name)).extra = struct.pack(f"<HH{padding}x", 0xD935, padding)
                with archive.open(info, "w", force_zip64=True) as entry:
                    np.lib.format.write_array(entry, array, (1, 0), allow_pickle=False)


def read_archive(path: Path, kind: str, version: int, build: Callable[[Any], Built]) -> Built:
    """What `build` makes of the content of an archive of this kind, and of at most this version.

    `build` should check the content: whatever it raises is reported as damage to the file.
    """
    with spooled([path]) as [source], _opened(source, path) as file:
        start, size = file.read(len(_START)), source.stat().st_size
        foreign = f"{path} is not a seqkernel {kind}; give the file that seqkernel wrote"
        if start != _START:
            raise ValueError(foreign)
        with _reporting_damage(path, kind):
            entries = _Entries(file, size)
            manifest = entries.manifest()
        if not isinstance(manifest, dict) or manifest.get("format") != "seqkernel":
            raise ValueError(foreign)
        found, stated = manifest.get("kind"), manifest.get("version")
        if found != kind:
            raise ValueError(f"{path} is a seqkernel {found!r:.40} file; give the {kind} instead")
        if isinstance(stated, int) and stated > version:
            raise ValueError(
                f"{path} is from a newer release (format {stated}, and this one reads up to "
                f"{version}); upgrade seqkernel"
            )
        with _reporting_damage(path, kind):
            if not isinstance(stated, int) or stated < 1:
                raise ValueError("it has no format version")
            return build(entries.resolved(manifest["content"]))


def checked_array(array: Any, what: str, dtypes: str, *shape: int | None) -> np.ndarray:
    """For `build`: require one of the named dtypes, a shape (None is any size) and finite values.

    >>> checked_array(np.zeros((2, 3)), "weights", "float32 float64", None, 4)
    Traceback (most recent call last):
    ValueError: weights: the shape (2, 3) does not fit
    """
    if not isinstance(array, np.ndarray) or array.dtype.name not in dtypes.split():
        raise ValueError(f"{what}: expected an array of {' or '.join(dtypes.split())}")
    sizes = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(wanted not in (None, size) for wanted, size in sizes):
        raise ValueError(f"{what}: the shape {array.shape} does not fit")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{what}: a number is not finite")
    return array


def _entry(name: str) -> zipfile.ZipInfo:
    """With no trace of when or where it was written."""
    entry = zipfile.ZipInfo(name, (1980, 1, 1, 0, 0, 0))
    entry.create_system, entry.external_attr = 3, 0o100644 << 16
    return entry


def _opened(source: Path, path: Path) -> IO[bytes]:
    try:
        return source.open("rb")
    except OSError as error:
        raise unreadable(str(path), error) from None


@contextmanager
def _reporting_damage(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # The errors of zipfile, json and numpy have no other common base.
        reason = " ".join(str(error).split())[:160] or type(error).__name__
        if isinstance(error, KeyError):
            reason = f"missing: {reason}"
        raise ValueError(
            f"{path} is a damaged or truncated {kind} ({reason}); copy it again, or make it anew"
        ) from None


class _Entries:
    """Reads entries, each against its checksum, and in all no more bytes than the file has."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._archive, self._left = zipfile.ZipFile(file), size
        self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def manifest(self) -> Any:
        if _MANIFEST not in self._archive.namelist():
            return None
        return json.loads(self._archive.read(self._claim(_MANIFEST)))

    def resolved(self, tree: Any) -> Any:
        if isinstance(tree, list):
            return [self.resolved(item) for item in tree]
        if not isinstance(tree, dict):
            return tree
        if _ARRAY in tree or _MAPPED in tree:
            return self._array(tree.get(_ARRAY) or tree[_MAPPED], _MAPPED in tree)
        return {key: self.resolved(item) for key, item in tree.items()}

    def _claim(self, name: str) -> zipfile.ZipInfo:
        entry = self._archive.getinfo(name)
        if entry.compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"{name} is compressed")
        self._left -= entry.file_size
        if self._left < 0 or entry.compress_size != entry.file_size:
            raise ValueError(f"the size of {name} is wrong")
        return entry

    def _array(self, name: str, mapped: bool) -> np.ndarray:
        entry = self._claim(name)
        with self._archive.open(entry) as stream:
            if np.lib.format.read_magic(stream) != (1, 0):
                raise ValueError(f"{name} is not in version 1.0 of the .npy format")
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
            if dtype.hasobject or dtype.kind == "V" or dtype.itemsize == 0:
                raise ValueError(f"{name} is not a plain array")
            # Since the array ends where the entry does, reading it also tests the checksum.
            if math.prod(shape) * dtype.itemsize != entry.file_size - stream.tell():
                raise ValueError(f"the shape of {name} does not fit its size")
            if mapped:
                lengths = struct.unpack_from("<HH", self._map, entry.header_offset + 26)
                start = entry.header_offset + 30 + sum(lengths) + stream.tell()
                if start % dtype.itemsize or not dtype.isnative or fortran:
                    raise ValueError(f"{name} cannot be mapped")
                return np.frombuffer(self._map, dtype, math.prod(shape), start).reshape(shape)
            stream.seek(0)
            array = np.lib.format.read_array(stream, allow_pickle=False)
        return array.astype(dtype.newbyteorder("="), copy=False)
