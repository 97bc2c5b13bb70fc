"""An index holds no text, so to show what matched it notes where its targets were read."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from seqkernel.cli.files import opened
from seqkernel.core.exact import Tally
from seqkernel.core.records import Records
from seqkernel.io.reading import ReadOptions
from seqkernel.similarity.index import Index, Request
from seqkernel.similarity.metrics import Metric
from seqkernel.similarity.responses import StringResponses
from seqkernel.similarity.settings import Settings
from seqkernel.similarity.sources import Source, strings_only


def origin_of(
    paths: Sequence[Path], options: ReadOptions, index: Path, targets: range
) -> dict[str, Any]:
    """Paths are relative to the index, so that a folder with both can move."""
    files = [os.path.relpath(path.resolve(), index.resolve().parent) for path in paths]
    return {
        "files": files,
        "options": asdict(options),
        "first": targets.start,
        "stop": targets.stop,
    }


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
    advice = f"to show matches, the files that {path} was built from must be as they were"
    try:
        for origin in index.origins:
            if own := {number for number in wanted if origin["first"] <= number < origin["stop"]}:
                # Not pipes or devices, on which reading could wait for ever.
                files = [path.resolve().parent / file for file in origin["files"]]
                if lost := [file for file in files if not file.is_file()]:
                    raise ValueError(f"{lost[0]} is no file")
                with opened(files, ReadOptions(**origin["options"])) as sources:
                    found.update(chosen(sources, own, origin["first"]))
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{advice}: {error}") from None
    if strays := wanted - _unchanged(index, found):
        name = index.ids[min(strays)]
        raise ValueError(f"{advice}, but {name} came from Python, is missing or has changed")
    return found


def _unchanged(index: Index, targets: dict[int, Records]) -> set[int]:
    """Those that have exactly the templates that the index holds for them."""
    settings, numbers = index.settings, list(targets)
    assert isinstance(settings, Settings)
    if not numbers:
        return set()
    tallies = (settings.layer.tally(settings.alphabet.encode(one)) for one in targets.values())
    tally = Tally.joined([pieces.merged() for pieces in tallies])
    sizes = dict(zip(numbers, tally.sizes.tolist(), strict=True))
    same = {number for number, size in sizes.items() if size == 0}
    queries, done = StringResponses(settings, list(map(str, numbers)), tally), 0
    for found in index.search([queries], Request(Metric.containment, min_similarity=1), None):
        same |= {target for query, target, _ in found.triples() if target == numbers[done + query]}
        done += len(found.ids)
    return {number for number in same if sizes[number] == index.sizes[number]}
