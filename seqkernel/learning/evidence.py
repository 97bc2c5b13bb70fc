"""A member's part of a model's output, shared among the points of each input.

A template's contribution is its weight times its entry in the member's row. It goes to the windows
that produced the entry, and from each window down through the layers to its points. Every step
only divides, so the scores of an input add up to the member's output.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from seqkernel.core.domains import Grid
from seqkernel.core.engine import Engine
from seqkernel.core.exact import ExactLayer
from seqkernel.core.groups import reverse, reverse_complement
from seqkernel.core.image_kernels import Features
from seqkernel.core.inputs import Inputs
from seqkernel.core.kernels import ExactMatch, InnerProduct, Letterwise
from seqkernel.core.windows import Windows, blocks_of_windows
from seqkernel.learning.members import DenseMember, ExactMember, Member
from seqkernel.loops import dense, shares
from seqkernel.loops.keys import locate

_BLOCK_SCORES = 1 << 21
_KEPT_SCORES = 1 << 24  # Beyond so many, scores are worked out twice instead.

_Paid = tuple[int, np.ndarray, np.ndarray]  # A layer, its origins, and their credit by template.


class Sharer:
    """Shares out one member's output, for any number of batches of inputs."""

    def __init__(self, member: Member, weights: np.ndarray) -> None:
        self.member, self.weights = member, weights
        if isinstance(member, DenseMember):
            self._descent = Descent(member.engine)

    def __call__(self, inputs: Inputs, outputs: np.ndarray) -> np.ndarray:
        """A score for each of ``inputs.values``, from column ``outputs[i]`` of the weights."""
        if isinstance(self.member, ExactMember):
            return _among_occurrences(self.member, self.weights, inputs, outputs)
        return self._descent(inputs, self.member.rows(inputs) * self.weights.T[outputs])


def _sources(domain: Grid, inputs: Inputs, extent: tuple[int, ...]) -> Iterator[Inputs]:
    """The domain's views, holding for each point its place in ``inputs.values``."""
    places = Inputs(np.arange(len(inputs.values)), inputs.shapes)
    moves = tuple(reverse if move is reverse_complement else move for move in domain.group)
    for move in moves:
        moved = move(places).values.clip(0, max(len(places.values) - 1, 0))
        if not np.array_equal(inputs.values[moved], move(inputs).values):
            raise ValueError("only a model whose group moves whole points can be explained")
    return replace(domain, group=moves).views(places, extent)


@dataclass(frozen=True)
class Occurrences:
    """Where the known templates of an exact layer occur in one view."""

    view: Inputs
    origins: np.ndarray
    owners: np.ndarray
    templates: np.ndarray  # Places in the layer's keys.

    @classmethod
    def of(cls, layer: ExactLayer, keys: np.ndarray, view: Inputs) -> "Occurrences":
        found, origins, bounds = layer.occurrences(view)
        owners, templates = np.repeat(np.arange(len(view)), np.diff(bounds)), locate(keys, found)
        known = templates >= 0
        return cls(view, origins[known], owners[known], templates[known])


def _among_occurrences(
    member: ExactMember, weights: np.ndarray, inputs: Inputs, outputs: np.ndarray
) -> np.ndarray:
    """Equal shares for the occurrences of a template, and for the points of each."""
    scores, rows = np.zeros(len(inputs.values)), member.rows(inputs)
    for layer, keys, bounds in zip(member.layers, member.keys, rows.bounds, strict=True):
        columns = rows.columns[bounds[0] : bounds[-1]].astype(np.int64)
        owners = np.repeat(np.arange(len(inputs)), np.diff(bounds))
        credit = rows.values[bounds[0] : bounds[-1]] * weights[columns, outputs[owners]]
        credit = credit[np.argsort(owners * rows.width + columns)]
        found = [Occurrences.of(layer, keys, view) for view in layer.views(inputs)]
        pairs = np.concatenate([part.owners * rows.width + part.templates for part in found])
        _, entries, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        each = (credit / counts / len(layer.patch))[entries]
        # A canonical layer has only the first view.
        sources = _sources(layer.domain, inputs, layer.patch.extent)
        for part, source in zip(found, sources, strict=False):
            own, each = np.split(each, [len(part.origins)])
            for offset in layer.patch.points[:, 0]:
                np.add.at(scores, source.values[part.origins + offset], own)
    return scores


class Descent:
    """Takes credit from the pooled response of any architecture down to the points."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.layers = engine, engine.layers
        self.kernel, self.dtype = engine.architecture.kernel, engine.architecture.dtype
        self._centred = isinstance(self.kernel, Features) and self.kernel.name == "centred"
        self.templates = {
            m: engine.encode(m, layer.templates)
            for m, layer in enumerate(engine.layers)
            if not layer.extends
        }
        self.matched = max(self.templates)  # The highest layer that has templates.
        self._substitutions = None
        if (letters := getattr(self.kernel, "letters", None)) is not None:
            self._substitutions = letters.astype(self.dtype).take(self.templates[0].T, axis=1)

    def __call__(self, inputs: Inputs, credit: np.ndarray) -> np.ndarray:
        out = np.zeros(len(inputs.values))
        for block, sources, origins, paid in self.payments(inputs, credit):
            points, amounts = self._down(block, self.matched, origins, paid)
            np.add.at(out, sources[points], amounts)
        # No window answers for rounding, nor for a template that the input lacks altogether.
        owners = np.repeat(np.arange(len(inputs)), inputs.sizes)
        rest = credit.sum(axis=1, dtype=float) - np.bincount(owners, out, len(inputs))
        filled = self._filled(inputs.values)
        return out + filled * _ratio(rest, np.bincount(owners, filled, len(inputs)))[owners]

    def payments(
        self, inputs: Inputs, credit: np.ndarray
    ) -> Iterator[tuple[Windows, np.ndarray, np.ndarray, np.ndarray]]:
        """Blocks, their sources, the `matched` layer's origins, and their credit by template."""
        if not self.layers[-1].extends:
            yield from self._unpooled(inputs, credit)
            return
        rest = credit.astype(self.dtype).reshape(-1)  # In the order of the windows.
        for block, sources in self._blocks(inputs):
            seen, back = self._seen(block, len(self.layers) - 1, block.origins())
            own, rest = np.split(rest, [seen.size])
            yield block, sources, *back(own.reshape(seen.shape))[1:]

    def _unpooled(
        self, inputs: Inputs, credit: np.ndarray
    ) -> Iterator[tuple[Windows, np.ndarray, np.ndarray, np.ndarray]]:
        top, adds = self.layers[-1], self.layers[-1].pooling.adds
        kept = None
        if len(inputs.values) * len(top.templates) <= _KEPT_SCORES:
            kept = list(self._scored(inputs))

        # An input may span many blocks, so its claims are all gathered before any is paid.
        best, claims = np.full(credit.shape, -np.inf, self.dtype), np.zeros(credit.shape)
        for block, _, scores in kept or self._scored(inputs):
            groups, owners = (scores, np.arange(len(scores)), block.bounds), block.owners
            if not adds:
                higher = np.maximum(dense.pool(*groups, False), best[owners])
                claims[owners] *= higher == best[owners]
                best[owners] = higher
            claims[owners] += shares.claims(*groups, best[owners], adds)
        rates = _ratio(credit, claims).astype(self.dtype)

        for block, sources, scores in kept or self._scored(inputs):
            groups, owners = (scores, np.arange(len(scores)), block.bounds), block.owners
            paid = shares.unpool(*groups, best[owners], adds, rates[owners])
            yield block, sources, block.origins(), paid

    def _scored(self, inputs: Inputs) -> Iterator[tuple[Windows, np.ndarray, np.ndarray]]:
        for block, sources in self._blocks(inputs):
            yield block, sources, self._lifted(len(self.layers) - 1, block, block.origins())

    def _blocks(self, inputs: Inputs) -> Iterator[tuple[Windows, np.ndarray]]:
        """Blocks of the top layer, and the sources of their values."""
        top, domain = self.layers[-1], self.engine.architecture.domain
        widest = max(len(layer.templates) for layer in self.layers)
        budget = max(_BLOCK_SCORES // widest, 8 * top.patch.extent[0]) // top.stride + 1
        extent = top.patch.extent
        for pair in zip(
            domain.views(inputs, extent), _sources(domain, inputs, extent), strict=True
        ):
            cuts = (blocks_of_windows(view, top.patch, top.stride, budget) for view in pair)
            for block, sources in zip(*cuts, strict=True):
                yield block, sources.values

    def _lifted(self, m: int, block: Windows, origins: np.ndarray) -> np.ndarray:
        scores = self.engine.scores(m, block.values, block.pitch, origins)
        return self.layers[m].pooling.lift(scores)

    def _down(
        self, block: Windows, m: int, origins: np.ndarray, credit: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """From the credit of each window and template of layer m, to points and their amounts."""
        while m > 0:
            seen, back = self._seen(block, m, origins)
            m, origins, credit = back(_among_terms(seen, self.templates[m], credit))
        points = np.add.outer(origins, self.layers[0].patch.points @ block.pitch)
        return points.ravel(), self._among_points(block.values[points], credit).ravel()

    def _seen(
        self, block: Windows, m: int, origins: np.ndarray
    ) -> tuple[np.ndarray, Callable[[np.ndarray], _Paid]]:
        """What layer m sees, and the way from its credit down to the next templates."""
        below = self.layers[m - 1]
        shifts = below.patch.translations(self.layers[m].patch, below.stride) @ block.pitch
        inner, members = dense.compose(origins, shifts)
        if below.extends:
            parts, back = self._seen(block, m - 1, inner)

            def split(credit: np.ndarray) -> _Paid:
                sums = np.zeros_like(parts)
                np.add.at(sums, members, credit.reshape(len(members), -1))
                return back(sums)

            return parts[members].reshape(len(origins), -1), split
        bounds, adds = np.arange(0, len(members) + 1, len(shifts)), below.pooling.adds
        groups = self._lifted(m - 1, block, inner), members, bounds
        totals = dense.pool(*groups, adds)

        def unpool(credit: np.ndarray) -> _Paid:
            rates = _ratio(credit, shares.claims(*groups, totals, adds))
            return m - 1, inner, shares.unpool(*groups, totals, adds, rates)

        return below.pooling.finish(totals, len(shifts)), unpool

    def _filled(self, values: np.ndarray) -> np.ndarray:
        """Which points can bear evidence. Against a patch's mean, black counts too."""
        return (values != 0) | self._centred

    def _likeness(self, patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The patches as rows of a table: each letter's kernel at each place of each template."""
        if self._substitutions is not None:
            return patches.astype(np.int64), self._substitutions
        present, local = np.unique(patches, return_inverse=True)
        column = present[:, None, None]
        equal = (column == self.templates[0].T) & (column != 0)
        return local.reshape(patches.shape), np.ascontiguousarray(equal, self.dtype)

    def _among_points(self, patches: np.ndarray, credit: np.ndarray) -> np.ndarray:
        """By what each point adds to the first kernel or, failing that, evenly."""
        templates = self.templates[0]
        if isinstance(self.kernel, InnerProduct):
            out = _among_terms(patches.astype(self.dtype), templates.astype(self.dtype), credit)
        elif isinstance(self.kernel, Features) and self._centred:
            ours, theirs = (
                self.kernel.of(rows.astype(self.dtype)) for rows in (patches, templates)
            )
            out = _among_terms(ours, theirs, credit)
        elif isinstance(self.kernel, Letterwise | ExactMatch):
            out = shares.among_letters(credit, *self._likeness(patches))
        else:
            out = np.zeros(patches.shape)
        filled, rest = self._filled(patches), credit.sum(axis=1) - out.sum(axis=1)
        return out + filled * _ratio(rest, filled.sum(axis=1))[:, None]


def _among_terms(patches: np.ndarray, templates: np.ndarray, credit: np.ndarray) -> np.ndarray:
    """Share the credit of each inner product among its terms, by their sizes."""
    patches, templates = np.abs(patches), np.abs(templates)
    return patches * (_ratio(credit, patches @ templates.T) @ templates)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """0 where there is next to nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 1e-30)
