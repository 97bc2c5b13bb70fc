"""The classifier and the regressor, in scikit-learn's conventions."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from seqkernel.core.encoding import gathered
from seqkernel.core.response import generator, tag_inputs
from seqkernel.learning.model import Model
from seqkernel.learning.plans import Wishes
from seqkernel.learning.stacking import probabilities
from seqkernel.learning.training import train


class _Estimator(BaseEstimator):
    _model: Model

    def __init__(
        self,
        *,
        patches: Any = None,
        templates: Any = None,
        kernel: Any = None,
        alphabet: Any = None,
        both_strands: bool = True,
        fold_case: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.patches = patches
        self.templates = templates
        self.kernel = kernel
        self.alphabet = alphabet
        self.both_strands = both_strands
        self.fold_case = fold_case
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit each response, and weigh them all by cross-validation on these data."""
        return self._fit(X, y, sample_weight)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, progress: Callable[[float], None] | None = None
    ) -> Self:
        data, y = gathered(X), column_or_1d(y, warn=True)
        costs = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        if len(y) != len(data):
            raise ValueError(f"{len(data)} inputs need as many labels, not {len(y)}")
        if costs.shape != y.shape:
            raise ValueError(f"sample_weight must list a weight for each of the {len(y)} inputs")
        if not (np.isfinite(costs) & (costs >= 0)).all() or not costs.any():
            raise ValueError("sample_weight must be finite, at least 0, and not all 0")
        if not costs.all():  # They must have no say in templates, folds or scores either.
            kept = np.flatnonzero(costs)
            parts: Any = [data.between(at, at + 1) for at in kept.tolist()]
            data, y, costs = type(data).joined(parts), y[kept], costs[kept]
        y, classes, costs = self._targets(y, costs)
        wishes = Wishes(**{field.name: getattr(self, field.name) for field in fields(Wishes)})
        rng = generator(self.random_state)
        self._model = train(
            data, y, classes, costs / costs.mean(), wishes, rng, self.n_jobs, progress
        )
        return self

    def _targets(
        self, y: np.ndarray, costs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        raise NotImplementedError

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self._model

    def _scores(self, X: Any) -> np.ndarray:
        return self._fitted().scores(gathered(X), self.n_jobs)

    @property
    def cv_scores_(self) -> dict[str, float]:
        return dict(self._fitted().validation)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        return tag_inputs(super().__sklearn_tags__())


class DerivedKernelClassifier(ClassifierMixin, _Estimator):
    """Classifies DNA, proteins or text by several neural responses, with nothing to tune.

    Parameters
    ----------
    patches
        By default, several responses suit the kind of data. Given patches make one instead, such
        as ``(8, 48)`` for three layers, which see how 8-mers are arranged within 48 letters.
    templates
        How many to sample for each mismatch-tolerant response, or for each of `patches`.
    kernel
        The first kernel of those responses, as in `NeuralResponse`.
    alphabet
        As in `NeuralResponse`. By default it is recognised from the data.
    both_strands
        Whether DNA is also read as its reverse complement.
    fold_case
        Whether the case of text is ignored.
    class_weight
        ``"balanced"``, or a weight for each class.
    n_jobs
        Threads; by default all cores. The result does not depend on it.
    random_state
        Seeds the sampling of templates.

    Attributes
    ----------
    classes_
        The labels, sorted.
    cv_scores_
        The cross-validated ``"accuracy"`` and, for two classes, ``"auc"``.
    """

    def __init__(
        self,
        *,
        patches: Any = None,
        templates: Any = None,
        kernel: Any = None,
        alphabet: Any = None,
        both_strands: bool = True,
        fold_case: bool = False,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            patches=patches,
            templates=templates,
            kernel=kernel,
            alphabet=alphabet,
            both_strands=both_strands,
            fold_case=fold_case,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.class_weight = class_weight

    @property
    def classes_(self) -> Any:
        return self._fitted().classes

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of the second of two classes, or else a score for each class."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities, calibrated on held-out training data."""
        return probabilities(self._scores(X))

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _targets(
        self, y: np.ndarray, costs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        check_classification_targets(y)
        classes, places = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"all examples are of the one class '{classes[0]}': give two or more")
        weights = compute_sample_weight(self.class_weight, y)
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise ValueError(f"class_weight must be finite and above 0, not {self.class_weight!r}")
        return places, classes, costs * weights


class DerivedKernelRegressor(RegressorMixin, _Estimator):
    """Predicts a number, with the responses and the arguments of `DerivedKernelClassifier`.

    Attributes
    ----------
    cv_scores_
        The cross-validated ``"r2"``.
    """

    def predict(self, X: Any) -> np.ndarray:
        return self._scores(X)[:, 0]

    def _targets(
        self, y: np.ndarray, costs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        values = y.astype(float)
        if not np.isfinite(values).all():
            raise ValueError(f"target {np.argmin(np.isfinite(values))} is not a finite number")
        return values, None, costs
