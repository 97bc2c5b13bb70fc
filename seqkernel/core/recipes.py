"""From a description of an architecture, and data, to the architecture itself."""

from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from seqkernel.core import templates as sources
from seqkernel.core.alphabets import Alphabet
from seqkernel.core.domains import Grid, domain_for
from seqkernel.core.encoding import Encoding, encoded, encoding_for, gathered
from seqkernel.core.engine import Architecture
from seqkernel.core.image_kernels import Features
from seqkernel.core.inputs import Inputs
from seqkernel.core.kernels import ExactMatch, FirstKernel, InnerProduct, Letterwise, UserKernel
from seqkernel.core.layers import Layer, Pooling
from seqkernel.core.patches import Patch, patch_specs
from seqkernel.core.records import Records
from seqkernel.core.substitution import letter_kernel


@dataclass(frozen=True, eq=False)
class Recipe:
    """The arguments of `NeuralResponse`, which says what each means."""

    patches: Any
    templates: Any = 500
    alphabet: Any = None
    kernel: Any = None
    stride: Any = 1
    pooling: Any = "max"
    gamma: Any = None
    group: Any = None
    circular: bool = False
    dtype: Any = None
    kmeans: bool = False
    normalize: bool = True

    def __post_init__(self) -> None:
        if _are_texts(self.templates) and len(patch_specs(self.patches)) == 1:
            object.__setattr__(self, "templates", [self.templates])

    def fit(self, items: Any, rng: np.random.Generator) -> tuple[Encoding, Architecture]:
        data = gathered(items)
        discrete = isinstance(self.kernel, str) and self.kernel in ("matches", "exact")
        encoding = encoding_for(data, self.alphabet, discrete or _is_exhaustive(self.templates))
        if isinstance(encoding, Alphabet) and isinstance(self.templates, list | tuple):
            # Given templates may hold symbols that the data lacks.
            kinds = [kind for kind in self.templates if isinstance(kind, list | tuple | np.ndarray)]
            if kinds and self.alphabet in (None, "text", "words") and not encoding.molecular:
                given = Records.from_python([template for kind in kinds for template in kind])
                more = replace(encoding, symbols=None).closed_on(given).symbols or ()
                encoding = replace(
                    encoding, symbols=tuple(sorted({*(encoding.symbols or ()), *more}))
                )
        return encoding, self.build(encoding, encoded(data, encoding), rng)

    def build(self, encoding: Encoding, inputs: Inputs, rng: np.random.Generator) -> Architecture:
        specs = patch_specs(self.patches)
        if not specs:
            raise ValueError("patches must list at least one patch")
        patches = [Patch.of(spec, inputs.shapes.shape[1]) for spec in specs]
        domain = domain_for(encoding, self.group, self.circular)
        kinds, strides, poolings, gammas = (
            _for_each_layer(name, getattr(self, name), len(patches))
            for name in ("templates", "stride", "pooling", "gamma")
        )
        kernel = _first_kernel(self.kernel, encoding, patches[0])
        drawn = any(isinstance(kind, Real) for kind in kinds)
        templates = [
            _learned(kind, kernel, patch, inputs, rng)
            if self.kmeans and patch is patches[0]
            else _templates(kind, patch, encoding, domain, inputs, rng)
            for patch, kind in zip(patches, kinds, strict=True)
        ]
        layers = tuple(map(Layer, patches, templates, strides, map(Pooling, poolings), gammas))
        dtype = np.dtype(self.dtype or (np.float32 if drawn else np.float64))
        if dtype not in (np.float32, np.float64):
            raise ValueError(f"dtype must be float32 or float64, not {dtype}")
        return Architecture(domain, kernel, layers, dtype, bool(self.normalize))


def presented(values: np.ndarray, patch: Patch, encoding: Encoding) -> Any:
    """A patch as its user knows it: a string without its gaps, or an array with 0 in them."""
    if isinstance(encoding, Alphabet):
        return encoding.decode(values)
    return patch.boxed(encoding.decode(values)[None])[0]


def _is_exhaustive(kind: Any) -> bool:
    return isinstance(kind, str) and kind == "exhaustive"


def _are_texts(kind: Any) -> bool:
    """Whether these are the templates of one patch, and not an entry for each patch."""
    listed = isinstance(kind, list | tuple | np.ndarray) and len(kind) > 0
    return listed and all(isinstance(one, str) and not _is_exhaustive(one) for one in kind)


def _for_each_layer(name: str, value: Any, layers: int) -> list[Any]:
    if not isinstance(value, list | tuple | np.ndarray):
        return [value] * layers
    if len(value) != layers:
        raise ValueError(
            f"{name} must be one value, or a list with an entry for each of the {layers} patches, "
            f"but it has {len(value)} entries"
        )
    return list(value)


def _templates(
    kind: Any,
    patch: Patch,
    encoding: Encoding,
    domain: Grid,
    inputs: Inputs,
    rng: np.random.Generator,
) -> np.ndarray:
    if kind is None:
        return np.empty((0, len(patch)), inputs.values.dtype)
    if isinstance(kind, list | tuple | np.ndarray):
        return sources.given(kind, patch, encoding)
    if isinstance(kind, Integral) and int(kind) > 0:
        return sources.sampled(domain.unfold(inputs, patch.extent), patch, int(kind), rng)
    if _is_exhaustive(kind) and encoding.size:
        return sources.exhaustive(patch, encoding.size, inputs.values.dtype)
    if isinstance(kind, Real) and 0 < float(kind) <= 1 and isinstance(encoding, Alphabet):
        return sources.hashed(inputs, domain, patch, float(kind))
    raise ValueError(
        "templates must be a count, a list for each patch or, where there is an alphabet, "
        f"'exhaustive' or a share up to 1.0, not {kind!r}"
    )


def _learned(
    count: Any, kernel: FirstKernel, patch: Patch, inputs: Inputs, rng: np.random.Generator
) -> np.ndarray:
    if isinstance(count, Integral) and int(count) > 0:
        if isinstance(kernel, InnerProduct):
            return sources.learned(inputs, patch, int(count), np.asarray, rng)
        if isinstance(kernel, Features) and kernel.name == "centred":
            return sources.learned(inputs, patch, int(count), kernel.of, rng)
    raise ValueError("kmeans needs a count of templates, and the kernel 'inner' or 'centred'")


def _first_kernel(kernel: Any, encoding: Encoding, patch: Patch) -> FirstKernel:
    if callable(kernel):
        return UserKernel(kernel, partial(presented, patch=patch, encoding=encoding))
    name = kernel if isinstance(kernel, str) else "matrix"
    if encoding.size is None:
        if kernel is None or name == "inner":
            return InnerProduct()
        return Features(name, patch)
    if kernel is None or name in ("matches", "inner"):  # The inner product of one-hot letters.
        return Letterwise()
    if name == "exact":
        return ExactMatch()
    if isinstance(encoding, Alphabet):
        return Letterwise(letter_kernel(kernel, encoding))
    raise ValueError(f"kernel {name!r} is not one for listed values: use 'matches' or 'exact'")
