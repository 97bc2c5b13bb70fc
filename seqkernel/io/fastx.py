"""FASTA and FASTQ."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from seqkernel.core.records import Records
from seqkernel.io import blocks
from seqkernel.loops import parsing

_REPAIR = "repair the record or download the file again"
_FAULTS = {
    parsing.STRAY_MARK: "a sequence holds '>'; start each header on a line of its own",
    parsing.STRAY_READ: "FASTQ follows FASTA; give each format as a file of its own",
    parsing.NO_HEADER: f"the qualities are followed by a line that is no '@' header; {_REPAIR}",
    parsing.NO_PLUS: f"a header comes before the '+' line and the qualities; {_REPAIR}",
    parsing.OTHER_NAME: f"the '+' line names another record; {_REPAIR}",
    parsing.OTHER_LENGTH: f"the sequence and its qualities differ in length; {_REPAIR}",
}

# Ids, where those records start, and letters. Letters before the first start continue a record.
_Piece = tuple[list[str], np.ndarray, np.ndarray]


def read_fasta(chunks: Iterable[str], name: str, line: int) -> Iterator[Records]:
    """Read chunks that begin with the first header, which is on `line` of the file."""
    return _joined(_pieces(parsing.scan_fasta, chunks, name, line), name)


def read_fastq(chunks: Iterable[str], name: str, line: int) -> Iterator[Records]:
    """Read chunks that begin with the first header, which is on `line` of the file."""
    return _joined(_pieces(parsing.scan_fastq, chunks, name, line), name)


def _pieces(
    scan: Callable[..., parsing.Scanned], chunks: Iterable[str], name: str, line: int
) -> Iterator[_Piece]:
    state = np.zeros(4, np.int64)
    seen, latest = 0, ""
    for text in chunks:
        chunk = np.frombuffer(text.encode(), np.uint8)
        feeds = np.flatnonzero(chunk == ord("\n"))
        letters, names = np.empty_like(chunk), np.empty_like(chunk)
        starts = np.empty(len(feeds), np.int64)
        lines, used, named, records, fault = scan(chunk, feeds, state, letters, names, starts)
        ids = _ids(names[:named].tobytes().decode(), seen + 1)
        line, seen, latest = line + lines, seen + records, ids[-1] if ids else latest
        if fault:
            raise ValueError(f"{name}, line {line}, record {latest}: {_FAULTS[fault]}")
        yield ids, starts[:records], letters[:used]
    if state[parsing.EXPECTED] != parsing.HEADER:
        raise ValueError(
            f"{name}, line {line - 1}, record {latest}: the file is truncated, "
            f"as it ends before the record's qualities do; {_REPAIR}"
        )


def _ids(names: str, first: int) -> list[str]:
    ids = names.split("\n")[:-1]
    if not names.isascii():  # The loops know only ASCII white space.
        ids = [word.split()[0] if word.strip() else "" for word in ids]
    return ids if all(ids) else [word or str(number) for number, word in enumerate(ids, first)]


def _joined(pieces: Iterable[_Piece], name: str) -> Iterator[Records]:
    """Cut blocks at headers, copying each letter once however many pieces its record spans."""
    ids: list[str] = []
    offsets: list[np.ndarray] = []
    parts: list[np.ndarray] = []
    size = 0
    for new_ids, starts, letters in pieces:
        ids += new_ids
        offsets.append(starts + size)
        if new_ids and len(ids) > 1 and size + len(ids) * blocks.PER_RECORD >= blocks.BLOCK:
            # The last record may go on in the next piece, so it opens the next block.
            data = np.concatenate([*parts, letters[: starts[-1]]])
            yield Records(ids[:-1], data, np.concatenate(offsets), True, name)
            ids, offsets, parts, size = ids[-1:], [np.zeros(1, np.int64)], [], 0
            letters = letters[starts[-1] :]
        # A view would keep alive a whole chunk that may have held little but headers.
        parts.append(letters.copy() if new_ids else letters)
        size += len(letters)
    if ids:
        data = np.concatenate(parts)
        parts.clear()
        yield Records(ids, data, np.concatenate([*offsets, [size]], dtype=np.int64), True, name)
