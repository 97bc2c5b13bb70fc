"""Records that are read one by one, gathered into blocks."""

from collections.abc import Iterable, Iterator

from seqkernel.core.records import Records

BLOCK = 2_000_000  # Bytes.
PER_RECORD = 16  # Counted for each record, so that a run of empty ones fills a block too.

Row = tuple[str, str, str | None]  # Id, text and label.


def in_blocks(rows: Iterable[Row], name: str, molecular: bool) -> Iterator[Records]:
    held: list[Row] = []
    size = 0
    for row in rows:
        held.append(row)
        size += len(row[1]) + PER_RECORD
        if size >= BLOCK:
            yield _block(held, name, molecular)
            held, size = [], 0
    if held:
        yield _block(held, name, molecular)


def _block(rows: list[Row], name: str, molecular: bool) -> Records:
    labels = [label for _, _, label in rows if label is not None]
    ids, texts = [row[0] for row in rows], [row[1] for row in rows]
    return Records.of(texts, ids, molecular, name, labels or None)
