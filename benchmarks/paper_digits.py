"""Section 6.2 of the paper on MNIST: Figs. 3 to 6, and what a third layer needs to be of use.

Prints the figures of docs/digits.md and writes its plots.
"""

import gzip
from functools import cache
from pathlib import Path

import numpy as np
from harness import THREADS, arguments
from matplotlib.figure import Figure
from PIL import Image
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import roc_auc_score

from seqkernel import NeuralResponse

DIGITS = np.arange(2, 10)
EXAMPLES, TESTS, TEST_SETS = 5, 30, 50  # The paper's; the first two are for each class.
LABELLED_POOL, TEST_POOL, TEMPLATE_POOL, LABELLED_SETS = 20, 60, 70, 20
DIRECTIONS = np.array([(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j])

TWO, THREE = {"patches": (12,)}, {"patches": (12, 20)}
# All but the paper's were chosen on the first half of the training file: see --validate.
KERNELS = {
    "L²": None,
    "2 layers": TWO,
    "3 layers": THREE,
    "2 layers, gamma": TWO | {"gamma": 1},
    "3 layers, gamma": THREE | {"gamma": [None, 100]},
    "2 layers, centred": TWO | {"kernel": "centred"},
    "3 layers, centred, gamma": THREE | {"kernel": "centred", "gamma": [None, 30]},
    "extension step": {
        "patches": (7, 13),
        "templates": [256, None],
        "kernel": "centred",
        "kmeans": True,
        "gamma": [2, None],
        "stride": [1, 3],
    },
}


def read(data, split):
    images, labels = (
        np.frombuffer(gzip.decompress((data / f"mnist/{split}-{kind}-ubyte.gz").read_bytes()), "u1")
        for kind in ("images-idx3", "labels-idx1")
    )
    return images[16:].reshape(-1, 28, 28), labels[8:]


class Draw:
    """Disjoint pools of images, from which come templates, labelled sets and test sets."""

    def __init__(self, seed, training, testing):
        rng = np.random.default_rng(seed)

        def pools(source, *counts):
            images, labels = source
            each = [rng.permutation(np.flatnonzero(labels == d))[: sum(counts)] for d in DIGITS]
            return [images[part.ravel()] for part in np.split(np.array(each), counts[:-1], axis=1)]

        def sets(count, size, pool):
            places = np.arange(len(DIGITS) * pool).reshape(-1, pool)
            return np.array([rng.permuted(places, axis=1)[:, :size].ravel() for _ in range(count)])

        self.seed = seed
        self.unlabelled, labelled = pools(training, TEMPLATE_POOL, LABELLED_POOL)
        (tests,) = pools(testing, TEST_POOL)
        self.images = np.concatenate([labelled, tests])
        self.labelled_sets = sets(LABELLED_SETS, EXAMPLES, LABELLED_POOL)
        self.test_sets = sets(TEST_SETS, TESTS, TEST_POOL)
        self.directions = rng.choice(DIRECTIONS, len(self.images))

    def fitted(self, setting):
        response = NeuralResponse(**setting, n_jobs=THREADS, random_state=self.seed)
        return response.fit(self.unlabelled)

    def responder(self, setting):
        """A function from images to rows. No setting is the L² baseline."""
        if setting is None:
            return lambda images: images.reshape(len(images), -1)
        return self.fitted(setting).transform

    def rows(self, setting):
        return self.responder(setting)(self.images)

    def shifted(self, pixels, margin=0):
        """Each image moved in its own direction, and clipped to 28 × 28 plus the margin."""
        padded = np.pad(self.images, [(0, 0), *[(pixels + margin,) * 2] * 2])
        side, corners = 28 + 2 * margin, pixels * (1 - self.directions)
        return np.array(
            [f[i : i + side, j : j + side] for f, (i, j) in zip(padded, corners, strict=True)]
        )

    def accuracies(self, rows):
        """Of 1-NN with each labelled set, averaged over the test sets."""
        labelled, tests = np.split(rows, [len(DIGITS) * LABELLED_POOL])
        # Eq. (6) as a difference of responses: float32 would round away much of 1 - K.
        nearest = cdist(tests, labelled)[:, self.labelled_sets].argmin(axis=2)
        right = DIGITS[nearest // EXAMPLES] == np.repeat(DIGITS, TEST_POOL)[:, None]
        return right[self.test_sets].mean(axis=(0, 1))


def summary(scores):
    return f"{np.mean(scores):.3f} ± {np.std(scores, ddof=1):.3f}"


def gain(scores, baseline):
    """The paired difference, with its standard error over the independent draws."""
    gains = np.mean(np.subtract(scores, baseline), axis=1)
    return f"{gains.mean():+.3f} ± {gains.std(ddof=1) / len(gains) ** 0.5:.3f}"


def curves(axes, title, across, lines):
    """Print and plot {name: {x: accuracies}}, with a band of one standard deviation."""
    print(f"\n{title}")
    for name, line in lines.items():
        print(f"{name}; {across}", *(f"{x}: {summary(line[x])}" for x in line), sep=" | ")
        mean, sd = np.array([(np.mean(s), np.std(s, ddof=1)) for s in line.values()]).T
        style = {"color": "0.4", "linestyle": "--"} if name == "L²" else {"marker": "."}
        (drawn,) = axes.plot(list(line), mean, label=name, **style)
        axes.fill_between(list(line), mean - sd, mean + sd, fc=drawn.get_color(), alpha=0.15)
    ticks = sorted({x for line in lines.values() for x in line})
    axes.set(title=title, xlabel=f"{across} (pixels)", xticks=ticks)
    axes.set_ylabel("accuracy")
    axes.legend(frameon=False, fontsize="small")


def canvas(width, height):
    return Figure((width, height), dpi=90, layout="constrained")


def save(figure, path):
    """With a palette, which halves the file."""
    figure.savefig(path)
    Image.open(path).convert("RGB").quantize(kmeans=1).save(path)


def kernels(draws):
    print(f"\nAccuracy in {len(draws)} draws | gain over L² | gain over 2 layers")
    scores = {
        name: [draw.accuracies(draw.rows(setting)) for draw in draws]
        for name, setting in KERNELS.items()
    }
    for name, found in scores.items():
        gains = (gain(found, scores[baseline]) for baseline in ("L²", "2 layers"))
        print(name, summary(found), *gains, sep=" | ", flush=True)


def sizes(draws):
    @cache
    def scores(*patches):
        setting = {"patches": patches} if patches else None
        return [draw.accuracies(draw.rows(setting)) for draw in draws]

    figure = canvas(9, 3.6)
    left, right = figure.subplots(1, 2, sharey=True)
    by_u = {
        "2 layers": {u: scores(u) for u in (6, 8, 10, 12, 14, 16, 18, 20, 24)},
        "3 layers, v = 20": {u: scores(u, 20) for u in range(6, 20, 2)},
        "L²": dict.fromkeys((6, 24), scores()),
    }
    curves(left, "Fig. 3: the smaller patch", "u", by_u)
    by_v = {
        f"3 layers, u = {u}": {v: scores(u, v) for v in range(16, 26, 2) if v > u}
        for u in (8, 12, 16)
    }
    by_v["2 layers, u = 12"] = dict.fromkeys((16, 24), scores(12))
    by_v["L²"] = dict.fromkeys((16, 24), scores())
    # So that a model has the same colour on both sides.
    right.set_prop_cycle(color=["tab:green", "tab:orange", "tab:purple", "tab:blue"])
    curves(right, "Fig. 4: the larger patch", "v", by_v)
    return figure


def distances(draws):
    print("\nFig. 5: chance that a pair of one class is closer than a pair of two | 7s and 9s only")
    digits = np.repeat(DIGITS, TESTS)
    same, hard = digits[:, None] == digits, np.isin(digits, (7, 9))
    pairs = np.tri(len(digits), k=-1, dtype=bool)
    figure = canvas(9, 3.1)
    for axes, name in zip(figure.subplots(1, 3), ("3 layers", "L²", "2 layers"), strict=True):
        matrices = []
        for draw in draws:
            images = draw.images[len(DIGITS) * LABELLED_POOL + draw.test_sets[0]]
            matrices.append(squareform(pdist(draw.responder(KERNELS[name])(images))))
        chances = (
            summary([roc_auc_score(same[chosen], -matrix[chosen]) for matrix in matrices])
            for chosen in (pairs, pairs & hard & hard[:, None])
        )
        print(name, *chances, sep=" | ")
        picture = axes.imshow(matrices[0] / matrices[0].max(), "gray", interpolation="nearest")
        middles = TESTS * (np.arange(len(DIGITS)) + 0.5)
        axes.set(title=name, xticks=middles, xticklabels=DIGITS, yticks=middles, yticklabels=DIGITS)
    figure.colorbar(picture, label="distance / largest")
    return figure


def shifts(draws):
    lines, unclipped = {}, {}
    for name in ("2 layers", "3 layers", "3 layers, gamma", "extension step", "L²"):
        responders = [(draw, draw.responder(KERNELS[name])) for draw in draws]
        lines[name] = {
            pixels: [draw.accuracies(respond(draw.shifted(pixels))) for draw, respond in responders]
            for pixels in range(11)
        }
        if name in ("2 layers", "3 layers", "L²"):
            unclipped[name] = [
                draw.accuracies(respond(draw.shifted(10, margin=10)))
                for draw, respond in responders
            ]
    figure = canvas(6, 3.8)
    curves(figure.subplots(), "Fig. 6: shifted images, clipped to 28 × 28", "shift", lines)
    for name, scores in unclipped.items():
        print(f"{name}; shift 10 on 48 × 48, where nothing is clipped: {summary(scores)}")
    return figure


def dimensions(rows):
    """Over how many directions the rows spread: the participation ratio of their covariance."""
    centred = rows - rows.mean(axis=0, dtype=float)
    gram = centred @ centred.T
    return np.trace(gram) ** 2 / np.square(gram).sum()


def gap(rows):
    """The median of 1 - K over all pairs."""
    return np.median(pdist(rows, "sqeuclidean")) / 2


def without_faint_templates(draw, patches):
    """Of twice as many large templates, the half with more ink."""
    small, large = draw.fitted({"patches": patches, "templates": [500, 1000]}).templates_
    return {"patches": patches, "templates": [small, sorted(large, key=np.sum)[500:]]}


def depth(draws):
    small, large = draws[0].fitted(THREE).templates_
    second = NeuralResponse((12,), [small], n_jobs=THREADS).fit_transform(large)
    print(f"\nMedian 1 - K of the second layer, between templates of size v: {gap(second):.1e}")
    print("Accuracy | gain over 2 layers | dimensions | median 1 - K of whole images")
    trials = {
        "2 layers": TWO,
        "3 layers": THREE,
        "float64": THREE | {"dtype": "float64"},
        "2,000 large templates": THREE | {"templates": [500, 2000]},
        "no faint large templates": lambda draw: without_faint_templates(draw, (12, 20)),
        "v = 16": {"patches": (12, 16)},
        "v = 16, no faint large templates": lambda draw: without_faint_templates(draw, (12, 16)),
        "v = 28, nothing to pool": {"patches": (12, 28)},
        "mean at the top": THREE | {"pooling": ["max", "mean"]},
        **{f"gamma {gamma}": THREE | {"gamma": [None, gamma]} for gamma in (10, 100, 300)},
    }
    scores = {}
    for name, setting in trials.items():
        rows = [draw.rows(setting(draw) if callable(setting) else setting) for draw in draws]
        scores[name] = list(map(Draw.accuracies, draws, rows))
        figures = summary(scores[name]), gain(scores[name], scores["2 layers"])
        shape = f"{np.mean(list(map(dimensions, rows))):.1f}", f"{gap(rows[0]):.1e}"
        print(name, *figures, *shape, sep=" | ", flush=True)


def main():
    parts = {part.__name__: part for part in (kernels, sizes, distances, shifts, depth)}
    flags = {
        "--draws": {"type": int, "default": 4, "help": "at least 2; kernels takes thrice as many"},
        "--plots": {
            "type": Path,
            "default": Path(__file__).parents[1] / "docs",
            "help": "a folder",
        },
        "--validate": {
            "action": "store_true",
            "help": "use only the first half of the training file, and write no plots",
        },
    }
    options = arguments(__doc__, parts, flags=flags)
    images, labels = read(options.data, "train")
    if options.validate:
        sources = [(images[half], labels[half]) for half in np.s_[:15_000, 15_000:30_000]]
    else:
        sources = [(images[30_000:], labels[30_000:]), read(options.data, "t10k")]
    draws = [Draw(seed, *sources) for seed in range(3 * options.draws)]
    for name in options.only:
        figure = parts[name](draws if name == "kernels" else draws[: options.draws])
        if figure and not options.validate:
            save(figure, options.plots / f"digits-{name}.png")


if __name__ == "__main__":
    main()
