import json
import math
from dataclasses import replace
from decimal import Decimal
from itertools import combinations, product

import literal
import networkx
import numpy as np
import pytest
from flint import arb, arb_mat, ctx
from hypothesis import given
from hypothesis import strategies as st

from seqkernel import verify_theorem
from seqkernel.core.definition import Definition, LiteralLayer
from seqkernel.theory import balls, checker, refinement
from seqkernel.theory.certificate import certify
from seqkernel.theory.exhaustive import Exhaustive
from seqkernel.theory.refinement import refine

GAPS = {3: "1.0265e-2", 4: "1.2432e-4", 5: "1.0870e-7", 6: "1.9958e-14", 7: "3.5231e-26"}
GAPS |= {8: "9.1580e-47", 9: "3.9918e-89"}


@st.composite
def architectures(draw, most=300):
    """Strings or images, with any patches and any translations."""
    letters = draw(st.integers(2, 3))
    shapes = [*((n,) for n in range(2, 9)), (2, 2), (2, 3), (3, 2), (2, 4), (3, 3)]
    shape = draw(st.sampled_from([s for s in shapes if letters ** math.prod(s) <= most]))
    sides = [patch[0] for patch in Exhaustive.of(letters, shape).shapes[:-1]]
    whole = Exhaustive.of(letters, shape, sorted(draw(st.sets(st.sampled_from(sides), min_size=1))))
    shifts = (
        draw(st.just(each) | st.sets(st.sampled_from(each), min_size=1)) for each in whole.shifts
    )
    return replace(whole, shifts=tuple(tuple(sorted(each)) for each in shifts))


def functions(letters, shape):
    points = list(np.ndindex(shape))
    everything = product(range(letters), repeat=len(points))
    return [tuple(zip(points, values, strict=True)) for values in everything]


def restrictions(patch, shifts):
    return lambda f: [
        tuple((at, dict(f)[tuple(np.add(at, shift))]) for at in np.ndindex(patch))
        for shift in shifts
    ]


def literal_responses(architecture):
    spaces = [functions(architecture.letters, shape) for shape in architecture.shapes]
    layers = [
        LiteralLayer(spaces[m], restrictions(architecture.shapes[m], shifts))
        for m, shifts in enumerate(architecture.shifts)
    ]
    oracle = Definition(literal.matches, layers)
    for m, space in enumerate(spaces[1:], 2):
        rows = np.array([oracle.response(m, f) for f in space])
        yield rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize(("alphabet", "longest"), [("ab", 18), ("abc", 11), ("ACGT", 9)])
def test_theorem_4_1(alphabet, longest):
    a = len(alphabet)
    for n in range(1, longest + 1):
        report = verify_theorem(alphabet, n)
        checkerboards = a * (a - 1) // 2 if n % 2 and n >= 3 else 0
        assert report.holds and report.strings == a**n
        assert report.classes == (a**n + a ** math.ceil(n / 2)) // 2 - checkerboards
        assert report.certified is report.min_gap is None


@pytest.mark.parametrize(("length", "gap"), GAPS.items())
def test_certified_gaps(length, gap):
    report = verify_theorem("ab", length, certify=True)
    assert report.holds and report.certified
    assert f"{report.min_gap:.4e}" == gap


def test_the_smallest_certified_cases():
    assert verify_theorem("ab", 1, certify=True).min_gap == 1
    assert float(verify_theorem("ab", 2, certify=True).min_gap) == pytest.approx(1 - 0.5**0.5)
    assert verify_theorem("abc", 5, certify=True).certified


@given(architectures())
def test_proposition_4_1(architecture):
    certificate = certify(architecture)
    assert certificate.proved and all(gap > 0 for gap in certificate.gaps)
    assert list(certificate.labels) == [labels.tolist() for labels in refine(architecture)]


@given(architectures(most=32))
def test_balls_and_classes_follow_the_literal_definition(architecture):
    routes = balls.responses(architecture, 64), list(refine(architecture))[1:]
    for expected, response, labels in zip(literal_responses(architecture), *routes, strict=True):
        np.testing.assert_allclose(np.array(response.tolist(), float), expected, atol=1e-12)
        # These sizes are small enough for floats: responses that differ, differ by far more.
        equal = np.abs(expected[:, None] - expected).max(axis=2) < 1e-11
        assert labels.dtype == np.uint32
        assert labels.tolist() == np.unique(equal.argmax(axis=1), return_inverse=True)[1].tolist()


def test_coarse_balls_enclose_fine_ones_and_leave_the_precision_alone():
    architecture, before = Exhaustive.of(2, 7), ctx.prec
    coarse, fine = balls.responses(architecture, 24), balls.responses(architecture, 500)
    for wide, narrow in zip(coarse, fine, strict=True):
        assert wide.contains(narrow) and wide[0, 0].is_finite() and ctx.prec == before


@pytest.mark.parametrize("patches", [None, [1, 2, 4], [1, 2, 3, 4, 5, 6, 7], [3, 9]])
def test_blocks_and_threads_change_nothing(patches, monkeypatch):
    def outcome(threads):
        labels = list(refine(Exhaustive.of(2, 11, patches), threads))[-1]
        return labels.tolist(), verify_theorem("ab", 11, patches=patches, n_jobs=threads)

    whole = outcome(1)
    monkeypatch.setattr(refinement, "_BLOCK", 1)
    assert outcome(3) == whole


def test_too_little_precision_proves_nothing():
    certificate = certify(Exhaustive.of(2, 7), max_precision=53)
    assert not certificate.proved and len(certificate.gaps) < 7


def test_the_precision_rises_as_needed(monkeypatch):
    honest = balls.responses
    monkeypatch.setattr(balls, "responses", lambda a, precision: honest(a, precision // 4))
    certificate = certify(Exhaustive.of(2, 7))
    assert certificate.precision > 128 and f"{certificate.gaps[-1]:.4e}" == GAPS[7]


def test_the_certificate_fails_on_a_kernel_that_breaks_proposition_4_1(monkeypatch):
    def blind(architecture, precision):  # One template, so all responses are collinear.
        return (arb_mat([[arb(1)]] * architecture.count(m)) for m in (1, 2))

    monkeypatch.setattr(balls, "responses", blind)
    report = verify_theorem("ab", 3, certify=True)
    assert not report.holds and report.certified is False and report.min_gap is None


def test_the_certificate_catches_a_wrong_refinement(monkeypatch):
    def wrong(architecture, threads):
        return refine(Exhaustive.of(2, 4, [1, 2]), threads)

    monkeypatch.setattr(checker, "refine", wrong)
    assert verify_theorem("ab", 4, certify=True).certified is False


def test_patches_1_2_4_break_the_conclusion():
    report = verify_theorem("ab", 8, patches=[1, 2, 4], certify=True)
    assert not report.holds and report.certified and report.classes == 25 and not report.split
    oracle = literal.definition(
        literal.matches,
        1,
        [1, 2, 4],
        [list(map("".join, product("ab", repeat=n))) for n in (1, 2, 4)],
    )
    assert len(report.merged) == 5
    for f, g in report.merged:
        assert f not in (g, g[::-1])
        assert oracle.response(4, literal.function(f)) == oracle.response(4, literal.function(g))


@given(architectures())
def test_the_report_matches_a_search_of_all_pairs(architecture):
    shape, alphabet = architecture.shapes[-1], "abc"[: architecture.letters]
    inputs = [np.reshape(f, (-1, shape[-1])) for f in product(alphabet, repeat=math.prod(shape))]
    names = ["/".join(map("".join, f)) for f in inputs]
    labels = list(refine(architecture))[-1].tolist()

    def least(f):
        images = [np.rot90(g, k) for g in (f, f.T) for k in range(4)]
        a, b = f.flat[:2]
        even = np.indices(f.shape).sum(axis=0) % 2 == 0
        if (f == np.where(even, a, b)).all():
            images.append(np.where(even, b, a))
        return min("/".join(map("".join, g)) for g in images if g.shape == f.shape)

    claimed = [names.index(least(f)) for f in inputs]
    firsts = [labels.index(label) for label in labels]
    merged = [(names[f], names[g]) for g, f in enumerate(firsts) if claimed[f] != claimed[g]]
    split = [(names[f], names[g]) for g, f in enumerate(claimed) if labels[f] != labels[g]]
    patches = [patch[0] for patch in architecture.shapes[:-1]]
    report = verify_theorem(alphabet, shape, patches=patches, translations=architecture.shifts)
    assert (report.merged, report.split) == (merged[:5], split[:5])
    assert report.holds == (claimed == firsts)
    largest = sorted(set(labels), key=lambda c: (-labels.count(c), c))[:5]
    assert report.largest == [
        (labels.count(c), [names[f] for f, label in enumerate(labels) if label == c][:4])
        for c in largest
    ]


def test_the_claim_fails_without_the_checkerboard():
    report = verify_theorem("abc", 5, checkerboard=False)
    assert not report.holds and not report.split
    assert report.merged == [("ababa", "babab"), ("acaca", "cacac"), ("bcbcb", "cbcbc")]
    assert verify_theorem("abc", 6, checkerboard=False).holds


@given(st.sets(st.integers(2, 11)))
def test_corollary_4_1(patches):
    assert verify_theorem("ab", 12, patches=[1, *sorted(patches)]).reversal_invariant


def test_corollary_4_1_needs_a_first_layer_of_letters():
    assert not verify_theorem("ab", 5, patches=[2, 3]).reversal_invariant


def test_split_checkerboards_leave_corollary_4_1_standing():
    report = verify_theorem("ab", 3, patches=[1], translations=[[0, 2]])
    assert report.split == [("aba", "bab")]
    assert report.reversal_invariant


def test_remark_4_1():
    broken = 0
    for size in range(1, 6):
        for offsets in combinations(range(5), size):
            report = verify_theorem("ab", 7, patches=[1, 2, 3], translations=[None, None, offsets])
            mirrored = {4 - h for h in offsets} == set(offsets)
            assert report.condition_11 == mirrored
            assert report.reversal_invariant or not mirrored
            broken += not report.reversal_invariant
    assert broken


def test_translations_that_break_condition_11():
    report = verify_theorem("ab", 4, patches=[1, 2], translations=[None, [0, 1]], certify=True)
    assert not report.holds and not report.condition_11 and report.certified
    assert ("aaab", "baaa") in report.split  # The last letter is never seen.


def test_binary_images():
    report = verify_theorem("01", (3, 3), patches=[1, 2], certify=True)
    assert (report.strings, report.classes) == (512, 5)
    assert report.certified and report.condition_11 and not report.holds and not report.split
    assert report.merged[0] == ("000/000/001", "000/000/010")


def test_the_graph_says_why():
    graph = verify_theorem("ab", 5).graph()
    assert len(graph) == 32 and networkx.number_connected_components(graph) == 19
    report = verify_theorem("ab", 7, patches=[1, 2, 4])
    graph = report.graph()
    assert networkx.number_connected_components(graph) == report.classes
    assert {reason for *_, reason in graph.edges(data="reason")} == {
        "reversal",
        "checkerboard",
        "other",
    }
    for f, g, reason in graph.edges(data="reason"):
        assert (reason == "reversal") == (f == g[::-1])
        assert (reason == "checkerboard") == ({f, g} == {"abababa", "bababab"})
    assert len(report.graph(largest=2)) == report.largest[0][0] + report.largest[1][0]
    with pytest.raises(ValueError, match="a graph of 3 classes needs"):
        verify_theorem("ab", 20, patches=[1]).graph()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"alphabet": "a"}, "two or more"),
        ({"alphabet": "text"}, "two or more"),
        ({"alphabet": 2}, "two or more"),
        ({"alphabet": "aba"}, "distinct"),
        ({"length": 0}, "at least 1"),
        ({"length": 2.5}, "whole numbers"),
        ({"length": (2, 2, 2)}, "a height and a width"),
        ({"length": 10**12}, "needs .* of memory"),
        ({"patches": [2, 1]}, "must rise"),
        ({"patches": [1, 4]}, "must rise"),
        ({"translations": [None]}, "each of the 3 patches"),
        ({"translations": [0, 1, 0]}, "a list of offsets"),
        ({"translations": [None, [2], None]}, "from 0 to 1"),
        ({"translations": [None, [], None]}, "one or more"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        verify_theorem(**{"alphabet": "ab", "length": 4, **arguments})


def test_the_command_prints_json(cli):
    found = json.loads(
        cli("verify", "--alphabet", "ab", "--length", 7, "--certify", "--json").stdout
    )
    assert (found["holds"], found["strings"], found["classes"]) == (True, 128, 71)
    assert isinstance(found["min_gap"], str) and f"{Decimal(found['min_gap']):.4e}" == GAPS[7]
    found = json.loads(
        cli("verify", "--alphabet", 10, "--length", "3x3", "--json", status=1).stdout
    )
    assert (found["holds"], found["classes"], found["min_gap"]) == (False, 5, None)


def test_the_command_reports(cli):
    text = cli("verify", "--alphabet", "dna", "--length", 3, "--certify").stdout
    assert "The claim holds" in text and "least gap" in text and "counterexamples" not in text
    text = cli("verify", "--alphabet", "ab", "--length", 3, "--no-checkerboard", status=1).stdout
    assert "FAILS" in text and text.endswith("with K = 1:\n  aba  bab\n")
    text = cli("verify", "--alphabet", "ab", "--length", 3, "--patches", 2, status=1).stdout
    assert "with K < 1:\n  aab  baa" in text and "reversal can change the response" in text


@pytest.mark.parametrize("size", [[1000], [45], ["100x100"], [30, "--certify"], [16, "--certify"]])
def test_the_command_refuses_what_cannot_fit(cli, size):
    result = cli("verify", "--alphabet", "ab", "--length", *size, status=1)
    assert "TB of memory" in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


@pytest.mark.parametrize("bad", [["x"], [0], ["3x"], [4, "--patches", "1,,2"], [4, "--patches", 9]])
def test_bad_usage(cli, bad):
    cli("verify", "--alphabet", "ab", "--length", *bad, status=2)
