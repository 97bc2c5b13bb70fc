import math
import subprocess
import sys
from collections import Counter
from decimal import Decimal, localcontext
from itertools import product

import literal
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqkernel import NeuralResponse, Notice, entropy
from seqkernel.theory import entropy_exact

CHAIN = [[0.9, 0.1], [0.25, 0.75]]
CENTERS = ["mean", "median"]
quiet = pytest.mark.filterwarnings("ignore::seqkernel.Notice")


def strings(alphabet, length):
    return ["".join(letters) for letters in product(alphabet, repeat=length)]


def figures(layer):
    return [layer.input_bits, layer.response_bits, layer.orthant_bits]


def plug_in(layer):
    return [layer.plug_in[name] for name in ("input_bits", "response_bits", "orthant_bits")]


def shannon(outcomes, weights):
    totals = Counter()
    for outcome, weight in zip(outcomes, weights, strict=True):
        totals[outcome] += weight / sum(weights)
    return -sum(float(p) * math.log2(p) for p in totals.values() if p)


def by_definition(measure, rows, center, digits=11):
    """The three entropies and the ties, from a response for each input of a measure."""
    weights, signs, ties = list(measure.values()), [], 0
    for column in zip(*rows, strict=True):
        pairs = list(zip(column, weights, strict=True))
        if center == "mean":
            centre = sum(value * weight for value, weight in pairs) / sum(weights)
        else:
            halves = (x for x in column if 2 * sum(w for y, w in pairs if y <= x) >= sum(weights))
            centre = min(halves)
        centred = [round(value - centre, digits) for value in column]
        signs.append([value > 0 for value in centred])
        ties += sum(
            value == 0 and weight > 0 for value, weight in zip(centred, weights, strict=True)
        )
    rounded = [tuple(round(value, digits) for value in row) for row in rows]
    return [shannon(x, weights) for x in (measure, rounded, zip(*signs, strict=True))], ties


def decimal_responses(length):
    """Definition 2.1 for binary strings, in the precision of the decimal context."""
    rows = {"a": [Decimal(1), Decimal(0)], "b": [Decimal(0), Decimal(1)]}
    for size in range(2, length + 1):
        kernel = {p: [sum(map(Decimal.__mul__, rows[p], rows[t])) for t in rows] for p in rows}
        pooled = {f: list(map(max, kernel[f[1:]], kernel[f[:-1]])) for f in strings("ab", size)}
        norms = {f: sum(x * x for x in row).sqrt() for f, row in pooled.items()}
        rows = {f: [x / norms[f] for x in row] for f, row in pooled.items()}
    return list(rows.values())


def markov_text(length, seed):
    draws = np.random.default_rng(seed).random(length + 1).tolist()
    state, letters = int(draws.pop() < 2 / 7), []
    for draw in draws:
        letters.append("ab"[state])
        state = int(draw < CHAIN[state][1])
    return "".join(letters)


def random_dna(length, seed=0):
    return "".join(np.random.default_rng(seed).choice(list("ACGT"), length))


def windows(texts, size):
    return [text[at : at + size] for text in texts for at in range(len(text) - size + 1)]


def test_uniform_binary_strings_of_length_8():
    found = entropy.exact("ab", 8)
    assert figures(found) == pytest.approx([8, 7.0625, 4.358673], abs=1e-6)
    assert found.discrepancy_bits == pytest.approx(8 - 4.358673, abs=1e-6)
    assert [(layer.layer, layer.ties) for layer in found.layers] == [(n, 0) for n in range(2, 9)]


@pytest.mark.parametrize("center", CENTERS)
def test_signs_that_floats_cannot_see_match_long_decimals(center):
    measure = {f: 3 ** f.count("a") for f in strings("ab", 7)}
    with localcontext(prec=120):
        expected, ties = by_definition(measure, decimal_responses(7), center, digits=100)
    top = entropy.exact("ab", 7, letters=[0.75, 0.25], center=center).layers[-1]
    assert (figures(top), top.ties) == (pytest.approx(expected), ties)


def test_ties_at_the_median_stay_ties_in_more_precision(monkeypatch):
    capped = entropy.exact("ab", 8, center="median").layers[-1]
    monkeypatch.setattr(entropy_exact, "_HEADROOM", 16)
    finer = entropy.exact("ab", 8, center="median").layers[-1]
    assert finer.precision == 4 * capped.precision
    assert (finer.orthant_bits, finer.ties) == (capped.orthant_bits, capped.ties)


def test_a_tie_is_negative_and_the_median_is_the_lower_one():
    halves = entropy.exact("ab", 2, weights={"aa": 1, "bb": 1}, center="median").layers[-1]
    assert (halves.orthant_bits, halves.ties) == (1, 2)  # The upper median would give 0 bits.
    # The medians are 1/√2 and 0, so the signs are +-, -+ and -+, and not ++, ++ and -+.
    heavy = entropy.exact("ab", 2, weights={"aa": 2, "ab": 1, "bb": 1}, center="median")
    assert heavy.orthant_bits == 1


@given(
    st.lists(st.integers(0, 5), min_size=16, max_size=16).filter(any),
    st.sampled_from([(1,), (2,), (1, 2), (1, 3), (2, 3), (1, 2, 3)]),
    st.sampled_from(CENTERS),
)
def test_exact_values_match_the_definition_and_fall_in_order(weights, patches, center):
    found = entropy.exact("ab", 4, patches=patches, weights=weights, center=center)
    templates = [strings("ab", size) for size in patches]
    for m, (layer, size) in enumerate(zip(found.layers, [*patches[1:], 4], strict=True), 1):
        measure = Counter()
        for f, weight in zip(strings("ab", 4), weights, strict=True):
            for patch in windows([f], size):
                measure[patch] += weight
        rows = literal.responses(literal.matches, list(measure), patches[:m], templates[:m])
        expected, ties = by_definition(measure, rows.tolist(), center)
        assert (figures(layer), layer.ties) == (pytest.approx(expected, abs=1e-12), ties)
        assert np.diff(figures(layer)).max() <= 1e-12


def test_independent_letters_and_chains_have_their_known_entropies():
    letter = shannon("abc", [5, 3, 2])
    assert entropy.exact("abc", 3, letters=[5, 3, 2]).input_bits == pytest.approx(3 * letter)
    rate = 5 / 7 * shannon("ab", CHAIN[0]) + 2 / 7 * shannon("ab", CHAIN[1])
    for layer in entropy.exact("ab", 5, markov=[[9, 1], [1, 3]]).layers:
        assert layer.input_bits == pytest.approx(shannon("ab", [5, 2]) + (layer.layer - 1) * rate)
    started = entropy.exact("ab", 2, markov=CHAIN, letters=[0, 1])
    assert started.input_bits == pytest.approx(shannon("ab", CHAIN[1]))


def test_a_measure_gives_the_same_however_it_is_written():
    weights = {f: 9 ** f.count("a") for f in strings("ab", 7)}
    expected = figures(entropy.exact("ab", 7, weights=weights))
    assert figures(entropy.exact("ab", 7, letters=[0.9, 0.1])) == pytest.approx(expected)
    assert figures(entropy.exact("ab", 7, markov=[[0.9, 0.1], [9, 1]])) == pytest.approx(expected)
    assert entropy.exact("TGCA", 2).templates == [list("TGCA")]


def test_exact_images():
    found = entropy.exact("01", (3, 3))
    images = np.array(list(product((0, 1), repeat=9))).reshape(-1, 3, 3)
    shown = np.lib.stride_tricks.sliding_window_view(images, (2, 2), (1, 2)).reshape(512, 4, 4)
    kinds = [frozenset(frozenset(patch) for patch in image) for image in shown.tolist()]
    assert figures(found)[:2] == pytest.approx([9, shannon(kinds, [1] * 512)])
    assert figures(found.layers[0])[:2] == pytest.approx([4, shannon("xyz", [1, 1, 14])])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"length": 11}, "shorter length"),
        ({"length": 10**9}, "shorter length"),
        ({"length": 1}, "at least 2"),
        ({"patches": [3]}, "must rise"),
        ({"alphabet": "text"}, "no fixed symbols"),
        ({"center": "mode"}, "mean"),
        ({"letters": {"0": 0.7, "1": 0.3}}, "a list"),
        ({"letters": [1]}, "2 numbers"),
        ({"letters": [2, -1]}, "negative"),
        ({"letters": [1, math.nan]}, "finite"),
        ({"markov": [[1, 1]]}, "2 rows"),
        ({"markov": [[1, 0], [0, 1]]}, "more than one stationary"),
        ({"weights": {"abc": 1}}, "'abc'"),
        ({"weights": [1] * 8, "letters": [1, 1]}, "whole measure"),
    ],
)
def test_exact_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        entropy.exact(**{"alphabet": "ab", "length": 3} | arguments)


@quiet
@settings(max_examples=40)
@given(
    st.lists(st.text("abc", min_size=6, max_size=25), min_size=1, max_size=3),
    st.sampled_from([(1,), (3,), (1, 3), (2, 4)]),
    st.integers(1, 6),
    st.sampled_from(CENTERS),
)
def test_plug_in_values_match_the_definition_and_fall_in_order(texts, patches, count, center):
    found = entropy.estimate(
        texts, 5, patches=patches, templates=count, center=center, alphabet="abc"
    )
    for m, (layer, size) in enumerate(zip(found.layers, [*patches[1:], 5], strict=True), 1):
        measure = Counter(windows(texts, size))
        rows = literal.responses(literal.matches, list(measure), patches[:m], found.templates[:m])
        expected, ties = by_definition(measure, rows.tolist(), center)
        assert (plug_in(layer), layer.ties) == (pytest.approx(expected, abs=1e-12), ties)
        assert max(*np.diff(plug_in(layer)), *np.diff(figures(layer))) <= 1e-12
        for name, (low, high) in layer.intervals.items():
            assert 0 <= low <= getattr(layer, name) <= high


@pytest.mark.parametrize("center", CENTERS)
def test_estimates_converge_to_the_exact_values_of_a_markov_source(center):
    truth = entropy.exact("ab", 5, markov=CHAIN, center=center)
    options = {"patches": (1, 2, 3, 4), "templates": "exhaustive", "alphabet": "ab"}
    errors = []
    for length in (1000, 400_000):
        found = entropy.estimate(
            [markov_text(length, 0)], 5, center=center, samples=length, **options
        )
        both = zip(found.layers, truth.layers, strict=True)
        errors.append(np.abs([np.subtract(figures(a), figures(b)) for a, b in both]).max())
    assert errors[1] < min(0.02, errors[0] / 3)


@quiet
@pytest.mark.parametrize("center", CENTERS)
def test_the_correction_removes_most_bias_and_intervals_cover_despite_overlap(center):
    truth = entropy.exact("ab", 10, patches=[3], markov=CHAIN, center=center)
    options = {"patches": [3], "templates": "exhaustive", "alphabet": "ab", "center": center}
    runs = [entropy.estimate([markov_text(3000, seed)], 10, **options) for seed in range(100)]
    tops = [run.layers[-1] for run in runs]
    bias = np.mean([top.input_bits for top in tops]) - truth.input_bits
    assert abs(bias) < (truth.input_bits - np.mean([plug_in(top)[0] for top in tops])) / 2
    for name in tops[0].intervals:
        low, high = np.transpose([top.intervals[name] for top in tops])
        assert np.mean((low <= getattr(truth, name)) & (getattr(truth, name) <= high)) >= 0.85
        assert np.mean(high - low) < 8 * np.std([getattr(top, name) for top in tops])


def test_a_small_sample_is_said_to_saturate(recwarn):
    assert not entropy.estimate([random_dna(1043)], 3).layers[-1].saturated
    assert not recwarn
    with pytest.warns(Notice, match="1,024 windows cannot show more than 10.00 bits"):
        top = entropy.estimate([random_dna(1043)], 20).layers[-1]
    assert top.saturated and top.input_bits == 10
    assert top.intervals["input_bits"][1] == pytest.approx(40)


@quiet
def test_dna_is_read_on_both_strands():
    reads = [random_dna(300, seed) for seed in range(4)]
    flipped = [*reads[:2], *map(literal.reverse_complement, reads[2:])]
    options = {"patches": (2, 3), "samples": 900}
    assert entropy.estimate(reads, 5, **options) == entropy.estimate(flipped, 5, **options)

    found = entropy.estimate(reads, 4, templates=5)
    measure = Counter(min(w, literal.reverse_complement(w)) for w in windows(reads, 4))
    rows = literal.responses(
        literal.matches, list(measure), [2], found.templates, group="reverse-complement"
    )
    assert plug_in(found.layers[0]) == pytest.approx(by_definition(measure, rows, "mean")[0])
    single = entropy.estimate(reads, 4, both_strands=False).layers[0]
    assert plug_in(single)[0] == pytest.approx(shannon(windows(reads, 4), [1] * 1188))


def test_windows_with_unknown_letters_are_left_out():
    left, right = random_dna(500), random_dna(500, 1)
    with pytest.warns(Notice, match="4 of 1,000 windows had an ambiguous"):
        gapped = entropy.estimate([f"{left}NN{right}"], 3, both_strands=False)
    assert gapped == entropy.estimate([left, right], 3, both_strands=False)


@quiet
@pytest.mark.parametrize("center", CENTERS)
def test_images_are_quantised_before_they_respond(center):
    rng = np.random.default_rng(0)
    coarse = [rng.integers(3, size=shape) * (rng.random(shape) < 0.3) for shape in ((9, 8), (5, 7))]
    grey = [np.where(image == 1, 90, image * 120) + 15 * (image == 2) for image in coarse]
    noisy = [np.abs(image - rng.integers(2, size=image.shape) * 4) for image in grey]
    options = {"patches": [2], "templates": 6, "levels": 3, "center": center}
    found = entropy.estimate(noisy, 3, **options)
    assert found == entropy.estimate([image / 255 for image in grey], 3, **options)

    views = (np.lib.stride_tricks.sliding_window_view(image, (3, 3)) for image in coarse)
    measure = Counter(tuple(row) for view in views for row in view.reshape(-1, 9).tolist())
    boxes = [np.reshape(values, (3, 3)) for values in measure]
    rows = literal.responses(literal.inner, boxes, [2], found.templates)
    assert plug_in(found.layers[0]) == pytest.approx(by_definition(measure, rows, center)[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"window": 50}, "fewer than 2 windows"),
        ({"window": 4, "patches": [4]}, "rise"),
        ({"window": 2.5}, "whole number"),
        ({"X": "ACGTACGT"}, "list of strings"),
        ({"X": np.eye(4)[None], "levels": 1}, "levels"),
    ],
)
def test_estimate_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        entropy.estimate(**{"X": ["ACGTTGCA"]} | arguments)


def test_the_fewest_templates_keep_their_share_when_used_alone():
    reads = [random_dna(20_000)]
    found = entropy.estimate(reads, 5, patches=(2, 4))
    chosen, layer = found.fewest_templates(0.8)
    assert len(chosen) == layer.templates < 20
    lower = found.templates[0]
    alone = entropy.estimate(reads, 5, patches=(2, 4), templates=[lower, chosen])
    fewer = entropy.estimate(reads, 5, patches=(2, 4), templates=[lower, chosen[:-1]])
    assert figures(alone) == pytest.approx(figures(layer))
    assert fewer.orthant_bits < 0.8 * found.orthant_bits <= alone.orthant_bits


@quiet
@pytest.mark.parametrize(("patches", "center"), [((1, 2, 3), "mean"), ((2,), "median")])
def test_exact_values_for_fewer_templates_match_the_engine(patches, center):
    found = entropy.exact("ab", 4, patches=patches, center=center)
    chosen, layer = found.fewest_templates(0.6)
    assert layer.orthant_bits >= 0.6 * found.orthant_bits and len(chosen) < 2 ** patches[-1]
    model = NeuralResponse(patches, [*found.templates[:-1], chosen], alphabet="ab")
    rows = model.fit_transform(strings("ab", 4))
    expected, ties = by_definition(dict.fromkeys(strings("ab", 4), 1), rows, center)
    assert (figures(layer), layer.ties) == (pytest.approx(expected), ties)


def test_the_plot_shows_each_layer_and_number_of_templates():
    found = entropy.exact("ab", 5)
    left, right = entropy.plot(found).axes
    for axes, layers in ((left, found.layers), (right, found.by_templates())):
        drawn = np.transpose([line.get_ydata() for line in axes.lines])
        assert drawn.tolist() == [figures(layer) for layer in layers]
    assert list(right.lines[0].get_xdata()) == [1, 2, 3, 4, 6, 8, 11, 16]


def test_the_module_is_an_attribute_of_the_package():
    code = "import seqkernel; print(seqkernel.entropy.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"seqkernel.entropy"
