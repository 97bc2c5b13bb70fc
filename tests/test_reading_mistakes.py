"""Files that people give by mistake, and near misses that must still be read."""

import gzip
import io
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from seqkernel.cli.examples import labelled
from seqkernel.io import decoding
from seqkernel.io.labels import read_labels
from seqkernel.io.reading import ReadOptions, read_records

DNA = "ACGTTAGCATGCAAGTTTGACCAGTACCGTGA"
PROTEIN = "MKVLAEFILPQWERTYHDSMKVLAEFILPQWERTYHDS"
FASTA = f">a\n{DNA}\n>b\n{DNA[::-1]}\n"


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="input"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def read(content, name="input", **options):
    blocks = read_records(saved(content, name), ReadOptions(**options))
    return [pair for block in blocks for pair in zip(block.ids, block.texts(), strict=True)]


def zipped(*names):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "<a/>")
    return stream.getvalue()


def tarred():
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.fa"))
    return gzip.compress(stream.getvalue())


def image(kind):
    pixels = np.random.default_rng(0).integers(0, 255, (20, 20), np.uint8)
    Image.fromarray(pixels).save(stream := io.BytesIO(), kind)
    return stream.getvalue()


BINARY = {
    "spreadsheet.*CSV": zipped("[Content_Types].xml", "xl/workbook.xml"),
    "formatted document": zipped("[Content_Types].xml", "word/document.xml"),
    "Office file.*CSV": bytes.fromhex("d0cf11e0a1b11ae1") + bytes(40),
    "ZIP archive.*unpack": zipped("a.fa"),
    "ZIP of arrays": zipped("images.npy"),
    "tar archive": tarred(),
    "document.*plain text": b"{\\rtf1\\ansi\n>a\\\nACGT}",
    "BAM": gzip.compress(b"BAM\1\0\0\0\0"),
    **{f"{kind} image.*PNG": image(kind) for kind in ("TIFF", "GIF", "BMP", "WebP")},
}


@pytest.mark.parametrize("message", BINARY)
def test_binary_formats_are_named(message):
    with pytest.raises(ValueError, match=f"^input is .*{message}"):
        read(BINARY[message], encoding="cp1252")
    with pytest.raises(ValueError, match=f"^input is .*{message}"):
        read_labels(Path("input"), ["a"], ReadOptions())


def test_an_index_given_as_input(cli):
    cli("index", saved(FASTA), "-o", "index")
    assert "index is a model or an index" in cli("compare", "index", status=1).stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f" 2 32\nHUMAN     {DNA}\nMOUSE     {DNA}\n", "is PHYLIP"),
        (f">P1;a\nsome protein\n{PROTEIN}*\n", "is PIR"),
        (f"#mega\n!Title x;\n#a\n{DNA}\n", "is MEGA"),
        (f"PileUp\n\n MSF: 32 Type: N Check: 0 ..\n//\na {DNA}\n", "is MSF"),
        (f"H\tVN:Z:1.0\nS\ta\t{DNA}\n", "is GFA"),
        ("ID   A_HUMAN     Reviewed;     4 AA.\nAC   P1;\n//\n", "is UniProt"),
        ("##gff-version 3\na\tx\tgene\t1\t9\t.\t+\t.\tID=a\n", "is GFF"),
        ('{"id": 1, "text": "a cat"}\n{"id": 2, "text": "a dog"}\n', "is JSON"),
        (f'">a, first"\n{DNA}\n', "line 1: a FASTA header is in double quotes"),
        (f"cat\t{DNA}\ngnat\t{DNA}\n", "line 1: a sequence shares its line"),
        (f"{PROTEIN},1\n{PROTEIN},0\n", "line 1: a sequence shares its line"),
        (f">a\t{DNA}\n>b\t{DNA}\n", "line 1: a sequence shares its line"),
        (f"MUSCLE (3.8)\n\nseq1  {DNA}\nseq2  {DNA}\n", "line 3: a sequence shares its line"),
        (f"name\tseq\nx\t{DNA}\ny\t{DNA}\n", "'name', 'seq': choose one with --text-column"),
        ("ID\tmessage\n1\ta cat\n2\ta dog\n", "'ID', 'message': choose one with --text-column"),
    ],
)
def test_names_and_markup_are_not_read_as_content(content, message):
    with pytest.raises(ValueError, match=f"^input.*{message}"):
        read(content)


@pytest.mark.parametrize(
    "lines",
    [
        [DNA, DNA.lower()],
        [f"1 {DNA} ACgt", f"37\t{DNA}"],
        [f"we used the primer {DNA} in both runs"],
        ["BMW and GIF89a", "12 34", "id, ego and superego"],
        ['{"level": "warn"}', '{"level": "info"}'],
    ],
)
def test_near_misses_stay_plain_text(lines):
    assert [text for _, text in read("\n".join(lines))] == lines


@pytest.mark.parametrize("name", ["a.fa", "a.fastq", "a.gb", "a.embl"])
@pytest.mark.parametrize("content", ["<html>\n404 Not Found\n</html>\n", f"{DNA}\n{DNA}\n"])
def test_a_sequence_file_is_never_plain_text(name, content):
    with pytest.raises(ValueError, match=f"^{name}, line 1: no .* comes before"):
        read(content, name)


@pytest.mark.parametrize("chunk", [1, 1 << 18])
def test_fastq_joined_to_fasta(monkeypatch, chunk):
    monkeypatch.setattr(decoding, "CHUNK", chunk)
    with pytest.raises(ValueError, match="line 7, record b: FASTQ follows FASTA"):
        read(FASTA + "@r\nACGT\n+\nIIII\n")
    assert read(">a\n@you\n>b\n+1\n", "a.fa") == [("a", "@you"), ("b", "+1")]


def test_spaces_around_a_cell():
    assert read("id,text\na, a cat \nb,a dog\n") == [("a", "a cat"), ("b", "a dog")]


@pytest.mark.parametrize(("in_file", "in_input"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_ids_match_labels_however_accents_are_stored(in_file, in_input):
    path = saved(unicodedata.normalize(in_file, "id,label\nb,y\nZoë,x\n"))
    ids = [unicodedata.normalize(in_input, "Zoë"), "b"]
    assert read_labels(path, ids, ReadOptions()) == ["x", "y"]


def test_a_row_of_totals_is_no_class():
    def classes(last):
        path = saved("text,label\n" + "a cat,0\na dog,1\n" * 3 + last)
        return labelled([path], ReadOptions(), None, False, None)[1].tolist()

    with pytest.raises(ValueError, match="record 7 of input is the total"):
        classes("Total,3")
    assert classes("total,1") == ["0", "1"] * 3 + ["1"]


def test_an_empty_text_column_is_refused_by_its_file(cli):
    result = cli("train", saved("text,label\n,x\n,y\n"), "-o", "model", status=1)
    assert "every record of input is empty" in result.stderr


def test_clutter_that_a_wildcard_takes_in(cli):
    images = [saved(image("PNG"), name) for name in ("a.png", "b.png")]
    clutter = saved(bytes.fromhex("d0cf11e0a1b11ae1"), "Thumbs.db")
    assert cli("compare", *images, clutter).stdout == cli("compare", *images).stdout
    other = saved(image("TIFF"), "c.tif")
    assert "c.tif is a TIFF image" in cli("compare", *images, other, status=1).stderr


def test_a_sequence_file_of_comments_is_not_text(cli):
    Path("c.fa").write_text("# only\n; comments\n")
    assert "no record" in cli("compare", "c.fa", status=1).stderr
