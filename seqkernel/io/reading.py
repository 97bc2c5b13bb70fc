"""Reading records from a file in any of the formats."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from seqkernel.core.records import Records
from seqkernel.io.decoding import read_chunks
from seqkernel.io.flatfiles import read_flatfile
from seqkernel.io.formats import HEAD, detect, refuse_foreign
from seqkernel.io.options import ReadOptions
from seqkernel.io.paths import extension, file_stem, spooled
from seqkernel.io.tables import read_table
from seqkernel.io.text import read_document, read_lines

__all__ = ["ReadOptions", "file_stem", "read_records", "spooled"]

_DEFAULTS = ReadOptions()


def read_records(
    path: Path, options: ReadOptions = _DEFAULTS, name: str | None = None
) -> Iterator[Records]:
    """Stream a file's records in blocks of about 2 MB. A longer record comes whole.

    `name` is what messages and `Records.source` call the file. A bad file raises a `ValueError`
    of one line when reading reaches the fault, which may be after some blocks.
    """
    name = str(path) if name is None else name
    empty = True
    with spooled([path]) as [file], closing(read_chunks(file, options.encoding, name)) as chunks:
        refuse_foreign(file, name)
        for block in _parsed(chunks, name, extension(path), options):
            empty = False
            yield block
    if empty:
        raise ValueError(f"{name} is empty: it holds no records; check the step that wrote it")


def _parsed(
    chunks: Iterator[str], name: str, suffix: str, options: ReadOptions
) -> Iterator[Records]:
    head = ""
    while len(head) < HEAD and (chunk := next(chunks, "")):
        head += chunk
    found = detect(head, name, suffix, options)
    chunks = chain(iter([head.split("\n", found.skipped)[-1]]), chunks)
    line = found.skipped + 1
    match found.kind:
        case "fasta" | "fastq":
            from seqkernel.io.fastx import read_fasta, read_fastq  # Only these need numba.

            return (read_fasta if found.kind == "fasta" else read_fastq)(chunks, name, line)
        case "genbank" | "embl":
            return read_flatfile(chunks, name, line, embl=found.kind == "embl")
        case "table":
            return read_table(chunks, name, line, found.delimiter, options)
        case "text":
            if options.per_file:
                return read_document(chunks, name)
            return read_lines(chunks, name, options.prefix)
