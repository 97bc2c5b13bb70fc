"""The neural response and derived kernel of Smale et al. (2009).

The names in `__all__` are the public interface. Each is imported on first use, so that the command
line does not pay for libraries that it does not need.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seqkernel import entropy as entropy
    from seqkernel.core.cluster import on_cluster as on_cluster
    from seqkernel.core.images import resampling as resampling
    from seqkernel.core.notices import Notice as Notice
    from seqkernel.core.response import NeuralResponse as NeuralResponse
    from seqkernel.io.models import load_model as load_model
    from seqkernel.io.models import save_model as save_model
    from seqkernel.learning.estimators import DerivedKernelClassifier as DerivedKernelClassifier
    from seqkernel.learning.estimators import DerivedKernelRegressor as DerivedKernelRegressor
    from seqkernel.learning.explanation import explain as explain
    from seqkernel.searching import SearchIndex as SearchIndex
    from seqkernel.searching import similarity_graph as similarity_graph
    from seqkernel.similarity.functions import derived_distance as derived_distance
    from seqkernel.similarity.functions import derived_kernel as derived_kernel
    from seqkernel.similarity.functions import derived_tree as derived_tree
    from seqkernel.theory.checker import verify_theorem as verify_theorem
    from seqkernel.theory.invariance import check_invariance as check_invariance
    from seqkernel.theory.strings import distinguishing_templates as distinguishing_templates
    from seqkernel.theory.strings import occurs as occurs

__version__ = "0.1.0"

_HOMES = {
    "DerivedKernelClassifier": "learning.estimators",
    "DerivedKernelRegressor": "learning.estimators",
    "NeuralResponse": "core.response",
    "Notice": "core.notices",
    "derived_distance": "similarity.functions",
    "derived_kernel": "similarity.functions",
    "derived_tree": "similarity.functions",
    "load_model": "io.models",
    "save_model": "io.models",
    "check_invariance": "theory.invariance",
    "distinguishing_templates": "theory.strings",
    "explain": "learning.explanation",
    "resampling": "core.images",
    "SearchIndex": "searching",
    "on_cluster": "core.cluster",
    "similarity_graph": "searching",
    "occurs": "theory.strings",
    "verify_theorem": "theory.checker",
}
__all__ = [*_HOMES, "entropy"]


def __getattr__(name: str) -> Any:
    if name == "entropy":
        return import_module("seqkernel.entropy")
    if name not in _HOMES:
        raise AttributeError(f"module 'seqkernel' has no attribute {name!r}")
    return getattr(import_module(f"seqkernel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
