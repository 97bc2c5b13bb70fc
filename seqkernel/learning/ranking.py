"""The templates that contribute most to a model's outputs, in a form that people read."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.encoding import Encoding, encoded
from seqkernel.core.groups import other_strand, reverse_complement
from seqkernel.core.inputs import Inputs, bounds_of
from seqkernel.core.layers import Layer
from seqkernel.core.patches import Patch
from seqkernel.core.recipes import presented
from seqkernel.core.records import Records
from seqkernel.learning.evidence import Occurrences
from seqkernel.learning.members import DenseMember, ExactMember, Member, SparseRows

Batches = list[tuple[Records | Inputs, np.ndarray]]  # Inputs, and which of them count.


class Template(NamedTuple):
    template: Any  # A string with dots in its gaps, or an array with NaN in them.
    match: str  # How it is matched.
    label: Any  # The class that the numbers speak for.
    weight: float
    contribution: float  # To the output, on average over the inputs explained for that class.


def strongest(
    member: Member, weights: np.ndarray, label: Any, batches: Batches, n: int
) -> list[Template]:
    """At least the `n` templates whose mean contribution is furthest from 0, if there are such."""
    totals = np.zeros(len(weights))
    for data, counted in batches:
        inputs = encoded(data, member.encoding)
        rows = member.rows(inputs)
        if isinstance(rows, SparseRows):
            kept = np.repeat(np.tile(counted, len(rows.bounds)), np.diff(rows.bounds).ravel())
            np.add.at(totals, rows.columns[kept], rows.values[kept].astype(float))
        else:
            totals += rows[counted].sum(axis=0, dtype=float)
    means = totals * weights / sum(np.count_nonzero(counted) for _, counted in batches)
    columns = np.argsort(-np.abs(means), kind="stable")[: min(2 * n, np.count_nonzero(means))]
    if isinstance(member, DenseMember):
        domain, names = member.architecture.domain, dict(_listed(member, columns))
    else:
        domain, names = member.layers[0].domain, dict(_found(member, columns, batches))

    cells = _cells(member, inputs.shapes[0]) if isinstance(member, DenseMember) else []

    # On both strands a template and its reverse complement always respond alike, so they are one.
    joined: dict[Any, Template] = {}
    for column in columns.tolist():
        name = names[column]
        if reverse_complement in domain.group:
            name = min(name, other_strand(name))
        key = name if isinstance(name, str) else column
        cell = cells[column * len(cells) // len(weights)] if cells else ""
        old = joined.get(key, Template(name, _match(member) + cell, label, 0.0, 0.0))
        joined[key] = old._replace(
            weight=old.weight + float(weights[column]),
            contribution=old.contribution + float(means[column]),
        )
    return list(joined.values())


def _match(member: Member) -> str:
    if isinstance(member, DenseMember):
        return "all near" if _matched(member).pooling.adds else "nearest"
    unit = "words" if member.encoding.kind == "words" else "exact"
    return unit + (", any case" if member.encoding.fold_case else "")


def _matched(member: DenseMember) -> Layer:
    return [layer for layer in member.architecture.layers if not layer.extends][-1]


def _cells(member: DenseMember, shape: np.ndarray) -> list[str]:
    """The regions whose responses the extension step lays side by side, in their order."""
    layers = member.architecture.layers
    within, corners = Patch(np.ones(shape, bool)), np.zeros((1, len(shape)), int)
    if not layers[-1].extends or len(shape) != 2:
        return []
    for layer in takewhile(lambda layer: layer.extends, reversed(layers)):
        corners = (corners[:, None] + layer.patch.translations(within, layer.stride)).reshape(-1, 2)
        within = layer.patch
    height, width = within.extent
    return [
        f" in rows {y + 1}-{y + height} of {shape[0]}, columns {x + 1}-{x + width} of {shape[1]}"
        for y, x in corners.tolist()
    ]


def template_array(template: np.ndarray, patch: Patch, encoding: Encoding) -> np.ndarray:
    return np.where(patch.mask, presented(template, patch, encoding), np.nan)


def _listed(member: DenseMember, columns: np.ndarray) -> Iterator[tuple[int, Any]]:
    top, encoding = _matched(member), member.encoding
    for column in columns.tolist():
        template = top.templates[column % len(top.templates)]
        if isinstance(encoding, Alphabet):
            symbols = [encoding.decode(code) for code in template[:, None]]
            yield column, _dotted(symbols, top.patch, encoding)
        else:
            yield column, template_array(template, top.patch, encoding)


def _found(member: ExactMember, columns: np.ndarray, batches: Batches) -> Iterator[tuple[int, str]]:
    """Exact templates are kept as hashes, so each is read where it first occurs."""
    alphabet, wanted = member.encoding, np.zeros(len(member.rarity), bool)
    wanted[columns] = True
    firsts = bounds_of(np.array([len(keys) for keys in member.keys]))
    for data, _ in batches:
        if not wanted.any():
            return
        assert isinstance(data, Records)
        inputs = alphabet.encode(data)
        for layer, keys, first in zip(member.layers, member.keys, firsts, strict=False):
            for view in layer.views(inputs):
                found = Occurrences.of(layer, keys, view)
                for at in np.flatnonzero(wanted[first + found.templates]):
                    column, owner = int(first + found.templates[at]), found.owners[at]
                    if not wanted[column]:
                        continue
                    wanted[column] = False
                    points = found.origins[at] + layer.patch.points[:, 0]
                    if alphabet.symbols:
                        symbols = [alphabet.decode(code) for code in view.values[points, None]]
                    else:
                        read = alphabet.split(data.between(owner, owner + 1).texts()[0])
                        symbols = [read[point] for point in points - view.starts[owner]]
                    yield column, _dotted(symbols, layer.patch, alphabet)


def _dotted(symbols: list[str], patch: Patch, alphabet: Alphabet) -> str:
    rest = iter(symbols)
    return alphabet.join([next(rest) if used else "." for used in patch.mask])
