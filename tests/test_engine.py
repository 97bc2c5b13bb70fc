"""Every tuned path against Definition 2.1."""

import math
import random

import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from seqkernel import NeuralResponse
from seqkernel.core import engine
from seqkernel.core.alphabets import Alphabet
from seqkernel.core.substitution import letter_kernel

pytestmark = pytest.mark.filterwarnings("ignore::seqkernel.Notice")

DNA_SCORES = [[5, -4, -1, -4], [-4, 5, -4, -1], [-1, -4, 5, -4], [-4, -1, -4, 5]]
DNA_KERNEL = letter_kernel(DNA_SCORES, Alphabet.named("dna"))[1:, 1:]
KERNELS = {
    "matches": ("matches", literal.matches),
    "exact": ("exact", literal.exact),
    "matrix": (
        DNA_SCORES,
        literal.on_letters(lambda a, b: DNA_KERNEL["ACGT".index(a), "ACGT".index(b)]),
    ),
}
STRING_PATCHES = [(1,), (3,), ("1101",), (2, 4), ("101", 5), (2, "110111"), (1, 2, 4), (2, 3, 5)]
CROSS = [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
DISC = [[0, 1, 1, 0], [1, 1, 1, 1], [1, 1, 1, 1], [0, 1, 1, 0]]
IMAGE_PATCHES = [
    (2,),
    (CROSS,),
    ([[1, 1, 1]],),
    (2, 3),
    (CROSS, 4),
    ([[1, 1], [0, 1]], 3),
    (DISC, 5),
    (1, 2, 3),
    (2, 3, 4),
]


def dense(rows):
    return rows.toarray() if sparse.issparse(rows) else rows


def random_dna(seed, length, letters="ACGT"):
    return "".join(random.Random(seed).choices(letters, k=length))


@st.composite
def layer_options(draw, layers):
    def each(*choices):
        return draw(st.lists(st.sampled_from(choices), min_size=layers, max_size=layers))

    return {
        "stride": each(1, 1, 2, 3),
        "pool": each("max", "max", "mean", "rms", 4.0),
        "gamma": each(None, None, 1.5),
    }


@st.composite
def string_cases(draw):
    patches = draw(st.sampled_from(STRING_PATCHES))
    sizes = [len(literal.points_of(patch, 1)) for patch in patches]
    letters = st.sampled_from("AAACCCGGTTN")
    templates = [
        draw(st.lists(st.text(letters, min_size=size, max_size=size), min_size=1, max_size=4))
        for size in sizes
    ]
    options = draw(layer_options(len(patches)))
    options["group"] = draw(st.sampled_from([None, "reversal", "reverse-complement"]))
    options["circular"] = draw(st.booleans())
    inputs = draw(st.lists(st.text(letters, max_size=14), min_size=1, max_size=4))
    return inputs, patches, templates, options


@st.composite
def image_cases(draw):
    patches = draw(st.sampled_from(IMAGE_PATCHES))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    filled = draw(st.sampled_from([0.2, 1.0]))

    def image(shape):
        return rng.random(shape) * (rng.random(shape) < filled)

    shapes = [(patch, patch) if isinstance(patch, int) else np.shape(patch) for patch in patches]
    templates = [[image(shape) for _ in range(3)] for shape in shapes]
    sizes = draw(st.lists(st.tuples(st.integers(1, 7), st.integers(1, 7)), min_size=1, max_size=3))
    return [image(size) for size in sizes], patches, templates, draw(layer_options(len(patches)))


def tuned(inputs, patches, templates, pool="max", **options):
    return dense(NeuralResponse(patches, templates, pooling=pool, **options).fit_transform(inputs))


def test_a_case_worked_by_hand():
    # Against the templates ab and bb, the 2-mers aa, ab, ba, bb score
    # (1/2, 0), (1, 1/2), (0, 1/2), (1/2, 1). So the 3-mers have the responses
    # aab: (1, 1/2), aba: (1, 1/2), baa: (1/2, 1/2), bbb: (1/2, 1).
    # Against the templates aab and bbb, aab and aba score (1, 4/5), baa 3/√10 twice, bbb (4/5, 1).
    # The string abaa holds aba and baa, so it responds (1, 3/√10), and bbbb responds (4/5, 1).
    templates = [["ab", "bb"], ["aab", "bbb"]]
    kernel = (4 / 5 + 3 / math.sqrt(10)) / math.sqrt((1 + 9 / 10) * (16 / 25 + 1))
    rows = NeuralResponse((2, 3), templates, alphabet="ab").fit_transform(["abaa", "bbbb"])
    assert rows[0] == pytest.approx(np.array([1, 3 / math.sqrt(10)]) / math.sqrt(1.9))
    assert rows[0] @ rows[1] == pytest.approx(kernel)

    oracle = literal.definition(literal.matches, 1, (2, 3), templates)
    f, g = literal.function("abaa"), literal.function("bbbb")
    assert oracle.response(3, f) == pytest.approx([1, 3 / math.sqrt(10)])
    assert oracle.normalised_kernel(3, f, g) == pytest.approx(kernel)
    assert oracle.distance(3, f, g) == pytest.approx(np.linalg.norm(rows[0] - rows[1]))


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-10), ("float32", 2e-5)])
@given(case=string_cases())
def test_strings_follow_the_definition(name, dtype, tolerance, case):
    inputs, patches, templates, options = case
    kernel, first = KERNELS[name]
    rows = tuned(inputs, patches, templates, kernel=kernel, alphabet="dna", dtype=dtype, **options)
    expected = literal.responses(first, inputs, patches, templates, **options)
    assert rows.dtype == dtype
    np.testing.assert_allclose(rows, expected, atol=tolerance)


@given(image_cases())
def test_images_follow_the_definition(case):
    inputs, patches, templates, options = case
    expected = literal.responses(literal.inner, inputs, patches, templates, **options)
    np.testing.assert_allclose(tuned(inputs, patches, templates, **options), expected, atol=1e-10)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("k", [5, 15, 16, 33])
@pytest.mark.parametrize(("pool", "gamma"), [("max", None), ("max", 2), ("mean", 2), (8.0, None)])
def test_long_patches_and_several_tiles_follow_the_definition(name, k, pool, gamma):
    inputs = [random_dna(0, k + 6), random_dna(1, k + 3, "ACGTN"), "N" * (k + 1)]
    templates = [[inputs[0][2 : 2 + k], *(random_dna(seed, k) for seed in range(2, 270))]]
    kernel, first = KERNELS[name]
    rows = tuned(inputs, (k,), templates, pool, gamma=gamma, kernel=kernel, alphabet="dna")
    expected = literal.responses(first, inputs, (k,), templates, pool=pool, gamma=gamma)
    np.testing.assert_allclose(rows, expected, atol=1e-10)


@pytest.mark.parametrize("pool", ["max", "mean", 3.0])
@pytest.mark.parametrize("stride", [1, 3])
def test_inputs_cut_into_blocks_follow_the_definition(pool, stride, monkeypatch):
    blocks = engine.blocks_of_windows
    monkeypatch.setattr(engine, "blocks_of_windows", lambda *given: blocks(*given[:-1], 3))
    rng = np.random.default_rng(0)
    strings = [random_dna(seed, length) for seed, length in enumerate([30, 2, 7, 19])]
    images = [rng.random(shape) for shape in [(9, 5), (4, 5), (7, 8)]]
    for first, inputs, patches in [
        (literal.matches, strings, (4,)),
        (literal.matches, strings, (2, 5)),
        (literal.inner, images, (2, 3)),
    ]:
        response = NeuralResponse(patches, 5, pooling=pool, stride=stride, random_state=0)
        rows = response.fit_transform(inputs)
        expected = literal.responses(first, inputs, patches, response.templates_, stride, pool)
        np.testing.assert_allclose(rows, expected, atol=1e-5)


def test_more_than_256_symbols_follow_the_definition():
    rng = random.Random(0)
    symbols = [chr(0x4E00 + number) for number in range(300)] + ["🙂"]
    inputs = ["".join(symbols), *("".join(rng.choices(symbols[-5:], k=9)) for _ in range(3))]
    templates = [[inputs[0][at : at + 3] for at in range(299)]]
    for name in ("matches", "exact"):
        expected = literal.responses(KERNELS[name][1], inputs, (3,), templates)
        np.testing.assert_allclose(
            tuned(inputs, (3,), templates, kernel=name), expected, atol=1e-10
        )


def test_a_users_kernel_follows_the_definition():
    def shared_letters(a, b):
        return float(sum(a.count(letter) * b.count(letter) for letter in "ab"))

    def first(f, g):
        return shared_letters([value for _, value in f], [value for _, value in g])

    inputs, templates = ["abbab", "aaaab", "bbbb"], [["aab", "bbb", "aaa"], ["abab", "bbba"]]
    np.testing.assert_allclose(
        tuned(inputs, (3, 4), templates, kernel=shared_letters),
        literal.responses(first, inputs, (3, 4), templates),
    )


@given(st.one_of(string_cases(), image_cases()))
def test_the_kernel_is_symmetric_and_semidefinite_with_a_unit_diagonal(case):
    inputs, patches, templates, options = case
    alphabet = "dna" if isinstance(inputs[0], str) else None
    response = NeuralResponse(patches, templates, alphabet=alphabet, pooling=options.pop("pool"))
    response.set_params(**options).fit(inputs)
    kernel = np.hstack([response.transform(inputs) @ response.transform([f]).T for f in inputs])
    np.testing.assert_allclose(kernel, kernel.T, atol=1e-12)
    np.testing.assert_allclose(np.diag(kernel), kernel.any(axis=1), atol=1e-12)
    assert np.linalg.eigvalsh(kernel)[0] > -1e-12


@pytest.mark.parametrize("kernel", ["matches", "exact"])
@given(case=string_cases())
def test_pooling_over_both_strands_is_strand_invariant(kernel, case):
    inputs, patches, templates, options = case
    options |= {"group": "reverse-complement", "alphabet": "dna", "kernel": kernel}
    others = list(map(literal.reverse_complement, inputs))
    np.testing.assert_allclose(
        tuned(inputs, patches, templates, **options),
        tuned(others, patches, templates, **options),
        atol=1e-12,
    )


@pytest.mark.parametrize(
    ("patch", "stride", "invariant"),
    [(3, 1, True), ("101", 1, True), ("1101", 1, False), (3, 2, False)],
)
def test_an_invariant_first_kernel_is_enough_only_under_condition_11(patch, stride, invariant):
    def either_strand(a, b):
        return float(a in (b, literal.reverse_complement(b)))

    text = random_dna(0, 12)
    response = NeuralResponse((patch,), "exhaustive", kernel=either_strand, stride=stride)
    one, other = response.fit_transform([text, literal.reverse_complement(text)])
    assert np.allclose(one, other) == invariant


@given(st.text("ACGT", min_size=6, max_size=20), st.integers(0, 20))
def test_a_circular_string_has_no_start(text, turn):
    turn %= len(text)
    response = NeuralResponse((2, 5), 8, alphabet="dna", circular=True, random_state=0)
    one, other = response.fit_transform([text, text[turn:] + text[:turn]])
    np.testing.assert_allclose(one, other, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [{"patches": (9,), "pooling": 5.0}, {"patches": (4, 12)}, {"patches": (6,), "kernel": "exact"}],
)
def test_threads_do_not_change_a_bit(options):
    inputs = [random_dna(seed, 3000) for seed in range(100)]
    one, three = (
        dense(
            NeuralResponse(templates=300, n_jobs=n, random_state=0, **options).fit_transform(inputs)
        )
        for n in (1, 3)
    )
    assert np.array_equal(one, three)
