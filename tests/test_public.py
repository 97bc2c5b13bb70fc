"""The promises: names, arguments and flags stay, and stored files open.

`stored/interface.txt` may gain lines, and never lose one. The other files there are never remade.
"""

import inspect
import json
from pathlib import Path

import numpy as np
import pytest
import typer

import seqkernel
from seqkernel import SearchIndex, entropy, load_model
from seqkernel.cli.main import app
from seqkernel.learning.explanation import Explanation, Firing, Motif, Template, Variant
from seqkernel.searching import Hit
from seqkernel.similarity.spelling import Match, Occurrence
from seqkernel.theory.checker import Report
from seqkernel.theory.invariance import Invariance

STORED = Path(__file__).parent / "stored"
# Users read these, and do not make them.
RESULTS = [
    seqkernel.Notice,
    entropy.Entropies,
    entropy.LayerEntropy,
    Report,
    Invariance,
    Hit,
    Match,
]
RESULTS += [Occurrence, Explanation, Template, Motif, Firing, Variant]


def signature(name, function):
    """A line for each argument, with its place if it has one."""
    yield name
    for place, argument in enumerate(inspect.signature(function).parameters.values()):
        positional = argument.kind is argument.POSITIONAL_OR_KEYWORD
        default = "" if argument.default is argument.empty else f"={argument.default!r}"
        if argument.name != "self":
            yield f"{name}({argument.name}{default})" + f" at {place}" * positional


def interface():
    things = {name: getattr(seqkernel, name) for name in seqkernel.__all__ if name != "entropy"}
    things |= {f"entropy.{name}": getattr(entropy, name) for name in entropy.__all__}
    things |= {kind.__name__: kind for kind in RESULTS if kind not in things.values()}
    for name, thing in things.items():
        if thing in RESULTS:
            fields = inspect.get_annotations(thing)
            yield from [name, *(f"{name}.{field}" for field in fields if field[0] != "_")]
        else:
            yield from signature(name, thing)
        for member, value in inspect.getmembers(thing) if inspect.isclass(thing) else ():
            home = str(
                getattr(getattr(value, "fget", getattr(value, "func", value)), "__module__", 0)
            )
            if home.startswith("seqkernel") and not member.startswith("_"):
                full = f"{name}.{member}"
                yield from signature(full, value) if callable(value) else [full]
    for name, command in typer.main.get_command(app).commands.items():
        flags = (flag for option in command.params for flag in option.opts)
        yield from (f"seqkernel {name} {flag}" for flag in flags if flag.startswith("-"))


def test_the_public_names_and_flags_are_those_promised():
    assert sorted(interface()) == (STORED / "interface.txt").read_text().splitlines()


def cases(suffix):
    expected = json.loads((STORED / "expected.json").read_text("utf-8"))
    files = sorted(STORED.glob(f"*.{suffix}"))
    return [pytest.param(file, *expected[file.name].values(), id=file.name) for file in files]


@pytest.mark.filterwarnings("ignore::seqkernel.Notice")
@pytest.mark.parametrize(("file", "inputs", "expected"), cases("model"))
def test_a_stored_model_gives_its_scores(file, inputs, expected):
    model = load_model(file)
    scores = getattr(model, "predict_proba", model.predict)(inputs)
    np.testing.assert_allclose(scores, expected, rtol=1e-3)


@pytest.mark.parametrize(("file", "inputs", "expected"), cases("index"))
def test_a_stored_index_gives_its_hits_and_can_grow(file, inputs, expected):
    index = SearchIndex.load(file)
    hits = [[hit.target, pytest.approx(hit.value, rel=1e-6)] for hit in index.search(inputs, 3)[0]]
    assert hits == expected
    index.add(inputs, ["new"])
    assert index.search(inputs, 1) == [[("new", len(index) - 1, 1)]]
