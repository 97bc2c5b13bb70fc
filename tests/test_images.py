"""Invariance (§3) and the cortex model (the Appendix) on images."""

import math
from itertools import product

import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from seqkernel import NeuralResponse, Notice, check_invariance, resampling
from seqkernel.core.patches import Patch

RNG = np.random.default_rng(0)
IMAGES = RNG.random((3, 11, 9)) * (RNG.random((3, 11, 9)) < 0.6)


def symmetries(image):
    return [np.rot90(side, turns) for side in (image, image.T) for turns in range(4)]


def spread(inputs, patches, **options):
    """How far apart the responses to some inputs are."""
    response = NeuralResponse(patches, 12, dtype="float64", random_state=0, **options).fit(IMAGES)
    return np.ptp(response.transform(inputs), axis=0).max()


@pytest.mark.parametrize("patches", [(4,), ("disc5",), (3, 6), ("disc4", "disc8"), (3, 5, 7)])
@pytest.mark.parametrize("kernel", ["histogram", "rings", "inner", "centred"])
def test_the_squares_symmetries_need_an_invariant_first_kernel(patches, kernel):
    gap = spread(symmetries(IMAGES[0]), patches, kernel=kernel, gamma=3)
    assert gap < 1e-13 if kernel in ("histogram", "rings") else gap > 1e-4


@pytest.mark.parametrize(
    ("group", "same"),
    [
        ("mirror", [0, 7]),
        ("reflections", [0, 2, 5, 7]),
        ("quarter-turns", [0, 1, 2, 3]),
        ("square", range(8)),
    ],
)
def test_pooling_over_a_group_is_invariant_to_just_that_group(group, same):
    response = NeuralResponse((3, 6), 12, stride=2, group=group, random_state=0).fit(IMAGES)
    rows = response.transform(symmetries(IMAGES[0]))
    assert np.flatnonzero(np.abs(rows - rows[0]).max(axis=1) < 1e-6).tolist() == list(same)


@pytest.mark.parametrize(("stride", "invariant"), [(2, True), (3, False)])
def test_remark_3_1_translations_must_mirror_each_other(stride, invariant):
    response = NeuralResponse((3, 7), 12, kernel="rings", stride=[stride, 1], gamma=3)
    response.set_params(dtype="float64", random_state=0).fit(IMAGES)
    found = check_invariance(response, "square", IMAGES)
    assert (found.first_kernel, all(found.assumption), found.response) == (True, *[invariant] * 2)


def blob(angle=0, scale=1):
    field = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(41, 41)), 2)
    field = np.maximum(field, 0) * (np.hypot(*(np.indices((41, 41)) - 20)) < 14)
    return ndimage.zoom(ndimage.rotate(field, angle, reshape=False), scale).clip(0)


@pytest.mark.parametrize(
    ("change", "options"),
    [
        ({"angle": 40}, {"group": resampling(range(0, 360, 20))}),
        ({"angle": 40}, {"kernel": "rings"}),
        ({"scale": 1.5}, {"group": resampling(scales=[1.5**n for n in (-1, -0.5, 0.5, 1)])}),
    ],
)
def test_turning_and_scaling_matter_less_when_they_are_allowed_for(change, options):
    templates = [[blob()[at : at + 15, at : at + 15] for at in (8, 13, 18)]]
    templates[0].append(blob()[8:23, 18:33])

    def gap(**more):
        response = NeuralResponse(("disc15",), templates, gamma=3, **more)
        return np.linalg.norm(np.subtract(*response.fit_transform([blob(), blob(**change)])))

    assert gap(**options) < gap() / 2


def test_a_disc_is_the_points_within_its_radius():
    assert Patch.of("disc4", 2).mask.astype(int).tolist() == [
        [0, 1, 1, 0],
        *[[1] * 4] * 2,
        [0, 1, 1, 0],
    ]


def correlation(f, g):
    a, b = (np.array([value for _, value in h]) for h in (f, g))
    return float((a - a.mean()) @ (b - b.mean())) if np.ptp(a) and np.ptp(b) else 0.0


def histograms(f, g):
    def shares(h):
        values = np.array([value for _, value in h])
        bins = np.zeros(9)
        for level in 7 * values / values.max() if values.any() else ():
            bins[int(level) : int(level) + 2] += 1 - level % 1, level % 1
        return bins

    return float(shares(f) @ shares(g))


@pytest.mark.parametrize(("kernel", "first"), [("centred", correlation), ("histogram", histograms)])
@pytest.mark.parametrize("gamma", [None, 2])
def test_first_kernels_follow_their_definitions(kernel, first, gamma):
    images = [IMAGES[0, :6, :6], np.pad(IMAGES[1, :2, :2], 2), np.pad(IMAGES[2, :2, :3], 2) + 0.3]
    templates = [list(RNG.random((3, 2, 2))), list(RNG.random((3, 4, 4)))]
    np.testing.assert_allclose(
        NeuralResponse((2, 4), templates, kernel=kernel, gamma=gamma).fit_transform(images),
        literal.responses(first, images, (2, 4), templates, gamma=gamma),
        atol=1e-10,
    )


def appendix(images, T_u, T_w, u, v, w, step, variant, gamma):
    """Equations (17) to (21), and K_Sq."""

    def restrictions(f, size, step=1):
        rows, columns = (range(0, side - size + 1, step) for side in f.shape)
        return [f[i : i + size, j : j + size] for i, j in product(rows, columns)]

    def K_u(f, g):
        return np.sum(f * g) / math.sqrt(np.sum(f * f) * np.sum(g * g))

    def C1(f):
        return np.array([max(K_u(patch, t) for patch in restrictions(f, u)) for t in T_u])

    def K_v(f, g):
        return np.mean(C1(f) * C1(g))

    def K_w(f, g):
        return sum(map(K_v, restrictions(f, v, step), restrictions(g, v, step)))

    def S2(f, t):
        if variant == "normalised":
            return K_w(f, t) / math.sqrt(K_w(f, f) * K_w(t, t))
        if variant == "gaussian":
            return math.exp(-gamma * (K_w(f, f) - 2 * K_w(f, t) + K_w(t, t)))
        return K_w(f, t)

    C2 = np.array(
        [[max(S2(patch, t) for patch in restrictions(f, w)) for t in T_w] for f in images]
    )
    K_Sq = C2 @ C2.T / len(T_w)
    return K_Sq / np.sqrt(np.outer(np.diag(K_Sq), np.diag(K_Sq)))


@pytest.mark.parametrize("variant", ["plain", "normalised", "gaussian"])
@pytest.mark.parametrize(("v", "w", "step"), [(3, 4, 1), (3, 5, 2), (4, 4, 1)])
def test_the_appendix_model_is_equations_17_to_21(variant, v, w, step):
    rng = np.random.default_rng(w)
    images, T_u, T_w = (list(rng.random(shape) ** 4) for shape in [(3, 6, 5), (3, 2, 2), (2, w, w)])
    rows = NeuralResponse(
        (2, v, w),
        [T_u, None, T_w],
        stride=[1, step, 1],
        gamma=[None, None, 4.0 if variant == "gaussian" else None],
        normalize=variant == "normalised",
    ).fit_transform(images)
    expected = appendix(images, T_u, T_w, 2, v, w, step, variant, 4.0)
    np.testing.assert_allclose(1 - rows @ rows.T, 1 - expected, rtol=1e-6, atol=1e-14)


@given(st.integers(1, 3), st.integers(3, 5))
def test_the_extension_at_the_top_lays_the_cells_side_by_side(step, v):
    templates = list(IMAGES[:, 2:4, 3:5] + 0.1)
    rows = NeuralResponse((2, v), [templates, None], stride=[1, step]).fit_transform(IMAGES)
    oracle = literal.definition(literal.inner, 2, (2,), [templates])
    cells = literal.translations(literal.points_of(v, 2), step)
    expected = np.ravel([oracle.response(2, cell) for cell in cells(literal.function(IMAGES[2]))])
    np.testing.assert_allclose(rows[2], expected / np.linalg.norm(expected))


@pytest.mark.parametrize("kernel", ["inner", "centred", "histogram", "rings"])
@pytest.mark.parametrize("gamma", [None, 1])
def test_blank_patches_match_nothing_and_a_blank_image_is_a_named_zero_row(kernel, gamma):
    response = NeuralResponse((3, 5), 10, kernel=kernel, gamma=gamma, random_state=0).fit(IMAGES)
    with pytest.warns(Notice, match=r"1 record \(2\)"):
        near, far, blank = response.transform(
            [np.pad(IMAGES[0], 5), np.pad(IMAGES[0], 30), np.zeros((9, 9))]
        )
    np.testing.assert_allclose(near, far, atol=1e-6)
    assert np.linalg.norm(near) == pytest.approx(1)
    assert not blank.any()


def test_kmeans_finds_the_patterns_behind_noise():
    patterns = np.array([np.eye(3), np.eye(3)[::-1]])
    images = np.tile(patterns, (100, 1, 1)) + 0.2 * np.random.default_rng(0).random((200, 3, 3))
    found = NeuralResponse((3,), 2, kernel="centred", kmeans=True, random_state=0).fit(images)
    centres = sorted(found.templates_[0], key=lambda centre: -centre[0, 0])
    np.testing.assert_allclose(centres, (patterns - 1 / 3) / math.sqrt(2), atol=0.02)
