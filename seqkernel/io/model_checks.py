"""Whether the parts of a loaded model fit together. The compiled loops check no index."""

import math
import sys
from itertools import zip_longest
from typing import Any

import numpy as np

from seqkernel.core.alphabets import KINDS, Alphabet
from seqkernel.core.domains import Circle, Grid, domain_for
from seqkernel.core.encoding import Encoding, Numbers
from seqkernel.core.exact import ExactLayer
from seqkernel.core.groups import group_of
from seqkernel.core.image_kernels import Features
from seqkernel.core.inputs import Inputs
from seqkernel.core.kernels import ExactMatch, FirstKernel, Letterwise
from seqkernel.core.layers import Layer
from seqkernel.core.windows import window_counts
from seqkernel.io.archives import checked_array
from seqkernel.learning.members import DenseMember, ExactMember
from seqkernel.learning.model import Model

_FLOATS = "float32 float64"
_LARGEST = 1 << 24  # Of a stride and of a common grid, so that no offset overflows.

GROUPS = {
    name: group_of(name, encoding)
    for encoding, names in (
        (Alphabet.named("dna"), (None, "reversal", "reverse-complement")),
        (Numbers(2), ("mirror", "reflections", "quarter-turns", "square")),
    )
    for name in names
}


def group_name(domain: Grid) -> str | None:
    for name, group in GROUPS.items():
        if group == domain.group:
            return name
    raise ValueError("a group of functions cannot be saved: use a named group")


def check_model(model: Model, classifies: bool) -> None:
    """Raise a ValueError unless the model can score. Its fields are known to be of their types."""
    _require(isinstance(model, Model), "it holds no model")
    _require((model.classes is not None) == classifies, "the classes do not suit the estimator")
    outputs = 1 if model.classes is None else _outputs(model.classes)
    _check_encoding(model.encoding)
    checked_array(model.intercept, "intercept", _FLOATS, outputs)
    _require(0 < len(model.members) == len(model.weights), "each member needs its weights")
    for member, weights in zip(model.members, model.weights, strict=True):
        _check_encoding(member.encoding)
        _require(_reads(member.encoding) == _reads(model.encoding), "a member reads other inputs")
        width = _exact_width(member) if isinstance(member, ExactMember) else _dense_width(member)
        checked_array(weights, "weights", _FLOATS, width, outputs)


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _outputs(classes: np.ndarray) -> int:
    _require(classes.ndim == 1, "the classes are not a list")
    if classes.dtype.kind == "U":
        _require((classes.view(np.uint32) <= sys.maxunicode).all(), "a class is not Unicode")
    _require(2 <= len(classes) == len(set(classes.tolist())), "classes must be two or more")
    return 1 if len(classes) == 2 else len(classes)


def _reads(encoding: Encoding) -> tuple[type, int]:
    return type(encoding), encoding.ndim if isinstance(encoding, Numbers) else 1


def _check_encoding(encoding: Encoding) -> None:
    if isinstance(encoding, Numbers):
        _require(encoding.ndim >= 1, "inputs need at least one dimension")
        if (shape := encoding.shape) is not None:
            _require(len(shape) == encoding.ndim == 2, "only images have a common grid")
            _require(min(shape) > 0 and math.prod(shape) <= _LARGEST, "the grid is out of range")
        if encoding.levels is not None:
            levels = checked_array(np.array(encoding.levels, float), "levels", _FLOATS, None)
            _require(len(levels) and (np.diff(levels) > 0).all(), "the levels are not in order")
        return
    symbols = encoding.symbols or ()
    _require(encoding.kind in KINDS, "the alphabet is of no known kind")
    _require(len(set(symbols)) == len(symbols), "the alphabet repeats a symbol")
    if encoding.molecular:
        _require(symbols == Alphabet.named(encoding.kind).symbols, "the alphabet has other letters")
    elif encoding.kind == "text":
        _require(all(len(symbol) == 1 for symbol in symbols), "a symbol is not one character")


def _check_domain(domain: Grid, encoding: Encoding) -> None:
    domain_for(encoding, group_name(domain), isinstance(domain, Circle))  # It refuses a misfit.


def _check_sliding(layer: Layer | ExactLayer, encoding: Encoding) -> None:
    mask = checked_array(layer.patch.mask, "patch", "bool", *[None] * _reads(encoding)[1])
    edges = (mask.take(end, axis) for axis in range(mask.ndim) for end in (0, -1))
    _require(mask.size and all(edge.any() for edge in edges), "a patch does not fill its box")
    _require(1 <= layer.stride <= _LARGEST, "a stride is out of range")


def _exact_width(member: ExactMember) -> int:
    _require(0 < len(member.layers) == len(member.keys), "each exact layer needs its keys")
    for layer, keys in zip(member.layers, member.keys, strict=True):
        _check_domain(layer.domain, member.encoding)
        _check_sliding(layer, member.encoding)
        _require(layer.letters in (None, member.encoding.size), "a layer has another alphabet")
        _require(0 < layer.fraction <= 1, "a share of templates is out of range")
        checked_array(keys, "keys", "uint64", None)
        _require(keys.all() and (keys[1:] > keys[:-1]).all(), "the keys are not in order")
    width = sum(map(len, member.keys))
    rarity = checked_array(member.rarity, "rarity", "float32", width)
    _require((rarity > 0).all(), "a rarity is not positive")
    return width


def _dense_width(member: DenseMember) -> int:
    architecture, encoding = member.architecture, member.encoding
    _check_domain(architecture.domain, encoding)
    _check_kernel(architecture.kernel, architecture.layers[0], encoding)
    for layer in architecture.layers:
        _check_sliding(layer, encoding)
        _require(layer.gamma is None or math.isfinite(layer.gamma), "gamma is not finite")
        _check_templates(layer, encoding)
    width = 0
    for layer, above in zip_longest(architecture.layers, architecture.layers[1:]):
        if above:
            places = len(layer.patch.translations(above.patch, layer.stride))  # Or it refuses.
        elif layer.extends:
            grid = getattr(encoding, "shape", None)
            _require(grid, "a top layer without templates needs a common grid")
            image = Inputs(np.empty(0), np.array([grid]))
            places = int(window_counts(image, layer.patch, layer.stride).prod())
        width = width * places if layer.extends else len(layer.templates)
    checked_array(member.centre, "centre", architecture.dtype.name, width)
    return width


def _check_kernel(kernel: FirstKernel, first: Layer, encoding: Encoding) -> None:
    if isinstance(kernel, Features):
        _require(np.array_equal(kernel.patch.mask, first.patch.mask), "a kernel has another patch")
    if isinstance(kernel, Letterwise | ExactMatch):
        _require(encoding.size, "a kernel on letters needs an alphabet")
    if isinstance(kernel, Letterwise) and kernel.letters is not None:
        codes = (encoding.size or 0) + 1
        letters = checked_array(kernel.letters, "letter kernel", _FLOATS, codes, codes)
        _require((np.abs(letters) < 1.001).all(), "the letter kernel is not normalised")


def _check_templates(layer: Layer, encoding: Encoding) -> None:
    dtypes = _FLOATS if encoding.size is None else "uint8 uint32"
    templates = checked_array(layer.templates, "templates", dtypes, None, len(layer.patch))
    if encoding.size is None:
        _require(isinstance(encoding, Numbers), "listed templates need a list of symbols")
    else:
        _require(templates.max(initial=0) <= encoding.size, "a template is not of the alphabet")
