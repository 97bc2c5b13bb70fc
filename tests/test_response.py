"""`NeuralResponse` as its users meet it."""

import io
import pickle

import numpy as np
import pytest
from Bio.Align import substitution_matrices
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from seqkernel import NeuralResponse, Notice
from seqkernel.core.alphabets import Alphabet
from seqkernel.core.substitution import letter_kernel

READS = ["ACGTTAGCATGCA", "TTGACCAGTA", "GGGCATTACAGATTACA"]


def test_strings_seqs_records_and_arrays_give_the_same():
    response = NeuralResponse((3, 6), 20, random_state=0)
    expected = response.fit_transform(READS)
    for inputs in (
        [Seq(read) for read in READS],
        (SeqRecord(Seq(read.lower())) for read in READS),
        np.array(READS),
        np.array(READS, object)[:, None],
        [list(read.replace("T", "U")) for read in READS],
    ):
        assert np.array_equal(response.fit_transform(inputs), expected)


def test_the_scale_and_type_of_images_do_not_matter():
    images = np.random.default_rng(0).integers(256, size=(4, 9, 7)).astype(np.uint8)
    response = NeuralResponse((3, 5), 10, random_state=0)
    expected = response.fit_transform(images)
    for other in (images / 255, list(images), images.tolist(), images * 1e-30, images * 1e30):
        np.testing.assert_allclose(response.fit_transform(other), expected, atol=1e-6)


def test_exhaustive_templates_come_in_the_alphabets_order():
    response = NeuralResponse((1, 2), "exhaustive", alphabet="ba").fit(["ab"])
    assert response.templates_ == [["b", "a"], ["bb", "ba", "ab", "aa"]]
    assert list(response.get_feature_names_out()) == ["t0_bb", "t1_ba", "t2_ab", "t3_aa"]


def test_sampled_templates_are_uniform_over_patches_without_unknown_letters():
    response = NeuralResponse((2,), 4000, random_state=0).fit(["AAAANNC", "GT", "N" * 5])
    assert set(response.templates_[0]) == {"AA", "GT"}
    assert response.templates_[0].count("AA") / 4000 == pytest.approx(0.75, abs=0.03)


def test_rare_usable_patches_are_found():
    image = np.zeros((200, 200))
    image[0, 0] = 3
    templates = NeuralResponse((2,), 5, random_state=0).fit([image]).templates_[0]
    assert np.array(templates).tolist() == [[[3, 0], [0, 0]]] * 5


def test_hashed_templates_are_a_share_that_does_not_depend_on_the_rest_of_the_data():
    text = "".join(np.random.default_rng(0).choice(list("ACGT"), 4000))
    every, some, of_half = (
        set(NeuralResponse((9,), share).fit([data]).templates_[0])
        for share, data in [(1.0, text), (0.25, text), (0.25, text[:2000])]
    )
    assert every == {text[at : at + 9] for at in range(len(text) - 8)}
    assert len(some) / len(every) == pytest.approx(0.25, abs=0.03)
    assert of_half == {template for template in some if template in text[:2000]}


def test_given_templates_keep_symbols_that_the_data_lacks():
    assert NeuralResponse((3,), [["dog"]]).fit(["a cat, my bat"]).templates_ == [["dog"]]


def test_one_patch_takes_its_templates_as_a_plain_list():
    response = NeuralResponse(patches=(3,), templates=["ACG", "TTA"]).fit(["ACGTTA"])
    assert response.templates_ == [["ACG", "TTA"]]


def test_a_protein_is_refused_by_a_dna_response():
    with pytest.raises(ValueError, match="record 1 is protein"):
        NeuralResponse((3,), 5).fit(READS).transform(["ACGT", "MKVLEEFILPQ"])


def test_words_are_symbols():
    response = NeuralResponse((2,), [["the cat", "a dog"]], alphabet="words")
    rows = response.fit_transform(["see the cat!", "the  dog, a bird"])
    np.testing.assert_allclose(rows, [[1, 0], [0.5**0.5, 0.5**0.5]])


@pytest.mark.filterwarnings("ignore:5 ambiguous")
def test_unknown_and_short_inputs_are_named_zero_rows():
    response = NeuralResponse((3,), 10, gamma=2, random_state=0).fit(READS)
    with pytest.warns(Notice, match=r"3 records \(1, 2, 3\)"):
        rows = response.transform([READS[0], "", "AC", "NNNNN"])
    assert np.linalg.norm(rows, axis=1) == pytest.approx([1, 0, 0, 0])


@pytest.mark.parametrize("name", ["BLOSUM62", "PAM250", "BLOSUM90"])
def test_a_substitution_matrix_becomes_a_valid_kernel(name):
    protein = Alphabet.named("protein")
    kernel = letter_kernel(name.lower(), protein)[1:, 1:]
    assert np.diag(kernel) == pytest.approx(1)
    assert kernel.min() > 0
    assert np.linalg.eigvalsh(kernel)[0] > -1e-12
    i, v, d = map(protein.symbols.index, "IVD")
    assert kernel[i, v] > 2 * kernel[i, d]
    np.testing.assert_allclose(
        letter_kernel(substitution_matrices.load(name), protein)[1:, 1:], kernel
    )


def test_a_matrix_that_is_a_kernel_is_only_normalised():
    scores = {("a", "a"): 4, ("a", "b"): 1, ("b", "b"): 1}
    assert letter_kernel(scores, Alphabet.named("ab"))[1:, 1:].tolist() == [[1, 0.5], [0.5, 1]]


@pytest.mark.parametrize("options", [{}, {"kernel": "exact"}, {"group": "reverse-complement"}])
def test_it_clones_pickles_and_joins_a_pipeline(options):
    response = NeuralResponse((3,), 30, random_state=0, **options)
    with pytest.raises(NotFittedError):
        response.transform(READS)
    pipeline = make_pipeline(clone(response), RidgeClassifier(1e-4)).fit(READS, [0, 1, 0])
    assert pickle.loads(pickle.dumps(pipeline)).predict(READS).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("options", "inputs", "message"),
    [
        ({}, "ACGTACGTACGT", "list of strings"),
        ({}, Seq("ACGTACGTACGT"), "list of strings"),
        ({}, [], "at least one"),
        ({}, io.StringIO(">a\nACGT"), "open file"),
        ({}, np.array([["ACGTACGTAC", "label"]]), "one column"),
        ({"alphabet": "protien"}, READS, "no symbol of 'protien'"),
        ({}, ["ACGTACGTACGT", None], "input 1"),
        ({}, ["ACG"], "no input is as large"),
        ({}, ["N" * 20], "blank or unknown"),
        ({}, [np.ones((9, 9)), np.full((9, 9), np.nan)], "input 1 holds NaN"),
        ({"patches": (6, 3)}, READS, "fit inside"),
        ({"patches": (0,)}, READS, "at least 1"),
        ({"patches": ("1x1",)}, READS, "mask"),
        ({"patches": (3,), "templates": [["ACG"], ["TTA"]]}, READS, "an entry for each"),
        ({"patches": (3,), "templates": [["ACGT"]]}, READS, "template 0"),
        ({"patches": (30,), "templates": "exhaustive"}, READS, "limit"),
        ({"templates": 0}, READS, "templates must be"),
        ({"kernel": "blosum"}, READS, "substitution matrix"),
        ({"kernel": lambda a, b: -1}, READS, "at least 0"),
        ({"pooling": "median"}, READS, "pooling"),
        ({"stride": 0}, READS, "stride"),
        ({"gamma": -1}, READS, "gamma"),
        ({"group": "reverse-complement"}, ["not DNA at all"], "only DNA"),
    ],
)
def test_bad_arguments_are_value_errors(options, inputs, message):
    with pytest.raises(ValueError, match=message):
        NeuralResponse(**options).fit(inputs)
