"""Which responses a model joins, by the kind and the size of the data."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.domains import domain_for
from seqkernel.core.encoding import Encoding, Numbers
from seqkernel.core.exact import ExactLayer
from seqkernel.core.image_recipes import image_recipe
from seqkernel.core.inputs import Inputs
from seqkernel.core.patches import Patch, patch_specs
from seqkernel.core.recipes import Recipe
from seqkernel.learning.members import DenseMember, ExactMember, Member, SparseRows

_RIDGES = (0.1, 0.5, 2.5)
_NOISY_RIDGES = (0.3, 1.5, 7.5)  # A maximum rests on one window, where a mean rests on all.
_REMOTE_RIDGES = (2.0, 5.0, 12.0)  # Proteins of one class may have little in common.
_MOST_CELLS = 1 << 27  # In the rows of a response to proteins.
_IMAGE_RIDGES = (0.03, 0.15, 0.75)

# Spaced patches, none the mirror image of another, since both strands are read.
_LONG_MASKS = (
    "10011101011",
    "10001111101",
    "10110011011",
    "11100111001",
    "11101000111",
    "10011110011",
)
_SHORT_MASKS = ("1101001011", "1110010101", "1011100011", "11011011", "1110111", "111111")


@dataclass(frozen=True)
class Wishes:
    """The estimators' arguments that shape the model. None leaves a choice to the rules."""

    patches: Any = None
    templates: Any = None
    kernel: Any = None
    alphabet: Any = None
    both_strands: bool = True
    fold_case: bool = False


@dataclass(frozen=True)
class DensePlan:
    encoding: Encoding
    recipe: Recipe
    ridges: tuple[float, ...] = _RIDGES
    doubtful: bool = False  # Kept only if it helps beyond doubt.

    def fit(
        self, inputs: Inputs, rng: np.random.Generator, threads: int | None
    ) -> tuple[Member, np.ndarray | SparseRows]:
        architecture = self.recipe.build(self.encoding, inputs, rng)
        kinds = self.recipe.templates
        top = kinds[-1] if isinstance(kinds, list | tuple | np.ndarray) else kinds
        sampled = isinstance(top, Integral) and isinstance(self.encoding, Alphabet)
        return DenseMember.fit(self.encoding, architecture, inputs, threads, sampled)


@dataclass(frozen=True)
class ExactPlan:
    encoding: Alphabet
    patches: tuple[Any, ...]
    group: str | None = None
    by_rarity: bool = False
    ridges: tuple[float, ...] = _RIDGES
    doubtful: bool = False  # Kept only if it helps beyond doubt.

    def fit(
        self, inputs: Inputs, rng: np.random.Generator, threads: int | None
    ) -> tuple[Member, np.ndarray | SparseRows]:
        domain = domain_for(self.encoding, self.group, circular=False)
        layers = tuple(
            ExactLayer(domain, Patch.of(patch, 1), self.encoding.size) for patch in self.patches
        )
        return ExactMember.fit(self.encoding, layers, self.by_rarity, inputs)


Plan = DensePlan | ExactPlan


def plans_for(encoding: Encoding, inputs: Inputs, wishes: Wishes) -> list[Plan]:
    if not isinstance(encoding, Alphabet):
        return _for_images(encoding, len(inputs), wishes)
    group = "reverse-complement" if encoding.kind == "dna" and wishes.both_strands else None
    if wishes.patches is not None:
        return [_as_wished(encoding, group, wishes)]
    if not encoding.molecular:
        if wishes.kernel is not None or wishes.templates is not None:
            raise ValueError("for text, kernel and templates apply to patches: give patches too")
        return _for_text(encoding)
    # Nearly every input must hold the patch, or its response would be zero.
    length = int(np.quantile(inputs.sizes[inputs.sizes > 0], 0.1, method="lower"))
    kernel = _first_kernel(encoding, wishes)

    def dense(
        k: int, count: int, sharpness: float, pooling: str, ridges: tuple[float, ...]
    ) -> DensePlan:
        """`sharpness` is what one full mismatch takes off the logarithm of a score."""
        k = min(k, length)
        count = count if wishes.templates is None else wishes.templates
        recipe = Recipe(k, count, None, kernel, 1, pooling, sharpness * k / 2, group, dtype="f4")
        return DensePlan(encoding, recipe, ridges)

    if encoding.kind == "dna":
        return [
            *(ExactPlan(encoding, masks, group) for masks in (_LONG_MASKS, _SHORT_MASKS)),
            dense(11, 2048, 1.1, "mean", _RIDGES),
            dense(15, 2048, 0.5, "max", _NOISY_RIDGES),
            ExactPlan(encoding, (1, 2, 3, 4), group),
        ]
    count = int(np.clip(min(_MOST_CELLS // len(inputs), len(inputs.values) // 4), 1024, 16384))
    return [
        *(dense(k, count, 4.8 / k, "max", _REMOTE_RIDGES) for k in (16, 20)),
        # Exact words tell near relatives best, and so flatter themselves in cross-validation.
        ExactPlan(encoding, (1, 2, "101", "1001", "10001", 3), doubtful=True),
    ]


def _for_images(grid: Numbers, count: int, wishes: Wishes) -> list[Plan]:
    kernel = "centred" if wishes.kernel is None else wishes.kernel
    if wishes.patches is not None:
        templates = 500 if wishes.templates is None else wishes.templates
        recipe = Recipe(wishes.patches, templates, None, kernel, gamma=2.0, dtype="f4")
        return [DensePlan(grid, recipe, _IMAGE_RIDGES)]
    templates = 192 if wishes.templates is None else wishes.templates
    return [
        DensePlan(grid, image_recipe(grid, templates, share, kernel), _IMAGE_RIDGES)
        for share in (0.2, 0.26)
    ]


def _for_text(alphabet: Alphabet) -> list[Plan]:
    words = Alphabet("words", fold_case=alphabet.fold_case)
    if alphabet.kind == "words":
        return [ExactPlan(words, (1, 2), by_rarity=True), ExactPlan(words, (1,), by_rarity=True)]
    # Case tells something, but splits the evidence, so the text is also read without it.
    readings = dict.fromkeys([alphabet, Alphabet("text", fold_case=True)][alphabet.fold_case :])
    return [
        *(ExactPlan(reading, (1, 2, 3, 4, 5), by_rarity=True) for reading in readings),
        ExactPlan(list(readings)[-1], (1, 2, 3), by_rarity=True),
        ExactPlan(replace(words, fold_case=True), (1, 2), by_rarity=True),
    ]


def _first_kernel(alphabet: Alphabet, wishes: Wishes) -> Any:
    return "blosum62" if wishes.kernel is None and alphabet.kind == "protein" else wishes.kernel


def _as_wished(alphabet: Alphabet, group: str | None, wishes: Wishes) -> Plan:
    """The user's patches, with activations and strides that suit them."""
    specs = patch_specs(wishes.patches)
    patches = [Patch.of(spec, 1) for spec in specs]
    kernel = _first_kernel(alphabet, wishes)
    if len(patches) == 1 and isinstance(kernel, str) and kernel == "exact" and not wishes.templates:
        return ExactPlan(alphabet, tuple(specs), group, by_rarity=not alphabet.molecular)
    counts = [*(512 for _ in patches[1:]), 1024] if wishes.templates is None else wishes.templates
    # Neighbouring windows hold nearly the same patches, so upper layers take longer steps.
    strides = [1, *(max(1, patch.extent[0] // 8) for patch in patches[1:])]
    gammas = [0.35 * len(patch) if m == 0 else 5.0 for m, patch in enumerate(patches)]
    recipe = Recipe(specs, counts, None, kernel, strides, "max", gammas, group, dtype="f4")
    return DensePlan(alphabet, recipe)
