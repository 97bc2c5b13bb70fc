"""Entropies against the number of layers and of templates."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seqkernel.theory.entropy_results import Entropies, LayerEntropy

# Markers shrink, so that lines which coincide all stay in sight.
_LINES = {
    "input_bits": ("input", "#555555", "s", 8),
    "response_bits": ("response", "#0072b2", "o", 6),
    "orthant_bits": ("orthant", "#d55e00", "^", 4.5),
}
_TICK_ROOM = 40  # Letters along the axis of layers.


def entropy_plot(entropies: Entropies) -> Figure:
    """Each layer on the left, and the top layer with its best templates on the right."""
    figure = Figure(figsize=(9, 3.8), dpi=150, facecolor="white", layout="constrained")
    layers, fewer = entropies.layers, entropies.by_templates()
    ratios = (1, 1) if len(layers) > 1 else (1, 2)
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=ratios)
    if len(layers) > 1:
        _draw_layers(left, layers)
    else:
        _draw_bars(left, layers[0])
    left.set_ylabel("entropy in bits")

    _draw(right, [layer.templates for layer in fewer], fewer)
    right.set_xscale("log", base=2)
    right.xaxis.set_major_formatter("{x:,.0f}")
    right.set(xlabel="templates of the top layer, best first")
    if len(fewer) == 1:
        right.set_xticks([fewer[0].templates])

    # A saturated estimate has an interval up to every possible input, which would flatten the rest.
    highest = max(getattr(layer, name) for layer in [*layers, *fewer] for name in _LINES)
    cut = bool(right.get_ylim()[1] > 1.5 * highest > 0)
    right.set_ylim(0, 1.25 * highest if cut else max(right.get_ylim()[1], 1.12 * highest))
    for axes in left, right:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
        axes.set_axisbelow(True)

    notes = [f"centred by the {entropies.center}"]
    notes.append("95% intervals" + " cut at the top" * cut if layers[-1].intervals else "exact")
    if any(layer.saturated for layer in layers):
        notes.append("saturated: too few windows")
    figure.legend(
        *right.get_legend_handles_labels(),
        loc="outside upper center",
        ncols=3,
        frameon=False,
        title=", ".join(notes),
    )
    return figure


def _draw_layers(axes: Axes, layers: Sequence[LayerEntropy]) -> None:
    numbers = [layer.layer for layer in layers]
    _draw(axes, numbers, layers)
    step = math.ceil(len(layers) * (len(_size(layers[-1])) + 3) / _TICK_ROOM)
    named = layers[::-step][::-1]  # The top layer is always among them.
    axes.set_xticks([one.layer for one in named], [f"{one.layer}\n({_size(one)})" for one in named])
    axes.set(xlabel="layers (size of the input)", xlim=(numbers[0] - 0.4, numbers[-1] + 0.4))


def _draw_bars(axes: Axes, layer: LayerEntropy) -> None:
    """One layer makes no line, and its three points would hide each other."""
    for place, (name, (_, colour, _, _)) in enumerate(_LINES.items()):
        bar = axes.bar(place, getattr(layer, name), 0.6, color=colour)
        axes.bar_label(bar, fmt="%.2f", padding=3)
        if layer.intervals:
            axes.vlines(place, *layer.intervals[name], color="black", alpha=0.3, lw=3)
    axes.set_xticks(range(len(_LINES)), [label for label, *_ in _LINES.values()])
    axes.set_xlabel(f"layer {layer.layer}, on inputs of size {_size(layer)}")


def _size(layer: LayerEntropy) -> str:
    return "×".join(map(str, layer.shape))


def _draw(axes: Axes, places: Sequence[int], layers: Sequence[LayerEntropy]) -> None:
    scale = 1 if len(places) <= 20 else 0.5
    for name, (label, colour, marker, size) in _LINES.items():
        values = [getattr(layer, name) for layer in layers]
        axes.plot(
            places, values, c=colour, marker=marker, ms=scale * size, label=label, clip_on=False
        )
        if intervals := [layer.intervals[name] for layer in layers if layer.intervals]:
            axes.vlines(places, *zip(*intervals, strict=True), color=colour, alpha=0.4, lw=3)
