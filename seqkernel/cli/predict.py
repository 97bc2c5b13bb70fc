"""`seqkernel predict`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from seqkernel.cli import flags
from seqkernel.cli.console import progress_unless_printing

if TYPE_CHECKING:
    from seqkernel.learning.model import Model
    from seqkernel.similarity.sources import Block


def predict(
    model: Annotated[
        Path,
        Argument(metavar="MODEL", show_default=False, readable=False, help="A file from train."),
    ],
    inputs: flags.Inputs,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="The predictions, as .tsv or .csv."),
    ] = None,
    encoding: flags.Encoding = "utf-8",
    id_column: flags.IdColumn = None,
    text_column: flags.TextColumn = None,
    threads: flags.Threads = None,
    scheduler: flags.Scheduler = None,
) -> None:
    """Apply a model: each input's class and probabilities, or its value."""
    from seqkernel.cli.examples import streamed
    from seqkernel.cli.files import check_outputs
    from seqkernel.core.cluster import on_cluster
    from seqkernel.io.matrices import table_format, write_table
    from seqkernel.io.models import load_model
    from seqkernel.io.reading import ReadOptions

    with flags.usage_errors():
        table_format(output)
    check_outputs([output], [model, *inputs])
    fitted = load_model(model)._fitted()
    classes = [] if fitted.classes is None else [str(name) for name in fitted.classes]
    header = ["id", "prediction", *(f"score:{name}" for name in classes)]
    options = ReadOptions(encoding, id_column=id_column, text_column=text_column)
    bar = progress_unless_printing("predicting", output)
    with on_cluster(scheduler), streamed(inputs, options, fitted.encoding) as blocks, bar:
        write_table(output, header, _rows(fitted, classes, blocks, threads))


def _rows(
    model: "Model", classes: list[str], blocks: Iterable["Block"], threads: int | None
) -> Iterator[list[Any]]:
    from seqkernel.cli.examples import Sightings
    from seqkernel.core.alphabets import Alphabet
    from seqkernel.learning.stacking import probabilities

    blanks = Sightings()
    for ids, scores, blank in model.stream(blocks, threads):
        blanks.add(ids, blank)
        if classes:
            shares = probabilities(scores)
            for name, best, row in zip(ids, shares.argmax(axis=1), shares, strict=True):
                yield [name, classes[best], *row.tolist()]
        else:
            yield from map(list, zip(ids, scores[:, 0].tolist(), strict=True))
    cause = "empty, too short or all unknown" if isinstance(model.encoding, Alphabet) else "blank"
    blanks.report(f"matched nothing ({cause}), so got the model's baseline")
