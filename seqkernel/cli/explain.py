"""`seqkernel explain`."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from seqkernel.cli import flags
from seqkernel.cli.console import progress, say

if TYPE_CHECKING:
    from seqkernel.core.encoding import Encoding
    from seqkernel.io.reading import ReadOptions
    from seqkernel.learning.explanation import Explanation
    from seqkernel.similarity.sources import Block


def explain(
    model: Annotated[
        Path,
        Argument(metavar="MODEL", show_default=False, readable=False, help="A file from train."),
    ],
    inputs: flags.Inputs,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="The scores, as .tsv or .csv.")
    ] = None,
    label: Annotated[
        str | None,
        Option(
            "--class",
            metavar="NAME",
            help="What positive scores speak for. By default, of two classes the one named like "
            "pos, or else the second; of more, each input's predicted class.",
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The inputs, highlighted, and where templates fired: .png, .pdf or .svg.",
        ),
    ] = None,
    top_templates: Annotated[
        Path | None, Option(metavar="FILE", help="The templates that matter most: .tsv or .csv.")
    ] = None,
    meme: Annotated[
        Path | None, Option(metavar="FILE", help="DNA or protein motifs, in MEME's format.")
    ] = None,
    logos: Annotated[
        Path | None, Option(metavar="FILE", help="The motifs as logos: .png, .pdf or .svg.")
    ] = None,
    top: Annotated[
        int | None,
        Option(min=1, metavar="K", help="At most K templates and motifs. By default, 50 and 5."),
    ] = None,
    variants: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            readable=False,
            help="Altered inputs, paired by id or else in order. Writes how each changes the "
            "log-odds or the value, instead of the scores of positions.",
        ),
    ] = None,
    encoding: flags.Encoding = "utf-8",
    id_column: flags.IdColumn = None,
    text_column: flags.TextColumn = None,
    threads: flags.Threads = None,
) -> None:
    """Say where a model's evidence is: positions or pixels, templates, motifs and variants."""
    from seqkernel.cli.files import check_outputs
    from seqkernel.core.notices import counted, notify
    from seqkernel.core.pictures import Pictures
    from seqkernel.core.records import distinct_ids
    from seqkernel.io.figures import check_figure_path, write_figure
    from seqkernel.io.matrices import table_format, write_table
    from seqkernel.io.meme import write_meme
    from seqkernel.io.models import load_model
    from seqkernel.io.reading import ReadOptions
    from seqkernel.learning.explanation import Explanation, molecular_alphabet

    with flags.usage_errors():
        table_format(output)
        table_format(top_templates)
        for picture in filter(None, (plot, logos)):
            check_figure_path(picture)
    read = [model, *inputs, *filter(None, [variants])]
    check_outputs([output, plot, top_templates, meme, logos], read)
    fitted = load_model(model)._fitted()
    if meme or logos:
        molecular_alphabet(fitted)
    options = ReadOptions(encoding, id_column=id_column, text_column=text_column)
    records = _read(inputs, options, fitted.encoding)
    if not variants:  # Pairing has to know that ids repeat.
        records = replace(records, ids=distinct_ids(records.ids))

    found = Explanation(fitted, records, label, threads)
    mixed = label is None and fitted.classes is not None and len(fitted.classes) > 2
    aim = "a higher value" if fitted.classes is None else f"the class {found.labels[0]}"
    aim = "each one's predicted class" if mixed else aim
    noun = "image" if isinstance(records, Pictures) else "record"
    say(f"{counted(len(records), noun)}: positive numbers speak for {aim}")
    if variants:
        header = ["id", "reference", "altered", "change", "class"]
        changes = found.variants(_read([variants], options, fitted.encoding))
        rows: Any = ((row.id, *row[2:], str(row.label)) for row in changes)
    elif isinstance(records, Pictures):
        header, rows = ["id", "row", "column", "score", "class"], _pixels(found)
    else:
        header, rows = ["id", "position", "symbol", "score", "class"], _positions(found)
    if plot or meme or logos or not variants:
        with progress("explaining") as report:
            found.positions = found._positions(report)

    if top_templates:
        write_table(
            top_templates,
            ["template", "match", "weight", "contribution", "class"][: 4 + mixed],
            (
                (_spelled(template), match, weight, contribution, str(own))[: 4 + mixed]
                for template, match, own, weight, contribution in found.templates(top or 50)
            ),
        )
    motifs = found.motifs(top or 5) if meme or logos else []
    if (meme or logos) and not motifs:
        notify("no motif stands out: explain more inputs of the class, or see --top-templates")
    if meme:
        write_meme(meme, motifs, "".join(molecular_alphabet(fitted).symbols or ()))
    if logos:
        from seqkernel.plots.logos import logo_plot

        write_figure(logos, logo_plot(motifs))
    if plot and isinstance(records, Pictures):
        from seqkernel.plots.firings import firing_plot

        drawn = found.ids, list(records), found.positions, found.outputs, found.labels
        write_figure(plot, firing_plot(*drawn, found.firings))
    elif plot:
        from seqkernel.plots.highlights import highlight_plot

        shown = found.ids, found.symbols, found.positions, found.outputs, found.labels
        write_figure(plot, highlight_plot(*shown))
    # Last, since `head` may cut it short.
    write_table(output, header[: 4 + mixed], (row[: 4 + mixed] for row in rows))


def _read(paths: Sequence[Path], options: "ReadOptions", encoding: "Encoding") -> "Block":
    """With ids as they are written, since several variants may name one reference."""
    from seqkernel.cli.examples import joined, require_fit
    from seqkernel.cli.files import opened
    from seqkernel.core.records import Records

    with opened(paths, options) as sources, progress("reading"):
        data = joined(require_fit(block, encoding) for source in sources for block in source.read())
    if not isinstance(data, Records) or getattr(encoding, "molecular", False):
        return data
    # So that positions do not depend on how a file spells its accents.
    texts = [unicodedata.normalize("NFC", text) for text in data.texts()]
    return Records.of(texts, data.ids, source=data.source)


def _spelled(template: Any) -> str:
    """An image's template as rows of digits, from its darkest pixel to its lightest.

    >>> import numpy as np
    >>> _spelled(np.array([[np.nan, -1.0], [2.0, 0.0]]))
    '.0/93'
    """
    import numpy as np

    if isinstance(template, str):
        return template
    raised = template - np.nanmin(template)
    digits = np.nan_to_num(np.rint(9 * raised / (np.nanmax(raised) or 1)), nan=10).astype(int)
    return "/".join("".join("0123456789."[digit] for digit in row) for row in digits)


def _pixels(found: "Explanation") -> Iterator[tuple[Any, ...]]:
    for name, scores, label in zip(found.ids, found.positions, found.labels, strict=True):
        for row, line in enumerate(scores, 1):
            yield from zip(repeat(name), repeat(row), count(1), line.tolist(), repeat(str(label)))


def _positions(found: "Explanation") -> Iterator[tuple[Any, ...]]:
    parts = zip(found.ids, found.symbols, found.positions, found.labels, strict=True)
    for name, symbols, scores, label in parts:
        yield from zip(repeat(name), count(1), symbols, scores.tolist(), repeat(str(label)))
