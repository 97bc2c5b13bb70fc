"""From labels as they are written to classes or numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from seqkernel.core.notices import counted, first_few, notify

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")  # A comma that may stand between thousands.
_ABSENT = {"na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "."}
_ABSENT |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "inf"}  # A formula failed.
_MANY = 10  # Up to so many distinct labels can always be classes, if they are whole numbers.


def as_classes(labels: Sequence[str], ids: Sequence[str], source: str) -> np.ndarray:
    """The labels as an array. `source` is where they came from, for messages."""
    labels = [" ".join(unicodedata.normalize("NFC", label).split()) for label in labels]
    _require_present(labels, ids, source)
    classes = list(dict.fromkeys(labels))
    if len(classes) < 2:
        raise ValueError(f"every label in {source} is {classes[0]!r}: give two or more classes")
    values = [_value(label) for label in classes]
    found = f"{source} has {len(classes):,} distinct labels for {counted(len(labels), 'record')}"
    if None not in values and _are_measurements(np.array(values), len(labels)):
        raise ValueError(
            f"{found}, all numbers ({first_few(classes)}): add --regression to predict a number "
            "or, if they name classes, put a letter before each"
        )
    if len(classes) > max(_MANY, 0.9 * len(labels)):
        raise ValueError(
            f"{found} ({first_few(classes)}), and a class needs several: check the column "
            "(--label-column) or, for measurements, give plain numbers and --regression"
        )
    keys = [c.casefold() if v is None else v for c, v in zip(classes, values, strict=True)]
    spellings = Counter(keys)
    if alike := [name for name, key in zip(classes, keys, strict=True) if spellings[key] > 1]:
        notify(f"labels that differ only in spelling are different classes: {first_few(alike)}")
    return np.array(labels)


def as_numbers(labels: Sequence[str], ids: Sequence[str], source: str) -> np.ndarray:
    """The labels as floats. A comma is a decimal comma only where it can be nothing else."""
    _require_present(labels, ids, source)
    values = np.array([_value(label) for label in labels], float)  # None becomes NaN.
    for at in np.flatnonzero(~np.isfinite(values))[:1]:
        raise ValueError(
            f"{source}: the label {labels[at]!r} of record {ids[at]} is not a number: write it "
            "as in 1234.5, or leave out --regression if the labels are classes"
        )
    if commas := [at for at, label in enumerate(labels) if "," in label]:
        label = labels[commas[0]]
        mixed = any("." in label for label in labels)
        if mixed or all(_GROUPED.fullmatch(labels[at]) for at in commas):
            raise ValueError(
                f"{source}: the comma in the label {label!r} of record {ids[commas[0]]} may mark "
                "decimals or thousands: write every number as in 1234.5"
            )
        notify(f"{source} has decimal commas: {label} is read as {values[commas[0]]:g}")
    if np.ptp(values) == 0:
        raise ValueError(f"every label in {source} is {labels[0]}: give values that differ")
    return values


def _value(label: str) -> float | None:
    label = label.replace("\N{MINUS SIGN}", "-")
    return float(label.replace(",", ".")) if _NUMBER.fullmatch(label) else None


def _are_measurements(values: np.ndarray, records: int) -> bool:
    """Whether these distinct numbers are too many, or too seldom repeated, to name classes."""
    seldom = len(values) > records / 5
    if (values == np.round(values)).all():
        gaps = np.ptp(values) > 2 * len(values)  # Classes are numbered without many.
        return len(values) > _MANY and (seldom or (gaps and len(values) > 10 * _MANY))
    return len(values) > 2 and (seldom or len(values) > 2 * _MANY)


def _require_present(labels: Sequence[str], ids: Sequence[str], source: str) -> None:
    """NA and its like are missing values among numbers. Among words they may be a class."""
    distinct = set(labels) - {""}
    marks = {label for label in distinct if label.casefold() in _ABSENT}
    numbers = [_value(label) for label in distinct - marks]
    absent = {"", *marks} if len(numbers) > 1 and None not in numbers else {""}
    if lacking := [id_ for id_, label in zip(ids, labels, strict=True) if label in absent]:
        raise ValueError(
            f"{source} has no label for {counted(len(lacking), 'record')} "
            f"({first_few(lacking)}): label or remove each"
        )
