"""Image files as blocks of grey pictures, with black at 0 and white at 1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO

import numpy as np

from seqkernel.core.inputs import Inputs
from seqkernel.core.machine import require_memory
from seqkernel.core.notices import first_few
from seqkernel.core.pictures import Pictures
from seqkernel.io.arrays import StoredArray
from seqkernel.io.blocks import BLOCK
from seqkernel.io.decoding import damage_reported, decompressed

MOST_PIXELS = 1 << 27  # Of one image. A small file can declare far more.

_CHANNELS = (1, 3, 4)
_LUMA = (0.299, 0.587, 0.114)  # Of ITU-R BT.601, as in JPEG.


@dataclass(frozen=True)
class ImageFile:
    """A file, and the ids and the class that it gives to one image or to a stack of them."""

    path: Path
    kind: str
    name: str  # For messages.
    id_: str
    prefix: str  # For the numbers in a stack.
    label: str  # Empty if it has no class.
    stack_label: str


def read_images(files: Sequence[ImageFile], per_file: bool = False) -> Iterator[Pictures]:
    """Stream the files' images in blocks of about 2 MB. A larger image comes whole."""
    held: list[Pictures] = []
    size = 0
    for file in files:
        for part in _parts(file, per_file):
            held.append(part)
            size += part.values.nbytes
            if size >= 0.9 * BLOCK:
                yield joined_pictures(held)
                held, size = [], 0
    if held:
        yield joined_pictures(held)


def joined_pictures(blocks: Sequence[Pictures]) -> Pictures:
    if len(blocks) == 1:
        return blocks[0]
    whole = Inputs.joined(blocks)
    return Pictures(
        whole.values,
        whole.shapes,
        [name for block in blocks for name in block.ids],
        first_few(list(dict.fromkeys(block.source for block in blocks))),
        [label for block in blocks for label in block.labels or ()],
    )


def _parts(file: ImageFile, per_file: bool) -> Iterator[Pictures]:
    with decompressed(file.path, file.name) as stream:
        if file.kind in ("png", "jpeg"):
            yield _pictures(_decoded(stream, file)[None], file, None)
            return
        array = StoredArray.of(stream, file.kind, file.name)
        axes = _axes(array)
        _check_size(array.shape[axes.index("h")], array.shape[axes.index("w")], file.name)
        if per_file and "n" in axes and array.shape[0] > 1:
            raise ValueError(
                f"{file.name} is a stack of {array.shape[0]:,} images, which cannot be one input: "
                "leave out --per-file"
            )
        done = 0
        for part in array.parts(whole="n" not in axes):
            if axes == "nchw":
                part = np.moveaxis(part, 1, -1)
            yield _pictures(part, file, done) if "n" in axes else _pictures(part[None], file, None)
            done += len(part)


def _axes(array: StoredArray) -> str:
    """Which axes are the number, the height, the width and the colour."""
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{array.name} holds {array.dtype} values: save integers or floats")
    match array.shape:
        case (_, _):
            return "hw"
        case (_, width, last):  # A stack of tiny squares is likelier than an image that narrow.
            return "hwc" if last in _CHANNELS and last != width else "nhw"
        case (_, _, _, last) if last in _CHANNELS:
            return "nhwc"
        case (_, second, _, _) if second in _CHANNELS:
            return "nchw"
    if array.dtype.hasobject:
        next(array.parts())  # It is refused for that.
    raise ValueError(
        f"{array.name} holds an array of shape {array.shape}, not images: save (height, width) or "
        "(count, height, width), with or without an axis of 1, 3 or 4 colours"
        + "; labels go after --labels"
        * (len(array.shape) == 1)
    )


def _decoded(stream: IO[bytes], file: ImageFile) -> np.ndarray:
    from PIL import ImageOps
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile

    with damage_reported(file.name):
        # Not Image.open, whose own limit on the size is a global setting.
        image = (PngImageFile if file.kind == "png" else JpegImageFile)(BytesIO(stream.read()))
    _check_size(image.height, image.width, file.name)
    with damage_reported(file.name):
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # Converting would clip 16 bits to 8.
            return np.asarray(image).astype(np.uint16)
        mode = "RGBA" if image.has_transparency_data else "L" if image.mode == "L" else "RGB"
        return np.asarray(image if image.mode == mode else image.convert(mode))


def _check_size(height: int, width: int, name: str) -> None:
    if height * width > MOST_PIXELS:
        raise ValueError(
            f"{name} has an image of {height:,} by {width:,} pixels, and {MOST_PIXELS:,} pixels "
            "are the most: scale it down"
        )
    if height * width > BLOCK:
        require_memory(40 * height * width, f"the image in {name}", "scale it down")


def _pictures(stack: np.ndarray, file: ImageFile, done: int | None) -> Pictures:
    """`done` counts the file's images before these, and is None if it is no stack."""
    with np.errstate(all="ignore"):  # Whatever is not finite is refused below.
        grey = _grey(stack)
    if not (finite := np.isfinite(grey).all(axis=(1, 2))).all():
        which = "" if done is None else f", image {done + finite.argmin() + 1},"
        raise ValueError(f"{file.name}{which} holds NaN or infinity: replace those values")
    ids, label = [file.id_], file.label
    if done is not None:
        ids = [f"{file.prefix}{done + at + 1}" for at in range(len(grey))]
        label = file.stack_label
    inputs = Inputs.of(grey)
    return Pictures(inputs.values, inputs.shapes, ids, file.name, [label] * len(ids))


def _grey(stack: np.ndarray) -> np.ndarray:
    """Channels become float32 before they are mixed, so every form rounds to the same bits."""
    values = stack.astype(np.float32)
    if stack.dtype.kind in "iu":
        values /= 65535 if (stack.dtype.kind, stack.itemsize) == ("u", 2) else 255
    if stack.ndim == 3 or stack.shape[3] == 1:
        return values.reshape(stack.shape[:3])
    mixed = sum(values[..., at] * np.float64(share) for at, share in enumerate(_LUMA))
    grey = np.asarray(mixed, np.float32)
    if stack.shape[3] == 3:
        return grey
    alpha = values[..., 3]
    white = np.where(alpha.max(axis=(1, 2), keepdims=True) > 1, 255, 1).astype(np.float32)
    alpha /= white
    # A drawing in pure white would vanish on white.
    shows = ((grey < white) & (alpha > 0)).any(axis=(1, 2), keepdims=True)
    return grey * alpha + white * shows * (1 - alpha)
