"""The responses that suit images, by their size alone."""

import numpy as np

from seqkernel.core.encoding import Numbers
from seqkernel.core.inputs import Inputs
from seqkernel.core.recipes import Recipe

_SMALLEST, _LARGEST = 16, 40  # The mean side of the common grid.
_CELLS = 5  # Along a side of a square image.


def common_grid(images: Inputs) -> Numbers:
    """The median shape, scaled to where patches have room and the work stays small."""
    if images.shapes.shape[1] != 2:
        raise ValueError(
            f"expected strings or 2-D images, not {images.shapes.shape[1]}-D arrays: reshape "
            "flattened images to (count, height, width), and make colour ones grey"
        )
    shape = np.maximum(np.median(images.shapes, axis=0), 1)
    side = np.sqrt(shape.prod())
    shape = np.rint(shape * np.clip(side, _SMALLEST, _LARGEST) / side)
    return Numbers(2, shape=tuple(np.clip(shape, 8, 4 * _LARGEST).astype(int).tolist()))


def image_recipe(
    grid: Numbers, templates: int, share: float = 0.2, kernel: str = "centred", gamma: float = 2.0
) -> Recipe:
    """S1, C1 and the extension step of the Appendix, with the whole image as w.

    Patches have a `share` of the side. They are pooled in overlapping cells, whose responses are
    laid side by side: a stroke may shift a little, but where it is still counts.
    """
    shape = np.array(grid.shape)
    side = float(np.sqrt(shape.prod()))
    patch = int(np.clip(round(share * side), 3, shape.min() - 2))
    step = max(1, round((side - patch) / (_CELLS + 0.5)))
    # A cell takes up the remainder, so that no edge of the image is left out.
    room = np.maximum(shape - patch - step - step // 3, 0)
    cell = np.ones(shape - room // step * step, bool)
    return Recipe(
        (patch, cell),
        [templates, None],
        kernel=kernel,
        stride=[1, step],
        gamma=[gamma, None],
        kmeans=kernel in ("inner", "centred"),
        dtype=np.float32,
    )
