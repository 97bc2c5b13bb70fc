import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from Bio import motifs as biomotifs
from Bio.Seq import reverse_complement

from seqkernel import DerivedKernelClassifier, DerivedKernelRegressor, Notice, explain, save_model
from seqkernel.core.encoding import encoded, gathered
from seqkernel.core.recipes import Recipe
from seqkernel.io.meme import write_meme
from seqkernel.learning import evidence
from seqkernel.learning.explanation import Explanation
from seqkernel.learning.members import DenseMember
from seqkernel.learning.model import Model
from seqkernel.learning.plans import ExactPlan
from seqkernel.loops.shares import among_letters
from seqkernel.plots.highlights import highlight_plot

MOTIF = "GATAAGCGGA"
STRANDS = MOTIF, reverse_complement(MOTIF)
PROTEIN = "ACDEFGHIKLMNPQRSTVWY"


def random_strings(rng, n, length, letters="ACGT"):
    return ["".join(row) for row in rng.choice(list(letters), (n, length))]


def planted(rng, n, length=60, forms=STRANDS, letters="ACGT"):
    size = len(forms[0])
    starts = rng.integers(0, length - size, n)
    strings = random_strings(rng, n, length, letters)
    pairs = enumerate(zip(strings, starts, strict=True))
    return [s[:at] + forms[i % len(forms)] + s[at + size :] for i, (s, at) in pairs], starts


def fitted(positives, negatives, names=("pos", "neg"), **settings):
    labels = [names[0]] * len(positives) + [names[1]] * len(negatives)
    return DerivedKernelClassifier(**settings).fit(positives + negatives, labels)


def share_on_motif(explanation, starts, size=10):
    peaks = np.array([scores.argmax() for scores in explanation.positions])
    return np.mean((starts <= peaks) & (peaks < starts + size))


def assert_adds_up(explanation, outputs):
    sums = [scores.sum() for scores in explanation.positions]
    np.testing.assert_allclose(sums + explanation.baselines, outputs, atol=1e-4)


@pytest.fixture(scope="module")
def dna():
    rng = np.random.default_rng(0)
    model = fitted(planted(rng, 100)[0], random_strings(rng, 100, 60), templates=256)
    return model, *planted(rng, 40)


@pytest.fixture(scope="module")
def text():
    rng = np.random.default_rng(0)
    words = ["the", "Straße", "café", "we", "go", "home", "नमस्ते", "你好", "at", "noon", "🙂"]
    keys = {"food": "Pizza", "money": "$prize$", "sport": "гол"}
    X = [" ".join(rng.permutation([*rng.choice(words, 6), key])) for key in [*keys.values()] * 20]
    return DerivedKernelClassifier().fit(X, [*keys] * 20), X, keys


def test_the_highest_scores_are_on_a_planted_motif_on_either_strand(dna):
    model, X, starts = dna
    explanation = explain(model, X)
    assert share_on_motif(explanation, starts) == 1
    assert_adds_up(explanation, model.decision_function(X))
    other = explain(model, [reverse_complement(s) for s in X])
    np.testing.assert_allclose(np.fliplr(other.positions), explanation.positions, atol=1e-5)


def test_the_planted_motif_is_the_only_motif_and_is_among_the_templates(dna):
    model, X, _ = dna
    explanation = explain(model, X)
    assert [(motif.consensus, motif.sites) for motif in explanation.motifs(3)] == [(MOTIF, 40)]
    best = [row.template for row in explanation.templates(10) if row.contribution > 0]
    assert any(MOTIF[2:8] in s or MOTIF[2:8] in reverse_complement(s) for s in best)


def test_random_inputs_have_no_motif(dna):
    assert explain(dna[0], random_strings(np.random.default_rng(1), 60, 60)).motifs() == []


def test_the_contributions_of_all_templates_add_up_to_the_mean_output(dna):
    explanation = explain(dna[0], dna[1][:3])
    total = sum(row.contribution for row in explanation.templates(10**6))
    assert total == pytest.approx(np.mean(explanation.outputs - explanation.baselines), abs=1e-4)


def test_odd_inputs_add_up_and_unknown_letters_score_nothing(dna):
    X = ["", "ACG", "N" * 30, "acgu-NN" + MOTIF * 2]
    with pytest.warns(Notice):
        explanation, outputs = explain(dna[0], X), dna[0].decision_function(X)
    assert_adds_up(explanation, outputs)
    assert explanation.symbols[3] == "ACGTNN" + MOTIF * 2
    assert not explanation.positions[2].any() and not explanation.positions[3][4:6].any()


def test_a_long_input_cut_into_blocks_scores_as_a_whole_one(dna, monkeypatch):
    X = ["".join(dna[1][:10])]
    whole = explain(dna[0], X).positions
    monkeypatch.setattr(evidence, "_BLOCK_SCORES", 1)
    monkeypatch.setattr(evidence, "_KEPT_SCORES", 0)
    np.testing.assert_allclose(explain(dna[0], X).positions, whole, atol=1e-6)


def literal_windows(string, offsets):
    """The letters of each window on both strands, and the positions that they come from."""
    forward = list(range(len(string)))
    for view, places in (string, forward), (reverse_complement(string), forward[::-1]):
        for at in range(len(string) - offsets[-1]):
            yield "".join(view[at + j] for j in offsets), [places[at + j] for j in offsets]


def model_of(member, width, rng):
    weights = rng.normal(size=(width, 1))
    return Model(member.encoding, (member,), (weights,), np.zeros(1), None, {}), weights[:, 0]


def dense_model(recipe, X, rng):
    encoding, architecture = recipe.fit(X, rng)
    member, rows = DenseMember.fit(encoding, architecture, encoded(X, encoding), 1)
    return *model_of(member, rows.shape[1], rng), rows


@pytest.mark.parametrize("pooling", ["max", "mean"])
def test_tolerant_templates_are_shared_as_defined(pooling):
    rng = np.random.default_rng(2)
    X, templates = random_strings(rng, 4, 14), random_strings(rng, 6, 4)
    recipe = Recipe("11011", [templates], "dna", pooling=pooling, group="reverse-complement")
    model, weights, rows = dense_model(recipe, X, rng)
    explanation = Explanation(model, gathered(X), None, 1)
    for string, row, found in zip(X, rows, explanation.positions, strict=True):
        expected = np.zeros(len(string))
        for template, credit in zip(templates, row * weights, strict=True):
            hits = [
                [at for at, a, b in zip(places, letters, template, strict=True) if a == b]
                for letters, places in literal_windows(string, (0, 1, 3, 4))
            ]
            if pooling == "max":
                hits = [hit for hit in hits if len(hit) == max(map(len, hits))]
            for at in sum(hits, []):
                expected[at] += credit / sum(map(len, hits))
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_exact_templates_are_shared_as_defined(dna):
    rng = np.random.default_rng(3)
    X, alphabet = random_strings(rng, 3, 20), dna[0]._fitted().encoding
    plan = ExactPlan(alphabet, ("1101",), "reverse-complement")
    member, rows = plan.fit(encoded(X, alphabet), rng, 1)
    model, weights = model_of(member, rows.width, rng)
    explanation = Explanation(model, gathered(X), None, 1)
    for string, found in zip(X, explanation.positions, strict=True):
        windows, expected = list(literal_windows(string, (0, 1, 3))), np.zeros(len(string))
        words = [letters for letters, _ in windows]
        keys = member.layers[0].keys_of(encoded(words, alphabet).values.reshape(-1, 3))
        for (word, places), column in zip(windows, member.keys[0].searchsorted(keys), strict=True):
            value = np.sqrt(words.count(word) / len(words))
            expected[places] += weights[column] * value / words.count(word) / 3
        np.testing.assert_allclose(found, expected, atol=1e-6)
    assert {row.template.count(".") for row in explanation.templates(5)} == {1}


def test_three_layers_point_at_the_motif():
    rng = np.random.default_rng(4)
    negatives = random_strings(rng, 100, 60)
    model = fitted(planted(rng, 100)[0], negatives, patches=(6, 24), templates=(256, 256))
    X, starts = planted(rng, 30)
    explanation = explain(model, X)
    assert share_on_motif(explanation, starts) >= 0.9
    assert_adds_up(explanation, model.decision_function(X))


@pytest.mark.parametrize("patches", [(3,), (3, 5)])
def test_each_pixel_has_a_score_that_turns_with_the_image(patches):
    rng = np.random.default_rng(5)
    X = rng.random((5, 9, 11)) * (rng.random((5, 9, 11)) < 0.7)
    model, weights, rows = dense_model(Recipe(patches, 20, group="square", dtype=float), X, rng)
    found = np.array(Explanation(model, gathered(X), None, 1).positions)
    turned = Explanation(model, gathered(np.rot90(X, axes=(1, 2))), None, 1)
    np.testing.assert_allclose(found.sum(axis=(1, 2)), rows @ weights, atol=1e-9)
    np.testing.assert_allclose(turned.positions, np.rot90(found, axes=(1, 2)), atol=1e-9)
    assert not found[X == 0].any()
    assert turned.templates(1)[0].template.shape == (patches[-1],) * 2


def test_cells_side_by_side_are_shared_and_named_as_defined():
    rng = np.random.default_rng(7)
    X, templates = rng.random((3, 7, 9)), rng.random((4, 3, 3))
    recipe = Recipe((3, 5), [templates, None], kernel="centred", stride=[1, 2])
    model, weights, rows = dense_model(recipe, X, rng)
    explanation = Explanation(model, gathered(X), None, 1)
    cells = [(y, x, t) for y in (0, 2) for x in (0, 2, 4) for t in range(4)]
    for at, (image, row) in enumerate(zip(X, rows, strict=True)):
        expected, fired = np.zeros(image.shape), np.zeros((*image.shape, 4))
        for (top, left, t), response, weight in zip(cells, row, weights, strict=True):
            windows = {
                (y, x): image[y : y + 3, x : x + 3]
                for y in range(top, top + 3)
                for x in range(left, left + 3)
            }
            likeness = {
                corner: np.corrcoef(window.ravel(), templates[t].ravel())[0, 1]
                for corner, window in windows.items()
            }
            y, x = max(likeness, key=likeness.get)
            terms = abs(
                (windows[y, x] - windows[y, x].mean()) * (templates[t] - templates[t].mean())
            )
            expected[y : y + 3, x : x + 3] += response * weight * terms / terms.sum()
            fired[y, x, t] += max(response, 0) * weight
        np.testing.assert_allclose(explanation.positions[at], expected, atol=1e-9)
        y, x, t = np.unravel_index(abs(fired).argmax(), fired.shape)
        first, second = explanation.firings(at, 2)
        assert first[1:] == pytest.approx((y, x, 3, 3, fired[y, x, t]))
        np.testing.assert_allclose(first.template, templates[t])
        assert abs(second.top - y) + abs(second.left - x) > 1

    two = Explanation(model, gathered(X[:2]), None, 1)
    means = rows[:2].mean(axis=0) * weights
    [best], (y, x, t) = two.templates(1), cells[abs(means).argmax()]
    assert best.match == f"nearest in rows {y + 1}-{y + 5} of 7, columns {x + 1}-{x + 5} of 9"
    np.testing.assert_allclose(best.template, templates[t])


@pytest.mark.parametrize(
    "options",
    [
        {"templates": 16},
        {"patches": ("disc5", 9), "templates": 16},
        {"patches": (5, 8, 10, 12), "templates": [8, None, None, 16]},
        {"patches": (5, 14, 15), "templates": [16, None, None]},
    ],
)
def test_evidence_is_found_on_a_mark_in_an_image_of_another_size(options):
    rng = np.random.default_rng(8)
    X = np.zeros((24, 16, 18))
    for image, upright in zip(X, [0, 1] * 12, strict=True):
        y, x = rng.integers(4, 10, 2)
        image[y : y + 1 + 3 * upright, x : x + 4 - 3 * upright] = 1
    model = DerivedKernelClassifier(**options).fit(X, [0, 1] * 12)
    large = np.zeros((48, 90))
    large[15:27, 40:45] = 1
    found = explain(model, [large, X[0], X[0, 1:14, 2:13]])
    assert [scores.shape for scores in found.positions] == [(48, 90), (16, 18), (13, 11)]
    sums = [scores.sum() for scores in found.positions]
    np.testing.assert_allclose(sums, found.outputs - found.baselines, rtol=1e-3, atol=1e-4)
    y, x = np.unravel_index(abs(found.positions[0]).argmax(), large.shape)
    assert 12 <= y < 30 and 35 <= x < 50
    [firing] = found.firings(0, 1)
    assert firing.height / 3 == firing.width / 5 == len(firing.template)
    assert 15 - firing.height <= firing.top <= 27 and 40 - firing.width <= firing.left <= 45


def test_a_protein_motif(tmp_path):
    rng = np.random.default_rng(6)
    X, starts = planted(rng, 80, 50, ("WHCDEYKM",), PROTEIN)
    model = fitted(X[:50], random_strings(rng, 50, 50, PROTEIN), templates=256)
    explanation = explain(model, X[50:])
    assert share_on_motif(explanation, starts[50:], 8) == 1
    write_meme(tmp_path / "m.txt", explanation.motifs(1), PROTEIN)
    lines = (tmp_path / "m.txt").read_text().splitlines()
    assert f"ALPHABET= {PROTEIN}" in lines and "MOTIF 1-WHCDEYKM" in lines
    assert "".join(PROTEIN[at] for at in np.loadtxt(lines[-8:]).argmax(axis=1)) == "WHCDEYKM"


def test_text_is_explained_for_each_predicted_class(text):
    model, X, keys = text
    explanation = explain(model, X)
    assert explanation.labels == [*keys] * 20
    assert_adds_up(explanation, model.decision_function(X).max(axis=1))
    for string, label, scores in zip(X, explanation.labels, explanation.positions, strict=True):
        assert len(scores) == len(string)
        assert 0 <= scores.argmax() - string.index(keys[label]) < len(keys[label])
    assert ("гол", "sport") in {(row.template, row.label) for row in explanation.templates(100)}
    assert_adds_up(explain(model, X, label="money"), model.decision_function(X)[:, 1])
    with pytest.raises(ValueError, match="DNA and protein"):
        explanation.motifs()


def test_scores_follow_the_characters_as_typed(text):
    composed = "Straße café Pizza"
    X = [composed, unicodedata.normalize("NFD", composed)]
    one, other = explain(text[0], X).positions
    np.testing.assert_allclose([*other[:10], other[10:12].sum(), *other[12:]], one, atol=1e-9)


def test_the_explained_class(dna):
    model, X, _ = dna
    against, usual = explain(model, X[:2], label="neg"), explain(model, X[:2])
    np.testing.assert_allclose(against.positions, np.negative(usual.positions))
    for classes, label in (["pos", "shuffled"], "pos"), (["ctcf", "neg"], "ctcf"), ([0, 1], 1):
        renamed = replace(model._fitted(), classes=np.array(classes))
        assert Explanation(renamed, gathered(X[:1]), None, 1).labels == [label]
    with pytest.raises(ValueError, match="its classes are neg, pos"):
        explain(model, X, label="other")


def test_a_regressor():
    X = random_strings(np.random.default_rng(7), 60, 40)
    model = DerivedKernelRegressor(templates=64).fit(X, [s.count("C") + s.count("G") for s in X])
    assert_adds_up(explain(model, X), model.predict(X))


def test_variants_are_paired_by_id_or_in_order(dna):
    model, X, _ = dna
    broken = X[0].replace(MOTIF, MOTIF[:4] + "TT" + MOTIF[6:])
    explanation = explain(model, {"a": X[0], "b": X[1]})
    same, changed = explanation.variants({"b": X[1], "a": broken})
    before, after = model.decision_function([X[0], broken])
    assert same.change == pytest.approx(0, abs=1e-6) and after < before
    assert changed[2:] == pytest.approx((before, after, after - before), abs=1e-6)
    assert explanation.variants([broken, X[1]])[0].change == pytest.approx(changed.change)
    with pytest.raises(ValueError, match="no reference is named c"):
        explanation.variants({"c": broken})


def test_variants_of_many_classes_are_log_odds(text):
    model, X, _ = text
    altered = X[0].replace("Pizza", "гол")
    [variant] = explain(model, X[:1]).variants([altered])
    chances = model.predict_proba([X[0], altered])[:, 0]
    assert variant[2:4] == pytest.approx(np.log(chances / (1 - chances)))


@pytest.mark.parametrize(("count", "length"), [(1, 0), (1, 50_000), (3, 20), (1000, 20)])
def test_the_picture_says_what_it_leaves_out(count, length):
    ids, texts = [f"$x^{n}" for n in range(count)], ["$_é" * length] * count
    scores = [np.arange(3.0 * length)] * count
    figure = highlight_plot(ids, texts, scores, np.arange(count), ["$"] * count)
    figure.draw_without_rendering()
    words = " ".join(text.get_text() for text in [*figure.texts, *figure.axes[0].texts])
    assert f"$x^{count - 1}:" in words and figure.get_figheight() < 15
    assert ("12 of 1,000" in words) == (count == 1000)
    assert ("to 150,000 of 150,000" in words) == (length == 50_000)


def fasta(path, strings):
    path.write_text("".join(f">s{n}\n{string}\n" for n, string in enumerate(strings)))


def test_the_command(dna, cli, tmp_path):
    model, X, _ = dna
    save_model(model, "model")
    fasta(tmp_path / "in.fa", X)
    files = "--plot", "p.png", "--logos", "l.svg", "--meme", "m.txt", "--top-templates", "t.tsv"
    header, *rows = map(str.split, cli("explain", "model", "in.fa", *files).stdout.splitlines())
    assert header == ["id", "position", "symbol", "score"]
    assert [row[:3] for row in rows[:60]] == [["s0", str(n), a] for n, a in enumerate(X[0], 1)]
    scores = np.ravel(explain(model, X).positions)
    np.testing.assert_allclose([float(row[3]) for row in rows], scores, rtol=1e-5)
    with (tmp_path / "m.txt").open() as stream:
        [motif] = biomotifs.parse(stream, "minimal")
    assert motif.consensus == MOTIF and motif.num_occurrences == 40
    assert len((tmp_path / "t.tsv").read_text().splitlines()) == 51
    assert (tmp_path / "p.png").stat().st_size and (tmp_path / "l.svg").stat().st_size

    fasta(tmp_path / "alt.fa", [X[0].replace(MOTIF, "A" * 10)])
    table = cli("explain", "model", "in.fa", "--variants", "alt.fa", "--class", "neg").stdout
    header, row = map(str.split, table.splitlines())
    assert header == ["id", "reference", "altered", "change"] and float(row[3]) > 0


def test_the_command_refuses_motifs_of_text_before_it_writes(text, cli, tmp_path):
    save_model(text[0], "model")
    (tmp_path / "in.txt").write_text("we go home\n")
    result = cli("explain", "model", "in.txt", "--meme", "m.txt", "-o", "out.tsv", status=1)
    assert "DNA and protein" in result.stderr and not (tmp_path / "out.tsv").exists()
    header = cli("explain", "model", "in.txt").stdout.splitlines()[0]
    assert header.split() == ["id", "position", "symbol", "score", "class"]


@pytest.mark.parametrize("paying", [0.005, 0.5])
def test_credit_goes_to_letters_by_their_likeness_however_few_templates_pay(paying):
    rng = np.random.default_rng(0)
    likeness, patches = rng.random((5, 3, 900), np.float32), rng.integers(5, size=(7, 3))
    credit = (rng.normal(size=(7, 900)) * (rng.random((7, 900)) < paying)).astype(np.float32)
    terms = likeness[patches, np.arange(3)]
    expected = (terms / terms.sum(axis=1, keepdims=True) * credit[:, None]).sum(axis=2)
    np.testing.assert_allclose(among_letters(credit, patches, likeness), expected, atol=1e-4)
