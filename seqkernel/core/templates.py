"""Where templates come from. Each function gives them one to a row, as values on the patch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from seqkernel.core.domains import Grid
from seqkernel.core.encoding import Encoding, encoded
from seqkernel.core.exact import ExactLayer
from seqkernel.core.inputs import Inputs, bounds_of
from seqkernel.core.kernels import normalised
from seqkernel.core.machine import in_threads
from seqkernel.core.patches import Patch
from seqkernel.core.windows import blocks_of_windows, window_counts
from seqkernel.loops.dense import gather

MOST_EXHAUSTIVE = 1 << 24
_DRAWS = 16
_SAMPLES_A_CENTRE = 200
_ROUNDS = 10


def exhaustive(patch: Patch, letters: int, dtype: np.dtype) -> np.ndarray:
    """Every string on the patch, in the alphabet's order."""
    if letters ** len(patch) > MOST_EXHAUSTIVE:
        raise ValueError(
            f"{letters}^{len(patch)} exhaustive templates are more than the limit of "
            f"{MOST_EXHAUSTIVE:,}: sample some, or pass templates=1.0 for all that the data holds"
        )
    templates = np.empty((letters ** len(patch), len(patch)), dtype)
    for place in range(len(patch)):
        digits = templates.reshape(letters**place, letters, -1, len(patch))
        digits[..., place] = np.arange(1, letters + 1)[:, None]
    return templates


def sampled(inputs: Inputs, patch: Patch, count: int, rng: np.random.Generator) -> np.ndarray:
    """Independent draws from the patches of the inputs (§2.3).

    Blank patches match nothing and are never drawn, nor strings with an unknown letter while
    there are others.
    """
    places = window_counts(inputs, patch, 1)
    bounds = bounds_of(places.prod(axis=1))
    if bounds[-1] == 0:
        raise ValueError(f"no input is as large as a patch of extent {patch.extent}")
    strings = inputs.values.dtype.kind == "u"
    found = np.empty((0, len(patch)), inputs.values.dtype)
    for _ in range(_DRAWS):
        draws = rng.integers(bounds[-1], size=count)
        owners = np.searchsorted(bounds, draws, "right") - 1
        rest, step = draws - bounds[owners], np.ones(count, np.int64)
        at = np.repeat(inputs.starts[owners, None], len(patch), axis=1)
        for axis in reversed(range(places.shape[1])):
            rest, corner = np.divmod(rest, places[owners, axis])
            at += (corner[:, None] + patch.points[:, axis]) * step[:, None]
            step *= inputs.shapes[owners, axis]
        drawn = inputs.values[at]
        found = np.concatenate([found, drawn[drawn.all(axis=1) if strings else drawn.any(axis=1)]])
        if len(found) >= count:
            return found[:count]
    # Usable patches are rare, so list them.
    usable, whole = [], []
    for block in blocks_of_windows(inputs, patch, 1, 1 << 14):
        patches = gather(block.values, block.origins(), patch.points @ block.pitch)
        usable.append(patches[patches.any(axis=1)])
        whole.append(patches[patches.all(axis=1) & strings])
    choices = np.concatenate(whole if any(map(len, whole)) else usable)
    if len(choices) == 0:
        raise ValueError("every patch of the inputs is blank or unknown, so none can be a template")
    return choices[rng.integers(len(choices), size=count)]


def learned(
    inputs: Inputs,
    patch: Patch,
    count: int,
    features: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray:
    """Centres of spherical k-means on sampled patches. `features` must be a projection."""
    drawn = features(sampled(inputs, patch, _SAMPLES_A_CENTRE * count, rng).astype(np.float32))
    drawn = normalised(drawn[drawn.any(axis=1)])
    if len(drawn) == 0:
        raise ValueError("every patch of the inputs is flat, so none can be a template")
    centres = drawn[rng.integers(len(drawn), size=count)]
    parts = np.array_split(drawn, -(-len(drawn) * count // (1 << 20)))
    for _ in range(_ROUNDS):
        nearest = in_threads(lambda part: (part @ centres.T).argmax(axis=1), parts, 1)  # noqa: B023
        owners = np.concatenate(list(nearest))
        sums = np.stack([np.bincount(owners, column, count) for column in drawn.T], axis=1)
        lonely = ~sums.any(axis=1)
        sums[lonely] = drawn[rng.integers(len(drawn), size=np.count_nonzero(lonely))]
        centres = normalised(sums.astype(np.float32))
    return centres


def hashed(inputs: Inputs, domain: Grid, patch: Patch, fraction: float) -> np.ndarray:
    """The distinct patches of the inputs whose hash lies in the lowest `fraction` of all."""
    layer = ExactLayer(domain, patch, None, fraction=fraction)
    keys, patches = [], []
    for view in layer.views(inputs):
        found, origins, _ = layer.occurrences(view)
        found, first = np.unique(found, return_index=True)
        keys.append(found)
        patches.append(gather(view.values, origins[first], patch.points[:, 0].copy()))
    templates = np.concatenate(patches)[np.unique(np.concatenate(keys), return_index=True)[1]]
    if len(templates) == 0:
        raise ValueError(
            f"a hashed sample of {fraction:g} kept no patch of the inputs: use a larger share, "
            "or a shorter patch"
        )
    return templates


def given(templates: Any, patch: Patch, encoding: Encoding) -> np.ndarray:
    """Strings or arrays the size of the patch's bounding box. A string may leave out its gaps."""
    arrays = list(encoded(templates, encoding))
    for index, array in enumerate(arrays):
        if array.shape not in (patch.extent, (len(patch),)):
            raise ValueError(
                f"template {index} has the shape {array.shape}, but its patch has {patch.extent}"
            )
    return np.array([a[patch.mask] if a.shape == patch.extent else a for a in arrays])
