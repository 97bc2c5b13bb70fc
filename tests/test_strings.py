"""§3 and §4 on single strings, against the float engine where it still resolves the kernel."""

import random
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqkernel import NeuralResponse, Notice, check_invariance, distinguishing_templates, occurs
from seqkernel.core.encoding import encoded
from seqkernel.core.engine import Engine
from seqkernel.theory.strings import checkerboard_partner, equivalent


def occurring(f, sizes, letters):
    """The templates t with N(f)(t) = 1. Up to length 4, all other values are below 0.9999."""
    response = NeuralResponse(sizes, "exhaustive", alphabet=letters).fit([f])
    encoding, architecture = response._fitted()
    values = Engine(architecture).pooled(encoded([f], encoding))[0]
    return {t for t, value in zip(response.templates_[-1], values, strict=True) if value > 1 - 1e-9}


@given(
    st.text("abc", min_size=1, max_size=7),
    st.text("abc", min_size=1, max_size=7),
    st.sampled_from([(1,), (1, 2), (1, 2, 3), (1, 2, 3, 4), (1, 3), (2, 4), (1, 2, 4)]),
)
def test_occurrence_is_a_response_of_one(f, g, sizes):
    in_f, in_g = occurring(f, sizes, "abc"), occurring(g, sizes, "abc")
    patches = None if len(sizes) == sizes[-1] else sizes
    templates = map("".join, product("abc", repeat=sizes[-1]))
    assert {t for t in templates if occurs(t, f, patches=patches)} == in_f
    assert distinguishing_templates(f, g, sizes[-1], patches=patches) == sorted(in_f ^ in_g)


def test_long_strings_need_no_enumeration():
    f = "".join(random.Random(0).choices("ACGT", k=400))
    g = f[:-1] + ("A" if f[-1] != "A" else "C")
    assert occurs(f[50:350][::-1], f)
    assert not occurs(g[100:], f)
    assert distinguishing_templates(f, f[::-1]) == []
    assert distinguishing_templates(f, g) == sorted([f[1:], f[:0:-1], g[1:], g[:0:-1]])
    assert occurs("ba" * 150 + "b", "c" + "ab" * 150 + "ac")
    assert distinguishing_templates("ab" * 150 + "a", "ba" * 150 + "b") == []


def test_reversal_and_the_checkerboard():
    assert equivalent("abc", "cba")
    assert not equivalent("ababa", "babab")
    assert checkerboard_partner("ababa") == "babab"
    assert [checkerboard_partner(f) for f in ("a", "abca", "abcba")] == [None] * 3


def test_the_float_engine_warns_where_it_cannot_resolve_the_kernel(recwarn):
    def gap(length):
        strings = list(map("".join, product("ab", repeat=length)))
        rows = NeuralResponse(range(1, length), "exhaustive", alphabet="ab").fit_transform(strings)
        return np.square(rows - rows[0]).sum(axis=1).max() / 2

    assert gap(6) > 1e-14
    assert not recwarn
    with pytest.warns(Notice, match="verify_theorem"):
        assert gap(7) < 1e-16


READS = ["ACGTTAGCATGC", "TTGACCAGTAGG"]


def composition(a, b):
    return sum(a.count(letter) * b.count(letter) for letter in "ACGT")


@pytest.mark.parametrize(
    ("options", "assumption", "first_kernel", "invariant"),
    [
        ({"patches": (1, 2, 4)}, (True, True, True), True, True),
        ({"patches": (3, 5)}, (True, True), False, False),
        ({"patches": (3, 5), "kernel": composition}, (True, True), True, True),
        ({"patches": (2, 4), "kernel": composition, "stride": 2}, (True, True), True, True),
        ({"patches": (2, 5), "kernel": composition, "stride": [2, 1]}, (False, True), True, False),
        ({"patches": (3,), "kernel": composition, "stride": 2}, (False,), True, False),
        ({"patches": (1, "1101"), "circular": True}, (True, False), True, False),
        ({"patches": (1, "101"), "circular": True}, (True, True), True, True),
    ],
)
def test_proposition_3_1_under_reversal(options, assumption, first_kernel, invariant):
    response = NeuralResponse(templates="exhaustive", **options).fit(READS)
    found = check_invariance(response, "reversal", READS)
    assert (found.assumption, found.first_kernel) == (assumption, first_kernel)
    assert found.response == invariant
    assert found.holds


@pytest.mark.parametrize(
    ("patch", "group", "invariant"),
    [
        (2, "square", True),
        ([[1, 1, 1]], "reflections", True),
        ([[1, 1, 1]], "quarter-turns", False),
        ([[1, 1], [1, 0]], [np.transpose], True),
        ([[1, 1], [1, 0]], "mirror", False),
    ],
)
def test_proposition_3_1_on_images(patch, group, invariant):
    images = np.random.default_rng(0).random((3, 6, 6))
    response = NeuralResponse(
        (patch, 4), 6, kernel=lambda a, b: 1 + a.sum() * b.sum(), random_state=0
    )
    found = check_invariance(response.set_params(dtype="float64").fit(images), group, images)
    assert all(found.assumption) == found.response == invariant


def test_accents_may_be_spelled_either_way_and_patches_be_an_array():
    assert occurs("é", "cafe\u0301")
    assert distinguishing_templates("café", "cafe\u0301") == []
    assert distinguishing_templates("abab", "abba", patches=np.array([1, 2])) == ["bb"]
