"""Label files: a table of ids and labels, or a list or an array in the order of the inputs."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seqkernel.core.notices import counted, first_few, notify
from seqkernel.io.arrays import StoredArray
from seqkernel.io.decoding import decompressed, lines_of, read_chunks
from seqkernel.io.formats import IMAGE_EXTENSIONS, binary_format, refuse_foreign
from seqkernel.io.options import ReadOptions
from seqkernel.io.paths import composed, shown, spooled
from seqkernel.io.tables import column_key, missing_column, read_table

_HEAD = 100  # Lines in which a header must stand, and that show how wide the rows are.
_DELIMITERS = "\t,; "
_HEADINGS = ("labels", "class", "category", "target", "value", "y")  # Of a list, besides "label".
_DECIMAL = re.compile(r"[+-]?\d+(,\d+)?")

_Rows = list[list[str]]


@dataclass(frozen=True)
class _Layout:
    skipped: int  # Lines above the first row.
    delimiter: str
    header: list[str]
    id_: int | None
    label: int


def read_labels(path: Path, ids: Sequence[str], options: ReadOptions) -> list[str]:
    """The label of each id, in NFC. The ids help to tell how the file is laid out."""
    name = shown(path)
    with spooled([path]) as [file]:
        if (kind := binary_format(file, name)) in ("idx", "npy"):
            with decompressed(file, name) as stream:
                return _in_order(_stored(StoredArray.of(stream, kind, name)), ids, name)
        refuse_foreign(file, name)
        lines = list(lines_of(map(composed, read_chunks(file, options.encoding, name))))
    if not any(line.strip(_DELIMITERS + '"') for line in lines):
        raise ValueError(f"{name} is empty: it holds no labels; check the step that wrote it")
    ids = list(map(composed, ids))
    known = set(ids)
    layout = _headed(lines, known, name, options) or _bare(lines, known, name)
    if layout is None:
        return _in_order(_listed(lines, len(ids)), ids, name)
    rows = _read(lines, layout, known, name)
    if layout.id_ is None:
        return _in_order([label for _, label in rows], ids, name)
    return _by_id(rows, ids, name)


def _stored(array: StoredArray) -> list[str]:
    if not array.shape or array.shape[1:] not in ((), (1,)) or array.dtype.kind not in "biufSUO":
        raise ValueError(
            f"{array.name} holds an array of shape {array.shape} and type {array.dtype}: give "
            "--labels one number or name for each input"
        )
    [values] = array.parts(whole=True)
    if values.dtype.kind == "S":
        return [value.decode(errors="replace") for value in values.flat]
    floats = values.dtype.kind == "f"
    return [str(value).removesuffix(".0" * floats) for value in values.flat]


def _headed(lines: list[str], known: set[str], name: str, options: ReadOptions) -> _Layout | None:
    """A table whose header names the label column."""
    wanted = column_key(options.label_column or "label")
    id_keys = column_key(options.id_column or "id"), "id"
    for mark in _DELIMITERS:
        for at, line in enumerate(lines[:_HEAD]):
            cells = _split(line, mark)
            keys = [column_key(cell) for cell in cells]
            if wanted not in keys:
                continue
            named = [keys.index(key) for key in id_keys if key in keys]
            # A title or a row may hold the word too.
            heads = len(keys) == _usual_width(_rows(lines[at + 1 : at + _HEAD], mark))
            if not (named and mark != " ") and not (heads and known.isdisjoint(cells)):
                continue
            if keys.count(wanted) > 1:
                raise ValueError(f"{name} has two columns called {wanted!r}; rename one")
            label = keys.index(wanted)
            others = [place for place in range(len(keys)) if place != label]
            id_ = named[0] if named else _id_column(_rows(lines[at + 1 :], mark), others, known)
            if id_ is not None or not _has_ids_below(lines[at + 1 :], known):
                return _Layout(at + 1, mark, keys, id_, label)
    if options.label_column:
        rows = max((_rows(lines[:_HEAD], mark) for mark in "\t,;"), key=_usual_width)
        header = next((row for row in rows if len(row) == _usual_width(rows)), [])
        raise missing_column(name, header, [options.label_column], "--label-column")
    return None


def _has_ids_below(lines: list[str], known: set[str]) -> bool:
    """Then a line that says only "label" is a title."""
    tables = (_rows(lines, mark) for mark in _DELIMITERS)
    return any(known <= _column([row for row in rows if row[1:]], 0, known) for rows in tables)


def _bare(lines: list[str], known: set[str], name: str) -> _Layout | None:
    """Two columns, one of which holds ids, under any title or header, or none."""
    for mark in _DELIMITERS:
        width = _usual_width(_rows(lines[:_HEAD], mark))
        if width < 2:
            continue
        rows = _rows(lines, mark)
        id_ = _id_column(rows, list(range(width)), known) or 0
        if _is_list(rows, mark, _column(rows, id_, known), known):
            continue
        if width > 2:
            raise ValueError(
                f"{name} has {width} columns, and none is called 'label'; keep only the ids and "
                "the labels, or name the column with --label-column"
            )
        holding = (known & _column([_split(line, mark)], id_, known) for line in lines)
        first = next((at for at, held in enumerate(holding) if held), 0)
        return _Layout(first, mark, ["id", "label"], id_, 1 - id_)
    return None


def _is_list(rows: _Rows, mark: str, names: set[str], known: set[str]) -> bool:
    """Whether the mark is rather a part of the labels, as in "not spam" and "1,5"."""
    if known <= names:
        return False
    if mark == " ":
        return 2 * len(known & names) <= len(rows)
    if mark == "," and all(_DECIMAL.fullmatch(",".join(row)) for row in rows[1:]):
        return len({row[0] for row in rows}) < len(rows)
    return known.isdisjoint(names) and 2 * len(names) <= len(rows)


def _id_column(rows: _Rows, places: list[int], known: set[str]) -> int | None:
    """The first of those that hold most ids."""
    return max(places, key=lambda at: len(known & _column(rows, at, known)), default=None)


def _column(rows: _Rows, at: int, known: set[str]) -> set[str]:
    return {_as_id(row[at], known) for row in rows if at < len(row)}


def _as_id(cell: str, known: set[str]) -> str:
    """The cell may be a whole FASTA header, or the name of an image with its extension."""
    stem, _, suffix = cell.rpartition(".")
    image = suffix.lower() in IMAGE_EXTENSIONS and stem in known
    word = stem if image else cell.lstrip("> ").partition(" ")[0]
    return word if cell not in known and word in known else cell


def _split(line: str, mark: str) -> list[str]:
    """The cells up to the last that is not empty."""
    csv.field_size_limit(2**31 - 1)
    row = next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _rows(lines: list[str], mark: str) -> _Rows:
    return [row for line in lines if (row := _split(line, mark))]


def _usual_width(rows: _Rows) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _read(lines: list[str], layout: _Layout, known: set[str], name: str) -> list[tuple[str, str]]:
    """The rows are read as those of any table, under headings of our own."""
    ours = {layout.id_: "id", layout.label: "label"}
    # The space lets any cell be padded.
    header = f"{layout.delimiter} ".join(ours.get(at, "-") for at in range(len(layout.header)))
    text = "\n".join([header, *lines[layout.skipped :], ""])
    options = ReadOptions(text_column="label", prefix="row ")
    return [
        (_as_id(id_, known), label)
        for block in read_table([text], name, layout.skipped, layout.delimiter, options)
        for id_, label in zip(block.ids, block.labels or (), strict=True)
        if id_ in known or column_key(label) != layout.header[layout.label]  # The header again.
    ]


def _listed(lines: list[str], count: int) -> list[str]:
    """One label a line. Comments and a heading are skipped only where there are lines to spare."""
    rows = _rows([line.strip().rstrip(",;") for line in lines], "\t")
    labels = [" ".join(row) for row in rows]
    extra = max(len(labels) - count, 0)
    above = labels[:extra]
    if above and column_key(above[-1]) in _HEADINGS and above[-1] not in labels[extra:]:
        return labels[extra:]
    return labels[extra:] if all(line.startswith("#") for line in above) else labels


def _in_order(labels: list[str], ids: Sequence[str], name: str) -> list[str]:
    if len(labels) != len(ids):
        raise ValueError(
            f"{name} has {counted(len(labels), 'label')} for {counted(len(ids), 'record')}: give "
            "one a line in the order of the input, or a table with the columns id and label"
        )
    return labels


def _by_id(rows: list[tuple[str, str]], ids: Sequence[str], name: str) -> list[str]:
    given: defaultdict[str, list[str]] = defaultdict(list)
    for id_, label in rows:
        given[id_].append(label)
    copies = Counter(ids)
    spare = [id_ for id_ in given if id_ not in copies]
    if lacking := [id_ for id_ in copies if id_ not in given]:
        raise ValueError(
            f"{name} has no label for {counted(len(lacking), 'id')} ({first_few(lacking)})"
            + (f", and has labels for others ({first_few(spare)})" if spare else "")
            + ": make its ids match those of the input"
        )
    for id_, count in copies.items():
        if len(given[id_]) != count:  # Otherwise the repeats are paired in order.
            if len(labels := sorted(set(given[id_]))) > 1:
                raise ValueError(f"{name} gives {id_} the labels {first_few(labels)}: keep one")
            given[id_] = labels * count
    if spare:
        notify(f"{name} labels {counted(len(spare), 'id')} that no input has ({first_few(spare)})")
    queues = {id_: iter(given[id_]) for id_ in copies}
    return [next(queues[id_]) for id_ in ids]
