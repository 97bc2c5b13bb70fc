"""Matrices and tables as TSV, CSV, PHYLIP or NumPy files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path

import numpy as np

from seqkernel.io.atomic import written

TABLE_FORMATS = {"": "tsv", ".tsv": "tsv", ".txt": "tsv", ".csv": "csv"}
_MATRIX_FORMATS = TABLE_FORMATS | {
    ".phy": "phylip",
    ".phylip": "phylip",
    ".dist": "phylip",
    ".npy": "npy",
}
_SEPARATORS = {"tsv": "\t", "csv": ","}
_NEEDS_QUOTES = {"tsv": re.compile(r'[\t"\r\n]'), "csv": re.compile(r'[,\t"\r\n]')}
_FORMULA_STARTS = ("=", "+", "-", "@")
# As many digits as float32 holds: one more would print 0.3 as 0.30000001.
_NUMBER = "%.7g"


def matrix_format(path: Path | None) -> str:
    """Name the format that `write_matrix` uses for `path`.

    >>> matrix_format(None), matrix_format(Path("genes.phy"))
    ('tsv', 'phylip')
    """
    return format_by_suffix(path, _MATRIX_FORMATS, "matrix")


def table_format(path: Path | None) -> str:
    """Name the format that `write_table` uses for `path`."""
    return format_by_suffix(path, TABLE_FORMATS, "table")


def write_matrix(
    path: Path | None, ids: list[str], matrix: np.ndarray, columns: list[str] | None = None
) -> None:
    """Write a row for each id. The columns are the ids too, unless they are given."""
    form = matrix_format(path)
    columns = ids if columns is None else columns
    if matrix.shape != (len(ids), len(columns)):
        raise ValueError(
            f"a matrix of shape {matrix.shape} does not fit "
            f"{len(ids)} ids and {len(columns)} columns"
        )
    if form == "phylip" and columns != ids:
        raise ValueError(
            f"cannot write {path}: PHYLIP holds only a square matrix of all pairs; "
            "use .tsv, .csv or .npy"
        )
    if form == "npy":
        pieces = _npy(matrix)
    elif form == "phylip":
        pieces = _phylip(ids, matrix)
    else:
        pieces = _delimited(ids, matrix, columns, form)
    with written(path) as stream:
        stream.writelines(pieces)


def write_table(
    path: Path | None, header: list[str], rows: Iterable[Sequence[str | float | int]]
) -> None:
    """Write rows as they come. Strings are treated as names, so pass numbers as numbers."""
    form = table_format(path)
    lines = (_line(row, form) for row in rows)
    with written(path) as stream:
        # The header waits for the first row, so that input refused at once gives no output.
        stream.write(_line(header, form) + next(lines, b""))
        stream.writelines(lines)


def format_by_suffix(path: Path | None, formats: dict[str, str], noun: str) -> str:
    suffix = "" if path is None else path.suffix.lower()
    if suffix not in formats:
        *others, last = filter(None, formats)
        raise ValueError(
            f"cannot write a {noun} to {path}: end the name with {', '.join(others)} or {last}"
        )
    return formats[suffix]


def _delimited(
    ids: list[str], matrix: np.ndarray, columns: list[str], form: str
) -> Iterator[bytes]:
    yield _line(["id", *columns], form)
    yield from _named_rows([_cell(name, form) for name in ids], matrix, _SEPARATORS[form])


def _phylip(ids: list[str], matrix: np.ndarray) -> Iterator[bytes]:
    yield b"%d\n" % len(ids)
    # Padding lets strict readers, which take ten columns as the name, read short names too.
    yield from _named_rows([name.ljust(10) for name in _without_spaces(ids)], matrix, " ")


def _npy(matrix: np.ndarray) -> Iterator[bytes]:
    # By rows, because np.save cannot write to a pipe.
    header = BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": matrix.dtype.str, "fortran_order": False, "shape": matrix.shape}
    )
    yield header.getvalue()
    yield from (row.tobytes() for row in matrix)


def _named_rows(names: list[str], matrix: np.ndarray, separator: str) -> Iterator[bytes]:
    # One format for the whole row keeps the loop over its numbers in C.
    numbers = ((separator + _NUMBER) * matrix.shape[1] + "\n").encode()
    for name, row in zip(names, matrix, strict=True):
        yield _utf8(name) + numbers % tuple((row + 0.0).tolist())  # -0.0 + 0.0 is 0.0


def _without_spaces(ids: list[str]) -> list[str]:
    """Replace white space, numbering a changed name that would repeat another.

    >>> _without_spaces(["a b", "a_b", "c d"])
    ['a_b_2', 'a_b', 'c_d']
    """
    taken = set(ids)
    names = []
    for original in ids:
        name = stem = re.sub(r"\s", "_", original) or "_"
        number = 1
        while name != original and name in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name)
        names.append(name)
    return names


def _line(cells: Sequence[str | float | int], form: str) -> bytes:
    return _utf8(_SEPARATORS[form].join([_cell(cell, form) for cell in cells]) + "\n")


def _cell(value: str | float | int, form: str) -> str:
    if isinstance(value, int | np.integer):
        return str(value)
    if not isinstance(value, str):
        return _NUMBER % (value + 0.0)
    if form == "csv" and value.lstrip().startswith(_FORMULA_STARTS):
        value = "'" + value
    if _NEEDS_QUOTES[form].search(value):
        return '"' + value.replace('"', '""') + '"'
    return value


def _utf8(text: str) -> bytes:
    # An id taken from a file name can hold bytes that are not UTF-8.
    return text.encode(errors="backslashreplace")
