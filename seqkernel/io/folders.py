"""Finding the image files among paths and in folders, and naming them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from seqkernel.core.notices import counted, first_few, notify
from seqkernel.io.arrays import StoredArray
from seqkernel.io.decoding import decompressed
from seqkernel.io.formats import IMAGE_EXTENSIONS, binary_format, refuse_foreign
from seqkernel.io.images import ImageFile
from seqkernel.io.paths import composed, extension, file_stem, shown, unreadable

_CLUTTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir"}


def image_files(paths: Sequence[Path], copies: Sequence[Path]) -> list[ImageFile]:
    """The images that `paths` name, or none if they all hold strings. `copies` are what is read."""
    files: list[ImageFile] = []
    others: list[tuple[Path, str]] = []
    skipped: list[str] = []
    for path, copy in zip(paths, copies, strict=True):
        if copy.is_dir():
            files += _in_folder(path, len(paths) > 1, skipped)
        elif kind := binary_format(copy, shown(path)):
            stem = composed(file_stem(path))
            prefix, label = f"{stem}:" * (len(paths) > 1), folder_name(path.parent)
            files.append(ImageFile(copy.absolute(), kind, shown(path), stem, prefix, label, stem))
        elif not _is_clutter(path.name):  # As in cats/*, which takes in Thumbs.db.
            others.append((copy, shown(path)))
    if files and others:
        refuse_foreign(*others[0])
        raise ValueError(
            f"{files[0].name} holds images but {others[0][1]} does not: give only strings, or "
            "only images as PNG, JPEG, IDX or .npy"
        )
    if skipped:
        notify(
            f"skipped {counted(len(skipped), 'file')} with no PNG, JPEG, IDX or .npy images "
            f"({first_few(skipped)})"
        )
    return files


def folder_name(path: Path) -> str:
    """Also of `.` and `..`. A link keeps its own name."""
    return composed(Path(os.path.normpath(path.absolute())).name)


def _in_folder(folder: Path, several: bool, skipped: list[str]) -> list[ImageFile]:
    """One of `several` folders is a class. In a folder that comes alone, each subfolder is."""
    files, top = [], (folder_name(folder),) * several
    for path, within in _walk(folder, top, ()):
        kind = _image_format(path)
        if kind is None:
            skipped.append(str(path))
            continue
        stem = composed(file_stem(path))
        id_, label = "/".join([*within, stem]), within[0] if within else ""
        files.append(
            ImageFile(path.absolute(), kind, str(path), id_, f"{id_}:", label, label or stem)
        )
    if not files:
        raise ValueError(
            f"{folder} is a folder with no PNG, JPEG, IDX or .npy images; for strings, name the "
            f"files in it, as in {folder / '*'}"
        )
    return files


def _image_format(path: Path) -> str | None:
    regular = path.is_file()  # Opening a pipe would wait for ever.
    kind = binary_format(path, str(path)) if regular else None
    if kind in ("idx", "npy"):  # Labels may lie beside their images.
        with decompressed(path, str(path)) as stream:
            array = StoredArray.of(stream, kind, str(path))
        return kind if sum(side > 1 for side in array.shape) > 1 else None
    if not kind and extension(path) in IMAGE_EXTENSIONS and not (regular and path.stat().st_size):
        raise ValueError(f"{path} is empty, or a link to nothing: restore or remove it")
    return kind


def _walk(
    folder: Path, within: tuple[str, ...], above: tuple[Path, ...]
) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Files, each with the folders that it is in. Links are followed, but not in circles."""
    if (real := folder.resolve()) in above:
        return
    try:
        with os.scandir(folder) as entries:
            names = {entry.name: entry.is_dir() for entry in entries}
    except OSError as error:
        raise unreadable(str(folder), error) from None
    for name in sorted(names, key=_natural):
        if _is_clutter(name):
            continue
        if names[name]:
            yield from _walk(folder / name, (*within, composed(name)), (*above, real))
        else:
            yield folder / name, within


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


def _natural(name: str) -> tuple[list[str | int], str]:
    """An order that no locale or file system changes.

    >>> sorted(["b", "a10", "C", "a9", "B"], key=_natural)
    ['a9', 'a10', 'B', 'b', 'C']
    """
    parts = re.split("([0-9]+)", composed(name).casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], composed(name)
