"""Algorithm 1: the neural response, bottom-up, with every patch of an input scored only once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from seqkernel.core.domains import Grid
from seqkernel.core.inputs import Inputs
from seqkernel.core.kernels import (
    FirstKernel,
    InnerProduct,
    Letterwise,
    Matcher,
    Unnormalised,
    normalised,
)
from seqkernel.core.layers import Layer
from seqkernel.core.machine import in_threads
from seqkernel.core.notices import notify
from seqkernel.core.patches import factors, pitch_of
from seqkernel.core.tables import ScoreTables
from seqkernel.core.windows import Windows, blocks_of_windows, window_counts
from seqkernel.loops import dense

_BLOCK_SCORES = 1 << 19  # Of one layer, so that they are pooled while still in the cache.
_BLOCK_COMPARISONS = 1 << 27  # For the scan, which keeps no scores.
_MOST_SCANNED_WORDS = 32


@dataclass(frozen=True, eq=False)
class Architecture:
    """Layers from the smallest patch up. The paper counts one more: the whole input."""

    domain: Grid
    kernel: FirstKernel
    layers: tuple[Layer, ...]
    dtype: np.dtype
    normalize: bool = True  # Whether derived kernels are, before they are matched with.

    def __post_init__(self) -> None:
        if self.layers[0].extends:
            raise ValueError("the smallest patch needs templates")
        if self.layers[-1].extends and self.domain.group:
            raise ValueError("a group is pooled over, so the largest patch needs templates")


class Engine:
    """An architecture with its templates' own responses worked out, ready for inputs."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.layers = architecture.layers
        self._shifts = [
            layer.patch.translations(above.patch, layer.stride)
            for layer, above in pairwise(self.layers)
        ]
        self._factors = [factors(shifts) for shifts in self._shifts]
        self._kernels: dict[int, FirstKernel] = {}
        self._matchers: dict[int, Matcher] = {}
        self._blank_templates: dict[int, np.ndarray] = {}
        self._widths = [len(self.layers[0].patch)]  # Of what each layer sees of a patch.
        kernel, measure = architecture.kernel, 1.0
        for m, layer in enumerate(self.layers):
            if layer.extends:
                spread = len(self._shifts[m]) if m < len(self._shifts) else 1
                self._widths.append(self._widths[m] * spread)
                continue
            if m > 0:
                plain = Unnormalised(measure, layer.gamma is not None)
                kernel = InnerProduct() if architecture.normalize else plain
            templates = self.encode(m, layer.templates)
            self._kernels[m], self._blank_templates[m] = kernel, kernel.blank(templates)
            self._matchers[m] = kernel.against(templates, architecture.dtype)
            self._widths.append(len(templates))
            measure = 1 / len(templates)
            if 0 < m == len(self.layers) - 1 and (layer.templates != layer.templates[0]).any():
                self._check_resolution(templates)

    def width(self, inputs: Inputs) -> int:
        """The length of a response."""
        top = self.layers[-1]
        if not top.extends:
            return len(top.templates)
        if (inputs.shapes != inputs.shapes[0]).any():
            raise ValueError("where the largest patch has no templates, inputs must be of one size")
        view = self.architecture.domain.unfold(inputs.between(0, 1), top.patch.extent)
        return self._widths[-1] * int(window_counts(view, top.patch, top.stride).prod())

    def respond(self, inputs: Inputs, threads: int | None = None) -> np.ndarray:
        """The normalised neural response of each input, one to a row."""
        return normalised(self.pooled(inputs, threads))

    def pooled(self, inputs: Inputs, threads: int | None = None) -> np.ndarray:
        """The response before it is normalised."""
        top = self.layers[-1]
        totals = np.zeros((len(inputs), self.width(inputs)), self.architecture.dtype)
        if top.extends:
            return self._side_by_side(inputs, totals, threads)
        counts = np.zeros(len(inputs), np.int64)
        work = self._scan or self._pool_block
        blocks = self.blocks(inputs, _BLOCK_COMPARISONS if self._scan else _BLOCK_SCORES)
        for block, part in in_threads(lambda block: (block, work(block)), blocks, threads):
            seen = counts[block.owners] > 0
            merge = np.add if top.pooling.adds else np.maximum
            part[seen] = merge(part[seen], totals[block.owners[seen]])
            totals[block.owners] = part
            counts[block.owners] += np.diff(block.bounds)
        return top.pooling.finish(totals, counts[:, None])

    def _side_by_side(self, inputs: Inputs, out: np.ndarray, threads: int | None) -> np.ndarray:
        def work(block: Windows) -> np.ndarray:
            return self._seen(len(self.layers) - 1, block.values, block.pitch, block.origins())

        flat, done = out.reshape(-1), 0
        for part in in_threads(work, self.blocks(inputs), threads):
            flat[done : done + part.size] = part.reshape(-1)
            done += part.size
        return out

    def blocks(self, inputs: Inputs, scores: int = _BLOCK_SCORES) -> Iterator[Windows]:
        """The top layer's transformations, in blocks with about so many scores a layer."""
        top = self.layers[-1]
        widest = max(self._widths)
        # A block shares lower patches between its windows, so it should be much wider than one.
        budget = max(
            scores // widest // top.stride**top.patch.mask.ndim,
            8 * top.patch.extent[0] // top.stride,
            64,
        )
        for view in self.architecture.domain.views(inputs, top.patch.extent):
            yield from blocks_of_windows(view, top.patch, top.stride, min(budget, 1 << 18))

    def encode(self, m: int, patches: np.ndarray) -> np.ndarray:
        """What layer m matches, for patches given one to a row: the response of the layer below."""
        if m == 0:
            return patches
        mask = self.layers[m].patch.mask
        step = max(1, 8 * _BLOCK_SCORES // (mask.size * max(self._widths)))

        def work(start: int) -> np.ndarray:
            boxes = self.layers[m].patch.boxed(patches[start : start + step])
            origins = np.arange(len(boxes)) * mask.size
            return self._seen(m, boxes.reshape(-1), pitch_of(mask.shape), origins)

        return np.concatenate(list(in_threads(work, range(0, len(patches), step), 1)))

    def scores(
        self, m: int, values: np.ndarray, pitch: np.ndarray, origins: np.ndarray
    ) -> np.ndarray:
        """S_m: the kernel of the patch at each origin with each template of layer m."""
        patches = self._seen(m, values, pitch, origins)
        if self.layers[m].gamma is None:
            return self._matchers[m](patches)
        blank = self._kernels[m].blank(patches)
        return self._activate(m, self._matchers[m](patches), blank)

    def _seen(
        self, m: int, values: np.ndarray, pitch: np.ndarray, origins: np.ndarray
    ) -> np.ndarray:
        """The patches of layer m: bare values at the bottom, C_(m-1) above."""
        if m == 0:
            return dense.gather(values, origins, self.layers[0].patch.points @ pitch)
        if self.layers[m - 1].extends:
            inner, members = dense.compose(origins, self._shifts[m - 1] @ pitch)
            return self._seen(m - 1, values, pitch, inner)[members].reshape(len(origins), -1)
        pooling = self.layers[m - 1].pooling
        passes = []
        for shifts in self._factors[m - 1]:
            origins, members = dense.compose(origins, shifts @ pitch)
            passes.append((members, np.arange(0, len(members) + 1, len(shifts))))
        totals = pooling.lift(self.scores(m - 1, values, pitch, origins))
        for members, bounds in reversed(passes):
            totals = dense.pool(totals, members, bounds, pooling.adds)
        return pooling.finish(totals, len(self._shifts[m - 1]))

    def _check_resolution(self, responses: np.ndarray) -> None:
        """Each layer about squares the gaps 1 - K of the one below, until rounding hides them."""
        top = self.layers[-1]
        rows = normalised(responses[responses.any(axis=1)])
        if len(rows) < 2:
            return
        gap = np.square(rows - rows[0]).sum(axis=1).max() / 2 * max(2 * (top.gamma or 0), 1)
        if gap**2 < np.finfo(self.architecture.dtype).eps:
            notify(
                f"with {len(self.layers) + 1} layers, the kernel of any two inputs is closer to 1 "
                f"than {self.architecture.dtype} can resolve: use fewer layers or gamma or, for "
                "exact answers on strings, verify_theorem, occurs and distinguishing_templates"
            )

    def _activate(self, m: int, scores: np.ndarray, blank: np.ndarray) -> np.ndarray:
        scores -= 1
        scores *= 2 * (self.layers[m].gamma or 0)
        np.exp(scores, out=scores)
        scores[blank] = 0
        scores[:, self._blank_templates[m]] = 0
        return scores

    def _pool_block(self, block: Windows) -> np.ndarray:
        pooling = self.layers[-1].pooling
        scores = self.scores(len(self.layers) - 1, block.values, block.pitch, block.origins())
        return dense.pool(pooling.lift(scores), np.arange(len(scores)), block.bounds, pooling.adds)

    @cached_property
    def _scan(self) -> Callable[[Windows], np.ndarray] | None:
        """`_pool_block` by the table scan, where the architecture allows it."""
        kernel, layer = self.architecture.kernel, self.layers[0]
        if len(self.layers) > 1 or layer.patch.mask.ndim > 1 or not isinstance(kernel, Letterwise):
            return None
        tables = ScoreTables(layer.templates, kernel.letters, self.architecture.dtype)
        offsets, pooling, gamma = layer.patch.points[:, 0].copy(), layer.pooling, layer.gamma
        if tables.words > _MOST_SCANNED_WORDS:
            return None

        def filled(block: Windows) -> np.ndarray:
            """How many windows of each piece are not blank."""
            if block.values.all():
                return np.diff(block.bounds)
            blank = kernel.blank(dense.gather(block.values, block.origins(), offsets))
            return np.add.reduceat(~blank, block.bounds[:-1], dtype=np.int64)

        if not pooling.adds:
            best = tables.best(offsets)
            if gamma is None:
                return best
            return lambda block: self._activate(0, best(block), filled(block) == 0)
        if pooling.beta and gamma is None:
            return tables.exponentials(offsets, pooling.beta)
        if pooling.kind == "mean" and gamma and gamma <= 20:
            excess = tables.exponentials(offsets, 2 * gamma)
            scale = (np.exp(-2 * gamma) * ~self._blank_templates[0]).astype(tables.dtype)
            return lambda block: (
                (excess(block) + filled(block)[:, None].astype(scale.dtype)) * scale
            )
        return None
