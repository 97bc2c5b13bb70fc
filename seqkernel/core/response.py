"""The neural response as a scikit-learn transformer."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from seqkernel.core.encoding import Encoding, checked, gathered, ids_of
from seqkernel.core.engine import Architecture, Engine
from seqkernel.core.machine import require_memory
from seqkernel.core.notices import notify_blank
from seqkernel.core.recipes import Recipe, presented
from seqkernel.core.sparse import SparseEngine, is_sparse


class NeuralResponse(TransformerMixin, BaseEstimator):
    """The normalised neural response of strings or images. ``A @ B.T`` is the derived kernel.

    With only `patches`, `templates`, `alphabet` and `random_state`, this is the paper's model.
    `templates`, `stride`, `pooling` and `gamma` take one value, or a list with one for each patch.

    Parameters
    ----------
    patches
        The nested patches, smallest first. The top layer is the whole input. Each is a side length
        or a mask: a string such as ``"1101"`` or ``"disc7"``, or an array of 0 and 1.
    templates
        A count, sampled from the data; ``"exhaustive"``; a share up to ``1.0`` of the data's
        distinct patches, sampled by hash; or a list of templates for each patch. None is the
        Appendix's extension step: that patch's responses are laid side by side, and not pooled.
    alphabet
        ``"dna"``, ``"protein"``, ``"text"``, ``"words"``, or the symbols. By default it is
        recognised from the data.
    kernel
        The first kernel: ``"matches"``, the share of matching positions and the default for
        strings; ``"exact"``; a substitution matrix or its name, such as ``"blosum62"``;
        ``"inner"``, the normalised inner product and the default for arrays; ``"centred"``,
        ``"histogram"`` or ``"rings"`` for images; or a function of two patches.
        With one patch and ``"exact"``, the responses of strings are a sparse matrix.
    stride
        The step of the patch's translations.
    pooling
        ``"max"``, ``"mean"``, ``"rms"``, or the sharpness of a log-mean-exp, up to 40.
    gamma
        If given, a score K becomes the Gaussian ``exp(-gamma * 2 * (1 - K))`` before pooling.
    group
        What the top layer also pools over: ``"reversal"`` or ``"reverse-complement"``; for images
        ``"mirror"``, ``"reflections"``, ``"quarter-turns"`` or ``"square"``; or a list of
        functions of an array, such as `resampling` gives.
    circular
        Whether the end of a string meets its start.
    kmeans
        Whether the smallest patch's templates are centres of k-means, and not a sample. For images.
    normalize
        False leaves the derived kernels between the layers unnormalised, as the Appendix does.
    dtype
        By default float32 if any templates are sampled, and otherwise float64.
    n_jobs
        Threads; by default all cores. The result does not depend on it.
    random_state
        Seeds the sampling of templates.

    Attributes
    ----------
    templates_
        The templates of each patch.

    Examples
    --------
    >>> response = NeuralResponse(patches=(2,), templates="exhaustive", alphabet="ab")
    >>> response.fit_transform(["aab", "bbb"]).round(2).tolist()
    [[0.63, 0.63, 0.32, 0.32], [0.0, 0.41, 0.41, 0.82]]
    """

    def __init__(
        self,
        patches: Any = (8,),
        templates: Any = 500,
        *,
        alphabet: Any = None,
        kernel: Any = None,
        stride: Any = 1,
        pooling: Any = "max",
        gamma: Any = None,
        group: Any = None,
        circular: bool = False,
        kmeans: bool = False,
        normalize: bool = True,
        dtype: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.patches = patches
        self.templates = templates
        self.alphabet = alphabet
        self.kernel = kernel
        self.stride = stride
        self.pooling = pooling
        self.gamma = gamma
        self.group = group
        self.circular = circular
        self.kmeans = kmeans
        self.normalize = normalize
        self.dtype = dtype
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "NeuralResponse":
        """Choose the templates, and work out their own responses."""
        arguments = self.get_params(deep=False)
        del arguments["n_jobs"]
        rng = generator(arguments.pop("random_state"))
        self._encoding, self._architecture = Recipe(**arguments).fit(X, rng)
        self._start_engine()
        return self

    def transform(self, X: Any) -> Any:
        """One row of norm 1 for each input, or of zeros if no patch of it matches anything."""
        check_is_fitted(self)
        data = gathered(X)
        inputs = checked(data, self._encoding)
        if isinstance(self._engine, SparseEngine):
            rows = self._engine.respond(inputs, self.n_jobs)
            blank = np.diff(rows.indptr) == 0
        else:
            size = len(inputs) * self._engine.width(inputs)
            require_memory(size * self._architecture.dtype.itemsize, "the result", "pass fewer")
            rows = self._engine.respond(inputs, self.n_jobs)
            blank = ~rows.any(axis=1)
        notify_blank(ids_of(data, blank))
        return rows

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        data = gathered(X)  # Once, since X may be an iterator.
        return self.fit(data).transform(data)

    @property
    def templates_(self) -> list[list[Any]]:
        check_is_fitted(self)
        return [
            [presented(template, layer.patch, self._encoding) for template in layer.templates]
            for layer in self._architecture.layers
        ]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The number of each template of the largest patch and, for strings, its text."""
        names = [
            f"t{number}" + (f"_{template}" if isinstance(template, str) else "")
            for number, template in enumerate(self.templates_[-1])
        ]
        return np.array(names, object)

    def _fitted(self) -> tuple[Encoding, Architecture]:
        check_is_fitted(self)
        return self._encoding, self._architecture

    def _start_engine(self) -> None:
        sparse = is_sparse(self._architecture)
        self._engine = SparseEngine(self._architecture) if sparse else Engine(self._architecture)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_engine"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.__sklearn_is_fitted__():
            self._start_engine()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_architecture")

    def __sklearn_tags__(self) -> Tags:
        return tag_inputs(super().__sklearn_tags__())


def tag_inputs(tags: Tags) -> Tags:
    """Tell scikit-learn that inputs are strings or images, not rows of features."""
    tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.three_d_array = True
    tags.input_tags.two_d_array = False
    return tags


def generator(random_state: Any) -> np.random.Generator:
    """From anything that scikit-learn or NumPy takes as a seed."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        random_state = check_random_state(random_state).randint(2**31 - 1)
    return np.random.default_rng(random_state)
