"""How much of its input a neural response keeps, in bits (§5).

`exact` is for a measure on all strings of a length, and `estimate` for data. Both give `Entropies`.
"""

from typing import TYPE_CHECKING

from seqkernel.theory.entropy_estimates import estimate
from seqkernel.theory.entropy_exact import exact
from seqkernel.theory.entropy_results import Entropies, LayerEntropy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Entropies", "LayerEntropy", "estimate", "exact", "plot"]


def plot(entropies: Entropies) -> "Figure":
    """The entropies against the number of layers and of templates, as a matplotlib figure."""
    from seqkernel.plots.entropy import entropy_plot  # Only this needs matplotlib.

    return entropy_plot(entropies)
