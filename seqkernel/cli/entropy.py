"""`seqkernel entropy`."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from seqkernel.cli import flags
from seqkernel.cli.console import progress, say

if TYPE_CHECKING:
    from seqkernel.io.reading import ReadOptions
    from seqkernel.similarity.sources import Block
    from seqkernel.theory.entropy_results import LayerEntropy


class Center(StrEnum):
    mean = "mean"
    median = "median"


def entropy(
    inputs: Annotated[
        list[Path] | None,
        Argument(
            metavar="[INPUT]...",
            show_default=False,
            readable=False,
            help="Sequences, text or images to estimate from; - is stdin. Without any, values are "
            "exact.",
        ),
    ] = None,
    alphabet: Annotated[
        str | None,
        Option(metavar="LETTERS", help="Such as ab, or dna, protein, text or words."),
    ] = None,
    length: Annotated[
        int | None,
        Option(
            "--length",
            "--window",
            min=2,
            metavar="N",
            help="Of the strings, or of INPUT's windows: there by default from the data.",
        ),
    ] = None,
    patches: Annotated[
        str | None,
        Option(metavar="1,2,4", help="Sizes below the length. By default all; for INPUT, half."),
    ] = None,
    center: Annotated[
        Center, Option(case_sensitive=False, help="What a response's sign is taken against.")
    ] = Center.mean,
    letters: Annotated[
        str | None, Option(metavar="0.7,0.3", help="Exact: weights of independent letters.")
    ] = None,
    markov: Annotated[
        str | None,
        Option(
            metavar="'9,1;2,8'",
            help="Exact: a Markov chain, with a row for what follows each letter. It is "
            "stationary, or starts from --letters.",
        ),
    ] = None,
    weights: Annotated[
        Path | None,
        Option(metavar="FILE", help="Exact: a table with the columns text and weight."),
    ] = None,
    templates: Annotated[
        str | None,
        Option(
            metavar="N", help="For INPUT: how many (64), a number for each patch, or exhaustive."
        ),
    ] = None,
    samples: Annotated[
        int | None, Option(min=2, metavar="N", help="For INPUT: the most windows drawn (100,000).")
    ] = None,
    levels: Annotated[
        int | None,
        Option(min=2, max=65536, metavar="N", help="For images: how many grey levels (4)."),
    ] = None,
    keep: Annotated[
        float | None,
        Option(metavar="SHARE", help="Find the fewest templates that keep this share of entropy."),
    ] = None,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Entropy by layers and by templates: .png, .pdf or .svg."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Write JSON in place of a table.")] = False,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="The table, as .tsv or .csv, or the JSON."),
    ] = None,
    per_file: flags.PerFile = False,
    one_strand: flags.OneStrand = False,
    fold_case: flags.FoldCase = False,
    mask_lowercase: flags.MaskLowercase = False,
    encoding: flags.Encoding = "utf-8",
    text_column: flags.TextColumn = None,
    threads: flags.Threads = None,
    seed: flags.Seed = 0,
) -> None:
    """Measure how many bits of its input each layer keeps: in its response, and in its signs.

    Exactly for all strings of an --alphabet and --length, or estimated from the windows of INPUT.
    The orthant entropy is that of the signs: which entries of a response lie above their centre.
    """
    from seqkernel import entropy as module
    from seqkernel.cli.files import check_outputs
    from seqkernel.core.alphabets import Alphabet
    from seqkernel.core.encoding import encoding_for
    from seqkernel.core.pictures import Pictures
    from seqkernel.io.atomic import written
    from seqkernel.io.figures import check_figure_path, write_figure
    from seqkernel.io.matrices import table_format, write_table
    from seqkernel.io.reading import ReadOptions
    from seqkernel.theory.entropy_estimates import check_sides
    from seqkernel.theory.entropy_results import check_share

    as_json = as_json or (output is not None and output.suffix.lower() == ".json")
    with flags.usage_errors():
        if inputs and (letters or markov or weights):
            raise ValueError("INPUT is its own measure: leave out --letters, --markov, --weights")
        if not inputs and not (alphabet and length):
            raise ValueError("give INPUT files, or both --alphabet and --length")
        if not inputs and (samples or templates not in (None, "exhaustive")):
            raise ValueError("--templates and --samples are for INPUT: exact values use all")
        if not inputs and levels:
            raise ValueError("--levels is for images: give them as INPUT")
        if weights and (letters or markov):
            raise ValueError("--weights is a whole measure: leave out --letters and --markov")
        sides = _counts("--patches", patches) if patches else None
        check_sides(sides or [], length)
        drawing: dict[str, Any] = {"samples": samples} if samples else {}
        if templates:
            counts = [templates] if templates == "exhaustive" else _counts("--templates", templates)
            drawing["templates"] = counts[0] if len(counts) == 1 else counts
        if keep is not None:
            check_share(keep)
        if plot:
            check_figure_path(plot)
        if not as_json:
            table_format(output)
    check_outputs([output, plot], [*(inputs or []), *([weights] if weights else [])])

    reading = ReadOptions(encoding, per_file, text_column=text_column)
    common: dict[str, Any] = {"patches": sides, "center": center.value, "n_jobs": threads}
    with progress("measuring"):
        if inputs:
            data = _read(inputs, reading)
            if isinstance(data, Pictures):
                cases = {"fold_case": fold_case, "mask_lowercase": mask_lowercase}
                flags.refuse_for_images(alphabet=alphabet, one_strand=one_strand, **cases)
                drawing |= {"levels": levels} if levels else {}
            elif levels:
                raise ValueError(f"--levels is for images, not the strings of {inputs[0]}")
            symbols = encoding_for(data, alphabet, discrete=False)
            named = None
            if isinstance(symbols, Alphabet):
                named = Alphabet.named(alphabet or symbols.kind)
                named = replace(named, fold_case=fold_case, mask_lowercase=mask_lowercase)
            drawing |= {"alphabet": named, "both_strands": not one_strand, "random_state": seed}
            found = module.estimate(data, length, **common, **drawing)
        else:
            assert alphabet and length
            found = module.exact(
                alphabet,
                length,
                letters=letters.split(",") if letters else None,
                markov=[row.split(",") for row in markov.split(";")] if markov else None,
                weights=_read_weights(weights, reading) if weights else None,
                **common,
            )
        fewest = None if keep is None else found.fewest_templates(keep)
        if plot:
            write_figure(plot, module.plot(found))

    say(found.settings)
    report, rows = found.as_dict(), list(found.layers)
    if fewest:
        best, layer = fewest
        chosen = [each if isinstance(each, str) else each.astype(int).tolist() for each in best]
        report["fewest"] = {"share": keep, "chosen": chosen, **asdict(layer)}
        rows.append(layer)
        say(f"the last row keeps {keep:g} of the orthant entropy with {chosen}")
    if as_json:
        with written(output) as stream:
            stream.write(f"{json.dumps(report, indent=2)}\n".encode())
    else:
        cells = list(map(_cells, rows))
        write_table(output, list(cells[0]), (list(row.values()) for row in cells))


def _read(paths: Sequence[Path], options: "ReadOptions") -> "Block":
    from seqkernel.cli.examples import joined
    from seqkernel.cli.files import opened

    with opened(paths, options) as sources:
        return joined(block for source in sources for block in source.read())


def _read_weights(path: Path, options: "ReadOptions") -> dict[str, str]:
    from seqkernel.io.reading import read_records

    weights = {}
    for block in read_records(path, replace(options, label_column="weight")):
        if block.labels is None:
            raise ValueError(f"{path} must be a table with the columns text and weight")
        for text, weight in zip(block.texts(), block.labels, strict=True):
            if text in weights:
                raise ValueError(f"{path} lists {text!r} twice: give each string one weight")
            if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?|\d+/[1-9]\d*", weight):
                raise ValueError(f"{path} weighs {text!r} {weight!r}: write it as in 0.25 or 1/4")
            weights[text] = weight
    return weights


def _counts(flag: str, text: str) -> list[int]:
    parts = text.split(",")
    if not all(part.strip().isdecimal() and int(part) > 0 for part in parts):
        raise ValueError(f"{flag} takes positive whole numbers with commas between, not {text!r}")
    return list(map(int, parts))


def _cells(layer: "LayerEntropy") -> dict[str, Any]:
    from seqkernel.theory.entropy_results import FIGURES

    cells: dict[str, Any] = {"layer": layer.layer, "size": layer.shape[0]}
    cells |= {name: getattr(layer, name) for name in ("templates", *FIGURES, "ties")}
    if layer.intervals:
        cells |= {name: round(cells[name], 3) for name in FIGURES}  # Later digits are noise.
        cells |= {"windows": layer.windows, "saturated": "yes" if layer.saturated else "no"}
        for name, ends in layer.intervals.items():
            for end, value in zip(("low", "high"), ends, strict=True):
                cells[name.replace("bits", end)] = round(value, 3)
    return cells
