"""`seqkernel compare` and `embed`, on files as users have them."""

import gzip
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from Bio import Phylo
from literal import reverse_complement
from scipy import sparse

from seqkernel import derived_distance

GENES = Path(__file__).parents[1] / "data/16s.fa"
COMMAND = [sys.executable, "-m", "seqkernel"]


def dna(seed, length=300):
    return "".join(random.Random(seed).choices("ACGT", k=length))


A, B, C = dna(0), dna(0)[:200] + dna(1, 100), dna(0)[100:] + dna(2, 100)


def fasta(name, *sequences, ids="abcdefgh"):
    Path(name).write_text("".join(f">{i}\n{s}\n" for i, s in zip(ids, sequences, strict=False)))
    return name


def matrix(result):
    header, *rows = (line.split("\t") for line in result.stdout.splitlines())
    assert header[0] == "id"
    return [row[0] for row in rows], np.array([row[1:] for row in rows], float)


def test_the_sample_gives_a_matrix_a_tree_and_a_picture(cli):
    result = cli("compare", GENES, "--tree", "t.nwk", "--plot", "p.png", "--bootstrap", 10)
    assert "30 records: DNA, k = 8" in result.stderr
    assert matrix(result)[1].shape == (30, 30)
    clade = Phylo.read("t.nwk", "newick").common_ancestor(
        "Staphylococcus_aureus", "Staphylococcus_epidermidis"
    )
    assert (clade.count_terminals(), clade.confidence) == (2, 100)
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("metric", ["distance", "similarity", "derived", "ani"])
def test_the_command_agrees_with_the_function(cli, metric):
    ids, values = matrix(cli("compare", fasta("x.fa", A, B, C), "--metric", metric))
    assert ids == ["a", "b", "c"]
    np.testing.assert_allclose(values, derived_distance([A, B, C], metric=metric), rtol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        str.lower,
        lambda s: s.replace("T", "U"),
        lambda s: s[:9] + "--." + s[9:] + "-",
        lambda s: "\n".join(f"{at + 1:>9} {s[at : at + 10]} " for at in range(0, len(s), 10)),
        reverse_complement,
    ],
)
def test_spellings_of_dna_give_the_same(cli, change):
    clean = cli("compare", fasta("x.fa", A, B, C))
    changed = cli("compare", fasta("y.fa", A, change(B), C))
    assert (changed.stdout, changed.stderr) == (clean.stdout, clean.stderr)


def test_a_final_stop_and_case_do_not_change_a_protein(cli):
    one, other = "MKVLAAGIVGLLLAQWERTYHHPFDS", "MKVLAAGIVGLWWAQWERTYHHPFDE"
    clean = cli("compare", fasta("x.fa", one, other))
    changed = cli("compare", fasta("y.fa", one + "*", other.lower()))
    assert "protein" in clean.stderr
    assert (changed.stdout, changed.stderr) == (clean.stdout, clean.stderr)


@pytest.mark.parametrize(
    ("other", "flag", "same_with_flag"),
    [
        (reverse_complement(A), "--one-strand", False),
        (A[:100].lower() + A[100:], "--mask-lowercase", False),
        (A[100:] + A[:100], "--circular", True),
    ],
)
def test_flags_change_what_counts_as_the_same(cli, other, flag, same_with_flag):
    file = fasta("x.fa", A, other)
    assert (matrix(cli("compare", file, flag))[1][0, 1] == 0) == same_with_flag
    assert (matrix(cli("compare", file))[1][0, 1] == 0) != same_with_flag


def test_the_order_of_contigs_does_not_matter(cli):
    files = fasta("one.fa", A, B, C), fasta("two.fa", C, reverse_complement(A), B)
    ids, values = matrix(cli("compare", "--per-file", *files, fasta("joined.fa", A + B + C)))
    assert ids == ["one", "two", "joined"]
    assert values[0, 1] == 0 < values[0, 2]


def test_runs_of_n_do_not_relate_records(cli):
    file = fasta("x.fa", dna(1) + "N" * 900, "N" * 900 + dna(2))
    result = cli("compare", file, "--metric", "similarity")
    assert matrix(result)[1][0, 1] < 0.06
    assert "1,800 ambiguous or unknown symbols in 2 records (a, b)" in result.stderr


def test_blank_records_keep_their_rows_and_change_nothing_else(cli):
    clean = matrix(cli("compare", fasta("x.fa", A, B), "--metric", "similarity"))[1]
    file = fasta("y.fa", A, B, "", "ACG", "N" * 5000)
    result = cli("compare", file, "--metric", "similarity")
    assert np.array_equal(matrix(result)[1], np.pad(clean, (0, 3)))
    assert "3 records (c, d, e)" in result.stderr
    distances = matrix(cli("compare", file))[1]
    assert np.isfinite(distances).all()
    assert np.array_equal(distances == 0, np.eye(5))


def test_repeated_ids_and_identical_sequences_are_kept(cli):
    ids, values = matrix(cli("compare", fasta("x.fa", A, A, B, ids="aaa")))
    assert ids == ["a", "a_2", "a_3"]
    assert values[0, 1] == 0


@pytest.mark.parametrize("count", [1, 2, 3])
def test_few_records_work(cli, count):
    cli(
        "compare", fasta("x.fa", *[A, B, C][:count]), "--tree", "t", "--bootstrap", 3, "-o", "m.npy"
    )
    assert Phylo.read("t", "newick").count_terminals() == len(np.load("m.npy")) == count


def test_text_files_are_compared(cli):
    story = "It was a bright cold day, and the kettle would not boil. " * 2
    for name, text in [
        ("a", story),
        ("b", story.upper().replace(", ", ",\n")),
        ("c", "Unlike it."),
    ]:
        Path(f"{name}.txt").write_text(text)
    result = cli("compare", "--per-file", "--fold-case", "a.txt", "b.txt", "c.txt")
    assert "3 files: text" in result.stderr
    assert matrix(result)[1][0, 1] == 0 < matrix(result)[1][0, 2]


def test_lines_of_several_files_are_named_by_file(cli):
    Path("a.txt").write_text("one line\nand another\n")
    Path("b.csv").write_text("text\na third line\n")
    assert matrix(cli("compare", "a.txt", "b.csv"))[0] == ["a:1", "a:2", "b:1"]


def test_k_fits_the_reads_of_a_file(cli):
    reads = "".join(f">r\n{dna(number, 20)}\n" for number in range(12_000))
    Path("a.fa").write_text(reads)
    result = cli("compare", "--per-file", "a.fa", "a.fa", "--metric", "similarity")
    assert "k = 10" in result.stderr
    assert matrix(result)[1][0, 1] == 1


def test_embedded_rows_give_the_similarity(cli):
    file = fasta("x.fa", A, B, C)
    similarity = matrix(cli("compare", file, "--metric", "similarity"))[1]
    cli("embed", file, "-o", "e.npy")
    cli("embed", file, "-o", "e.npz")
    assert np.load("e.npz")["ids"].tolist() == ["a", "b", "c"]
    for rows in np.load("e.npy"), sparse.load_npz("e.npz").toarray(), matrix(cli("embed", file))[1]:
        np.testing.assert_allclose(rows @ rows.T, similarity, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "flags", "templates"),
    [
        ("TTTG", ["-k", 3], ["AAA", "CAA"]),
        ("TTTG", ["-k", 3, "--one-strand", "--circular"], ["GTT", "TGT", "TTG", "TTT"]),
        ("to be, to be", ["-k", 2, "--alphabet", "words"], [", to", "be ,", "to be"]),
    ],
)
def test_embedded_columns_are_named_by_their_templates(cli, text, flags, templates):
    Path("x").write_text(text)
    assert cli("embed", "x", *flags).stdout.splitlines()[0].split("\t") == ["id", *templates]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing.fa"], 1, "missing.fa"),
        (["x.fa", "p.fa"], 1, "record a of x.fa is DNA but record a of p.fa is protein"),
        (["x.fa", "-o", "nowhere/m.tsv"], 1, "does not exist"),
        (["x.fa", "--tree", "x.fa"], 1, "also an input"),
        (["x.fa", "-o", "m.xlsx"], 2, ".tsv"),
        (["x.fa", "--plot", "p.gif"], 2, ".png"),
        (["x.fa", "--bootstrap", 5], 2, "--tree"),
        (["x.fa", "-k", 0], 2, "-k"),
    ],
)
def test_refusals_name_the_cause(cli, arguments, status, message):
    fasta("x.fa", A, B)
    fasta("p.fa", "MKVLAAGIVEFLLLAQWERTYHHPFDS" * 4)
    result = cli("compare", *arguments, status=status)
    assert message in result.stderr
    assert not result.stdout
    assert status == 2 or result.stderr.count("\n") == 1


def test_it_reads_a_pipe_and_is_silent_when_its_reader_leaves():
    records = "".join(f">r{number}\n{A}{dna(number, 30)}\n" for number in range(300))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "compare", "-"], **pipes) as process:
        process.stdin.write(gzip.compress(records.encode()))
        process.stdin.close()
        assert process.stdout.read(8) == b"id\tr0\tr1"
        process.stdout.close()
        assert process.stderr.read().decode().count("\n") == 1  # What was chosen.
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"numpy", "numba"}), (["compare", GENES], {"sklearn", "skbio", "matplotlib"})],
)
def test_commands_import_only_what_they_use(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


def test_compiled_loops_are_cached(monkeypatch):
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    for _ in range(2):
        log = subprocess.run([*COMMAND, "compare", GENES], capture_output=True, text=True).stdout
    assert "data loaded" in log
    assert "data saved" not in log
