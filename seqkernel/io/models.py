"""Model files. A model is stored part by part and field by field, so it relies on no default."""

import os
from dataclasses import fields, is_dataclass
from numbers import Integral, Real
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.domains import Circle, Grid
from seqkernel.core.encoding import Numbers
from seqkernel.core.engine import Architecture
from seqkernel.core.exact import ExactLayer
from seqkernel.core.image_kernels import Features
from seqkernel.core.kernels import ExactMatch, InnerProduct, Letterwise, UserKernel
from seqkernel.core.layers import Layer, Pooling
from seqkernel.core.patches import Patch
from seqkernel.io.archives import read_archive, write_archive
from seqkernel.io.model_checks import GROUPS, check_model, group_name
from seqkernel.learning.estimators import DerivedKernelClassifier, DerivedKernelRegressor
from seqkernel.learning.members import DenseMember, ExactMember
from seqkernel.learning.model import Model

Estimator = DerivedKernelClassifier | DerivedKernelRegressor

_VERSION = 1
_ESTIMATORS = {"classifier": DerivedKernelClassifier, "regressor": DerivedKernelRegressor}

# All that a file can ask to have built: dataclasses, and classes without state. These names and
# those of the fields are the format. A part whose arrays are indexed also needs `model_checks`.
_PARTS: dict[str, type] = {
    "model": Model,
    "dense-member": DenseMember,
    "exact-member": ExactMember,
    "alphabet": Alphabet,
    "numbers": Numbers,
    "architecture": Architecture,
    "grid": Grid,
    "circle": Circle,
    "layer": Layer,
    "exact-layer": ExactLayer,
    "patch": Patch,
    "pooling": Pooling,
    "inner-product": InnerProduct,
    "letterwise": Letterwise,
    "exact-match": ExactMatch,
    "features": Features,
}
_NAMES = {part: name for name, part in _PARTS.items()}
_GENERATORS = np.random.RandomState, np.random.Generator, np.random.BitGenerator


def save_model(estimator: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted classifier or regressor to one file, which appears whole or not at all.

    The file holds no pickle, so a model whose kernel is a function cannot be saved.
    """
    names = [name for name, kind in _ESTIMATORS.items() if type(estimator) is kind]
    if not names:
        raise ValueError(
            "expected a DerivedKernelClassifier or a DerivedKernelRegressor and then a path, "
            f"not a {type(estimator).__name__}"
        )
    model = estimator._fitted()
    content = {
        "estimator": names[0],
        "arguments": {name: _stored(value) for name, value in estimator.get_params(False).items()},
        "model": _stored(model),
    }
    _estimator(content)  # What could not be loaded is not written.
    write_archive(Path(path), "model", _VERSION, content)


def load_model(path: str | os.PathLike[str]) -> Estimator:
    """The fitted estimator that `save_model` or ``seqkernel train`` wrote, with the same scores.

    No code from the file is run. One that is damaged or from a newer release is a `ValueError`.
    """
    return read_archive(Path(path), "model", _VERSION, _estimator)


def _estimator(content: dict[str, Any]) -> Estimator:
    arguments = {name: _restored(value) for name, value in content["arguments"].items()}
    estimator = _ESTIMATORS[content["estimator"]](**arguments)
    estimator._model = _restored(content["model"])
    check_model(estimator._model, isinstance(estimator, DerivedKernelClassifier))
    return estimator


def _stored(value: Any) -> Any:
    """As JSON values and arrays. A list stands for a tuple, and an object says what it is."""
    if isinstance(value, np.generic):  # Its precision has a say in the last bit of a score.
        return np.asarray(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | range):
        return [_stored(item) for item in value]
    if isinstance(value, Grid) and type(value) in _NAMES:
        return {"is": _NAMES[type(value)], "group": group_name(value)}
    if type(value) in _NAMES:
        parts = {name: _stored(getattr(value, name)) for name in _hints(type(value))}
        return {"is": _NAMES[type(value)]} | parts
    if isinstance(value, np.dtype):
        return {"is": "dtype", "name": value.name}
    if isinstance(value, list):
        return {"is": "list", "items": _stored(tuple(value))}
    if hasattr(value, "keys"):  # Before arrays, since Biopython's matrices are both.
        return {"is": "dict", "items": _stored(tuple(value.items()))}
    if isinstance(value, np.ndarray):
        return {"is": "objects", "items": _stored(tuple(value))} if value.dtype == object else value
    if isinstance(value, (*_GENERATORS, np.random.SeedSequence)):  # Training has used it up.
        return None
    if callable(value) or isinstance(value, UserKernel):
        raise ValueError(
            "a kernel that is a function cannot be saved, since a model file holds no code: "
            "use a named kernel or a substitution matrix, or pickle the estimator"
        )
    raise ValueError(f"a model file cannot hold a {type(value).__name__}: use plain Python values")


def _restored(value: Any) -> Any:
    match value:
        case np.ndarray():
            return value if value.ndim else value[()]
        case list():
            return tuple(map(_restored, value))
        case {"is": "grid" | "circle" as name, "group": group}:
            return _PARTS[name](GROUPS[group])
        case {"is": "dtype", "name": "float32" | "float64" as name}:
            return np.dtype(name)
        case {"is": "list", "items": items}:
            return list(_restored(items))
        case {"is": "dict", "items": items}:
            return dict(_restored(items))
        case {"is": "objects", "items": items}:
            return np.fromiter(_restored(items), object)
        case dict():
            return _part(value["is"], value)
    return value


def _part(name: str, stored: dict[str, Any]) -> Any:
    if name not in _PARTS:
        raise ValueError(f"this release knows no part called {name!r}")
    hints = _hints(_PARTS[name])
    if odd := stored.keys() ^ {"is", *hints}:
        raise ValueError(f"{name}: the field {min(odd)!r} is missing or unknown")
    values = {field: _restored(stored[field]) for field in hints}
    for field, hint in hints.items():
        if not _fits(values[field], hint):
            raise ValueError(f"{name}: the field {field!r} is of the wrong type")
    return _PARTS[name](**values)


def _hints(part: type) -> dict[str, Any]:
    hints = get_type_hints(part)
    return {field.name: hints[field.name] for field in fields(part)} if is_dataclass(part) else {}


def _fits(value: Any, hint: Any) -> bool:
    """Whether a value is of a type, which may be a union, a ``tuple[X, ...]`` or a dict."""
    origin, inner = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return any(_fits(value, option) for option in inner)
    if origin is tuple:
        return isinstance(value, tuple) and all(_fits(item, inner[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(
            _fits(key, inner[0]) and _fits(item, inner[1]) for key, item in value.items()
        )
    if isinstance(value, bool | np.bool_):
        return hint is bool
    return isinstance(value, {int: Integral, float: Real}.get(hint, hint))
