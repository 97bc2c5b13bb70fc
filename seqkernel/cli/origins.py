"""An index holds no text, so to show what matched it notes where its targets were read."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from seqkernel.cli.files import opened
from seqkernel.core.records import Records
from seqkernel.io.reading import ReadOptions
from seqkernel.similarity.index import Index
from seqkernel.similarity.settings import Settings
from seqkernel.similarity.sources import Source, strings_only


def origin_of(
    paths: Sequence[Path], options: ReadOptions, index: Path, count: int
) -> dict[str, Any]:
    """Paths are relative to the index, so that a folder with both can move."""
    files = [os.path.relpath(path.resolve(), index.resolve().parent) for path in paths]
    return {"files": files, "options": asdict(options), "targets": count}


def chosen(
    sources: Iterable[Source], wanted: set[int], first: int = 0
) -> Iterator[tuple[int, Records]]:
    """Some inputs by their numbers, each with all its pieces."""
    for source in sources:
        if source.name is not None:
            if first in wanted:
                yield first, Records.joined([strings_only(block) for block in source.read()])
            first += 1
            continue
        for block in map(strings_only, source.read()):
            for number in wanted.intersection(range(first, first + len(block))):
                [text] = (record := block.between(number - first, number - first + 1)).texts()
                yield number, Records.of([text], record.ids)  # A copy lets the block go.
            first += len(block)


def targets_of(index: Index, path: Path, wanted: set[int]) -> dict[int, Records]:
    found: dict[int, Records] = {}
    first, advice = 0, f"to show matches, the files that {path} was built from must be as they were"
    try:
        for origin in index.origins:
            if any(first <= number < first + origin["targets"] for number in wanted):
                # Not pipes or devices, on which reading could wait for ever.
                files = [path.resolve().parent / file for file in origin["files"]]
                if lost := [file for file in files if not file.is_file()]:
                    raise ValueError(f"{lost[0]} is no file")
                with opened(files, ReadOptions(**origin["options"])) as sources:
                    found.update(chosen(sources, wanted, first))
            first += origin["targets"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{advice}: {error}") from None
    for number in wanted:
        if number not in found or _size(index, found[number]) != index.sizes[number]:
            raise ValueError(f"{advice}, but {index.ids[number]} is missing or has changed")
    return found


def _size(index: Index, records: Records) -> int:
    settings = index.settings
    assert isinstance(settings, Settings)
    return len(settings.layer.tally(settings.alphabet.encode(records)).merged().keys)
