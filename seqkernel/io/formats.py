"""Telling formats apart by a file's first bytes or lines.

Any file can be read as plain text, so each other format has to show more than its first character.
An extension only settles what the content leaves open.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from typing import Literal

from seqkernel.io.decoding import damage_reported, decompressed
from seqkernel.io.options import ReadOptions
from seqkernel.io.tables import column_key, missing_column, text_keys

HEAD = 1 << 16  # Characters that a format is told from.
IMAGE_EXTENSIONS = ("png", "jpg", "jpeg", "npy", "idx")

_TITLE_LINES = 50  # How many lines, besides comments, may stand above the first record or header.
_SAMPLE_LINES = 200
_SAMPLE_WIDTH = 1000
_COMMENTS = ("#", ";", "!")
_DELIMITERS = ",\t;"
_FASTA_EXTENSIONS = {"fa", "fasta", "fas", "fna", "faa", "ffn"}

_BINARY = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<npy>\x93NUMPY)"
    rb"|(?P<idx>\0\0[\x08\x09\x0b-\x0e][\x01-\x04])"
)
_LOCUS = re.compile(r"LOCUS( {7}\S| .*\d (bp|aa)\b)")
_EMBL_ID = re.compile(r"ID   \S.*(;.*\d (BP|AA|SQ)\b|\n(XX|AC   \S+;|SQ   Seq))")
_FOREIGN = re.compile(
    r"(?P<Clustal>CLUSTAL .*alignment)|(?P<Stockholm># STOCKHOLM \d)|(?P<NEXUS>#NEXUS)"
    r"|(?P<SAM>@HD\tVN:|@SQ\tSN:)|(?P<VCF>##fileformat=VCF)"
)
_FILLER = re.compile(r"[\d*.?~-]")
_NUCLEOTIDES = re.compile("[ACGTUN]+", re.IGNORECASE)


@dataclass(frozen=True)
class Format:
    kind: Literal["fasta", "fastq", "genbank", "embl", "table", "text"]
    skipped: int = 0  # Lines above the first record or the table's header.
    delimiter: str = ""


def binary_format(path: Path, name: str) -> str | None:
    """Tell "png", "jpeg", "npy" and "idx", under any compression. Anything else may be text."""
    with decompressed(path, name) as stream, damage_reported(name):
        found = _BINARY.match(stream.read(6))
    return found.lastgroup if found else None


def detect(head: str, name: str, extension: str, options: ReadOptions) -> Format:
    """Tell the format of the file that begins with the whole lines `head`."""
    if foreign := _FOREIGN.match(head):
        raise ValueError(f"{name} is {foreign.lastgroup}, which is not read; convert it to FASTA")
    lines = head.split("\n")
    trimmed = (line[:_SAMPLE_WIDTH].strip() for line in lines)
    content = ((i, line) for i, line in enumerate(trimmed) if line and line[0] not in _COMMENTS)
    sample = dict(islice(content, _SAMPLE_LINES))

    sequences = _sequence_format(lines, sample, extension)
    table = _table(lines, sequences, extension, options)
    if table:
        return table
    if sequences:
        for i, line in sample.items():
            if i < sequences.skipped and _is_headless(line):
                raise ValueError(f"{name}, line {i + 1}: a sequence has no header; add one above")
        return sequences
    columns = options.text_column or options.id_column or options.label_column
    if sample and (columns or extension in ("csv", "tsv")):
        raise missing_column(name, _likely_header(sample), text_keys(options), "--text-column")
    return Format("text")


def _sequence_format(lines: list[str], sample: dict[int, str], extension: str) -> Format | None:
    content = list(sample.values())
    for rank, (i, line) in enumerate(islice(sample.items(), _TITLE_LINES)):
        if _LOCUS.match(lines[i]):
            return Format("genbank", i)
        if _EMBL_ID.match("\n".join([lines[i], *content[rank + 1 : rank + 2]])):
            return Format("embl", i)
        if line[0] == "@" and _is_fastq(content[rank:], rank > 0, extension):
            return Format("fastq", i)
        if line[0] == ">":
            return Format("fasta", i) if _is_fasta(content[rank:], rank > 0, extension) else None
    return None


def _is_fasta(lines: list[str], titled: bool, extension: str) -> bool:
    named = extension in _FASTA_EXTENSIONS
    if named and not titled:
        return True
    quotation = lines[0].startswith(("> ", ">>")) and len(lines[0].split()) > 2
    body = [line for line in lines if line[0] != ">"]
    if not body:
        return not titled and not quotation
    doubtful = (titled or quotation) and not named
    residues = sum(len(line) for line in body if _is_sequence(line, doubtful))
    if titled:
        return residues >= max(0.9 * sum(map(len, body)), 4)
    return residues >= 0.5 * sum(map(len, body))


def _is_fastq(lines: list[str], titled: bool, extension: str) -> bool:
    if extension in ("fq", "fastq") and not titled:
        return True
    body = list(takewhile(lambda line: line[0] not in "+@", lines[1:]))
    following = lines[1 + len(body) :]
    if following and following[0] in ("+", "+" + lines[0][1:]):
        return all(_is_sequence(line, titled) for line in body) and (bool(body) or not titled)
    # The first record is damaged, or this is prose.
    letters = "".join(body)
    enough = len(letters) >= (4 if letters.isupper() else 10)
    return not titled and enough and bool(_NUCLEOTIDES.fullmatch(letters))


def _is_sequence(line: str, doubtful: bool) -> bool:
    """Tell residues from prose. Unless in doubt, any lone word passes for residues."""
    words = _FILLER.sub("", line).split()
    letters = "".join(words)
    if not letters or _NUCLEOTIDES.fullmatch(letters):
        return bool(letters) or not doubtful
    if len(words) == 1 and not doubtful:
        return len(letters.encode("ascii", "ignore")) > len(letters) / 2
    if not (letters.isascii() and letters.isalpha()):
        return False
    if len(words) == 1:
        return len(letters) >= (5 if letters.isupper() else 20)
    in_groups = {len(word) for word in words[:-1]} == {10} and len(words[-1]) <= 10
    return in_groups or (not doubtful and (letters.isupper() or max(map(len, words)) >= 20))


def _is_headless(line: str) -> bool:
    """Would residues be lost if this line were skipped as a title?"""
    shortest = 4 if _NUCLEOTIDES.fullmatch(line) else 20
    return len(line) >= shortest and line.isascii() and line.isalpha()


def _table(
    lines: list[str], sequences: Format | None, extension: str, options: ReadOptions
) -> Format | None:
    """Find a header with a text column, above the first of any `sequences`."""
    expected = extension in ("csv", "tsv") or options.text_column is not None
    wanted = set(text_keys(options))
    others = {column_key(options.id_column or "id"), column_key(options.label_column or "label")}
    fallback = None
    for i in _title_lines(lines[: sequences.skipped] if sequences else lines):
        comment = lines[i].startswith("#")
        for delimiter in _DELIMITERS:
            header = _split(lines[i], delimiter)
            keys = [key for key in map(column_key, header) if key]
            if wanted.isdisjoint(keys) or (sequences and (comment or len(keys) == 1)):
                continue
            found = Format("table", i, delimiter)
            on_top = not "".join(lines[:i]).strip()
            if len(keys) == 1:
                # This may be a title, so it counts only if no better header follows.
                if not fallback and not comment and (on_top or expected):
                    plain = Format("table", i, "," if extension == "csv" else "\t")
                    fallback = found if len(header) > 1 else plain
            elif others.intersection(keys) or (
                _stands_apart(lines[:i], len(keys), delimiter)
                and (
                    (not fallback and (expected or (on_top and delimiter + " " not in lines[i])))
                    or _heads_rows(lines[i + 1 :], len(header), delimiter)
                )
            ):
                if not comment:
                    return found
                fallback = found
    return fallback


def _title_lines(lines: list[str]) -> Iterator[int]:
    """Yield the lines where a header may be."""
    left = _TITLE_LINES
    for i, line in enumerate(lines):
        if left and line.strip():
            left -= not line.startswith(_COMMENTS)
            yield i


def _stands_apart(above: list[str], width: int, delimiter: str) -> bool:
    """A row right below another that is as full is data, even if one of its cells says text."""
    if not above or above[-1].startswith(("#", "!")):
        return True
    return sum(bool(cell.strip()) for cell in _split(above[-1], delimiter)) < width


def _heads_rows(below: list[str], width: int, delimiter: str) -> bool:
    widths = [len(_split(line, delimiter)) for line in below[:20] if line.strip()]
    return widths.count(width) > len(widths) / 2


def _likely_header(sample: dict[int, str]) -> list[str]:
    """Pick the first of the rows that have the most usual number of cells."""
    lines = list(sample.values())[:_TITLE_LINES]
    delimiter = max("\t,;", key=lambda mark: sum(mark in line for line in lines))
    rows = [[cell for cell in _split(line, delimiter) if cell.strip()] for line in lines]
    widths = [len(row) for row in rows]
    return max(rows, key=lambda row: widths.count(len(row)))


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:HEAD]], delimiter=delimiter, skipinitialspace=True), [])
