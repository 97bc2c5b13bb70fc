"""Inputs for models: all at once with their labels, or block by block."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np

from seqkernel.cli.console import progress
from seqkernel.cli.files import opened
from seqkernel.core.alphabets import Alphabet
from seqkernel.core.encoding import Encoding
from seqkernel.core.inputs import bounds_of
from seqkernel.core.notices import counted, first_few, notify
from seqkernel.core.recognition import Evidence
from seqkernel.core.records import Records, distinct_ids
from seqkernel.io.labels import read_labels
from seqkernel.io.naming import Names
from seqkernel.io.reading import ReadOptions, file_stem
from seqkernel.io.targets import as_classes, as_numbers
from seqkernel.loops.letters import count_nonzero


def labelled(
    paths: Sequence[Path],
    options: ReadOptions,
    label_file: Path | None,
    regression: bool,
    alphabet: str | None,
) -> tuple[Records, np.ndarray, Alphabet]:
    """All records, their classes or values, and their alphabet."""
    # With a label file, --label-column is about that file.
    reading = replace(options, label_column=None) if label_file else options
    with opened(paths, reading) as sources, progress("reading"):
        files = [list(source.read()) for source in sources]
    blocks = list(chain.from_iterable(files))
    # By blocks, which know their files, so that a mixture is refused by the right names.
    evidence = sum(map(Evidence.of, blocks[1:]), Evidence.of(blocks[0]))
    found = Alphabet.named(alphabet) if alphabet else evidence.alphabet()
    records = _joined(blocks)
    targets = as_numbers if regression else as_classes
    if label_file:
        y = targets(read_labels(label_file, records.ids, options), records.ids, str(label_file))
    elif all(block.labels for block in blocks):
        labels = [label for block in blocks for label in block.labels or ()]
        y = targets(labels, records.ids, records.source)
        if regression:
            _refuse_total(records, y)
    else:
        y = np.repeat(_stems(paths, blocks, regression), [sum(map(len, file)) for file in files])
    return replace(records, ids=distinct_ids(records.ids)), y, found


def _joined(blocks: list[Records]) -> Records:
    return Records(
        [name for block in blocks for name in block.ids],
        np.concatenate([block.data for block in blocks]),
        bounds_of(np.concatenate([np.diff(block.offsets) for block in blocks])),
        all(block.molecular for block in blocks),
        first_few(list(dict.fromkeys(block.source for block in blocks))),
    )


def _refuse_total(records: Records, y: np.ndarray) -> None:
    """A spreadsheet's last row may be a sum, which would outweigh every real value."""
    [text] = records.between(len(y) - 1, len(y)).texts()
    if text.strip(": ").casefold() in ("", "total", "sum") and np.isclose(y[-1], y[:-1].sum()):
        raise ValueError(f"{records.describe(-1)} is the total of the rows above: remove it")


def _stems(paths: Sequence[Path], blocks: list[Records], regression: bool) -> list[str]:
    """Each file's class, where nothing else gives labels."""
    bare = next(block.source for block in blocks if not block.labels)
    if tables := [block.source for block in blocks if block.labels]:
        raise ValueError(
            f"{tables[0]} has a label column but {bare} has none: give it in all files or in none"
        )
    if regression or len(paths) == 1:
        raise ValueError(
            f"{bare} has no labels: add --labels FILE, or name a table's --label-column"
            + ("" if regression else ", or give a file for each of two or more classes")
        )
    stems = [file_stem(path) for path in paths]
    for path, stem in zip(paths, stems, strict=True):
        if stems.count(stem) > 1:
            other = paths[stems.index(stem, stems.index(stem) + 1)]
            raise ValueError(
                f"{path} and {other} would both be the class {stem!r}, as a class is named by its "
                "file's stem: rename one, or give --labels FILE"
            )
    return stems


@dataclass
class Sightings:
    """Records that deserve a notice, of which only the number and the first names are kept."""

    count: int = 0
    names: list[str] = field(default_factory=list)

    def add(self, ids: Sequence[str], which: np.ndarray) -> None:
        places = np.flatnonzero(which)
        self.count += len(places)
        self.names = [*self.names, *(ids[at] for at in places[:3])][:3]

    def report(self, what: str) -> None:
        if self.count:
            notify(f"{counted(self.count, 'record')} ({first_few(self.names, self.count)}) {what}")


@contextmanager
def streamed(
    paths: Sequence[Path], options: ReadOptions, encoding: Encoding
) -> Iterator[Iterator[Records]]:
    """Blocks that a model can score, with distinct ids, and at the end one notice of each kind.

    The first block of every file is checked at once, so that a wrong file gives no output.
    """
    if not isinstance(encoding, Alphabet):
        raise ValueError("the model is for arrays of numbers, not strings: use it from Python")
    renamed, unknown = Sightings(), Sightings()

    def checked(block: Records) -> Records:
        Evidence.of(block).require(encoding)
        ids, inputs = names.distinct(block.ids), encoding.encode(block)
        renamed.add(ids, np.array([new != old for new, old in zip(ids, block.ids, strict=True)]))
        unknown.add(ids, count_nonzero(inputs.values, inputs.starts) < inputs.sizes)
        return replace(block, ids=ids)

    with opened(paths, options) as sources, closing(Names()) as names:
        for source in sources:
            Evidence.of(next(iter(source.read()))).require(encoding)
        yield (checked(block) for source in sources for block in source.read())
    renamed.report("got such a name for a repeated id")
    unknown.report("had ambiguous or unknown symbols, which match nothing")
