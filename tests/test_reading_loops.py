"""The compiled parsers against naive ones, with chunks so small that everything straddles them."""

import re
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqkernel.io import blocks, decoding, reading
from seqkernel.loops import parsing


def naive_lines(text):
    return [line for line in re.split("\r\n|\r|\n", text) if line.strip()]


def first_word(header):
    return (header.strip()[1:].split() or [""])[0]


def naive_fasta(text):
    records = []
    for line in naive_lines(text):
        if line.strip()[0] == ">":
            records.append([first_word(line) or str(len(records) + 1), ""])
        elif line.strip()[0] not in "#;!":
            if ">" in line:
                return None
            records[-1][1] += line
    return records


def naive_fastq(text):
    lines, records = [line.strip() for line in naive_lines(text)], []
    while lines:
        header, sequence, qualities = lines.pop(0), "", ""
        if header[0] in "#;!":
            continue
        while lines and lines[0][0] not in "+@":
            sequence += lines.pop(0)
        if header[0] != "@" or not lines or lines[0][0] != "+":
            return None
        if first_word(lines.pop(0)) not in ("", first_word(header)):
            return None
        while lines and len(qualities) < len(sequence):
            qualities += lines.pop(0)
        if len(qualities) != len(sequence):
            return None
        records.append([first_word(header) or str(len(records) + 1), sequence])
    return records


def parsed(path, text, chunk, block):
    path.write_bytes(text.encode())
    opened = decoding.xopen

    def trickle(*args, **options):
        """Hand over a few bytes at a time, which splits CRLFs and multibyte characters."""
        file = opened(*args, **options)
        file.read1 = lambda _: file.read(chunk)
        return file

    with (
        patch.object(decoding, "xopen", trickle),
        patch.object(decoding, "CHUNK", chunk),
        patch.object(blocks, "BLOCK", block),
        patch.object(reading, "HEAD", 1),
    ):
        try:
            found = list(reading.read_records(path))
        except ValueError:
            return None
    for records in found:
        assert len(records) and records.data.flags.writeable
        assert (records.data.dtype, records.offsets.dtype) == (np.uint8, np.int64)
        assert records.offsets[[0, -1]].tolist() == [0, len(records.data)]
    return [list(pair) for each in found for pair in zip(each.ids, each.texts(), strict=True)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("loops")


ends = st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \n"])
titles = st.text("ab é😀\t>@+", max_size=6)
sizes = {"chunk": st.integers(1, 40), "block": st.integers(1, 200)}


@st.composite
def fasta(draw):
    line = st.one_of(
        titles.map(">".__add__),
        st.text("ACgt-* é中", max_size=70),
        st.text("AC #;!>", max_size=3),
    )
    lines = [">" + draw(titles), *draw(st.lists(line, max_size=20))]
    return "".join(line + draw(ends) for line in lines[:-1]) + lines[-1]


@st.composite
def fastq(draw):
    def wrapped(text):
        width = draw(st.integers(1, 20))
        return [text[i : i + width] for i in range(0, len(text), width)]

    lines = []
    for title in draw(st.lists(titles, min_size=1, max_size=6)):
        sequence = draw(st.text("ACgtN", max_size=20))
        qualities = draw(st.text("I@+#>", min_size=len(sequence), max_size=len(sequence)))
        plus = "+" + draw(st.sampled_from(["", title]))
        lines += ["@" + title, *wrapped(sequence), plus, *wrapped(qualities)]
    if draw(st.booleans()):
        del lines[draw(st.integers(1, len(lines) - 1))]
    return "".join(line + draw(ends) for line in lines[:-1]) + lines[-1]


@settings(max_examples=200)
@given(text=fasta(), **sizes)
def test_fasta(folder, text, chunk, block):
    assert parsed(folder / "x.fa", text, chunk, block) == naive_fasta(text)
    assert len(parsing.scan_fasta.signatures) == 1


@settings(max_examples=200)
@given(text=fastq(), **sizes)
def test_fastq(folder, text, chunk, block):
    assert parsed(folder / "x.fq", text, chunk, block) == naive_fastq(text)
    assert len(parsing.scan_fastq.signatures) == 1
