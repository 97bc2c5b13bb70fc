import io
import json
import os
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from Bio.Align import substitution_matrices
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from seqkernel import DerivedKernelClassifier, DerivedKernelRegressor, load_model, save_model
from seqkernel.core.encoding import encoded
from seqkernel.core.recipes import Recipe
from seqkernel.io.archives import read_archive, write_archive
from seqkernel.learning.members import DenseMember
from seqkernel.learning.model import Model

pytestmark = pytest.mark.filterwarnings("ignore::seqkernel.Notice")


def strings(letters, count=24, length=40, seed=0):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list(letters), length)) for _ in range(count)]


DNA, PROTEINS, TEXTS = strings("ACGT"), strings("ACDEFGHIKLMNPQRSTVWY"), strings("abCé 字🙂!")
IMAGES = np.random.default_rng(0).random((8, 9, 9))
TWO = ["no", "yes"] * 12


def reloaded(estimator, folder):
    save_model(estimator, folder / "model")
    return load_model(folder / "model")


def by_hand(*readings):
    """A regressor with a member for each recipe, whatever the defaults would choose."""
    rng, members = np.random.default_rng(0), []
    for items, recipe in readings:
        encoding, architecture = recipe.fit(items, rng)
        members.append(DenseMember.fit(encoding, architecture, encoded(items, encoding), 1)[0])
    weights = tuple(rng.normal(size=(len(member.centre), 1)) for member in members)
    estimator = DerivedKernelRegressor()
    estimator._model = Model(encoding, tuple(members), weights, np.ones(1), None, {})
    return estimator


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def pack(path, entries, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def refusal(path):
    with pytest.raises(ValueError) as caught:
        load_model(path)
    message = str(caught.value)
    assert str(path) in message and len(message.splitlines()) == 1
    return message


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A small model with both kinds of member: its file, and its scores of PROTEINS."""
    exact = DerivedKernelRegressor(patches="101", kernel="exact").fit(PROTEINS[:2], [0, 1])._model
    estimator = by_hand((PROTEINS, Recipe((3, 8), 4, kernel="blosum62", gamma=1.0)))
    dense = estimator._model
    estimator._model = replace(
        dense, members=dense.members + exact.members, weights=dense.weights + exact.weights
    )
    save_model(estimator, path := tmp_path_factory.mktemp("models") / "model")
    return path, estimator.predict(PROTEINS)


@pytest.mark.parametrize(
    ("items", "arguments"),
    [
        (DNA, {"templates": 16}),
        (DNA, {"patches": ("1101", 16), "templates": [8, 16], "both_strands": False}),
        (DNA, {"patches": np.int64(4), "kernel": "exact", "class_weight": {"no": 2, "yes": 1}}),
        (PROTEINS, {"templates": 16, "n_jobs": 1, "random_state": None}),
        (TEXTS, {}),
        (TEXTS, {"alphabet": "words", "fold_case": True}),
        (TEXTS, {"patches": [3], "templates": 16}),
    ],
)
def test_a_classifier_keeps_its_scores_and_arguments(items, arguments, tmp_path):
    estimator = DerivedKernelClassifier(**arguments).fit(items, TWO)
    loaded = reloaded(estimator, tmp_path)
    new = [item[3:] + item[:9] for item in items] + ["", "X"]
    assert loaded.decision_function(new).tobytes() == estimator.decision_function(new).tobytes()
    assert repr(loaded.get_params()) == repr(estimator.get_params())
    assert list(loaded.cv_scores_.items()) == list(estimator.cv_scores_.items())


@pytest.mark.parametrize(
    ("items", "recipe"),
    [
        (IMAGES, Recipe((3, 5), 6, stride=[1, 2], pooling=["rms", 3.0], group="square")),
        (IMAGES, Recipe([[[0, 1], [1, 1]]], 6, group="mirror", dtype=np.float64)),
        (IMAGES.round(), Recipe(2, "exhaustive", kernel="exact", group="quarter-turns")),
        (IMAGES, Recipe((3, 5, 7), [4, None, 6], kernel="rings", normalize=False)),
        (IMAGES[:, 0], Recipe(3, 6, group="reversal", circular=True)),
        (DNA, Recipe((3, 9), 32, gamma=[np.float64(1.1), 1.1], pooling="mean")),
    ],
)
def test_any_architecture_keeps_its_scores(items, recipe, tmp_path):
    estimator = by_hand((items, recipe))
    scores = estimator.predict(items)
    assert np.ptp(scores) > 0
    assert reloaded(estimator, tmp_path).predict(items).tobytes() == scores.tobytes()


def test_an_image_classifier_keeps_its_grid(tmp_path):
    estimator = DerivedKernelClassifier(templates=4).fit(IMAGES, TWO[:8])
    scores = reloaded(estimator, tmp_path).decision_function(IMAGES[:, 1:])
    assert scores.tobytes() == estimator.decision_function(IMAGES[:, 1:]).tobytes()


@pytest.mark.parametrize(
    "classes",
    [
        [True, False],
        np.array([7, 1, 3], np.int8),
        [1.0, 2.0],
        ["é", "b"],
        np.array(["a", "b"], "O"),
    ],
)
def test_classes_keep_their_type(classes, tmp_path):
    estimator = DerivedKernelClassifier(patches=2, kernel="exact").fit(DNA, np.resize(classes, 24))
    loaded = reloaded(estimator, tmp_path)
    assert loaded.classes_.dtype == estimator.classes_.dtype
    assert loaded.predict(DNA).tolist() == estimator.predict(DNA).tolist()


def test_a_substitution_matrix_still_serves_a_new_fit(tmp_path):
    matrix = substitution_matrices.load("PAM250")
    estimator = DerivedKernelRegressor(patches=3, templates=8, kernel=matrix)
    estimator.fit(PROTEINS, range(24))
    again = clone(reloaded(estimator, tmp_path)).fit(PROTEINS, range(24))
    assert again.predict(PROTEINS).tolist() == estimator.predict(PROTEINS).tolist()


def test_what_cannot_be_saved_leaves_no_file(tmp_path):
    own = DerivedKernelClassifier(patches=2, templates=2, kernel=lambda a, b: 1 + (a == b))
    with pytest.raises(NotFittedError):
        save_model(own, tmp_path / "model")
    with pytest.raises(ValueError, match="a function cannot be saved"):
        save_model(own.fit(DNA, TWO), tmp_path / "model")
    with pytest.raises(ValueError, match="and then a path, not a str"):
        save_model("model", own)
    assert not list(tmp_path.iterdir())


def test_saving_again_gives_the_same_bytes(saved, tmp_path):
    save_model(load_model(saved[0]), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved[0].read_bytes()


def test_an_archive_is_the_same_through_a_pipe_and_numpy_reads_it(tmp_path):
    content = {"rows": [np.eye(2, dtype=">f4"), None], "name": "é"}
    write_archive(path := tmp_path / "index", "index", 3, content)
    reader, writer = os.pipe()
    write_archive(Path(f"/dev/fd/{writer}"), "index", 3, content)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        assert pipe.read() == path.read_bytes()
    found = read_archive(path, "index", 4, dict)
    assert found["name"] == "é" and found["rows"][0].dtype == np.float32
    with np.load(path) as archive:
        assert archive["0"].tolist() == found["rows"][0].tolist() == [[1, 0], [0, 1]]


def test_other_files_are_told_apart(tmp_path):
    path = tmp_path / "file"
    assert "no such file" in refusal(path)
    for content in (b"", b">a\nACGT\n"):
        path.write_bytes(content)
        assert "not a seqkernel model" in refusal(path)
    pack(path, {"0.npy": npy(np.ones(2))})
    assert "not a seqkernel model" in refusal(path)
    write_archive(path, "index", 1, {})
    assert "'index'" in refusal(path)
    write_archive(path, "model", 2, {})
    assert "newer release" in refusal(path)


@settings(max_examples=300)
@given(data=st.data())
def test_a_damaged_file_is_refused_or_scores_the_same(saved, data):
    path, scores = saved
    raw = bytearray(path.read_bytes())
    at = data.draw(st.randoms(use_true_random=True)).randrange(len(raw))
    end = data.draw(st.sampled_from([at, at + 1, at + 8, len(raw)]))
    raw[at:end] = data.draw(st.binary(max_size=8) | st.just(bytes([raw[at] ^ 1])))
    (damaged := path.with_name("damaged")).write_bytes(raw)
    try:
        loaded = load_model(damaged)
    except ValueError:
        refusal(damaged)
    else:
        assert loaded.predict(PROTEINS).tobytes() == scores.tobytes()


def places(tree):
    """Each container in a tree, with each of its keys."""
    if isinstance(tree, dict | list):
        for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
            yield tree, key
            yield from places(tree[key])


@settings(max_examples=300)
@given(
    rng=st.randoms(use_true_random=True),
    value=st.sampled_from([None, True, -1, 0, 2, 10**30, 0.5, "dna", [], {}, {"$array": "0.npy"}]),
)
def test_an_edited_manifest_is_refused_or_can_score(saved, rng, value):
    entries = unpacked(saved[0])
    manifest = json.loads(entries["manifest.json"])
    tree, key = rng.choice(list(places(manifest["content"]["model"])))
    tree[key] = value
    pack(edited := saved[0].with_name("edited"), entries | {"manifest.json": json.dumps(manifest)})
    try:
        loaded = load_model(edited)
    except ValueError:
        refusal(edited)
    else:
        assert np.isfinite(loaded.predict(PROTEINS)).all()


def test_every_array_is_checked(saved, tmp_path):
    entries = unpacked(saved[0])
    for name in entries.keys() - {"manifest.json"}:
        array = np.load(io.BytesIO(entries[name]))
        wrong = {"b": False, "f": np.nan, "u": 21}[array.dtype.kind]  # There are 20 letters.
        for edit in (
            array[..., :-1],
            array[None],
            array.astype(np.int16),
            array.astype(object),
            np.full_like(array, wrong),
        ):
            pack(tmp_path / "edited", entries | {name: npy(edit)})
            assert "damaged" in refusal(tmp_path / "edited")


def test_sizes_that_lie_take_no_memory(saved, tmp_path):
    entries, path = unpacked(saved[0]), tmp_path / "model"
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**8,)}
    np.lib.format.write_array_header_1_0(claim := io.BytesIO(), header)
    pack(path, entries | {"0.npy": claim.getvalue()})
    pack(tmp_path / "packed", {"manifest.json": b" " * 10**7}, zipfile.ZIP_DEFLATED)
    manifest = json.loads(entries["manifest.json"]) | {"content": [{"$array": "0.npy"}] * 1000}
    repeats = {"manifest.json": json.dumps(manifest), "0.npy": npy(np.zeros(10**4))}
    pack(tmp_path / "repeats", repeats)
    tracemalloc.start()
    try:
        assert "does not fit its size" in refusal(path)
        assert "compressed" in refusal(tmp_path / "packed")
        assert "size of 0.npy" in refusal(tmp_path / "repeats")
        assert tracemalloc.get_traced_memory()[1] < 3e6
    finally:
        tracemalloc.stop()
