"""From the paths on a command line to sources of inputs, and checks on the paths of results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from seqkernel.cli.console import progress, say
from seqkernel.core.notices import counted
from seqkernel.core.records import distinct_ids
from seqkernel.io.atomic import check_writable
from seqkernel.io.folders import image_files
from seqkernel.io.formats import binary_format
from seqkernel.io.images import read_images
from seqkernel.io.paths import shown
from seqkernel.io.reading import ReadOptions, file_stem, read_records, spooled
from seqkernel.similarity.responses import Responses, StringResponses, respond
from seqkernel.similarity.settings import Options
from seqkernel.similarity.sources import Source

_IMAGE_FILES = 512  # In one source: enough to fill a block with small images.


@contextmanager
def opened(paths: Sequence[Path], options: ReadOptions) -> Iterator[list[Source]]:
    """Sources of strings, one a file, or else of images. Other processes can read them too."""
    with spooled(paths, folders=True) as files:
        if images := image_files(paths, files):
            yield [
                Source(partial(read_images, images[at : at + _IMAGE_FILES], options.per_file))
                for at in range(0, len(images), _IMAGE_FILES)
            ]
            return
        yield [
            Source(
                partial(
                    read_records,
                    file.absolute(),
                    replace(options, prefix=f"{file_stem(path)}:" if len(paths) > 1 else ""),
                    shown(path),
                ),
                file_stem(path) if options.per_file else None,
            )
            for path, file in zip(paths, files, strict=True)
        ]


def responses_of(sources: Sequence[Source], options: Options, threads: int | None) -> Responses:
    """Respond, and say what was chosen."""
    with progress("reading") as report:
        responses = respond(sources, options, threads, report)
    noun = "record" if sources[0].name is None else "file"
    say(f"{counted(len(responses.ids), noun)}: {responses.settings}")
    if isinstance(responses, StringResponses) and 1 < len(sources) < len(responses.ids):
        say(f"each record or line is an input: add --per-file for {len(sources):,} whole files")
    return replace(responses, ids=distinct_ids(responses.ids))


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        check_writable(path)
        if path.resolve() in taken and (path.is_file() or not path.exists()) and path != Path("-"):
            raise ValueError(f"{path} is also an input or another output: choose another name")
        inside = path.is_file() and not taken.isdisjoint(path.resolve().parents)
        if inside and not path.name.startswith(".") and binary_format(path, str(path)):
            raise ValueError(f"{path} is an image in an input folder: write somewhere else")
        taken.add(path.resolve())
