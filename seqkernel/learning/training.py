"""Training: a linear model on each response, and then the weights that join them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from seqkernel.core.alphabets import Alphabet
from seqkernel.core.encoding import Encoding, checked, encoded, encoding_for, ids_of
from seqkernel.core.groups import reverse_complement
from seqkernel.core.image_recipes import common_grid
from seqkernel.core.inputs import Inputs
from seqkernel.core.machine import in_threads
from seqkernel.core.notices import counted, first_few, notify, notify_blank
from seqkernel.core.records import Records
from seqkernel.learning.linear import FOLDS, RIDGES, Fits, Problem, fit_linear
from seqkernel.learning.members import Member, blank_rows
from seqkernel.learning.model import Model
from seqkernel.learning.plans import Plan, Wishes, plans_for
from seqkernel.learning.stacking import equal_weights, probabilities, stack


def train(
    data: Records | Inputs,
    y: np.ndarray,
    classes: np.ndarray | None,
    costs: np.ndarray,
    wishes: Wishes,
    rng: np.random.Generator,
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Model:
    """`y` holds places in `classes` or, without classes, values. `costs` weigh the inputs."""
    encoding = _encoding(data, wishes)
    inputs = checked(data, encoding) if wishes.alphabet is None else encoded(data, encoding)
    if not inputs.values.any():
        raise ValueError("every training input is empty or unknown")
    if getattr(encoding, "kind", None) == "dna" and wishes.both_strands:
        inputs = _on_first_strand(inputs)
    problem, shift, scale = _problem(y, classes, costs)
    if getattr(encoding, "molecular", False):
        # Their labels are noisy, so more passes fit only that. A long pass also does more.
        problem = replace(problem, passes=10 if len(data) < 30_000 else 6)
    plans = plans_for(encoding, inputs, wishes)

    def fit(task: tuple[Plan, np.random.Generator]) -> tuple[Member, Fits, np.ndarray]:
        plan, rng = task
        own = inputs if plan.encoding == encoding else encoded(data, plan.encoding)
        member, rows = plan.fit(own, rng, threads)
        return member, fit_linear(rows, problem, plan.ridges, threads), blank_rows(rows)

    fitted = []
    for result in in_threads(fit, zip(plans, rng.spawn(len(plans)), strict=True), threads):
        fitted.append(result)
        if progress:
            progress(len(fitted) / len(plans))
    members, fits, blanks = zip(*fitted, strict=True)
    notify_blank(ids_of(data, np.all(blanks, axis=0)))

    held_out = np.concatenate([part.held_out for part in fits], axis=2)
    doubtful = np.repeat([plan.doubtful for plan in plans], RIDGES)
    shares, offsets, validation = _weigh(held_out, doubtful, problem, y, classes)
    joined = [
        (member, (part.weights @ share * scale).astype(np.float32))
        for member, part, share in zip(members, fits, shares.reshape(-1, RIDGES), strict=True)
        if share.any()
    ]
    return Model(
        encoding,
        tuple(member for member, _ in joined),
        tuple(weights[:-1] for _, weights in joined),
        offsets * scale + shift + sum(weights[-1] for _, weights in joined),
        classes,
        validation,
    )


def _encoding(data: Records | Inputs, wishes: Wishes) -> Encoding:
    if isinstance(data, Inputs) and wishes.alphabet is None:
        return common_grid(data)
    encoding = encoding_for(data, wishes.alphabet, discrete=False)
    if wishes.fold_case and isinstance(encoding, Alphabet) and isinstance(data, Records):
        folded = replace(encoding, symbols=None, fold_case=True)
        return encoding if encoding.molecular else folded.closed_on(data)
    return encoding


def _on_first_strand(inputs: Inputs) -> Inputs:
    """So that the strand on which a record was written changes no template and no sum."""
    pairs = zip(inputs, reverse_complement(inputs), strict=True)
    return Inputs.of([min(pair, key=np.ndarray.tobytes) for pair in pairs])


def _problem(
    y: np.ndarray, classes: np.ndarray | None, costs: np.ndarray
) -> tuple[Problem, float, float]:
    """The problem, and the shift and the scale that take its targets back to `y`.

    Folds are runs of neighbours within each class. Related records tend to stand together in a
    file, and a shuffle would reward remembering them. Values are often sorted, so they are dealt.
    """
    if classes is None:
        shift = float(np.average(y, weights=costs))
        scale = float(np.average(np.square(y - shift), weights=costs)) ** 0.5 or 1.0
        folds = (rankdata(y, "ordinal").astype(int) - 1) % FOLDS
        return Problem(((y - shift) / scale)[:, None], costs, folds, False), shift, scale
    folds = np.empty(len(y), int)
    for label in range(len(classes)):
        members = np.flatnonzero(y == label)
        folds[members] = np.arange(len(members)) * FOLDS // len(members)
    targets = np.where(y[:, None] == np.arange(len(classes)), 1.0, -1.0)
    return Problem(targets[:, 1:] if len(classes) == 2 else targets, costs, folds, True), 0.0, 1.0


def _weigh(
    held_out: np.ndarray,
    doubtful: np.ndarray,
    problem: Problem,
    y: np.ndarray,
    classes: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, dict[str, float]]:
    """Each linear model's share, the offsets, and the scores of the whole on held-out inputs."""
    sizes = np.array([len(y)]) if classes is None else np.bincount(y)
    # A class of one is unknown to the fold that holds it out, which says nothing of the models.
    usable = np.ones(len(y), bool) if classes is None else sizes[y] > 1
    if np.count_nonzero(sizes >= FOLDS) < min(len(sizes), 2):
        notify(f"too few examples to cross-validate: give at least {FOLDS} of each class")
        return equal_weights(held_out.shape[2], problem.hinge), np.zeros(held_out.shape[1]), {}
    if classes is not None and (rare := [str(name) for name in classes[sizes < FOLDS]]):
        notify(f"fewer than {FOLDS} examples of {counted(len(rare), 'label')} ({first_few(rare)})")
    targets, costs = problem.targets[usable], problem.costs[usable]
    shares, offsets = stack(held_out[usable], targets, costs, problem.hinge, doubtful)
    return shares, offsets, _validation(held_out @ shares + offsets, problem, y)


def _validation(scores: np.ndarray, problem: Problem, y: Any) -> dict[str, float]:
    if not problem.hinge:
        return {"r2": float(1 - np.square(scores - problem.targets)[:, 0] @ problem.costs / len(y))}
    accuracy = {"accuracy": float(np.mean(probabilities(scores).argmax(axis=1) == y))}
    if scores.shape[1] > 1:
        return accuracy
    ranks, positives = rankdata(scores[:, 0]), np.count_nonzero(y)
    auc = (ranks[y == 1].mean() - (positives + 1) / 2) / (len(y) - positives)
    return {"auc": float(auc)} | accuracy
