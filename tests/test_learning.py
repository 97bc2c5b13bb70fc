"""The classifier and the regressor."""

import pickle
import random

import literal
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from seqkernel import DerivedKernelClassifier, DerivedKernelRegressor, Notice
from seqkernel.core.alphabets import Alphabet
from seqkernel.core.records import Records
from seqkernel.learning import linear
from seqkernel.learning.plans import ExactPlan

DNA = Alphabet.named("dna")
MOTIFS = "ACGGTCATTG", "TTCAGGCCTA", "GGATTACCAC"


def planted(count, seed, motifs=(None, MOTIFS[0]), letters="ACGT", length=60):
    rng, texts = random.Random(seed), []
    for number in range(count):
        text, motif = "".join(rng.choices(letters, k=length)), motifs[number % len(motifs)] or ""
        at = rng.randint(0, length - len(motif))
        texts.append(text[:at] + motif + text[at + len(motif) :])
    return texts, np.arange(count) % len(motifs)


def arranged(count, seed):
    """Both classes hold the same two motifs: 12 to 24 apart, or 100 to 199."""
    rng, texts = random.Random(seed), []
    for number in range(count):
        text = rng.choices("ACGT", k=300)
        gap = rng.randint(12, 24) if number % 2 else rng.randint(100, 199)
        at = rng.randint(0, 290 - gap)
        text[at : at + 10], text[at + gap : at + gap + 10] = MOTIFS[:2]
        texts.append("".join(text))
    return texts, np.arange(count) % 2


@pytest.fixture(scope="module")
def fitted():
    return DerivedKernelClassifier().fit(*planted(200, 0))


def as_matrix(rows):
    parts = [
        sparse.csr_array(
            (rows.values[b[0] : b[-1]], rows.columns[b[0] : b[-1]], b - b[0]),
            (len(rows), rows.width),
        )
        for b in rows.bounds
    ]
    return sum(parts).toarray()


@given(st.lists(st.text("ACGTN", min_size=4, max_size=12), min_size=1, max_size=4))
def test_an_exact_member_is_the_rms_pooled_response(texts):
    texts = ["ACGTA", *texts]
    plan = ExactPlan(DNA, ("1101",), "reverse-complement")
    member, rows = plan.fit(DNA.encode(Records.from_python(texts)), None, 1)
    templates = [[a + b + c for a in "ACGT" for b in "ACGT" for c in "ACGT"]]
    expected = literal.responses(
        literal.exact, texts, ("1101",), templates, pool="rms", group="reverse-complement"
    )
    for found in rows, member.rows(DNA.encode(Records.from_python(texts))):
        np.testing.assert_allclose(
            as_matrix(found) @ as_matrix(found).T, expected @ expected.T, atol=1e-6
        )


@pytest.mark.parametrize("hinge", [False, True])
@pytest.mark.parametrize("dense", [False, True])
def test_descent_reaches_the_minimum_of_its_objective(hinge, dense, monkeypatch):
    for name, value in ("_SETTLED", 1e-6), ("_BATCH", 16):
        monkeypatch.setattr(linear, name, value)
    texts, y = planted(40, 0, length=20)
    rows = ExactPlan(DNA, (1, 2)).fit(DNA.encode(Records.from_python(texts)), None, 1)[1]
    design = np.c_[as_matrix(rows), np.ones(40)]
    targets, costs, folds = 2.0 * y - 1, np.linspace(0, 2, 40), np.arange(40) // 10
    problem = linear.Problem(targets[:, None], costs, folds, hinge, 2000)
    fits = linear.fit_linear(as_matrix(rows) if dense else rows, problem, (0.3, 1, 3), 1)

    def best(costs, ridge):
        def objective(w):
            misses = 1 - targets * (design @ w)
            return ridge * w @ w + costs @ (np.maximum(misses, 0) if hinge else misses) ** 2

        return minimize(objective, np.zeros(design.shape[1]), tol=1e-9).x

    np.testing.assert_allclose(fits.weights[:, 0, 0], best(costs, 0.3), atol=1e-3)
    held_out = design[folds == 2] @ best(costs * (folds != 2), 3)
    np.testing.assert_allclose(fits.held_out[folds == 2, 0, 2], held_out, atol=1e-3)


def test_a_motif_is_learned_on_either_strand(fitted):
    texts, y = planted(200, 1)
    scores = fitted.decision_function(texts)
    assert roc_auc_score(y, scores) > 0.98
    assert fitted.cv_scores_["auc"] > 0.98
    others = list(map(literal.reverse_complement, texts))
    np.testing.assert_allclose(fitted.decision_function(others), scores, atol=1e-4)


def test_neither_threads_nor_the_training_strand_change_the_model(fitted):
    texts, y = planted(200, 0)
    others = [literal.reverse_complement(t).lower() if i % 3 else t for i, t in enumerate(texts)]
    again = DerivedKernelClassifier(n_jobs=1).fit(others, y)
    assert np.array_equal(again.decision_function(texts), fitted.decision_function(texts))


def test_one_strand_tells_a_motif_from_its_reverse_complement():
    motifs = MOTIFS[0], literal.reverse_complement(MOTIFS[0])
    one, both = (
        DerivedKernelClassifier(both_strands=b).fit(*planted(200, 0, motifs)) for b in (False, True)
    )
    assert both.score(*planted(200, 1, motifs)) < 0.65 < 0.95 < one.score(*planted(200, 1, motifs))


def test_three_layers_see_an_arrangement_that_two_cannot():
    texts, y = arranged(300, 1)
    two, three = (
        roc_auc_score(
            y, DerivedKernelClassifier(patches=p).fit(*arranged(400, 0)).decision_function(texts)
        )
        for p in [(8,), (8, 48)]
    )
    assert abs(two - 0.5) < 0.1
    assert three >= 0.95


def test_many_classes_of_protein():
    amino, motifs = "ACDEFGHIKLMNPQRSTVWY", ("WHKCMF", "PDYYNW", "CCHEQM")
    texts, y = planted(150, 0, motifs, amino)
    classifier = DerivedKernelClassifier().fit(texts, np.array(["x", "y", "z"])[y])
    texts, y = planted(90, 1, motifs, amino)
    assert classifier.score(texts, classifier.classes_[y]) > 0.95
    assert classifier.predict_proba(texts).sum(axis=1) == pytest.approx(1)


def test_probabilities_are_calibrated_and_follow_class_weights():
    def noisy(seed):
        texts, has_motif = planted(1200, seed, length=30)
        return texts, has_motif * (np.random.default_rng(seed).random(1200) < 0.6), has_motif

    texts, _, has_motif = noisy(1)
    for weight, expected in (None, 0.6), ({0: 1, 1: 4}, 2.4 / 2.8):
        classifier = DerivedKernelClassifier(class_weight=weight).fit(*noisy(0)[:2])
        chance = classifier.predict_proba(texts)[:, 1]
        assert chance[has_motif == 1].mean() == pytest.approx(expected, abs=0.1)
        assert chance[has_motif == 0].mean() < 0.15


def test_random_labels_score_near_chance():
    texts, y = planted(600, 0, (None, None))
    classifier = DerivedKernelClassifier().fit(texts, y)
    assert classifier.cv_scores_["auc"] < 0.58
    assert np.abs(classifier.predict_proba(planted(100, 1, (None,))[0]) - 0.5).mean() < 0.08


def test_a_new_input_is_normalised_as_a_training_input_is():
    seen, new = (DNA.encode(Records.from_python([text])) for text in ("AAAC", "AAAGT"))
    member, _ = ExactPlan(DNA, (2,)).fit(seen, None, 1)
    # AA twice, and the unseen AG and GT.
    assert sorted(as_matrix(member.rows(new))[0]) == pytest.approx([0, (2 / 4) ** 0.5])


def test_a_regressor_on_little_data_does_not_overshoot():
    regressor = DerivedKernelRegressor().fit(*planted(80, 0))
    assert regressor.score(*planted(400, 1)) == pytest.approx(regressor.cv_scores_["r2"], abs=0.1)


@pytest.mark.parametrize("estimator", [DerivedKernelClassifier, DerivedKernelRegressor])
def test_an_input_of_weight_zero_is_left_out(estimator):
    (texts, y), junk = planted(40, 0), planted(9, 1)[0]
    plain = estimator().fit(texts, y)
    weighed = estimator().fit(junk + texts, [-999] * 9 + list(y), [0] * 9 + [1] * 40)
    assert weighed.cv_scores_ == plain.cv_scores_
    assert weighed.predict(junk).tolist() == plain.predict(junk).tolist()


@pytest.mark.filterwarnings("error::seqkernel.Notice")
def test_exact_templates_that_one_input_holds_are_kept():
    texts, y = planted(40, 0, (None, None))
    model = DerivedKernelClassifier(patches=12, kernel="exact", templates=500).fit(texts, y)
    assert roc_auc_score(y, model.decision_function(texts)) == 1


@pytest.mark.parametrize("container", [list, np.array])
def test_an_estimator_takes_a_plain_list_of_templates(container):
    plain, nested = (
        DerivedKernelClassifier(patches=10, templates=templates).fit(*planted(40, 0))
        for templates in (container(MOTIFS), [MOTIFS])
    )
    assert plain.predict_proba(MOTIFS).tolist() == nested.predict_proba(MOTIFS).tolist()


def test_heavier_inputs_win_a_contradiction():
    texts, y = planted(40, 0)
    model = DerivedKernelRegressor().fit(texts * 2, [*y, *(1 - y)], [20] * 40 + [1] * 40)
    assert roc_auc_score(y, model.predict(planted(40, 1)[0])) > 0.9


@pytest.mark.parametrize("weights", [{0: -1, 1: 3}, {0: 0, 1: 0}, {0: np.inf, 1: 1}])
def test_class_weights_must_be_positive(weights):
    with pytest.raises(ValueError, match="class_weight"):
        DerivedKernelClassifier(class_weight=weights).fit(*planted(8, 0))


def test_the_regressor_counts_a_motif():
    def counted(seed):
        counts = np.arange(300) % 4
        pieces = [planted(300, seed + 2 * i, (None,), length=20)[0] for i in range(4)]
        return [
            "".join(p[n] + (MOTIFS[0] if i < count else p[n][::-2]) for i, p in enumerate(pieces))
            for n, count in enumerate(counts)
        ], 1000 + 50.0 * counts

    regressor = DerivedKernelRegressor().fit(*counted(0))
    assert regressor.score(*counted(1)) == pytest.approx(regressor.cv_scores_["r2"], abs=0.1)
    assert regressor.cv_scores_["r2"] > 0.8


@pytest.mark.filterwarnings("ignore::seqkernel.Notice")
@pytest.mark.parametrize("alphabet", [None, "words"])
def test_case_counts_unless_it_is_folded(alphabet):
    texts = [f"{word} {n}, привет 🙂" for n in range(20) for word in ("straße", "STRASSE")]
    for fold, accuracy in (False, 1), (True, 0.5):
        classifier = DerivedKernelClassifier(alphabet=alphabet, fold_case=fold)
        assert classifier.fit(texts, [0, 1] * 20).score(texts, [0, 1] * 20) == accuracy


def test_two_examples_are_enough():
    with pytest.warns(Notice, match="too few examples"):
        classifier = DerivedKernelClassifier().fit(["good, fine", "awful, bad"], ["+", "-"])
    assert classifier.predict(["fine", "bad"]).tolist() == ["+", "-"]
    assert classifier.cv_scores_ == {}


def test_blank_inputs_get_the_score_of_no_evidence(fitted):
    with pytest.warns(Notice) as notices:
        scores = fitted.decision_function(["", "N" * 60])
    assert "60 ambiguous" in str(notices[0].message)
    assert "2 records (0, 1)" in str(notices[1].message)
    assert scores[0] == scores[1] == fitted._fitted().intercept[0]


def test_it_works_with_scikit_learn_and_pandas(fitted):
    texts, y = planted(60, 2)
    assert np.array_equal(
        pickle.loads(pickle.dumps(fitted)).predict_proba(texts), fitted.predict_proba(texts)
    )
    with pytest.raises(NotFittedError):
        clone(fitted).predict(texts)
    frame = pd.DataFrame(
        {"read": texts, "label": np.array(["no", "yes"])[y]}, index=range(60, 0, -1)
    )
    assert np.array_equal(fitted.predict(frame[["read"]]), fitted.predict(texts))
    pipeline = make_pipeline(FunctionTransformer(), DerivedKernelClassifier())
    grid = {"derivedkernelclassifier__patches": [(1,), (8,)]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, scoring="roc_auc", error_score="raise")
    assert list(search.fit(frame["read"], frame["label"]).best_params_.values()) == [(8,)]


@pytest.mark.parametrize(
    ("estimator", "X", "y", "message"),
    [
        (DerivedKernelClassifier(), ["ACGT", "GGCC"], [1, 1], "one class"),
        (DerivedKernelClassifier(), ["ACGT", "GGCC"], [0, 1, 1], "as many labels"),
        (DerivedKernelClassifier(), ["ACGT", "GGCC"], [0.5, 1.5], "continuous"),
        (DerivedKernelClassifier(), "ACGT", [0, 1, 0, 1], "list of strings"),
        (DerivedKernelClassifier(), ["", ""], [0, 1], "empty"),
        (DerivedKernelRegressor(), ["ACGT", "GGCC"], [0, np.nan], "target 1"),
    ],
)
def test_bad_training_data_is_refused(estimator, X, y, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, y)


def test_a_protein_is_refused_by_a_dna_model(fitted):
    with pytest.raises(ValueError, match="protein"):
        fitted.predict(["MKVLEEFILPQWRSTY"])
