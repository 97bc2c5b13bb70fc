"""Inputs for models: all at once with their labels, or block by block."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np

from seqkernel.cli.console import progress
from seqkernel.cli.files import opened
from seqkernel.core.alphabets import Alphabet
from seqkernel.core.encoding import Encoding
from seqkernel.core.images import resized
from seqkernel.core.inputs import Inputs
from seqkernel.core.machine import require_memory
from seqkernel.core.notices import counted, first_few, notify
from seqkernel.core.pictures import Pictures
from seqkernel.core.recognition import Evidence
from seqkernel.core.records import Records, distinct_ids
from seqkernel.io.folders import folder_name
from seqkernel.io.images import joined_pictures
from seqkernel.io.labels import read_labels
from seqkernel.io.naming import Names
from seqkernel.io.reading import ReadOptions, file_stem
from seqkernel.io.targets import as_classes, as_numbers
from seqkernel.loops.letters import count_nonzero
from seqkernel.similarity.sources import Block, images_only, strings_only

_TRAINING_SIDE = 128  # Over three times that of any common grid.


def labelled(
    paths: Sequence[Path],
    options: ReadOptions,
    label_file: Path | None,
    regression: bool,
    alphabet: str | None,
) -> tuple[Block, np.ndarray, Alphabet | None]:
    """All inputs, their classes or values, and the alphabet of strings."""
    # With a label file, --label-column is about that file.
    reading = replace(options, label_column=None) if label_file else options
    with opened(paths, reading) as sources, progress("reading"):
        files = [list(map(_for_training, source.read())) for source in sources]
    targets = as_numbers if regression else as_classes
    if isinstance(files[0][0], Pictures):
        images = images_only(joined(chain.from_iterable(files)))
        if label_file:
            y = targets(read_labels(label_file, images.ids, options), images.ids, str(label_file))
        else:
            y = _by_folder(images, paths, regression)
        return replace(images, ids=distinct_ids(images.ids)), y, None
    blocks = list(map(strings_only, chain.from_iterable(files)))
    # By blocks, which know their files, so that a mixture is refused by the right names.
    evidence = sum(map(Evidence.of, blocks[1:]), Evidence.of(blocks[0]))
    found = Alphabet.named(alphabet) if alphabet else evidence.alphabet()
    records = strings_only(joined(blocks))
    if not len(records.data):
        raise ValueError(
            f"every record of {records.source} is empty: check the step that wrote it, or a "
            "table's --text-column"
        )
    if label_file:
        y = targets(read_labels(label_file, records.ids, options), records.ids, str(label_file))
    elif all(block.labels for block in blocks):
        labels = [label for block in blocks for label in block.labels or ()]
        y = targets(labels, records.ids, records.source)
        _refuse_total(records, y)
    else:
        y = np.repeat(_stems(paths, blocks, regression), [sum(map(len, file)) for file in files])
    return replace(records, ids=distinct_ids(records.ids)), y, found


def joined(stream: Iterable[Block]) -> Block:
    """All of a stream of strings, or of images, in one block."""
    blocks, pictures, size = [], [], 0
    for block in stream:
        if isinstance(block, Records):
            blocks.append(block)
            continue
        pictures.append(block)
        size += block.values.nbytes
        # Images take far more room than their files, and joining them takes as much again.
        require_memory(size, f"reading as far as {block.source}", "give fewer or smaller images")
    return joined_pictures(pictures) if pictures else Records.joined(blocks)


def _for_training(block: Block) -> Block:
    """Large images are scaled down as they come, since photographs would soon fill the memory."""
    if isinstance(block, Records) or block.sizes.max() <= _TRAINING_SIDE**2:
        return block
    scales = np.minimum(_TRAINING_SIDE / np.sqrt(block.sizes), 1)
    shapes = np.maximum(np.rint(block.shapes * scales[:, None]), 1).astype(int).tolist()
    small = Inputs.of(list(map(resized, block, shapes)))
    return replace(block, values=small.values, shapes=small.shapes)


def _by_folder(images: Pictures, paths: Sequence[Path], regression: bool) -> np.ndarray:
    """Each image's class: its folder, or the stem of its stack."""
    labels, given = images.labels or [], first_few(list(map(str, paths)))
    if regression or len(set(labels)) < 2:
        other = ", or give a folder or a stack for each of two or more classes" * (not regression)
        raise ValueError(f"the images of {given} have no labels: add --labels FILE{other}")
    if loose := [name for name, label in zip(images.ids, labels, strict=True) if not label]:
        raise ValueError(
            f"{given} has {counted(len(loose), 'image')} outside its subfolders "
            f"({first_few(loose)}): move each into that of its class, or add --labels FILE"
        )
    stacks = {name.removesuffix(":1") for name in images.ids if name.endswith(":1")}
    _refuse_namesakes([path for path in paths if path.is_dir() or file_stem(path) in stacks])
    return np.array(labels)


def _refuse_total(records: Records, y: np.ndarray) -> None:
    """A spreadsheet's last row may be a sum, which would outweigh every real value."""
    [text] = records.between(len(y) - 1, len(y)).texts()
    if text.strip(": ").casefold() not in ("", "total", "sum"):
        return
    if y.dtype.kind == "U":  # Among classes such as 0 and 1, the sum would be a class of its own.
        if y[-1] in y[:-1] or not all(label.removeprefix("-").isdecimal() for label in set(y)):
            return
        y = y.astype(float)
    if np.isclose(y[-1], y[:-1].sum()):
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
    _refuse_namesakes(paths)
    return list(map(file_stem, paths))


def _refuse_namesakes(paths: Sequence[Path]) -> None:
    stems = [folder_name(path) if path.is_dir() else file_stem(path) for path in paths]
    for path, stem in zip(paths, stems, strict=True):
        if stems.count(stem) > 1:
            other = paths[stems.index(stem, stems.index(stem) + 1)]
            raise ValueError(
                f"{path} and {other} would both be the class {stem!r}, as a class is named by its "
                "folder or its file's stem: rename one, or give --labels FILE"
            )


def require_fit(block: Block, encoding: Encoding) -> Block:
    """Refuse a block, by its file's name, unless it is of the kind that a model was trained on."""
    if isinstance(encoding, Alphabet):
        if isinstance(block, Pictures):
            raise ValueError(
                f"the model is for {encoding.title}, not the images of {block.source}: "
                "use a model that was trained on images"
            )
        Evidence.of(block).require(encoding)
    elif encoding.ndim != 2 or encoding.levels is not None:
        raise ValueError("the model is for signals or for listed values: use it from Python")
    elif isinstance(block, Records):
        raise ValueError(
            f"the model is for images, not the strings of {block.source}: "
            "give PNG, JPEG, IDX or .npy files, or folders of them"
        )
    return block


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
) -> Iterator[Iterator[Block]]:
    """Blocks that a model can score, with distinct ids, and at the end one notice of each kind.

    The first block of every source is checked at once, so that a wrong file gives no output.
    """
    unknown = Sightings()

    def checked(block: Block) -> Block:
        ids = names.distinct(require_fit(block, encoding).ids)
        if isinstance(block, Records) and isinstance(encoding, Alphabet):
            inputs = encoding.encode(block)
            unknown.add(ids, count_nonzero(inputs.values, inputs.starts) < inputs.sizes)
        return replace(block, ids=ids)

    with opened(paths, options) as sources, closing(Names()) as names:
        for source in sources:
            if isinstance(require_fit(next(iter(source.read())), encoding), Pictures):
                break  # Then all are images, which are slow to decode twice.
        yield (checked(block) for source in sources for block in source.read())
    names.report()
    unknown.report("had ambiguous or unknown symbols, which match nothing")
