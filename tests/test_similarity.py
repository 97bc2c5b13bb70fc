"""The kernel of `compare`, and the rules that choose its settings."""

import random
import unicodedata
from dataclasses import replace

import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqkernel import Notice, derived_distance, derived_kernel, derived_tree
from seqkernel.core.alphabets import Alphabet
from seqkernel.core.recognition import Evidence
from seqkernel.core.records import Records
from seqkernel.similarity import responses
from seqkernel.similarity.embedding import embedding
from seqkernel.similarity.responses import respond
from seqkernel.similarity.settings import Options, choose
from seqkernel.similarity.sources import Source

pytestmark = pytest.mark.filterwarnings("ignore::seqkernel.Notice")
DNA, PROTEIN = Alphabet.named("dna"), Alphabet.named("protein")


def random_text(seed, length, letters="ACGT"):
    return "".join(random.Random(seed).choices(letters, k=length))


def mutated(text, rate, seed):
    rng = random.Random(seed)
    return "".join(rng.choice("ACGT".replace(x, "")) if rng.random() < rate else x for x in text)


def kmers(text, k, both=False):
    found = {text[at : at + k] for at in range(len(text) - k + 1)}
    found = {kmer for kmer in found if "N" not in kmer}
    return {min(kmer, literal.reverse_complement(kmer)) for kmer in found} if both else found


def cosines(sets):
    return [[len(a & b) / max(len(a) * len(b), 1) ** 0.5 for b in sets] for a in sets]


@given(
    st.lists(st.text("AACCGGTTN", max_size=12), min_size=1, max_size=4),
    st.integers(1, 3),
    st.booleans(),
    st.booleans(),
)
def test_the_kernel_follows_the_definition(texts, k, both, circular):
    templates = sorted(kmers(random_text(0, 2000), k, both))
    group = "reverse-complement" if both else None
    rows = literal.responses(
        literal.exact, texts, (k,), [templates], group=group, circular=circular
    )
    kernel = derived_kernel(texts, alphabet="dna", k=k, both_strands=both, circular=circular)
    np.testing.assert_allclose(kernel, rows @ rows.T, atol=1e-12)


@pytest.mark.parametrize("k", [4, 16, 21, 31, 32, 70])
@pytest.mark.parametrize("both", [False, True])
def test_long_records_share_what_their_sets_share(k, both):
    base = random_text(0, 5000)
    texts = [
        base,
        mutated(base, 0.01, 1),
        literal.reverse_complement(base),
        base[:2047] + "N" + base,
    ]
    kernel = derived_kernel(texts, k=k, both_strands=both)
    if both and k >= 32:  # Too long for one word, so both strands are read.
        texts, both = [text + "N" + literal.reverse_complement(text) for text in texts], False
    np.testing.assert_allclose(kernel, cosines([kmers(text, k, both) for text in texts]))


def test_common_and_rare_templates_add_up_over_several_blocks():
    base = random_text(0, 60)
    texts = [mutated(base, 0.1, seed) for seed in range(300)]
    expected = np.array(cosines([kmers(text, 6, True) for text in texts]))
    kernel = derived_kernel(texts, k=6, n_jobs=1)
    np.testing.assert_allclose(kernel, expected)
    assert np.array_equal(kernel, kernel.T)
    assert np.array_equal(kernel, derived_kernel(texts, k=6, n_jobs=3))
    np.testing.assert_allclose(derived_kernel(texts[:270], texts[200:], k=6), expected[:270, 200:])


@pytest.mark.parametrize("alphabet", ["text", "words"])
def test_text_shares_what_its_sets_share(alphabet):
    texts = ["नमस्ते दुनिया 🙂 café x", "दुनिया 🙂 café y", "你好 世界 café x"]
    symbols = [tuple(text.split() if alphabet == "words" else text) for text in texts]
    texts[1] = unicodedata.normalize("NFD", texts[1])
    expected = cosines([{s[at : at + 2] for at in range(len(s) - 1)} for s in symbols])
    np.testing.assert_allclose(derived_kernel(texts, alphabet=alphabet, k=2), expected)


def test_a_hashed_sample_is_a_set_of_templates():
    base = random_text(0, 20_000)
    texts = [base, mutated(base, 0.02, 1)]
    sources = [Source.of(Records.from_python(texts))]
    rows, templates = embedding(respond(sources, Options(k=15, sample=8)), sources)
    whole = [kmers(text, 15, True) for text in texts]
    assert len(templates) == pytest.approx(len(whole[0] | whole[1]) / 8, rel=0.05)
    assert (rows.toarray() > 0).tolist() == [[t in found for t in templates] for found in whole]


def test_test_and_train_kernels_are_blocks_of_one_matrix():
    train = [mutated(random_text(0, 300), 0.1, seed) for seed in range(4)]
    kernel = derived_kernel(train)
    assert np.array_equal(derived_kernel([train[2], train[0] * 40], train)[0], kernel[2])
    np.testing.assert_allclose(derived_distance(train) ** 2, 2 * (1 - kernel), atol=1e-12)


@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_the_distance_is_the_rate_of_change(rate):
    genome = random_text(0, 400_000)
    pair = [genome, mutated(genome, rate, 1)]
    assert derived_distance(pair, metric="distance")[0, 1] == pytest.approx(rate, rel=0.06)
    assert derived_distance(pair, metric="ani")[0, 1] == pytest.approx(100 - 100 * rate, abs=0.3)


def test_saturated_pairs_are_finite_and_furthest():
    texts = ["A" * 40, "AC" * 20, "A" * 20 + random_text(0, 200)]
    with pytest.warns(Notice, match=r"2 pairs \(0/1, 1/2\).*-k below 12"):
        distances = derived_distance(texts, metric="distance", k=12)
    assert distances[0, 2] < distances[0, 1] == distances[1, 2] < np.inf


def test_the_tree_has_support_where_the_data_is_clear():
    left, right = random_text(0, 900), random_text(1, 900)
    texts = [mutated(base, 0.02, seed) for seed, base in enumerate([left, left, right, right])]
    assert ")100:" in derived_tree(texts, "abcd", bootstrap=20)
    # A star has no true inner branch, so resampling must sometimes find another.
    star = [mutated(left, 0.05, seed) for seed in range(8)]
    assert derived_tree(star, bootstrap=20).count(")100:") < 3


@pytest.mark.parametrize(
    ("alphabet", "lengths", "k", "sample"),
    [
        (DNA, [300] * 3, 7, 1),
        (DNA, [16_500] * 3, 10, 1),
        (DNA, [5_000_000] * 3, 21, 256),
        (DNA, [300, 5_000_000, 5_000_000], 21, 1),
        (DNA, [300, 300, 5_000_000], 21, 1),
        (DNA, [8, 8], 4, 1),
        (PROTEIN, [400] * 3, 4, 1),
    ],
)
def test_settings_follow_the_lengths_but_not_those_too_short(alphabet, lengths, k, sample):
    for extra in ([], [0, k - 1] * 9):
        settings = choose(Options(), alphabet, *[np.array(lengths + extra)] * 2, 0)
        assert (settings.k, settings.sample) == (k, sample)


@pytest.mark.parametrize("most_kept", [10, 10**9])
def test_a_misleading_start_does_not_decide_the_settings(most_kept, monkeypatch):
    monkeypatch.setattr(responses, "MOST_KEPT", most_kept)
    for start, rest in [
        ("GATTACA" * 2, random_text(0, 30_000)),
        (random_text(0, 90_000), random_text(0, 30_000)),
        ("GATCAG", random_text(0, 300, PROTEIN.symbols)),
    ]:
        sources = [Source.of(Records.from_python([text])) for text in (start, rest, rest)]
        sources = [replace(source, name="x") for source in sources]
        one, other = respond(sources, Options()), respond(sources[::-1], Options())
        assert one.settings == other.settings
        assert sorted(one.tally.keys) == sorted(other.tally.keys)


@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        (["acgu" * 5, "N" * 500, "AC-GT.RY"], "dna"),
        (["1 gatcctccat atacaacggt atctccacct caggtttaga"], "dna"),
        (["GATTACA", "MKVLAAGIVGLLLAQWERTY*"], "protein"),
        (["mkvlaagivglllaqwertymkvlaagivglllaq", "X" * 99], "protein"),
        (["ACGTTGCA" * 9, "n/a", "?"], "dna"),
        (["ACGTTGCAAC\n"], "dna"),
        (["abab", "abba"], "text"),
        (["banana", "bandana", "cabana"], "text"),
        (["HELLO", "WORLD"], "text"),
        (["this", "seems", "fine"], "text"),
        (["A12", "C34", "T56"], "text"),
        (["WE ARE ALL IN THE SAME PLACE TIME AFTER TIME"], "text"),
        (["日本語"], "text"),
    ],
)
def test_alphabets_are_recognised(texts, kind):
    assert Evidence.of(Records.from_python(texts)).alphabet().kind == kind


def test_dna_beside_protein_is_refused():
    dna, protein = random_text(0, 200), random_text(0, 200, PROTEIN.symbols)
    with pytest.raises(ValueError, match="record 0 is DNA but record 1 is protein"):
        derived_kernel([dna, protein])
    with pytest.raises(ValueError, match="record 0 is protein"):
        derived_kernel([protein], [dna])
    assert derived_kernel([dna, protein], alphabet="protein").shape == (2, 2)


def test_a_mapping_gives_its_values_and_leaves_get_distinct_names():
    texts = {"human": random_text(0, 90), "humane": random_text(1, 90)}
    assert np.array_equal(derived_kernel(texts), derived_kernel(list(texts.values())))
    assert "humane:" in derived_tree(texts)
    assert "a_2:" in derived_tree(texts, "aa")


def test_a_matrix_that_cannot_fit_is_refused_before_the_work():
    with pytest.raises(ValueError, match="needs 32.0 TB"):
        derived_kernel(["ACGT"] * 2_000_000)
