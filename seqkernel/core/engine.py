"""Algorithm 1: the neural response, bottom-up, with every patch of an input scored only once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from seqkernel.core.domains import Grid
from seqkernel.core.inputs import Inputs
from seqkernel.core.kernels import FirstKernel, InnerProduct, Letterwise, Matcher, normalised
from seqkernel.core.layers import Layer
from seqkernel.core.machine import in_threads
from seqkernel.core.notices import notify
from seqkernel.core.patches import factors, pitch_of
from seqkernel.core.tables import ScoreTables
from seqkernel.core.windows import Windows, blocks_of_windows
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


class Engine:
    """An architecture with its templates' own responses worked out, ready for inputs."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.layers = architecture.layers
        self._kernels = [architecture.kernel] + [InnerProduct()] * (len(self.layers) - 1)
        self._shifts = [
            layer.patch.translations(above.patch, layer.stride)
            for layer, above in pairwise(self.layers)
        ]
        self._factors = [factors(shifts) for shifts in self._shifts]
        self._matchers: list[Matcher] = []
        self._blank_templates: list[np.ndarray] = []
        for m, layer in enumerate(self.layers):
            templates = self.encode(m, layer.templates)
            self._matchers.append(self._kernels[m].against(templates, architecture.dtype))
            self._blank_templates.append(self._kernels[m].blank(templates))
        if len(self.layers) > 1:
            self._check_resolution(templates)

    def respond(self, inputs: Inputs, threads: int | None = None) -> np.ndarray:
        """The normalised neural response of each input, one to a row."""
        return normalised(self.pooled(inputs, threads))

    def pooled(self, inputs: Inputs, threads: int | None = None) -> np.ndarray:
        """The response before it is normalised."""
        top = self.layers[-1]
        totals = np.zeros((len(inputs), len(top.templates)), self.architecture.dtype)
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

    def blocks(self, inputs: Inputs, scores: int = _BLOCK_SCORES) -> Iterator[Windows]:
        """The top layer's transformations, in blocks with about so many scores a layer."""
        top = self.layers[-1]
        widest = max(max(layer.templates.shape) for layer in self.layers)
        # A block shares lower patches between its windows, so it should be much wider than one.
        budget = max(scores // widest // top.stride, 8 * top.patch.extent[0] // top.stride, 64)
        for view in self.architecture.domain.views(inputs, top.patch.extent):
            yield from blocks_of_windows(view, top.patch, top.stride, min(budget, 1 << 18))

    def encode(self, m: int, patches: np.ndarray) -> np.ndarray:
        """What layer m matches, for patches given one to a row: the response of the layer below."""
        if m == 0:
            return patches
        mask = self.layers[m].patch.mask
        step = max(1, 8 * _BLOCK_SCORES // (mask.size * len(self.layers[m - 1].templates)))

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
        rows = normalised(responses[~self._blank_templates[-1]])
        if len(rows) < 2 or (top.templates == top.templates[0]).all():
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
