from pathlib import Path

import numpy as np
import pytest

from seqkernel.core.notices import Notice
from seqkernel.io.figures import check_figure_path, write_figure
from seqkernel.plots.heatmap import heat_map
from seqkernel.plots.labels import drawable
from seqkernel.similarity.trees import neighbour_joining

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def scattered(size):
    points = np.random.default_rng(size).random((size, 3))
    return np.linalg.norm(points[:, None] - points, axis=2)


def drawn(distances, ids=None, replicates=()):
    ids = ids or [f"record_{i}" for i in range(len(distances))]
    tree = neighbour_joining(distances, ids, replicates)
    return heat_map(distances, ids, tree, "distance"), tree


def image(figure):
    return figure.axes[1].images[0]


def lightness(figure):
    return image(figure).to_rgba(image(figure).get_array())[..., :3].mean(axis=2)


@pytest.mark.parametrize("size", [1, 2, 3, 30, 200])
def test_the_matrix_and_its_names_follow_the_tree(size):
    distances = scattered(size)
    figure, tree = drawn(distances)
    figure.draw_without_rendering()
    order = tree.order()
    assert (image(figure).get_array() == distances[np.ix_(order, order)]).all()
    names = [tree.ids[leaf] for leaf in order] if size < 200 else []
    assert [text.get_text() for text in figure.axes[1].get_yticklabels()] == names
    assert [text.get_text() for text in figure.axes[1].get_xticklabels()] == names
    assert figure.axes[0].get_ylim() == figure.axes[1].get_ylim()
    assert figure.axes[2].get_xlabel() == "distance"


def test_branches_are_to_scale_and_carry_their_support():
    distances = np.array([[0, 3, 8, 9], [3, 0, 9, 10], [8, 9, 0, 9], [9, 10, 9, 0]])
    figure, _ = drawn(distances, replicates=[distances])
    lines = figure.axes[0].collections[0].get_segments()
    assert sum(x1 - x0 for (x0, _), (x1, _) in lines) == pytest.approx(1 + 2 + 3 + 4 + 5)
    assert {text.get_text() for text in figure.axes[0].texts} == {"100"}


def test_close_pairs_are_dark_for_distance_and_similarity_alike():
    distances = scattered(20)
    figure, tree = drawn(distances)
    similar = heat_map(2 - distances, tree.ids, tree, "similarity", high_is_close=True)
    np.testing.assert_allclose(lightness(similar), lightness(figure), atol=0.01)
    assert lightness(figure)[0, 0] < 0.3 < 0.9 < lightness(figure).max()


def test_the_diagonal_a_stray_record_and_a_duplicate_leave_the_contrast():
    distances = 10 + scattered(30)
    distances[0] = distances[:, 0] = 100
    distances[1, 2] = distances[2, 1] = 0
    np.fill_diagonal(distances, 0)
    low, high = image(drawn(distances)[0]).get_clim()
    assert 10 < low < high < 12


def test_small_clusters_among_unrelated_records_keep_their_shades():
    distances = 1 + scattered(60) / 100
    for pair in range(30):
        distances[2 * pair, 2 * pair + 1] = distances[2 * pair + 1, 2 * pair] = pair / 100
    np.fill_diagonal(distances, 0)
    assert image(drawn(distances)[0]).get_clim() == (0, distances.max())


def test_of_three_records_the_closest_pair_does_not_look_identical():
    distances = np.array([[0, 0.14, 0.15], [0.14, 0, 0.13], [0.15, 0.13, 0]])
    assert image(drawn(distances)[0]).get_clim() == (0, 0.15)


def test_support_without_room_gives_a_notice():
    with pytest.warns(Notice, match="no room for the support"):
        drawn(scattered(200), replicates=[scattered(200)])


def test_rounding_is_not_contrast():
    shades = lightness(drawn(np.array([[0, 0.3], [0.1 + 0.2, 0]]))[0])
    assert shades[0, 1] == shades[1, 0] > shades[0, 0]


@pytest.mark.parametrize("size", [1, 6])
def test_identical_records_are_dark(size):
    figure, tree = drawn(np.zeros((size, size)))
    similar = heat_map(np.ones((size, size)), tree.ids, tree, "similarity", high_is_close=True)
    assert lightness(figure).max() == lightness(similar).max() < 0.3


def test_awkward_names_are_drawn_as_typed_and_inside_the_picture():
    ids = [r"$\nonsense{$", "Кишечная палочка", "W" * 300]
    figure, tree = drawn(scattered(3), ids)
    figure.draw_without_rendering()
    assert set(ids[:2]) < {text.get_text() for text in figure.axes[1].get_yticklabels()}
    assert all(figure.bbox_inches.contains(*corner) for corner in figure.get_tightbbox().corners())


def test_shortened_names_stay_distinct():
    labels, _ = drawable(["x" * 50 + middle + "y" * 50 for middle in "ab"])
    assert labels == [f"{'x' * 20}…{'y' * 19} (#{number})" for number in (1, 2)]


def test_letters_in_no_font_give_one_notice(tmp_path):
    with pytest.warns(Notice, match="2 names") as caught:
        figure, _ = drawn(scattered(3), ["a", "b\u0378", "b\u0379"])  # Unassigned code points.
        write_figure(tmp_path / "map.png", figure)
    assert len(caught) == 1
    labels = {text.get_text() for text in figure.axes[1].get_yticklabels()}
    assert labels == {"a", "b□ (#2)", "b□ (#3)"}


def test_a_tree_of_other_records_is_refused():
    tree = neighbour_joining(scattered(2), ["a", "b"])
    with pytest.raises(ValueError, match="same ids"):
        heat_map(scattered(2), ["b", "a"], tree, "distance")


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml")]
)
def test_the_same_input_gives_the_same_file(tmp_path, name, start):
    contents = set()
    for _ in range(2):
        write_figure(tmp_path / name, drawn(scattered(3))[0])
        contents.add((tmp_path / name).read_bytes())
    assert [content[: len(start)] for content in contents] == [start]


@pytest.mark.parametrize("name", ["map.jpg", "map", "-"])
def test_other_suffixes_are_refused(name):
    with pytest.raises(ValueError, match=r"\.png, \.pdf or \.svg"):
        check_figure_path(Path(name))
