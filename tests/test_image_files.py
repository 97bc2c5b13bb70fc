"""Images in files and folders, and the commands on them."""

import gzip
import json
import lzma
import pickle
import struct
import zlib
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from seqkernel import DerivedKernelClassifier, Notice, entropy, explain
from seqkernel.cli.files import opened
from seqkernel.io.models import load_model
from seqkernel.io.reading import ReadOptions

GREY = np.random.default_rng(0).integers(0, 256, (17, 23), dtype=np.uint8)
RGB = np.random.default_rng(1).integers(0, 256, (17, 23, 3), dtype=np.uint8)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def encoded(image, form="png", **options):
    stream = BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        stream, form, **options
    )
    return stream.getvalue()


def npy(array):
    stream = BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def idx(array):
    code = {"u1": 8, "i2": 11, "f4": 13}[array.dtype.str[1:]]
    header = struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def write(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data)
    return name


def blocks(*names):
    with opened(list(map(Path, names)), ReadOptions()) as sources:
        return [block for source in sources for block in source.read()]


def ids(*names):
    return [name for block in blocks(*names) for name in block.ids]


def read(data):
    return np.array([image for block in blocks(write("file", data)) for image in block])


def table(result):
    return [line.split("\t") for line in result.stdout.splitlines()]


def bars(count, upright, seed, shape=(20, 24)):
    """A bright bar on faint noise."""
    rng = np.random.default_rng(seed)
    images = rng.integers(0, 12, (count, *shape), dtype=np.uint8)
    for image in images:
        at = rng.integers(6, 12)
        (image if upright else image.T)[3:17, at : at + 3] = 255
    return images


def palette():
    image = Image.fromarray(255 - GREY).convert("P")
    image.putpalette([255 - level for level in range(256) for _ in "rgb"])
    return image


def turned(orientation, pixels):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(np.ascontiguousarray(pixels), exif=exif)


GREY_FORMS = {
    "png": encoded(GREY),
    "rgb": encoded(np.dstack([GREY] * 3)),
    "opaque": encoded(np.dstack([GREY, np.full_like(GREY, 255)])),
    "ink in alpha": encoded(np.dstack([0 * GREY, 255 - GREY])),
    "white in alpha": encoded(np.dstack([np.full_like(GREY, 255), GREY])),
    "palette": encoded(palette()),
    "16 bits": encoded(GREY.astype(np.uint16) * 257),
    "exif turn": turned(6, np.rot90(GREY)),
    "exif mirror": turned(2, np.fliplr(GREY)),
    "png.gz": gzip.compress(encoded(GREY)),
    "npy": npy(GREY),
    "int64": npy(GREY.astype(int)),
    "float64": npy(GREY / 255),
    "big-endian": npy((GREY.astype(np.uint16) * 257).astype(">u2")),
    "fortran": npy(np.asfortranarray(GREY[None])),
    "channel": npy(GREY[..., None]),
    "npy.xz": lzma.compress(npy(GREY[None, ..., None])),
    "idx": idx(GREY),
    "idx.gz": gzip.compress(idx(GREY[None])),
    "idx of shorts": idx(GREY.astype(np.int16)),
    "idx of floats": idx((GREY / 255).astype(np.float32)),
}


@pytest.mark.parametrize("form", GREY_FORMS)
def test_every_lossless_form_gives_the_same_picture(form, cli):
    found = read(GREY_FORMS[form])
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, [GREY / 255], atol=1e-7)
    rows = table(cli("compare", write("a.png", encoded(GREY)), "file"))
    assert rows[1] == ["a", "0", "0"]


def test_colour_is_the_same_to_the_bit_in_every_form():
    found = read(encoded(RGB))
    np.testing.assert_allclose(found, [RGB @ [0.299, 0.587, 0.114] / 255], atol=1e-7)
    opaque, floats = np.dstack([RGB, np.full_like(GREY, 255)]), (RGB / 255).astype(np.float32)
    for array in RGB, RGB / 255, floats, opaque, RGB[None], RGB.transpose(2, 0, 1)[None]:
        np.testing.assert_array_equal(read(npy(array)), found)


def test_sixteen_bits_of_grey_are_all_kept():
    faint = GREY.astype(np.uint16)
    np.testing.assert_allclose(read(encoded(faint)), [faint / 65535], rtol=1e-6)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg_is_near_and_upright(mode):
    ramp = np.add.outer(np.arange(24) * 6, np.arange(32) * 3).astype(np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6
    image = Image.fromarray(np.rot90(ramp)).convert(mode)
    found = read(encoded(image, "jpeg", quality=95, exif=exif))
    np.testing.assert_allclose(found, [ramp / 255], atol=0.02)


def test_a_long_stack_comes_in_blocks_with_its_numbers():
    stack = np.random.default_rng(2).integers(0, 256, (1500, 28, 28), dtype=np.uint8)
    found = blocks(write("s.gz", gzip.compress(idx(stack), 1)))
    assert 1 < len(found) < 5
    pixels = np.concatenate([block.values for block in found])
    np.testing.assert_array_equal(np.rint(pixels * 255), stack.ravel())
    assert ids("s.gz") == list(map(str, range(1, 1501)))
    names = write("t.npy", npy(stack[:2, :4, :4])), write("u.npy", npy(GREY))
    assert ids(*names) == ["t:1", "t:2", "u"]


def test_a_folder_is_read_in_natural_order_with_one_notice():
    for name in "a10.png", "B.JPG", "a9", "sub/2.png", "sub/10.png", ".hid/x.png", "._a9.png":
        write(f"top/{name}", encoded(GREY))
    for name in ".DS_Store", "Thumbs.db", "notes.txt":
        write(f"top/{name}", b"\0\1")
    write("top/sub/pair.npy", npy([GREY, GREY]))
    write("top/y.npy", npy([1, 2]))
    Path("top/sub/up").symlink_to("..")
    with pytest.warns(Notice, match=r"skipped 2 files .*\(top/notes.txt, top/y.npy\)") as notices:
        found = ids("top")
    assert len(notices) == 1
    assert found == ["a9", "a10", "B", "sub/2", "sub/10", "sub/pair:1", "sub/pair:2"]
    assert ids(write("more/1.png", encoded(GREY)), "more") == ["1", "more/1"]


def test_many_files_share_blocks_and_can_be_read_from_elsewhere(monkeypatch):
    data = encoded(GREY)
    names = [write(f"{number}.png", data) for number in range(600)]
    assert [len(block) for block in blocks(*names)] == [512, 88]
    for name, first in ("0.png", "0"), (write("a.fa", b">a\nACGT\n"), "a"):
        with opened([Path(name)], ReadOptions()) as [source], monkeypatch.context() as patch:
            patch.chdir("..")
            assert next(pickle.loads(pickle.dumps(source.read))()).ids == [first]


def huge_png():
    data, header = encoded(GREY), b"IHDR" + struct.pack(">IIBBBBB", 50000, 50000, 8, 0, 0, 0, 0)
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


FAULTS = {
    "cut png": (encoded(GREY)[:200], "truncated"),
    "png header": (encoded(GREY)[:12], "truncated"),
    "cut jpeg": (encoded(GREY, "jpeg")[:-60], "truncated"),
    "cut npy": (npy(GREY)[:-1], "truncated"),
    "npy header": (npy(GREY)[:20], "truncated"),
    "cut idx": (idx(RGB)[:9], "truncated"),
    "cut gzip": (gzip.compress(idx(GREY))[:-4], "truncated"),
    "two arrays": (npy(GREY) * 2, "holds more than"),
    "huge png": (huge_png(), "50,000 by 50,000"),
    "huge idx": (struct.pack(">4I", 0x803, 1, 10**9, 10**9), "scale it down"),
    "nan": (npy([GREY, GREY * np.nan]), "image 2, holds NaN"),
    "overflow": (npy(GREY * 1e300), "infinity"),
    "pickle": (npy(np.array([GREY, RGB[0], None], object)), "pickled"),
    "complex": (npy(GREY * 1j), "integers or floats"),
    "labels": (idx(GREY[0]), "--labels"),
    "five colours": (npy(np.zeros((2, 8, 8, 5))), "1, 3 or 4 colours"),
    "no images": (npy(np.zeros((0, 8, 8))), "empty"),
    "strings": (b">a\nACGT\n", "good.png holds images but bad does not"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_file_is_refused_in_one_line_by_its_name(fault, cli):
    data, words = FAULTS[fault]
    result = cli("compare", write("good.png", encoded(GREY)), write("bad", data), status=1)
    [line] = result.stderr.splitlines()
    assert "bad" in line and words in line and not result.stdout


def test_folders_that_are_refused(cli):
    write("strings/a.fa", b">a\nACGT\n")
    assert "strings/*" in cli("compare", "strings", status=1).stderr
    write("top/a.png", encoded(GREY))
    assert "input folder" in cli("compare", "top", "--plot", "top/a.png", status=1).stderr
    write("top/b.png", b"")
    assert "top/b.png is empty" in cli("compare", "top", status=1).stderr


def test_per_file_changes_nothing_for_single_images(cli):
    names = write("a.png", encoded(GREY)), write("b.npy", npy(RGB))
    assert cli("embed", *names, "--per-file").stdout == cli("embed", *names).stdout
    stack = write("c.npy", npy([GREY, GREY]))
    assert "c.npy is a stack" in cli("embed", stack, "--per-file", status=1).stderr


@pytest.fixture
def classes():
    """The same two classes, as folders and as stacks."""
    stacks = {"1": bars(10, False, 3), "2": bars(10, True, 4)}
    for name, stack in stacks.items():
        write(f"stacks/{name}.npy", npy(stack))
        for number, image in enumerate(stack):
            write(f"bars/{name}/{number}.png", encoded(image))
    write("new.npy", npy(np.concatenate([bars(2, False, 5), bars(2, True, 6)])))
    return np.concatenate(list(stacks.values())), np.repeat([1, 2], 10).astype(np.uint8)


def test_every_way_of_giving_classes_trains_the_model_of_python(cli, classes):
    X, y = classes
    model = DerivedKernelClassifier(templates=12).fit(X, y)
    expected = model.predict_proba(np.load("new.npy"))
    files = [f"{name}/{number}.png" for name in "12" for number in range(10)]
    rows = [f"{file},{file[0]}\n" for file in reversed(files)]
    for way in [
        ["bars"],
        ["bars/1", "bars/2"],
        [f"bars/{file}" for file in files],
        ["stacks"],
        ["stacks/1.npy", "stacks/2.npy"],
        [write("X.gz", gzip.compress(idx(X))), "--labels", write("y.gz", gzip.compress(idx(y)))],
        ["X.gz", "--labels", write("y.npy", npy(y[:, None] * 1.0))],
        ["X.gz", "--labels", write("names.npy", npy(y.astype(str)))],
        ["bars", "--labels", write("y.csv", "".join(["file,label\n", *rows]).encode())],
    ]:
        said = cli("train", *way, "--templates", 12, "-o", "m").stderr
        assert "20 images; 2 classes: 1 (10), 2 (10)" in said
        header, *found = table(cli("predict", "m", "new.npy"))
        assert header == ["id", "prediction", "score:1", "score:2"]
        assert [row[1] for row in found] == ["1", "1", "2", "2"]
        np.testing.assert_allclose(np.array(found)[:, 2:].astype(float), expected, atol=1e-5)


def test_large_images_of_many_sizes_train_with_discs(cli, classes):
    for at, (image, label) in enumerate(zip(*classes, strict=True)):
        large = Image.fromarray(image).resize((240 + at, 200 - at))
        write(f"large/{label}/{at}.jpg", encoded(large, "jpeg"))
    said = cli("train", "large", "--patches", "disc7,15", "--templates", 24, "-o", "m").stderr
    assert "24 templates on disc7,15 at 35 by 46" in said
    assert [row[1] for row in table(cli("predict", "m", "new.npy"))[1:]] == ["1", "1", "2", "2"]


def test_training_that_is_refused(cli, classes):
    def refusal(*arguments):
        return cli("train", *arguments, "-o", "m", status=1).stderr

    assert "have no labels" in refusal("bars/1")
    assert "have no labels" in refusal("bars", "--regression")
    assert "both be the class '1'" in refusal("bars/1", "bars/2", "stacks/1.npy")
    assert "3 labels for 20" in refusal("bars", "--labels", write("y.npy", npy([1, 2, 1])))
    assert "shape (20, 2)" in refusal("bars", "--labels", write("y.npy", npy(np.ones((20, 2)))))
    assert "pickled" in refusal("bars", "--labels", write("y.npy", npy(np.ones(20, object))))
    assert "leave out --one-strand" in refusal("bars", "--one-strand")
    assert "up to 20, not disc21" in refusal("bars", "--patches", "disc21")
    write("bars/stray.png", encoded(GREY))
    assert "1 image outside its subfolders (stray)" in refusal("bars")


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_a_model_refuses_the_other_kind_of_input(cli, classes, command):
    write("a.txt", b"one cat\ntwo cats\n"), write("b.txt", b"one dog\ntwo dogs\n")
    cli("train", "a.txt", "b.txt", "-o", "text")
    cli("train", "bars", "--templates", 8, "-o", "images")
    assert "not the images of new.npy" in cli(command, "text", "new.npy", status=1).stderr
    assert "not the strings of a.txt" in cli(command, "images", "a.txt", status=1).stderr


def test_explain_scores_each_images_own_pixels(cli, classes):
    cli("train", "bars", "--templates", 12, "-o", "m")
    images = [bars(1, True, 7)[0], bars(1, False, 8, (31, 19))[0], np.zeros((1, 1), np.uint8)]
    names = [write(f"{at}.png", encoded(image)) for at, image in enumerate(images)]
    result = cli("explain", "m", *names, "--plot", "p.png", "--top-templates", "t.tsv", "--top", 3)
    header, *rows = table(result)
    assert header == ["id", "row", "column", "score"]
    with pytest.warns(Notice, match="no patch matches"):
        expected = explain(load_model(Path("m")), images).positions
    assert [row[:3] for row in rows] == [
        [str(at), str(y + 1), str(x + 1)]
        for at, image in enumerate(images)
        for y, x in np.ndindex(image.shape)
    ]
    scores = np.concatenate([part.ravel() for part in expected])
    np.testing.assert_allclose([float(row[3]) for row in rows], scores, atol=1e-6)
    assert Image.open("p.png").convert("L").getextrema() == (0, 255)
    _, *lines = Path("t.tsv").read_text().splitlines()
    assert len(lines) == 3
    for template, match, *_ in (line.split("\t") for line in lines):
        assert {"0", "9", "/"} <= set(template) and match.startswith("nearest in rows")
    changes = table(cli("explain", "m", "0.png", "--variants", "1.png"))
    assert float(changes[1][3]) < 0
    assert "DNA and protein" in cli("explain", "m", "0.png", "--meme", "x", status=1).stderr


@pytest.mark.parametrize("levels", [2, 3])
def test_entropy_of_image_files_is_that_of_their_arrays(cli, levels):
    stack = np.random.default_rng(9).integers(0, 256, (40, 12, 12), dtype=np.uint8)
    flags = "--levels", levels, "--window", 2, "--json", "--keep", 0.5
    found = json.loads(cli("entropy", write("s.npy", npy(stack)), *flags).stdout)
    assert found["input_bits"] == pytest.approx(4 * np.log2(levels), abs=0.05)
    expected = entropy.estimate(stack, 2, levels=levels)
    assert found["orthant_bits"] == pytest.approx(expected.orthant_bits)
    assert np.shape(found["fewest"]["chosen"])[1:] == (1, 1)


def test_levels_are_only_for_images(cli):
    strings, image = write("a.fa", b">a\nACGTACGT\n"), write("a.png", encoded(GREY))
    assert "--levels is for images" in cli("entropy", strings, "--levels", 2, status=1).stderr
    cli("entropy", "--alphabet", "ab", "--length", 3, "--levels", 2, status=2)
    assert "leave out --alphabet" in cli("entropy", image, "--alphabet", "ab", status=1).stderr
