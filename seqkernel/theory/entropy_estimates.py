"""The entropies of §5, estimated from the windows of the user's data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.encoding import Encoding, encoded, encoding_for, gathered
from seqkernel.core.engine import Engine
from seqkernel.core.groups import reverse_complement
from seqkernel.core.inputs import Inputs
from seqkernel.core.kernels import normalised
from seqkernel.core.machine import require_memory
from seqkernel.core.notices import counted, notify
from seqkernel.core.recipes import Recipe, presented
from seqkernel.theory.entropy_jackknife import Estimate, halves
from seqkernel.theory.entropy_partitions import (
    best_first,
    bits,
    centres,
    check_center,
    distinct_rows,
    equal_responses,
    signs,
)
from seqkernel.theory.entropy_results import FIGURES, Entropies, LayerEntropy
from seqkernel.theory.entropy_windows import Sample, one_strand, quantised

_ROUNDING = 1e-13  # Some hundred times the error of a normalised float64 response.


def estimate(
    X: Any,
    window: int | None = None,
    *,
    patches: Sequence[int] | None = None,
    templates: Any = 64,
    center: str = "mean",
    alphabet: Any = None,
    both_strands: bool = True,
    levels: int = 4,
    samples: int = 100_000,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Entropies:
    """Estimate each layer's entropies from the windows of strings, signals or images.

    `window` is the side of the top layer's input, by default the largest that the sample can
    fill. `patches` are the sides below it, by default one of half its size. `templates` and
    `alphabet` are as for `NeuralResponse`. With `both_strands`, a window of DNA and its reverse
    complement are one input. Numbers are first quantised to `levels` values. At most `samples`
    windows of each size are drawn.

    >>> round(estimate(["abc" * 1000], window=3).input_bits, 2)  # abc, bca and cab.
    1.58
    """
    check_center(center)
    _check_count("window", 2 if window is None else window)
    _check_count("levels", levels)
    _check_count("samples", samples)
    data = gathered(X)
    encoding = _encoding(data, alphabet)
    inputs = encoded(data, encoding)
    both_strands = both_strands and getattr(encoding, "kind", None) == "dna"
    if both_strands:  # So that no draw depends on the strand that a record was written from.
        inputs = one_strand(inputs)
    elif encoding.size is None:
        inputs = quantised(inputs, levels)
    letter_bits = math.log2(max(levels if encoding.size is None else encoding.size, 1))
    sides = _sides(inputs, window, patches, letter_bits, samples)

    rng = np.random.default_rng(random_state)
    # The top layer draws first, so that its sample is the same whatever the patches.
    drawn = [Sample.of(inputs, side, samples, both_strands, rng) for side in sides[:0:-1]][::-1]
    pool = Inputs.of(drawn[-1].distinct[np.sort(drawn[-1].kinds)])
    pool = Inputs.joined([pool, reverse_complement(pool)]) if both_strands else pool
    group = "reverse-complement" if both_strands else None
    model = Recipe(sides[:-1], templates, group=group, dtype=float).build(encoding, pool, rng)
    widest = max(len(layer.templates) for layer in model.layers)
    size = 40 * widest * max(len(sample.distinct) for sample in drawn)
    require_memory(size, "the responses", "lower --samples or --templates")

    layers = []
    for m, sample in enumerate(drawn, 1):
        engine = Engine(replace(model, layers=model.layers[:m]))
        # Each kind of window responds once, so equal windows cannot be rounded apart.
        responses = engine.respond(Inputs.of(sample.distinct), n_jobs)
        top = _Sampled(m + 1, sample, responses, center, letter_bits)
        layers.append(top.entropy())
    _notify(drawn[-1], layers)
    chosen = [
        [presented(template, layer.patch, encoding) for template in layer.templates]
        for layer in model.layers
    ]
    settings = [encoding.title if isinstance(encoding, Alphabet) else f"{levels} levels"]
    settings += ["both strands"] * both_strands
    settings += [f"windows of {sides[-1]}", f"patches of {','.join(map(str, sides[:-1]))}"]
    settings += [f"centred by the {center}"]
    return Entropies(tuple(layers), center, ", ".join(settings), chosen, top)


@dataclass(frozen=True)
class _Sampled:
    layer: int
    sample: Sample
    responses: np.ndarray  # Of the distinct windows.
    center: str
    letter_bits: float

    def entropy(self, templates: Sequence[int] | None = None) -> LayerEntropy:
        rows = self.responses if templates is None else normalised(self.responses[:, templates])
        first, classes = equal_responses(rows, _ROUNDING)
        kinds, shape = self.sample.kinds, self.sample.distinct.shape[1:]
        rows, labels, ceiling = rows[first], classes[kinds], math.prod(shape) * self.letter_bits
        weights = np.bincount(labels)
        centre, *others = centres(rows, np.array([weights, *halves(labels)]), self.center)
        positive, ties = signs(rows, centre, _ROUNDING)
        orthants = distinct_rows(positive)[1][labels]
        # The entropy jumps when a centre passes a response, which small deletions seldom show.
        moved = [bits(weights, distinct_rows(rows > other + _ROUNDING)[1]) for other in others]
        found = [
            Estimate.of(kinds, shape[-1], ceiling),
            Estimate.of(labels, shape[-1], ceiling),
            Estimate.of(orthants, shape[-1], min(ceiling, float(rows.shape[1]))).allowing(moved),
        ]
        figures = dict(zip(FIGURES, [*found, found[0] - found[2]], strict=True))
        return LayerEntropy(
            self.layer,
            shape,
            rows.shape[1],
            **{name: figure.bits for name, figure in figures.items()},
            ties=int(ties[classes].sum()),
            precision=53,
            windows=len(kinds),
            intervals={name: figure.interval() for name, figure in figures.items()},
            plug_in={name: figure.plug_in for name, figure in figures.items()},
            saturated=found[0].saturated,
        )

    def ranking(self) -> list[int]:
        weights = np.bincount(self.sample.kinds)
        [centre] = centres(self.responses, weights[None], self.center)
        return best_first(signs(self.responses, centre, _ROUNDING)[0], weights)


def check_sides(patches: list[int], window: int | None) -> None:
    sides = [0, *patches, window or math.inf]
    if not all(isinstance(side, int) for side in patches) or sides != sorted(set(sides)):
        raise ValueError(
            "patch sizes must be whole numbers that rise from at least 1 to below the whole "
            f"input's, but are {', '.join(map(str, patches))}"
        )


def _check_count(name: str, value: Any) -> None:
    if not isinstance(value, Integral) or int(value) < 2:
        raise ValueError(f"{name} must be a whole number of at least 2, not {value!r}")


def _encoding(data: Any, alphabet: Any) -> Encoding:
    if isinstance(data, Inputs):
        if alphabet is not None:
            raise ValueError("alphabet is for strings: numbers are quantised to `levels` values")
    elif isinstance(alphabet, Alphabet):
        return alphabet.closed_on(data)
    return encoding_for(data, alphabet, discrete=False)


def _sides(
    inputs: Inputs, window: int | None, patches: Any, letter_bits: float, samples: int
) -> list[int]:
    """The side of each patch, and last that of the window."""
    sides = [] if patches is None else np.ravel(patches).tolist()
    check_sides(sides, window)
    if window is None:
        # As many cells as leave four samples for each possible window.
        cells = math.log2(max(min(samples, len(inputs.values)) / 4, 1)) / max(letter_bits, 1)
        filled = max(int(cells ** (1 / inputs.shapes.shape[1])), 3)
        window = max(min(filled, int(inputs.shapes.min(axis=1).max())), max(sides, default=1) + 1)
    return [*(sides or [(int(window) + 1) // 2]), int(window)]


def _notify(top: Sample, layers: list[LayerEntropy]) -> None:
    if top.unknown:
        notify(
            f"{top.unknown:,} of {counted(top.unknown + len(top.kinds), 'window')} had an "
            "ambiguous or unknown letter, and were left out"
        )
    for layer in layers:
        if layer.saturated and layer.windows:
            notify(
                f"the estimate saturates at size {layer.shape[0]}: {layer.windows:,} windows "
                f"cannot show more than {math.log2(layer.windows):.2f} bits, and many are seen "
                "only once, so take the entropies as lower bounds; use a smaller window, or more "
                "data and --samples"
            )
