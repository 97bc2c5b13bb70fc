import csv
import io
import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from seqkernel.io.atomic import check_writable, written
from seqkernel.io.matrices import matrix_format, write_matrix, write_table

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
NAMES = ["plain", "a\tb", 'say "hi"', "two\nlines", "cr\rhere", "x,y", "大肠杆菌 🧬", "100%s"]


def put(path, content=b"new"):
    with written(path) as stream:
        stream.write(content)


def read(path, delimiter="\t"):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream, delimiter=delimiter))


def test_a_file_changes_only_once_it_is_whole(tmp_path):
    path = tmp_path / ("long" * 62)
    path.write_bytes(b"old")
    with written(path) as stream:
        stream.write(b"new")
        stream.flush()
        assert path.read_bytes() == b"old"
    assert path.read_bytes() == b"new"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize("name", ["old", "absent"])
def test_a_failure_leaves_what_was_there(tmp_path, failure, name):
    (tmp_path / "old").write_bytes(b"old")
    with pytest.raises(failure), written(tmp_path / name) as stream:
        stream.write(b"half")
        raise failure
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old": b"old"}


@posix
def test_permissions_come_from_the_umask_or_the_file_replaced(tmp_path):
    path = tmp_path / "out"
    before = os.umask(0o027)
    try:
        put(path)
    finally:
        os.umask(before)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o600)
    put(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@posix
def test_a_symlink_is_followed_even_to_a_new_file(tmp_path):
    link = tmp_path / "link"
    link.symlink_to("target")
    for content in b"first", b"second":
        put(link, content)
        assert link.is_symlink()
        assert (tmp_path / "target").read_bytes() == content


@posix
def test_a_named_pipe_is_written_straight(tmp_path):
    path = tmp_path / "pipe.npy"
    os.mkfifo(path)
    check_writable(path)  # Must not wait for a reader.
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_matrix(path, ["a", "b"], np.eye(2))
        assert np.load(io.BytesIO(reader.read())).tolist() == [[1, 0], [0, 1]]
    assert path.is_fifo()


@posix
def test_a_device_is_written_straight():
    reader, device = os.openpty()
    put(Path(os.ttyname(device)))
    assert os.read(reader, 3) == b"new"
    os.close(reader)
    os.close(device)


@posix
def test_a_redirected_descriptor_keeps_its_file(tmp_path):
    with (tmp_path / "log").open("ab", buffering=0) as log:
        log.write(b"before ")
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        put(tmp_path / "link")
        log.write(b" after")
    assert (tmp_path / "log").read_bytes() == b"before new after"


@pytest.mark.parametrize("path", [None, Path("-"), Path("/dev/stdout")])
def test_standard_output_is_utf8_and_stays_open(path, capsysbinary):
    write_matrix(path, ["é"], np.zeros((1, 1)))
    print("more")
    assert capsysbinary.readouterr().out == "id\té\né\t0\nmore\n".encode()


@pytest.mark.parametrize(
    ("name", "reason"),
    [(".", "is a folder"), ("no/out", "does not exist"), ("file/out", ""), ("x" * 300, "")],
)
def test_an_unwritable_path_is_refused_in_one_line(tmp_path, name, reason):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match=rf"\Acannot write .*{reason}.*\Z"):
        check_writable(tmp_path / name)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="needs an ordinary user")
def test_no_permission_is_refused(tmp_path):
    (tmp_path / "file").touch(0o444)
    (tmp_path / "folder").mkdir(0o555)
    for name in "file", "folder/out":
        with pytest.raises(ValueError, match="permission denied"):
            check_writable(tmp_path / name)


def test_checking_creates_nothing(tmp_path):
    check_writable(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_the_suffix_names_the_format():
    names = ["a", "a.txt", "a.b.tsv", "a.CSV", "a.phy", "a.phylip", "a.dist", "a.npy"]
    expected = ["tsv"] * 3 + ["csv"] + ["phylip"] * 3 + ["npy"]
    assert [matrix_format(Path(name)) for name in names] == expected
    with pytest.raises(ValueError, match=r"a\.xlsx.*\.tsv.*\.csv.*\.phy.*\.npy"):
        matrix_format(Path("a.xlsx"))


@pytest.mark.parametrize(("suffix", "delimiter"), [(".tsv", "\t"), (".csv", ",")])
def test_names_and_values_read_back(tmp_path, suffix, delimiter):
    path = tmp_path / f"out{suffix}"
    matrix = 10 ** np.random.default_rng(0).uniform(-12, 2, (len(NAMES), len(NAMES)))
    write_matrix(path, NAMES, matrix)
    header, *rows = read(path, delimiter)
    assert header == ["id", *NAMES]
    assert [row[0] for row in rows] == NAMES
    np.testing.assert_allclose(np.array([row[1:] for row in rows], float), matrix, rtol=1e-6)
    write_table(path, NAMES, [NAMES])
    assert read(path, delimiter) == [NAMES, NAMES]


def test_numbers_are_short_and_never_minus_zero(tmp_path):
    values = np.array([-0.0, 0.3, 1e-9, -2], np.float32)
    expected = ["a", "0", "0.3", "1e-09", "-2"]
    write_matrix(tmp_path / "m", ["a"], values[None], list("wxyz"))
    assert read(tmp_path / "m") == [["id", *"wxyz"], expected]
    write_table(tmp_path / "t", list("uvwxyz"), [["a", *values, np.int64(123456789)]])
    assert read(tmp_path / "t")[1] == [*expected, "123456789"]


def test_a_name_is_never_a_spreadsheet_formula(tmp_path):
    names = ["=1+1", "+a", "-b", "@c"]
    guarded = ["'" + name for name in names]
    write_matrix(tmp_path / "m.csv", names, -np.eye(4))
    assert read(tmp_path / "m.csv", ",")[:2] == [["id", *guarded], ["'=1+1", "-1", "0", "0", "0"]]
    write_table(tmp_path / "t.csv", names, [["-b", -1, -0.5, "a-b"]])
    assert read(tmp_path / "t.csv", ",") == [guarded, ["'-b", "-1", "-0.5", "a-b"]]
    write_table(tmp_path / "t.tsv", names, [])
    assert read(tmp_path / "t.tsv") == [names]


def test_a_name_from_an_undecodable_file_name_is_escaped(tmp_path):
    write_table(tmp_path / "t", ["id"], [["caf\udce9"]])
    assert read(tmp_path / "t")[1] == ["caf\\udce9"]


def test_phylip_names_are_whole_and_distinct(tmp_path):
    names = ["a b", "a_b", "a\tb", "Escherichia coli K-12"]
    write_matrix(tmp_path / "m.phy", names, (1 - np.eye(4)) / 4)
    assert (tmp_path / "m.phy").read_text().splitlines() == [
        "4",
        "a_b_2      0 0.25 0.25 0.25",
        "a_b        0.25 0 0.25 0.25",
        "a_b_3      0.25 0.25 0 0.25",
        "Escherichia_coli_K-12 0.25 0.25 0.25 0",
    ]


def test_npy_is_exact(tmp_path):
    matrix = np.random.default_rng(0).random((3, 2), np.float32).T
    write_matrix(tmp_path / "m.npy", ["a", "b"], matrix, ["x", "y", "z"])
    np.testing.assert_array_equal(np.load(tmp_path / "m.npy"), matrix, strict=True)


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    with pytest.raises(ValueError, match="square"):
        write_matrix(tmp_path / "m.phy", ["a"], np.zeros((1, 2)), ["x", "y"])
    with pytest.raises(ValueError, match="does not fit"):
        write_matrix(tmp_path / "m.tsv", ["a"], np.zeros((2, 2)))
    with pytest.raises(ValueError, match=r"\.tsv, \.txt or \.csv"):
        write_table(tmp_path / "t.npy", ["a"], [])
    assert not list(tmp_path.iterdir())


def test_a_table_streams(capsysbinary):
    def rows():
        yield ["a", 1]
        assert capsysbinary.readouterr().out == b"id\tn\na\t1\n"

    write_table(None, ["id", "n"], rows())


def test_imports_are_light():
    code = (
        "import sys, seqkernel.io.figures, seqkernel.io.matrices, seqkernel.similarity.trees\n"
        "assert not {'matplotlib', 'skbio', 'pandas', 'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
