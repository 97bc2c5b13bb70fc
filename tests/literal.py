"""Architectures spelled out for the literal definition. Nothing here calls the engine.

A function is a tuple of (point, value) pairs, and a patch is a list of points.
"""

import math
from itertools import product

import numpy as np

from seqkernel.core.definition import Definition, LiteralLayer

COMPLEMENT = str.maketrans("ACGT", "TGCA")


def reverse_complement(text):
    return text.translate(COMPLEMENT)[::-1]


def points_of(patch, ndim):
    if isinstance(patch, int):
        return list(product(range(patch), repeat=ndim))
    return [tuple(map(int, at)) for at in np.argwhere(np.array(list(patch)).astype(int))]


def function(thing, points=None):
    """A string or an array as a function. A string on a spaced patch leaves out its gaps."""
    if isinstance(thing, str):
        return tuple(zip(points or points_of(len(thing), 1), thing, strict=True))
    return tuple((at, float(thing[at])) for at in points or np.ndindex(thing.shape))


def translations(points, stride=1, circular=False):
    def restrictions(f):
        values = dict(f)
        sides = [max(axis) + 1 for axis in zip(*values, strict=True)]
        wraps = circular and f and sides[0] > points[-1][0]
        for shift in product(*(range(0, side, stride) for side in sides)) if f else ():
            moved = [tuple(a + b for a, b in zip(at, shift, strict=True)) for at in points]
            moved = [(at[0] % sides[0],) for at in moved] if wraps else moved
            if all(at in values for at in moved):
                yield tuple((at, values[to]) for at, to in zip(points, moved, strict=True))

    return restrictions


def with_group(restrictions, group):
    def other(f):
        text = "".join(value for _, value in f)
        return function(text[::-1] if group == "reversal" else reverse_complement(text))

    return lambda f: [*restrictions(f), *restrictions(other(f))]


def on_letters(letter_kernel, whole=False):
    """N matches nothing. It still has a norm, unless the whole patch is N."""

    def first(f, g):
        if f is g:
            return float(any(value != "N" for _, value in f))
        pairs = zip(f, g, strict=True)
        scores = [0.0 if "N" in (a, b) else letter_kernel(a, b) for (_, a), (_, b) in pairs]
        return float(all(scores)) if whole else sum(scores) / len(scores)

    return first


matches = on_letters(lambda a, b: float(a == b))
exact = on_letters(lambda a, b: float(a == b), whole=True)


def inner(f, g):
    return sum(a * b for (_, a), (_, b) in zip(f, g, strict=True))


def pooling(kind):
    def mean(values):
        return math.fsum(values) / len(values)

    named = {"max": max, "mean": mean, "rms": lambda s: math.sqrt(mean([x * x for x in s]))}
    return named.get(kind, lambda s: math.log(mean([math.exp(kind * x) for x in s])) / kind)


def activation(gamma):
    return float if gamma is None else lambda score: math.exp(-gamma * 2 * (1 - score))


def definition(first, ndim, patches, templates, stride=1, pool="max", gamma=None, **top):
    def each(value):
        return value if isinstance(value, list) else [value] * len(patches)

    layers = []
    for m, patch in enumerate(patches):
        points, is_top = points_of(patch, ndim), m == len(patches) - 1
        restrictions = translations(points, each(stride)[m], is_top and top.get("circular"))
        if is_top and top.get("group"):
            restrictions = with_group(restrictions, top["group"])
        functions = [function(template, points) for template in templates[m]]
        layers.append(
            LiteralLayer(
                functions, restrictions, pooling(each(pool)[m]), activation(each(gamma)[m])
            )
        )
    return Definition(first, layers)


def responses(first, inputs, *architecture, **options):
    ndim = 1 if isinstance(inputs[0], str) else inputs[0].ndim
    oracle = definition(first, ndim, *architecture, **options)
    rows = np.array([oracle.response(len(oracle.layers) + 1, function(f)) for f in inputs])
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(norms > 0, norms, 1)
