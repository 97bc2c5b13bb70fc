"""The spectrum, mismatch and gapped k-mer kernels, against their textbook feature maps."""

import random
from collections import Counter
from itertools import combinations, product
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from seqkernel import Notice, derived_distance, derived_kernel

pytestmark = pytest.mark.filterwarnings("ignore::seqkernel.Notice")
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
KERNELS = ["spectrum", "mismatch", "gapped"]


def reverse_complement(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def words(text, length, letters, both=False, circular=False):
    if both:
        strands = text, reverse_complement(text)
        return [word for one in strands for word in words(one, length, letters, False, circular)]
    if circular and len(text) >= length:
        text += text[: length - 1]
    found = [text[at : at + length] for at in range(len(text) - length + 1)]
    return [word for word in found if all(letter in letters for letter in word)]


def spectrum(text, letters, k, **reading):
    return Counter(words(text, k, letters, **reading))


def mismatch(text, letters, k, mismatches, **reading):
    return Counter(
        template
        for word in words(text, k, letters, **reading)
        for template in product(letters, repeat=k)
        if sum(a != b for a, b in zip(word, template, strict=True)) <= mismatches
    )


def gapped(text, letters, k, length, **reading):
    return Counter(
        pattern
        for word in words(text, length, letters, **reading)
        for pattern in combinations(enumerate(word), k)
    )


def textbook(feature_map, texts, letters, **settings):
    features = [feature_map(text, letters, **settings) for text in texts]
    names = list(set().union(*features))
    rows = np.array([[counts[name] for name in names] for counts in features], float)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)
    return rows @ rows.T


def random_texts(count, length, letters="ACGT", seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(letters, k=length)) for _ in range(count)]


@st.composite
def kernels(draw, longest):
    feature_map = draw(st.sampled_from([spectrum, mismatch, gapped]))
    sizes = {"k": (k := draw(st.integers(1, longest)))}
    if feature_map is mismatch:
        sizes["mismatches"] = draw(st.integers(0, k - 1))
    if feature_map is gapped:
        sizes["length"] = k + draw(st.integers(0, 3))
    return feature_map, sizes


def texts_of(letters):
    texts = st.text(letters, max_size=14) | st.text(letters, min_size=8, max_size=14)
    return st.lists(texts, min_size=2, max_size=4)


def check(feature_map, texts, expected, **options):
    options["kernel"] = feature_map.__name__
    np.testing.assert_allclose(derived_kernel(texts, **options), expected, atol=1e-12)
    across = derived_kernel(texts[:1], texts[1:], **options)
    np.testing.assert_allclose(across, expected[:1, 1:], atol=1e-12)


@pytest.mark.parametrize("both", [False, True])
@given(texts_of("ACGT") | texts_of("ACGTN"), kernels(4), st.booleans())
def test_dna_follows_the_definitions(both, texts, kernel, circular):
    feature_map, sizes = kernel
    expected = textbook(feature_map, texts, "ACGT", both=both, circular=circular, **sizes)
    options = {"alphabet": "dna", "both_strands": both, "circular": circular}
    check(feature_map, texts, expected, **options, **sizes)


@given(texts_of("AKLWX"), kernels(2))
def test_proteins_follow_the_definitions(texts, kernel):
    feature_map, sizes = kernel
    expected = textbook(feature_map, texts, AMINO_ACIDS, **sizes)
    check(feature_map, texts, expected, alphabet="protein", **sizes)


@given(st.sampled_from(["a", "aя", "a 語🙂"]), st.data(), kernels(4))
def test_text_follows_the_definitions(letters, data, kernel):
    feature_map, sizes = kernel
    texts = [*data.draw(texts_of(letters)), letters]
    expected = textbook(feature_map, texts, letters, **sizes)
    check(feature_map, texts, expected, alphabet="text", **sizes)


@pytest.mark.parametrize(
    ("feature_map", "letters", "sizes"),
    [
        (spectrum, "ACGT", {"k": 6}),
        (gapped, "ACGT", {"k": 6, "length": 10}),
        (spectrum, AMINO_ACIDS, {"k": 3}),
        (gapped, AMINO_ACIDS, {"k": 3, "length": 5}),
    ],
)
def test_the_defaults_follow_from_the_alphabet(feature_map, letters, sizes):
    texts = random_texts(4, 80, letters)
    check(
        feature_map, texts, textbook(feature_map, texts, letters, both=len(letters) == 4, **sizes)
    )


def test_the_default_for_proteins_is_five_with_one_mismatch():
    def neighbours(text, letters):
        return Counter(
            template
            for word in words(text, 5, letters)
            for template in {word[:at] + x + word[at + 1 :] for at in range(5) for x in letters}
        )

    texts = random_texts(4, 60, "AKLE")
    check(mismatch, texts, textbook(neighbours, texts, AMINO_ACIDS))


def test_words_are_letters():
    texts = ["the cat sat on the mat", "The cat on the mat sat", "on the cat"]
    tokens = [tuple(text.lower().split()) for text in texts]
    letters = sorted(set().union(*tokens))
    options = {"alphabet": "words", "fold_case": True}
    check(gapped, texts, textbook(gapped, tokens, letters, k=2, length=3), **options)
    check(mismatch, texts, textbook(mismatch, tokens, letters, k=3, mismatches=1), **options)


@pytest.mark.parametrize(
    ("feature_map", "sizes"),
    [(spectrum, {"k": 4}), (mismatch, {"k": 3, "mismatches": 1}), (gapped, {"k": 4, "length": 6})],
)
def test_many_inputs_with_rare_and_common_templates(feature_map, sizes):
    texts = random_texts(300, 20, "AAACGT")
    expected = textbook(feature_map, texts, "ACGT", both=True, **sizes)
    options = {"kernel": feature_map.__name__, **sizes}
    kernel = derived_kernel(texts, n_jobs=1, **options)
    np.testing.assert_allclose(kernel, expected, atol=1e-12)
    assert np.array_equal(kernel, kernel.T) and (kernel.diagonal() == 1).all()
    assert np.array_equal(kernel, derived_kernel(texts, n_jobs=3, **options))
    assert np.array_equal(kernel[:200, 150:], derived_kernel(texts[:200], texts[150:], **options))


def test_large_counts_stay_exact():
    texts = [text + "A" * 5001 for text in random_texts(40, 300)]
    expected = textbook(spectrum, texts, "ACGT", k=2, both=True)
    check(spectrum, texts, expected, k=2)
    assert derived_distance(texts[:1], texts, kernel="spectrum", k=2)[0, 0] == 0


def test_symbols_that_training_lacks():
    train, test = ["abab", "abba"], ["abcab"]
    expected = textbook(spectrum, test + train, "abc", k=2)[:1, 1:]
    np.testing.assert_allclose(derived_kernel(test, train, kernel="spectrum", k=2), expected)
    expected = textbook(mismatch, test + train, "ab", k=2, mismatches=1)[:1, 1:]
    with pytest.warns(Notice, match="1 ambiguous or unknown symbol"):
        np.testing.assert_allclose(derived_kernel(test, train, kernel="mismatch", k=2), expected)


@pytest.mark.parametrize("kernel", KERNELS)
def test_distances_and_blank_inputs(kernel):
    first, second = random_texts(2, 50)
    texts = [first, reverse_complement(first), second, "ACG", ""]
    with pytest.warns(Notice, match=r"2 records \(3, 4\)"):
        similarity = derived_kernel(texts, kernel=kernel)
    assert not similarity[3:].any()
    distance = derived_distance(texts, kernel=kernel)
    assert distance[0, 1] == 0
    np.testing.assert_allclose(distance**2, (2 - 2 * similarity) * (1 - np.eye(5)), atol=1e-12)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_support_vector_machine_finds_a_motif(kernel):
    texts, labels = random_texts(160, 40), np.arange(160) % 2
    texts[1::2] = [text[:14] + "TGACGTCATTGC" + text[26:] for text in texts[1::2]]
    train, test = texts[:100], texts[100:]
    machine = SVC(kernel="precomputed").fit(derived_kernel(train, kernel=kernel), labels[:100])
    assert machine.score(derived_kernel(test, train, kernel=kernel), labels[100:]) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "rbf"}, "one of spectrum, mismatch, gapped"),
        ({"mismatches": 1}, "needs kernel='mismatch'"),
        ({"kernel": "spectrum", "length": 8}, "is for kernel='gapped'"),
        ({"kernel": "gapped", "mismatches": 1}, "is for kernel='mismatch'"),
        ({"kernel": "spectrum", "sample": 4}, "leave out sample"),
        ({"kernel": "spectrum", "metric": "ani"}, "default kernel"),
        ({"kernel": "spectrum", "k": 0}, "whole number"),
        ({"kernel": "mismatch", "mismatches": 0.5}, "whole number"),
        ({"kernel": "mismatch", "k": 3, "mismatches": 3}, "below k"),
        ({"kernel": "mismatch", "k": 1000, "mismatches": 400}, "20,000 spaced patches"),
        ({"kernel": "gapped", "k": 7, "length": 6}, "do not fit"),
        ({"kernel": "gapped", "k": 15, "length": 30}, "20,000 spaced patches"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        derived_distance(["ACGTACGT"], **options)


def test_proteins_against_dna_are_refused():
    with pytest.raises(ValueError, match="where DNA is expected"):
        derived_kernel(random_texts(1, 80, AMINO_ACIDS), random_texts(2, 80), kernel="gapped")


@pytest.mark.parametrize(("free", "work"), [(1e4, "listing"), (1.5e5, "counting")])
def test_work_beyond_memory_is_refused(free, work, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free))
    with pytest.raises(ValueError, match=f"{work} .* of memory"):
        derived_kernel(random_texts(10, 100), kernel="gapped")
