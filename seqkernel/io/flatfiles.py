"""GenBank and EMBL, through Biopython."""

import io
import threading
import warnings
from collections.abc import Iterable, Iterator

from seqkernel.core.records import Records
from seqkernel.io.blocks import Row, in_blocks
from seqkernel.io.decoding import lines_of

# Warning filters belong to the whole process, so threads take turns to change them.
_FILTERS = threading.Lock()


def read_flatfile(chunks: Iterable[str], name: str, line: int, embl: bool) -> Iterator[Records]:
    """Read chunks that begin with the first record, which is on `line` of the file."""
    entries = _entries(chunks, name, line, "ID   " if embl else "LOCUS ")
    rows = (_parse(lines, f"{name}, line {first}", embl) for first, lines in entries)
    return in_blocks(rows, name, molecular=True)


def _entries(
    chunks: Iterable[str], name: str, first: int, opening: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's line number and its lines, of which the last should be //."""
    held: list[str] = []
    for number, line in enumerate(map(str.rstrip, lines_of(chunks)), first):
        if line.startswith(opening):
            if held:
                yield first, held
            first, held = number, [line]
        elif held and line:
            held.append(line)
            if line == "//":
                yield first, held
                held = []
        elif line and (opening.startswith(line) or line.startswith(("ORIGIN", "SQ   ", ">"))):
            # Other text between records is let through, since joined releases have headers there.
            raise ValueError(
                f"{name}, line {number}: a record has no whole {opening.strip()} line; "
                "repair it or download the file again"
            )
    if held:
        yield first, held


def _parse(lines: list[str], place: str, embl: bool) -> Row:
    from Bio import BiopythonParserWarning
    from Bio.GenBank.Scanner import EmblScanner, GenBankScanner

    closed = lines[-1] == "//"
    body = lines[:-1] if closed else lines
    headings = ("SQ", "CO ") if embl else ("ORIGIN", "CONTIG")
    if not any(line.startswith(headings) for line in body):
        body.append("SQ   Sequence" if embl else "ORIGIN")  # Biopython insists on one.
    handle = io.StringIO("\n".join([*body, "//\n"]))
    try:
        with _FILTERS, warnings.catch_warnings():
            # The other warnings are about annotations, which are not used.
            warnings.simplefilter("ignore", BiopythonParserWarning)
            warnings.filterwarnings("error", "Expected sequence length", BiopythonParserWarning)
            record = (EmblScanner() if embl else GenBankScanner()).parse(handle, do_features=False)
        if record is None:
            raise ValueError("its first line is not laid out in columns")
        sequence = str(record.seq) if record.seq.defined else ""
        if not closed and not sequence:
            raise ValueError("it ends before its sequence")
    except MemoryError:
        raise
    except Exception as error:  # Biopython also fails by assertions and bad indices.
        reason = " ".join(str(error).split())[:120] or "unexpected layout"
        raise ValueError(
            f"{place}: record {lines[0].split()[1].rstrip(';')} is truncated or malformed "
            f"({reason}); download it again or convert it to FASTA"
        ) from None
    return record.id, sequence, None
