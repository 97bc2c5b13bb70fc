import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys
import threading
import tracemalloc
import warnings
from pathlib import Path

import pytest
from Bio import bgzf
from xopen import xopen

from seqkernel.core.notices import Notice
from seqkernel.core.records import distinct_ids
from seqkernel.io import blocks, decoding
from seqkernel.io.reading import ReadOptions, file_stem, read_records, spooled

RECORDS = [("a", "ACGTACGTACGT"), ("b", "GGATCC")]
FASTA = ">a first\nACGTACGTACGT\n>b\nGGATCC\n"
FASTQ = "@a first\nACGTACGTACGT\n+\nIIIIIIIIIIII\n@b\nGGATCC\n+b\n@IIIII\n"
GENBANK = """\
LOCUS       a                         12 bp    DNA     linear   SYN 01-JAN-2020
DEFINITION  First.
FEATURES             Location/Qualifiers
     source          1..12
ORIGIN
        1 acgtacgtac gt
//
LOCUS       b                          6 bp    DNA     linear   SYN 01-JAN-2020
ORIGIN
        1 ggatcc
//
"""
EMBL = """\
ID   a standard; DNA; SYN; 12 BP.
XX
SQ   Sequence 12 BP;
     acgtacgtac gt        12
//
ID   b standard; DNA; SYN; 6 BP.
XX
SQ   Sequence 6 BP;
     ggatcc         6
//
"""
TABLE = "id,sequence\na,ACGTACGTACGT\nb,GGATCC\n"
FORMATS = {"fasta": FASTA, "fastq": FASTQ, "genbank": GENBANK, "embl": EMBL, "table": TABLE}
each_format = pytest.mark.parametrize("content", FORMATS.values(), ids=FORMATS)


@pytest.fixture
def load(tmp_path):
    def load(content, name="input", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return list(read_records(path, ReadOptions(**options), name))

    return load


@pytest.fixture
def read(load):
    return lambda *args, **options: pairs(load(*args, **options))


@pytest.fixture
def refusal(load):
    def refusal(content, name="input", **options):
        with pytest.raises(ValueError) as caught:
            load(content, name, **options)
        message = str(caught.value)
        assert caught.type is ValueError and message.startswith(name) and "\n" not in message
        return message

    return refusal


def pairs(found):
    return [pair for block in found for pair in zip(block.ids, block.texts(), strict=True)]


def compressed(data, kind, folder):
    path = folder / f"packed.{kind}"
    with bgzf.BgzfWriter(path) if kind == "bgz" else xopen(path, "wb", threads=0) as file:
        file.write(data)
    return path.read_bytes()


SAVED = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "no final newline": lambda text: text.rstrip(),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n"),
    "comments": lambda text: "# one\n; two\n" * 100 + text,
    "title": lambda text: "Results of the run\n\n" + text,
}


@each_format
@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_formats_give_the_same_records_however_saved(load, content, saved):
    found = load(saved(content))
    assert pairs(found) == RECORDS
    assert (found[0].molecular, found[0].source, found[0].labels) == (True, "input", None)


@each_format
@pytest.mark.parametrize("name", ["x.fa", "x.fastq", "x.csv", "x.txt", "x.gz", "x.zst"])
def test_content_outweighs_the_extension(read, content, name):
    assert read(content, name) == RECORDS


@each_format
def test_files_joined_with_cat(read, content):
    assert read(("\ufeff" + content) * 2) == RECORDS * 2


@each_format
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_other_encodings(read, content, encoding):
    assert read(("# é\n" + content).encode(encoding), encoding=encoding) == RECORDS


@pytest.mark.parametrize("kind", ["gz", "bgz", "bz2", "xz", "zst"])
def test_archives(read, refusal, tmp_path, kind):
    data = compressed(FASTA.encode(), kind, tmp_path)
    assert read(data) == read(data, "x.xz") == RECORDS
    assert read(data * 2) == RECORDS * 2
    for size in range(6, len(data)):
        assert "truncated or corrupt" in refusal(data[:size])


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_corrupt_archive(refusal, compress):
    data = bytearray(compress(FASTA.encode() * 50))
    data[len(data) // 2] ^= 0xFF
    refusal(bytes(data))


def test_fasta_leaves_letters_to_the_alphabet(read):
    content = ">a\n1 acGU-.N\n;note\n#note\n!note\nMK*\n>\n>  é\u00a0x y\nAC\n"
    assert read(content) == [("a", "1 acGU-.NMK*"), ("2", ""), ("é", "AC")]


@pytest.mark.parametrize(
    "sequence",
    ["mkvl", "MKV LAA GIV*", "1 mkvlaagivg llaq", "acg tac gta", "----", "0110", "AC?T", ""],
)
def test_fasta_is_recognised_whatever_its_letters(read, sequence):
    assert read(f">a x y\n{sequence}\n") == [("a", sequence)]


def test_wrapped_and_empty_fastq(read):
    assert read("@a\nACG\nTAC\n+\n@II\n+II\n@b\n\n+\n\n@c\nA\n+\n@") == [
        ("a", "ACGTAC"),
        ("b", ""),
        ("c", "A"),
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (FASTQ[:-3], "line 8, record b: the file is truncated"),
        (FASTQ + "@c", "line 9, record c: the file is truncated"),
        ("@a\nACGTACGT", "line 2, record a: the file is truncated"),
        ("#\n@a\nACGT\n+\nIIIII\n", "line 5, record a: the sequence and its qualities differ"),
        ("@a\nACGT\n+\nIII\n" + FASTQ, "line 5, record a: the sequence and its qualities differ"),
        ("@a\nACGT\n+b\nIIII\n", "line 3, record a: the '+' line names another"),
        ("@a\nACGT\n" + FASTQ, "line 3, record a: a header comes before"),
        (FASTQ + "ACGT\n", "line 9, record b: the qualities are followed"),
        (FASTA.rstrip() + FASTA, "line 4, record b: a sequence holds '>'"),
        ("ACGTAC\n" + FASTA, "line 1: a sequence has no header"),
        (GENBANK.replace(" gt\n", "\n"), "line 1: record a is truncated"),
        (EMBL.replace("ggatcc", "gga"), "line 6: record b is truncated"),
        ("CLUSTAL W multiple sequence alignment\n\na ACGT\n", "convert it to FASTA"),
    ],
)
def test_damaged_sequence_files(refusal, content, expected):
    assert expected in refusal(content)


@pytest.mark.parametrize(("content", "opening"), [(GENBANK, "LOCUS"), (EMBL, "ID")])
def test_flat_file_cut_anywhere_in_a_record(refusal, content, opening):
    for size in range(content.rindex(opening) + 1, content.index("ggatcc") + 6):
        refusal(content[:size])


def test_flat_file_details(read):
    release = "GBSYN1.SEQ     Genetic Sequence Data Bank\n\n   2 loci,   18 bases\n\n"
    assert read((release + GENBANK) * 2) == RECORDS * 2
    assert read(GENBANK.removesuffix("//\n")) == RECORDS
    versioned = GENBANK.replace("First.\n", "First.\nACCESSION   X1\nVERSION     X1.2\n")
    assert read(versioned)[0][0] == "X1.2"


@pytest.mark.parametrize(
    "content",
    [
        GENBANK.replace("ORIGIN\n        1 ggatcc", "CONTIG      join(X1.1:1..6)"),
        GENBANK.replace("ORIGIN\n        1 ggatcc\n", ""),
        EMBL.replace("SQ   Sequence 6 BP;\n     ggatcc         6", "CO   join(X1.1:1..6)"),
        EMBL.replace("SQ   Sequence 6 BP;\n     ggatcc         6\n", ""),
    ],
)
def test_flat_record_without_a_sequence_is_empty(read, content):
    assert read(content) == [RECORDS[0], ("b", "")]


@pytest.mark.parametrize("name", ["input", "x.csv"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_tables(load, name, delimiter):
    content = 'Text||\n||\n ID | Label|TEXT \nx|ham|"a| ""b""\nc"\n||\n| spam |é 😀|\nz|ham|\n'
    [block] = load(content.replace("|", delimiter), name)
    assert pairs([block]) == [("x", f'a{delimiter} "b"\nc'), ("2", "é 😀"), ("z", "")]
    assert block.labels == ["ham", "spam", "ham"] and not block.molecular


def test_table_columns(load, read):
    assert read("text\none\ntext\n") == [("1", "one"), ("2", "text")]
    assert read('id, text\nx, "a, b"\n') == [("x", "a, b")]
    assert read("#id\tsequence\nx\tAC\n") == [("x", "AC")]
    assert read('id\ttext\nx\t"Hi" she said\n') == [("x", '"Hi" she said')]
    assert read('name,sequence\nx,"' + "ACGT\n" * 10**5 + '"\n') == [("1", "ACGT" * 10**5)]
    options = {"id_column": "name", "text_column": "Body", "label_column": "kind"}
    [block] = load("name,kind,body,text\nx,ham,hello,no\n", **options)
    assert (pairs([block]), block.labels) == ([("x", "hello")], ["ham"])


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("name;body\nx;hi\n", {}, "columns are 'name', 'body': choose one with --text-column"),
        ("kind,body\ntext,hi\ntext,ho\n", {}, "columns are 'kind', 'body'"),
        ("id,text\nx,hi\n", {"text_column": "body"}, "no column called 'body'"),
        ("id,text\nx,hi\n", {"id_column": "name"}, "--id-column"),
        ("id,text\nx,hi\n", {"label_column": "kind"}, "--label-column"),
        ("text,sequence\nhi,AC\n", {}, "--text-column"),
        ('Title\nid,text\nx,"a\nb"\ny,well, hi\n', {}, "line 5: 3 cells under a header of 2"),
        ("text\nwell, hi\n", {}, "line 2: 2 cells"),
        ("id,text\nx,hi\ny", {}, "line 3: the row ends before"),
        ('id,text\nx,"hi\ny,ho\n', {}, "line 2: a quoted cell"),
        ("id,text\n", {}, "no records"),
    ],
)
def test_bad_tables(refusal, content, options, expected):
    assert expected in refusal(content, "x.csv", **options)


def test_text(load, read):
    content = "# One  two\r\n\r\n e\u0301 😀\u2028中文\n"
    assert read(content) == [("1", "# One  two"), ("3", "e\u0301 😀\u2028中文")]
    assert read(content, "book.txt", per_file=True) == [("book", "# One two e\u0301 😀 中文")]
    assert not load(content)[0].molecular
    assert read(FASTA, per_file=True) == RECORDS


@pytest.mark.parametrize(
    "content",
    [
        "> Are you coming?\nYes, at about six.",
        "> Are you coming?\nyes",
        "> Are you coming?\n> At six?",
        ">be me\nwrite a parser on a Friday",
        ">引用\n这是一个句子。",
        "She wrote:\n> come\nOK",
        "apple\n>pear\nbanana\ncherry",
        "@ann hello there\nsee you at six\n+\nbring food",
        "@ann\nok\n+1",
        "ID cards are needed; bring 2\nID   please",
        "LOCUS is Latin for place\nand more",
        "Call, text, or write\nWe answer within a day",
        "words\ntext\nsequence",
    ],
)
def test_prose_stays_text(read, content):
    assert [text for _, text in read(content)] == content.split("\n")


@pytest.mark.parametrize("content", [b"", b" \n\n", b"\xef\xbb\xbf", gzip.compress(b"", mtime=0)])
@pytest.mark.parametrize("name", ["x.fa", "x.csv"])
def test_empty_file(refusal, content, name):
    assert "is empty" in refusal(content, name)
    assert "is empty" in refusal(content, name, per_file=True)


def test_bytes_that_are_not_text(refusal):
    assert "line 3: the bytes are not UTF-8" in refusal(b">a\nAC\n>caf\xe9\nAC\n")
    assert "line 400001:" in refusal(FASTA.encode() * 10**5 + b"\xff")
    assert "the bytes are not UTF-8" in refusal(FASTA.encode("utf-16"))
    for encoding in ["utf-16", "utf-16-le", "utf-16-be"]:
        assert "--encoding" in refusal(FASTA.encode(encoding))
    assert "no known format" in refusal(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    assert "no known format" in refusal(bytes(100))
    assert "not UTF-16" in refusal(FASTA, encoding="utf-16")
    for encoding in ["klingon", "hex", ""]:
        assert "unknown encoding" in refusal(FASTA, encoding=encoding)


def test_missing_file_and_folder(tmp_path):
    for path, expected in [(tmp_path / "absent", "no such file"), (tmp_path, "is a folder")]:
        with pytest.raises(ValueError, match=expected):
            list(read_records(path))
        with pytest.raises(ValueError, match=expected), spooled([Path("-"), path]):
            pass


def test_standard_input_can_be_read_twice(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(FASTA.encode()))))
    regular = tmp_path / "x.fa"
    regular.touch()
    with spooled([Path("-"), regular, Path("-")]) as [first, same, second]:
        assert pairs(read_records(first)) == pairs(read_records(second)) == RECORDS
        assert same == regular and file_stem(first) == "stdin"
    assert not first.exists()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_named_pipe(tmp_path):
    pipe = tmp_path / "pos.fa"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_text, args=[FASTA], daemon=True).start()
    with spooled([pipe]) as [copy]:
        assert pairs(read_records(copy)) == pairs(read_records(copy)) == RECORDS
        assert file_stem(copy) == "pos"


@pytest.mark.parametrize(
    "record", [">a\n" + "ACGT" * 250, "@a\n" + "A" * 500 + "\n+\n" + "I" * 500, "some words " * 90]
)
def test_memory_does_not_grow_with_the_file(monkeypatch, tmp_path, record):
    monkeypatch.setattr(blocks, "BLOCK", 50_000)
    monkeypatch.setattr(decoding, "CHUNK", 10_000)
    path = tmp_path / "big"
    path.write_text((record + "\n") * 10_000)
    next(read_records(path))  # Compiles the loops.
    tracemalloc.start()
    count = sum(map(len, read_records(path)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000 and peak < 2_000_000


@pytest.mark.parametrize("end", ["", "\n"])
def test_long_record_comes_whole(read, end):
    content = ">a\n" + ("ACGTT" * 12 + end) * 10**5 + "\n>b\nAC\n"
    assert read(content) == [("a", "ACGTT" * 12 * 10**5), ("b", "AC")]


def test_distinct_ids():
    with pytest.warns(Notice, match="3 records with a repeated id, kept as a_3, a_4, a_2_2") as got:
        assert distinct_ids(["a", "a", "a_2", "a", "a_2"]) == ["a", "a_3", "a_2", "a_4", "a_2_2"]
    assert len(got) == 1
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert distinct_ids(["a", "b"]) == ["a", "b"]


def test_import_is_light():
    heavy = "{'Bio', 'numba', 'pandas', 'scipy', 'sklearn'}"
    code = f"import sys, seqkernel.io.reading; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
