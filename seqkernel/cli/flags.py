"""The flags that several commands share, so that they mean the same in each."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


class Kind(StrEnum):
    dna = "dna"
    rna = "rna"
    protein = "protein"
    text = "text"
    words = "words"


class MetricName(StrEnum):
    distance = "distance"
    similarity = "similarity"
    derived = "derived"
    ani = "ani"
    containment = "containment"


Inputs = Annotated[
    list[Path],
    Argument(
        metavar="INPUT",
        show_default=False,
        readable=False,
        help="FASTA, FASTQ, GenBank, EMBL, a table or text; or images: PNG, JPEG, IDX, .npy or "
        "a folder. Compressed or not; - is stdin.",
    ),
]
PerFile = Annotated[
    bool, Option("--per-file", help="Each file is one input, such as a genome or a document.")
]
Alphabet = Annotated[
    Kind | None, Option(case_sensitive=False, help="By default, recognised from the whole input.")
]
K = Annotated[
    int | None,
    Option(
        "-k", "--k", min=1, max=1000, metavar="K", help="Patch size. By default, from the data."
    ),
]
Sample = Annotated[
    int | None,
    Option(min=1, metavar="N", help="Keep one k-mer in N, by hash. By default, from the data."),
]
OneStrand = Annotated[bool, Option("--one-strand", help="Read DNA only as it is written.")]
Circular = Annotated[bool, Option("--circular", help="The end of each record meets its start.")]
FoldCase = Annotated[bool, Option("--fold-case", help="Ignore case in text.")]
MaskLowercase = Annotated[
    bool, Option("--mask-lowercase", help="Lower-case DNA or protein matches nothing.")
]
Encoding = Annotated[str, Option(metavar="NAME", help="The files' text encoding.")]
IdColumn = Annotated[str | None, Option(metavar="NAME", help="A table's ids, if not in 'id'.")]
TextColumn = Annotated[
    str | None, Option(metavar="NAME", help="A table's strings, if not in 'text' or 'sequence'.")
]
Queries = Annotated[
    list[Path],
    Argument(metavar="QUERY", show_default=False, readable=False, help="Files, as index reads."),
]
Metric = Annotated[
    MetricName,
    Option(
        case_sensitive=False,
        metavar="NAME",
        help="distance: changes per letter; similarity: the kernel; derived: its own distance; "
        "ani: identity in percent; containment: the share of the query's k-mers in the target.",
    ),
]
Top = Annotated[int | None, Option(min=1, metavar="K", help="Only each query's K nearest.")]
MinSimilarity = Annotated[
    float | None,
    Option(metavar="S", help="Only pairs with this similarity (or containment), from 0 to 1."),
]
MinAni = Annotated[float | None, Option(metavar="P", help="Only pairs with this ANI, in percent.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler's workers."),
]
Threads = Annotated[int | None, Option(min=1, metavar="N", help="By default, all cores.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seeds random draws.")]


def refuse_for_images(**given: object) -> None:
    """Refuse those of these flags for strings that are set."""
    if names := [f"--{name.replace('_', '-')}" for name, value in given.items() if value]:
        raise ValueError(f"the input is images, so leave out {' and '.join(names)}")


@contextmanager
def usage_errors() -> Iterator[None]:
    """What goes wrong here is the fault of the command line, not of the data."""
    try:
        yield
    except ValueError as error:
        raise typer.BadParameter(
            re.sub(r"\bmin_(ani|similarity)\b", r"--min-\1", str(error))
        ) from None
