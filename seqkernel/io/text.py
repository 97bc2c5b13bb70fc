"""Plain text."""

from collections.abc import Iterable, Iterator

from seqkernel.core.records import Records
from seqkernel.io.blocks import in_blocks
from seqkernel.io.decoding import lines_of
from seqkernel.io.paths import file_stem


def read_lines(chunks: Iterable[str], name: str, prefix: str) -> Iterator[Records]:
    """Read each line that is not blank as a document, named by its line number."""
    numbered = enumerate(lines_of(chunks), 1)
    rows = ((f"{prefix}{number}", line.strip(), None) for number, line in numbered if line.strip())
    return in_blocks(rows, name, molecular=False)


def read_document(chunks: Iterable[str], name: str) -> Iterator[Records]:
    """Read the file as one document, so that it does not matter how its lines are wrapped."""
    if text := " ".join(filter(None, (" ".join(chunk.split()) for chunk in chunks))):
        yield Records.of([text], [file_stem(name)], source=name)
