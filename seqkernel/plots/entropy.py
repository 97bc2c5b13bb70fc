"""Entropies against the number of layers and of templates."""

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


def entropy_plot(entropies: Entropies) -> Figure:
    """Each layer on the left, and the top layer with its best templates on the right."""
    figure = Figure(figsize=(9, 3.8), dpi=150, facecolor="white", layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    layers, fewer = entropies.layers, entropies.by_templates()

    numbers = [layer.layer for layer in layers]
    _draw(left, numbers, layers)
    sizes = ["×".join(map(str, layer.shape)) for layer in layers]
    left.set_xticks(numbers, [f"{n}\n({size})" for n, size in zip(numbers, sizes, strict=True)])
    left.set(xlabel="layers (size of the input)", ylabel="entropy in bits")
    left.set_xlim(numbers[0] - 0.4, numbers[-1] + 0.4)

    _draw(right, [layer.templates for layer in fewer], fewer)
    right.set_xscale("log", base=2)
    right.xaxis.set_major_formatter("{x:g}")
    right.set(xlabel="templates of the top layer, best first", ylim=(0, None))

    notes = [f"centred by the {entropies.center}"]
    notes.append("95% intervals" if layers[-1].intervals else "exact")
    if any(layer.saturated for layer in layers):
        notes.append("saturated: too few windows")
    figure.legend(
        *left.get_legend_handles_labels(),
        loc="outside upper center",
        ncols=3,
        frameon=False,
        title=", ".join(notes),
    )
    return figure


def _draw(axes: Axes, places: Sequence[int], layers: Sequence[LayerEntropy]) -> None:
    for name, (label, colour, marker, size) in _LINES.items():
        values = [getattr(layer, name) for layer in layers]
        axes.plot(places, values, color=colour, marker=marker, ms=size, label=label, clip_on=False)
        if intervals := [layer.intervals[name] for layer in layers if layer.intervals]:
            axes.vlines(places, *zip(*intervals, strict=True), color=colour, alpha=0.4, lw=3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
