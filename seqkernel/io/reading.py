"""Reading records from a file in any of the formats."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from seqkernel.core.notices import counted, first_few, notify
from seqkernel.core.records import Records
from seqkernel.io.decoding import read_chunks
from seqkernel.io.flatfiles import read_flatfile
from seqkernel.io.formats import HEAD, detect
from seqkernel.io.options import ReadOptions
from seqkernel.io.paths import extension, file_stem, spooled
from seqkernel.io.tables import read_table
from seqkernel.io.text import read_document, read_lines

__all__ = ["ReadOptions", "distinct_ids", "file_stem", "read_records", "spooled"]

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
            return (read_document if options.per_file else read_lines)(chunks, name)


def distinct_ids(ids: list[str]) -> list[str]:
    """Rename the repeats of an id to id_2, id_3 and so on, passing over names that are taken."""
    taken = set(ids)
    if len(taken) == len(ids):
        return ids
    copies: Counter[str] = Counter()
    distinct, renamed = [], []
    for original in ids:
        name = original
        copies[original] += 1
        if copies[original] > 1:
            while (name := f"{original}_{copies[original]}") in taken:
                copies[original] += 1
            taken.add(name)
            renamed.append(name)
        distinct.append(name)
    notify(f"{counted(len(renamed), 'record')} with a repeated id, kept as {first_few(renamed)}")
    return distinct
