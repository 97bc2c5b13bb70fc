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
_SEQUENCE_EXTENSIONS = {
    **dict.fromkeys(_FASTA_EXTENSIONS, "FASTA header ('>')"),
    **dict.fromkeys(("fq", "fastq"), "FASTQ header ('@')"),
    **dict.fromkeys(("gb", "gbk", "gbff"), "GenBank LOCUS line"),
    "embl": "EMBL ID line",
}

_BINARY = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<npy>\x93NUMPY)"
    rb"|(?P<idx>\0\0[\x08\x09\x0b-\x0e][\x01-\x04])"
)
_TO_CSV = "save the sheet as CSV UTF-8"
_TO_TEXT = "save it as plain text"
_TO_PNG = "convert it to PNG"
_FOREIGN_BINARY = (  # How a file starts, what it is, and what to do. The first match counts.
    (rb'PK\x03\x04.*"format": "seqkernel"', "a model or an index", "give sequences or text here"),
    (rb"PK\x03\x04.*(xl/(_rels|work)|opendocument\.spreadsheet)", "a spreadsheet", _TO_CSV),
    (rb"PK\x03\x04.*(word/(_rels|doc)|opendocument\.text)", "a formatted document", _TO_TEXT),
    (
        rb"\xd0\xcf\x11\xe0|PK\x03\x04.{26}(\[Content_Types]|_rels/|docProps/)",
        "an Office file",
        f"{_TO_CSV}, or the document as plain text",
    ),
    (rb"PK\x03\x04.{26}[^\0]{1,80}\.npy", "a ZIP of arrays", "give one array, as .npy"),
    (rb"PK\x03\x04", "a ZIP archive", "unpack it and give the files in it"),
    (rb".{257}ustar(\0|  \0)", "a tar archive", "unpack it and give the files in it"),
    (rb"%PDF-\d|\{\\rtf1", "a formatted document", _TO_TEXT),
    (rb"BAM\x01|CRAM[\x01-\x04]", "BAM or CRAM", "convert it with samtools fasta"),
    (rb"ABIF\0", "a Sanger trace", "export it as FASTA or FASTQ"),
    (rb"PAR1\x15", "Parquet", "export it as CSV"),
    (rb"II[*+]\0|MM\0[*+]", "a TIFF image", _TO_PNG),
    (rb"GIF8[79]a.{0,30}\0", "a GIF image", _TO_PNG),
    (rb"BM.{4}\0{4}", "a BMP image", _TO_PNG),
    (rb"RIFF.{4}WEBP", "a WebP image", _TO_PNG),
    (rb"\0.{3}ftyp(hei[cx]|mif1|avif)", "a HEIC or AVIF image", _TO_PNG),
)
_LOCUS = re.compile(r"LOCUS( {7}\S| .*\d (bp|aa)\b)")
_EMBL_ID = re.compile(r"ID   \S.*(;.*\d (BP|AA|SQ)\b|\n(XX|AC   \S+;|SQ   Seq))")
_FOREIGN = re.compile(
    r"(?P<Clustal>CLUSTAL .*alignment)|(?P<Stockholm># STOCKHOLM \d)|(?P<NEXUS>#NEXUS)"
    r"|(?P<SAM>@HD\tVN:|@SQ\tSN:)|(?P<VCF>##fileformat=VCF)|(?P<MEGA>#(mega|MEGA)\s*\n)"
    r"|(?P<GFA>H\tVN:Z:)|(?P<PIR>>(P1|F1|[DR][LC]);.*\n.* .*[a-z].*\n[A-Z\s-]+\*)"
    r"|(?P<PHYLIP>\s*\d+ +\d+ *\n\S+ +[A-Z?-]{10})|"
    r"(?P<MSF>(.{0,200}\n){0,5}.{0,200} MSF: +\d+ +Type: )"
    r"|(?P<UniProt>ID   \S+ +(Reviewed|Unreviewed); )"
)
_JSON_ROW = re.compile(r'\s*(\[\s*)?\{\s*("[^{]*)?"(text|sequence)" *: *"')
_QUOTED_HEADER = re.compile(r'">.*"\n"?[A-Za-z]{20}')
_CELL_BREAK = re.compile(r'[\s,;|"]+')
_TWO_CELLS = re.compile(r'[\w"][,;|][\w"]|[A-Za-z]\t[A-Za-z]|": ?"')
_SEQUENCE_PART = re.compile(r"[A-Zacgtun*.~-]+|\d+")  # A group of residues, or their position.
_RESIDUES = re.compile(r"(?i:[ACGTUN][ACGTUN-]{19,})|[AC-IK-NP-Y-]{30,}\*?")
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


def refuse_foreign(path: Path, name: str) -> None:
    """Name the binary formats that people give by mistake, as no --encoding would help them."""
    with decompressed(path, name) as stream, damage_reported(name):
        start = stream.read(4096)
    for pattern, what, fix in _FOREIGN_BINARY:
        if re.match(pattern, start, re.DOTALL):
            raise ValueError(f"{name} is {what}, which is not read as input; {fix}")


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
        if all(line[0] == ">" for line in sample.values()):
            _refuse_named_rows(sample, name, options)
        for i, line in sample.items():
            if i < sequences.skipped and _is_headless(line):
                raise ValueError(f"{name}, line {i + 1}: a sequence has no header; add one above")
        return sequences
    if sample:
        _refuse_as_text(head, sample, name, extension, options)
    elif head.strip() and extension in _SEQUENCE_EXTENSIONS:
        raise ValueError(f"{name} starts with comments and no record; check that it is complete")
    return Format("text")


def _refuse_as_text(
    head: str, sample: dict[int, str], name: str, extension: str, options: ReadOptions
) -> None:
    """As plain text, the names, headings and markup of these files would pass for content."""
    place = f"{name}, line {next(iter(sample)) + 1}"
    if head.startswith("##gff-version"):
        raise ValueError(f"{name} is GFF, which is not read; give its sequences as FASTA")
    if _QUOTED_HEADER.match(head):
        raise ValueError(f"{place}: a FASTA header is in double quotes; remove them")
    if not options.per_file and _JSON_ROW.match(head):
        raise ValueError(f"{name} is JSON, which is not read; convert it to CSV")
    _refuse_named_rows(sample, name, options)
    columns = options.text_column or options.id_column or options.label_column
    if columns or extension in ("csv", "tsv") or _has_other_header(list(sample.values())):
        raise missing_column(name, _likely_header(sample), text_keys(options), "--text-column")
    if mark := _SEQUENCE_EXTENSIONS.get(extension):
        raise ValueError(
            f"{place}: no {mark} comes before {next(iter(sample.values()))[:30]!r}; add it, "
            "download the file again or, if each line is a record, rename the file to .txt"
        )


def _refuse_named_rows(sample: dict[int, str], name: str, options: ReadOptions) -> None:
    """Refuse lines that each hold a sequence beside something else, such as its name."""
    rows = [i for i, line in sample.items() if _is_named_row(line)]
    if len(rows) <= len(sample) / 2:
        return
    header = _likely_header(sample)
    if len(header) > 1 and not _is_named_row(",".join(header)):
        raise missing_column(name, header, text_keys(options), "--text-column")
    raise ValueError(
        f"{name}, line {rows[0] + 1}: a sequence shares its line with other cells; convert the "
        "file to FASTA, or to a table with commas or tabs under a header such as id,sequence"
    )


def _is_named_row(line: str) -> bool:
    cells = [cell for cell in _CELL_BREAK.split(line) if cell]
    if not any(_RESIDUES.fullmatch(cell) and len(set(cell)) > 2 for cell in cells):
        return False
    others = sum(not _SEQUENCE_PART.fullmatch(cell) for cell in cells)
    # With spaces alone, many words are prose that quotes a sequence.
    return 0 < others <= 3 or (len(cells) > 1 and bool(_TWO_CELLS.search(line)))


def _has_other_header(lines: list[str]) -> bool:
    """Whether a header with an id or a label, but no text, stands above rows as wide."""
    for delimiter in _DELIMITERS:
        keys = list(map(column_key, _split(lines[0], delimiter)))
        named = len(keys) > 1 and not {"id", "label"}.isdisjoint(keys)
        if named and _heads_rows(lines[1:], len(keys), delimiter):
            return True
    return False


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
