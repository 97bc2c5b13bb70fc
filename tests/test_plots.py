import warnings
from itertools import combinations

import numpy as np
import pytest
from matplotlib.collections import PathCollection
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from seqkernel import entropy
from seqkernel.core.notices import Notice
from seqkernel.io.figures import write_figure
from seqkernel.learning.firings import Firing
from seqkernel.learning.motifs import Motif
from seqkernel.plots.firings import firing_plot
from seqkernel.plots.highlights import highlight_plot
from seqkernel.plots.labels import fonts_for, titles
from seqkernel.plots.lettering import Lettering, joined
from seqkernel.plots.logos import logo_plot

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LONG = ["W" * 90, r"$\nonsense{$" * 9, "Ж" * 90, "שלום" * 20]


def assert_legible(figure, texts):
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in texts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def awkward(count):
    names = [LONG[i % len(LONG)] for i in range(count)]
    return names, np.linspace(-1e-5, 1, count), names


def highlighted(text):
    return highlight_plot(["a"], [text], [np.ones(len(text))], np.ones(1), [None])


@pytest.mark.parametrize("count", [3, 30, 1000])
def test_titles_of_highlights_fit(count):
    ids, outputs, labels = awkward(count)
    scores = [np.arange(4000.0)] * count
    figure = highlight_plot(ids, ["ACGT" * 1000] * count, scores, outputs, labels)
    assert_legible(figure, [*figure.texts, *figure.axes[0].texts])


@pytest.mark.parametrize("count", [1, 3, 30])
def test_titles_of_images_fit(count):
    ids, outputs, labels = awkward(count)
    images, fired = [np.eye(8)] * count, [Firing(np.eye(3), 0, 0, 3, 3, 0.5)]
    figure = firing_plot(ids, images, images, outputs, labels, lambda i, most: fired)
    assert_legible(figure, figure.texts)


@pytest.mark.parametrize("letters", ["ACGT", "ACDEFGHIKLMNPQRSTVWY"])
def test_titles_of_logos_fit(letters):
    counts = np.eye(len(letters))[:4]
    motifs = [Motif(counts, letters, counts[0], False, 12_345, 98_765.4, name) for name in LONG]
    figure = logo_plot(motifs)
    named = [text for text in figure.findobj(Text) if "sites" in text.get_text()]
    assert len(named) == len(motifs)
    assert_legible(figure, named)


def test_an_ambiguous_name_ends_with_its_number_in_the_input():
    ids = ["x" * 50 + middle + "y" * 50 for middle in "abcd"]
    lines, _ = titles(ids, np.arange(4), [None] * 4, [3, 1], 40)
    assert [line[line.index("(") :] for line in lines] == ["(#4):  +3", "(#2):  +1"]


def test_a_name_from_right_to_left_leaves_its_output_alone():
    assert titles(["שלום"], [1.5], ["a"], [0], 40)[0] == ["\u200eשלום\u200e:  +1.5 for a"]


def test_arabic_letters_take_their_joining_shapes():
    # Beh joins on both sides, alef only to what comes before, and a mark changes nothing.
    drawn = joined(["ب", "ب\u064e", "ا", "ب", "\n", "x"])
    assert drawn == [
        ("\ufe91", 1),
        ("\ufe92\u064e", 2),
        ("\ufe8e", 1),
        ("ب", 1),
        (" ", 1),
        ("x", 1),
    ]


def test_letters_stay_in_their_cells():
    lettering = Lettering(["W", "$", "Ж", "‱", "⟹"], 0.092)
    assert lettering.cells["W"] == 1 < lettering.cells["⟹"]
    for letter, outline in lettering.outlines.items():
        assert outline.get_extents().width <= 0.092 * 72 * lettering.cells[letter]


@pytest.mark.parametrize("name", ["a.png", "a.pdf", "a.svg"])
def test_letters_are_drawn_a_line_at_a_time(tmp_path, name):
    figure = highlighted("\u0301a$\\ \u2800\t\u200b" + "x" * 242)
    write_figure(tmp_path / name, figure)
    lines = [one for one in figure.axes[0].collections if isinstance(one, PathCollection)]
    assert [len(line.get_paths()) for line in lines][:2] == [100, 100]


def test_letters_in_no_font_give_one_notice(tmp_path):
    with pytest.warns(Notice, match="2 characters") as caught:
        write_figure(tmp_path / "a.png", highlighted("a\u0378\u0379"))
    assert len(caught) == 1


def test_a_font_installed_after_matplotlib_listed_them_is_found(monkeypatch):
    newer = [font for font in fontManager.ttflist if font.name.startswith("STIX")]
    older = [font for font in fontManager.ttflist if font.name == "DejaVu Sans"]
    monkeypatch.setattr(fontManager, "ttflist", older)
    monkeypatch.setattr("seqkernel.plots.labels.findSystemFonts", lambda: [f.fname for f in newer])
    assert fonts_for("\U0001d49c")[1] == set()  # A script A, which DejaVu Sans lacks.


def test_one_layer_is_drawn_as_bars():
    found = entropy.exact("ab", 2)
    left, _ = entropy.plot(found).axes
    heights = [bar.get_height() for bar in left.patches]
    assert heights == [found.input_bits, found.response_bits, found.orthant_bits]


@pytest.mark.parametrize(("length", "cut"), [(3, False), (32, True)])
def test_many_layers_and_wide_intervals_stay_legible(length, cut):
    text = "".join(np.random.default_rng(0).choice(list("abc"), 2000))
    with warnings.catch_warnings(action="ignore", category=Notice):
        found = entropy.estimate([text], length, patches=range(2, length), templates=4, samples=300)
    figure = entropy.plot(found)
    left = figure.axes[0]
    assert_legible(figure, left.get_xticklabels())
    assert found.input_bits < left.get_ylim()[1] < 1.5 * found.input_bits
    assert ("cut at the top" in figure.legends[0].get_title().get_text()) == cut
