"""Tables of texts or sequences, with cells separated by commas, semicolons or tabs."""

import csv
from collections.abc import Iterable, Iterator, Sequence

from seqkernel.core.records import Records
from seqkernel.io.blocks import Row, in_blocks
from seqkernel.io.decoding import lines_of
from seqkernel.io.options import ReadOptions


def column_key(heading: str) -> str:
    """Reduce a heading to what tells it from the others.

    >>> column_key("# Sample  ID ")
    'sample id'
    """
    return " ".join(heading.lstrip("# ").casefold().split())


def text_keys(options: ReadOptions) -> list[str]:
    return [column_key(options.text_column)] if options.text_column else ["text", "sequence"]


def missing_column(name: str, header: Sequence[str], keys: Sequence[str], flag: str) -> ValueError:
    shown = [repr(cell.strip()[:40]) for cell in header if cell.strip()]
    return ValueError(
        f"{name} has no column called {' or '.join(map(repr, keys))}; its columns are "
        f"{', '.join(shown[:20])}{', ...' if len(shown) > 20 else ''}: choose one with {flag}"
    )


def read_table(
    chunks: Iterable[str], name: str, line: int, delimiter: str, options: ReadOptions
) -> Iterator[Records]:
    """Read chunks that begin with the header, which is on `line` of the file."""
    rows = _cells(lines_of(chunks), name, line, delimiter)
    _, header = next(rows)
    text = _find(header, options.text_column, ["text", "sequence"], name, "--text-column")
    if text is None:
        raise missing_column(name, header, text_keys(options), "--text-column")
    id_ = _find(header, options.id_column, ["id"], name, "--id-column")
    label = _find(header, options.label_column, ["label"], name, "--label-column")
    molecular = column_key(header[text]) == "sequence"
    named = max(i for i, cell in enumerate(header, 1) if cell.strip())

    def records() -> Iterator[Row]:
        # Tables that were joined with cat repeat their header.
        body = (row for row in rows if row[1] != header or named == 1)
        for number, (line, cells) in enumerate(body, 1):
            if len(cells) > len(header) and "".join(cells[named:]).strip():
                raise ValueError(
                    f"{name}, line {line}: {len(cells)} cells under a header of {len(header)}; "
                    f"put double quotes around a cell that holds {delimiter!r}"
                )
            if len(cells) <= text:
                raise ValueError(
                    f"{name}, line {line}: the row ends before its {header[text].strip()!r} cell; "
                    "complete or remove it"
                )
            cells += [""] * (len(header) - len(cells))
            yield (
                (_one_line(cells[id_]) if id_ is not None else "") or f"{options.prefix}{number}",
                (cells[text].replace("\n", "") if molecular else cells[text]).strip(),
                _one_line(cells[label]) if label is not None else None,
            )

    return in_blocks(records(), name, molecular)


def _one_line(cell: str) -> str:
    return cell.strip().replace("\n", " ").replace("\t", " ")


def _find(
    header: list[str], chosen: str | None, usual: list[str], name: str, flag: str
) -> int | None:
    keys = [column_key(chosen)] if chosen else usual
    found = [i for i, cell in enumerate(header) if column_key(cell) in keys]
    if len(found) > 1:
        found = [i for i in found if header[i].strip() == chosen] or found
    if len(found) > 1:
        raise ValueError(
            f"{name} has columns {' and '.join(repr(header[i].strip()) for i in found)}; "
            f"rename all but one, or choose with {flag}"
        )
    if chosen and not found:
        raise missing_column(name, header, [chosen], flag)
    return found[0] if found else None


def _cells(
    lines: Iterator[str], name: str, first: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each row that is not empty."""
    latest = next(lines)

    def remembered() -> Iterator[str]:
        nonlocal latest
        yield latest + "\n"
        for latest in lines:
            yield latest + "\n"

    csv.field_size_limit(2**31 - 1)  # By default a cell ends at 131,072 characters.
    padded = delimiter + " " in latest
    reader = csv.reader(remembered(), delimiter=delimiter, skipinitialspace=padded, strict=True)
    while True:
        line = first + reader.line_num
        try:
            cells = next(reader, None)
        except csv.Error as error:
            # Many tab-separated files do not quote, so a cell may open with a quotation.
            one_line = first + reader.line_num == line + 1
            if delimiter != "\t" or not one_line or latest.count('"') % 2:
                reason = str(error).replace("\t", "\\t")
                raise ValueError(
                    f"{name}, line {line}: a quoted cell does not end properly ({reason}); "
                    'close it, and write a quote inside it as ""'
                ) from None
            cells = latest.split("\t")
        if cells is None:
            return
        if any(map(str.strip, cells)):
            yield line, cells
