"""Odd and damaged files, through every command that reads them."""

import bz2
import gzip
import io
import lzma
import random
import unicodedata
import warnings
from pathlib import Path

import pytest
from Bio import SeqIO, bgzf
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given, settings
from hypothesis import strategies as st
from literal import reverse_complement
from typer.testing import CliRunner
from xopen import xopen

from seqkernel.cli.main import app

READS = {
    f"r{n}": "".join(random.Random(n).choices("ACGT", k=40)) + "GATTACAGG" * (1 + n % 2)
    for n in range(10)
}
PHRASES = {
    f"r{n}": ["un café né à Noël 🙂", "Ёж идёт 한국어"][n % 2] + f" no. {n}" for n in range(10)
}

# X is the file. A command that writes `out` is judged by what another then makes of it.
COMMANDS = {
    "compare": ["compare X"],
    "top": ["compare X --top 2"],
    "embed": ["embed X"],
    "index": ["index X -o out", "search out clean"],
    "search": ["search index X"],
    "train": ["train X --labels labels -o out", "predict out clean"],
    "predict": ["predict model X"],
    "explain": ["explain model X"],
    "entropy": ["entropy X --window 3"],
}
every_command = pytest.mark.parametrize("command", COMMANDS)


def fasta(records, change=str):
    return "".join(f">{name}\n{change(text)}\n" for name, text in records.items()).encode()


def table(records, separator=",", header=("id", "text")):
    rows = [header, *records.items()]
    return "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows).encode()


def by_biopython(form):
    facts = {"annotations": {"molecule_type": "DNA"}, "description": ""}
    out = io.StringIO()
    SeqIO.write([SeqRecord(Seq(t), name, name, **facts) for name, t in READS.items()], out, form)
    return out.getvalue().encode()


def packed(opener):
    with opener("packing.zst", "wb") as file:
        file.write(fasta(READS))
    return Path("packing.zst").read_bytes()


def wrapped(text):
    return "\n".join(text[at : at + 7] for at in range(0, len(text), 7))


def fastq():
    return "".join(
        f"@{n}\n{wrapped(t)}\n+\n{wrapped('@' * len(t))}\n" for n, t in READS.items()
    ).encode()


def invoke(line, stdin=None):
    with warnings.catch_warnings():
        warnings.simplefilter("always")  # So that a library's warning shows as a notice.
        return CliRunner().invoke(app, line.split(), input=stdin, catch_exceptions=False)


def run(command, content, name="x"):
    """The status, everything printed, and what the first step said."""
    Path("x").write_bytes(content)
    Path("out").unlink(missing_ok=True)
    first, *rest = COMMANDS[command]
    result = invoke(first.replace("X", name), content)
    later = [invoke(line).stdout for line in rest if result.exit_code == 0]
    return result.exit_code, "".join([result.stdout, *later]), result.stderr


def prepared(folder, clean):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("clean").write_bytes(clean)
        Path("labels").write_text("".join(f"r{n},{'ab'[n % 2]}\n" for n in range(10)))
        for line in "index clean -o index", "train clean --labels labels -o model":
            assert invoke(line).exit_code == 0
        return folder, {command: run(command, clean) for command in COMMANDS}


@pytest.fixture(scope="module")
def dna_folder(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("dna"), fasta(READS))


@pytest.fixture(scope="module")
def text_folder(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("text"), table(PHRASES))


@pytest.fixture
def dna(dna_folder, monkeypatch):
    monkeypatch.chdir(dna_folder[0])
    return dna_folder[1]


@pytest.fixture
def text(text_folder, monkeypatch):
    monkeypatch.chdir(text_folder[0])
    return text_folder[1]


SAME_DNA = {
    "windows": lambda: b"\xef\xbb\xbf" + fasta(READS, wrapped).replace(b"\n", b"\r\n\r\n").rstrip(),
    "cr": lambda: fasta(READS).replace(b"\n", b"\r"),
    "comments": lambda: b"\n; made by hand\n# today\n" + fasta(READS),
    "gzip": lambda: gzip.compress(fasta(READS)),
    "bgzip": lambda: packed(bgzf.open),
    "bzip2": lambda: bz2.compress(fasta(READS)),
    "xz": lambda: lzma.compress(fasta(READS)),
    "zstd": lambda: packed(xopen),
    "fastq": fastq,
    "genbank": lambda: by_biopython("genbank"),
    "embl": lambda: by_biopython("embl"),
    "table": lambda: b"My reads\n\n" + table(READS, ";", (" ID", "Sequence ")) + b";\n",
    "rna": lambda: fasta(READS, lambda t: t.replace("T", "U")[:20].lower() + t[20:]),
    "aligned": lambda: fasta(READS, lambda t: f"  1 -{t[:10]} ..{t[10:]}--"),
}


@every_command
@pytest.mark.parametrize("form", SAME_DNA)
def test_a_form_of_dna_gives_the_clean_result(dna, command, form):
    assert run(command, SAME_DNA[form]()) == dna[command]
    assert dna[command][0] == 0


@every_command
def test_standard_input_gives_the_clean_result(dna, command):
    assert run(command, gzip.compress(fasta(READS)), "-")[:2] == dna[command][:2]


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"explain"}))  # It counts positions.
def test_the_other_strand_gives_the_clean_result(dna, command):
    turned = READS | {name: reverse_complement(READS[name]) for name in ("r0", "r3", "r4")}
    assert run(command, fasta(turned)) == dna[command]


@every_command
@pytest.mark.parametrize(
    "content",
    [
        unicodedata.normalize("NFD", table(PHRASES).decode()).encode(),
        b"\xef\xbb\xbfsep=;\r\n" + table(PHRASES, ";").replace(b"\n", b"\r\n;\r\n"),
        b"Phrases\n" + table(PHRASES, "\t", ("Id", " TEXT")),
    ],
    ids=["nfd", "excel", "titled"],
)
def test_a_form_of_text_gives_the_clean_result(text, command, content):
    assert run(command, content) == text[command]


@every_command
@pytest.mark.parametrize(
    ("content", "named"),
    [
        (fasta(READS | {"r3": READS["r3"] + "NNRY"}), "r3"),
        (fasta(READS | {"r3": ""}), "r3"),
        (fasta(READS) + fasta({"r3": READS["r5"]}), "r3_2"),
    ],
    ids=["ambiguous", "empty", "repeated"],
)
def test_an_odd_record_is_kept_with_one_notice(dna, command, content, named):
    status, printed, said = run(command, content)
    assert status == 0
    assert "nan" not in printed.lower().split()
    new = [line for line in said.splitlines() if "note:" in line and line not in dna[command][2]]
    if command == "entropy":  # It pools the windows of all records, so ids play no part.
        assert len(new) <= 2
    else:
        assert len([line for line in new if named in line]) == 1


REFUSED = {
    "empty": (b"", "empty"),
    "truncated archive": (gzip.compress(fasta(READS))[:-20], "truncated"),
    "truncated fastq": (fastq()[:-9], "r9"),
    "binary": (bytes(range(256)), "format"),
    "latin-1": (b">caf\xe9\nACGT\n", "--encoding"),
    "protein too": (fasta(READS | {"r3": "MKVLEEFILPQWRST" * 9}), "protein"),
}


@every_command
@pytest.mark.parametrize("fault", REFUSED)
def test_a_bad_file_is_refused_in_one_line(dna, command, fault):
    content, cause = REFUSED[fault]
    status, printed, said = run(command, content)
    assert (status, printed, Path("out").exists()) == (1, "", False)
    assert cause in said
    assert " x" in said
    assert said.count("\n") == 1


@every_command
def test_a_missing_file_is_refused_in_one_line(dna, command):
    status, printed, said = run(command, b"", "nowhere.fa")
    assert (status, printed, said.count("\n"), "nowhere.fa" in said) == (1, "", 1, True)


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"train"}))  # It needs two classes.
@pytest.mark.parametrize("count", [1, 2, 3])
def test_few_records_work(dna, command, count):
    status, printed, _ = run(command, fasta(dict(list(READS.items())[:count])))
    assert status == 0
    assert printed


@st.composite
def damages(draw):
    """A function that cuts, or overwrites or inserts a few bytes."""
    share = random.Random(draw(st.integers())).random()
    new = draw(st.one_of(st.binary(max_size=3), st.sampled_from([b"\n", b">", b"@", b'"', b","])))
    lost = draw(st.sampled_from([0, 1, 1, 30, 10**9]))

    def damaged(content):
        at = int(share * len(content))
        return content[:at] + new + content[at + lost :]

    return damaged


def is_refusal(status, said):
    lines = said.splitlines()
    return (
        status == 1 and "error: " in lines[-1] and all(x.startswith("seqkernel: ") for x in lines)
    )


@every_command
@settings(max_examples=25)
@given(form=st.sampled_from(sorted(SAME_DNA)), damage=damages())
def test_damage_never_gives_a_traceback_nor_passes_a_checksum(dna, command, form, damage):
    content = damage(SAME_DNA[form]())
    status, printed, said = run(command, content)
    assert status == 0 or is_refusal(status, said)
    assert "nan" not in printed.lower().split()
    if status == 0 and form in ("gzip", "bgzip", "bzip2", "xz") and not content.isascii():
        assert printed == dna[command][1]


@pytest.mark.parametrize(
    ("command", "stored"), [("search", "index"), ("predict", "model"), ("explain", "model")]
)
@given(damage=damages())
def test_a_damaged_model_or_index_is_refused_or_gives_the_same(dna, command, stored, damage):
    Path("damaged").write_bytes(damage(Path(stored).read_bytes()))
    result = invoke(f"{command} damaged clean")
    assert is_refusal(result.exit_code, result.stderr) or result.stdout == dna[command][1]
