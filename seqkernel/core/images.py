"""Resampling images: to a common grid, and as rotations and scalings."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from seqkernel.core.inputs import Inputs

_LEVELS = 4096


def resized(image: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Bilinear, and averaged over the pixels that merge."""
    if image.shape == tuple(shape):
        return image
    if image.size == 0:
        return np.zeros(shape, np.float32)
    from PIL import Image

    picture = Image.fromarray(np.ascontiguousarray(image, np.float32))
    return np.array(picture.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def on_common_grid(images: Inputs, shape: tuple[int, ...]) -> Inputs:
    """Of one shape, and on a scale of their own, so that their unit does not change one bit."""
    out = np.empty((len(images), *shape), np.float32)
    for place, image in zip(out, images, strict=True):
        peak = float(np.abs(image).max(initial=0)) or 1.0
        place[...] = resized(np.rint(image / peak * _LEVELS).astype(np.float32), shape)
    return Inputs.of(out)


@dataclass(frozen=True)
class _Resampling:
    angle: float
    scale: float

    def __call__(self, image: np.ndarray) -> np.ndarray:
        from scipy import ndimage

        image = resized(image, [max(1, round(side * self.scale)) for side in image.shape])
        return ndimage.rotate(image, self.angle, order=1, mode="grid-constant")


def resampling(angles: Sequence[float] = (0,), scales: Sequence[float] = (1,)) -> list[_Resampling]:
    """Rotations, in degrees, and scalings of an image, in each combination, for `group`.

    The canvas grows to hold the result, and is black where the image was not.

    >>> [change(np.ones((4, 6))).shape for change in resampling([0, 90], [1, 2])]
    [(8, 12), (6, 4), (12, 8)]
    """
    if not all(0 < scale <= 16 for scale in scales) or not np.isfinite(angles).all():
        raise ValueError("angles must be finite, and scales above 0 and at most 16")
    return [_Resampling(*pair) for pair in product(angles, scales) if pair != (0, 1)]
