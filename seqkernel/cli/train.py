"""`seqkernel train`."""

import re
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from seqkernel.cli import flags
from seqkernel.cli.console import progress, say

if TYPE_CHECKING:
    import numpy as np

    from seqkernel.learning.members import Member

_MASK = re.compile(r"101|1[01]{2,}1")  # Shorter runs of these digits, as 11 and 100, are sizes.


def train(
    inputs: flags.Inputs,
    output: Annotated[
        Path, Option("-o", "--output", metavar="MODEL", help="The model file to write.")
    ],
    labels: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            readable=False,
            help="A table of ids and labels; or, in the order of the input, one label a line or "
            "an IDX or .npy array.",
        ),
    ] = None,
    regression: Annotated[
        bool, Option("--regression", help="The labels are numbers to predict.")
    ] = False,
    balanced: Annotated[
        bool, Option("--balanced", help="Each class counts the same, whatever its size.")
    ] = False,
    patches: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="Nested sizes, masks or discs, smallest first, as 8,48 or 1101011 or disc7. By "
            "default, several responses that suit the data.",
        ),
    ] = None,
    templates: Annotated[
        str | None,
        Option(metavar="LIST", help="How many to sample: one count, or one for each of --patches."),
    ] = None,
    kernel: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The first kernel: matches, exact, or a matrix as blosum62; for images centred, "
            "inner, histogram or rings.",
        ),
    ] = None,
    alphabet: flags.Alphabet = None,
    one_strand: flags.OneStrand = False,
    fold_case: flags.FoldCase = False,
    encoding: flags.Encoding = "utf-8",
    id_column: flags.IdColumn = None,
    text_column: flags.TextColumn = None,
    label_column: Annotated[
        str | None, Option(metavar="NAME", help="A table's labels, if not in 'label'.")
    ] = None,
    threads: flags.Threads = None,
    seed: flags.Seed = 0,
) -> None:
    """Learn classes or numbers, and print the cross-validated scores.

    Labels come from --labels, or else from a table's label column. Otherwise each file is a class,
    named by its stem: pos.fa.gz is "pos". For images, each folder or stack is a class, or each
    subfolder of a single folder.
    """
    from seqkernel.cli.examples import labelled
    from seqkernel.cli.files import check_outputs
    from seqkernel.io.matrices import write_table
    from seqkernel.io.models import save_model
    from seqkernel.io.reading import ReadOptions
    from seqkernel.learning.estimators import DerivedKernelClassifier, DerivedKernelRegressor

    with flags.usage_errors():
        if regression and balanced:
            raise ValueError("--balanced weighs classes, and --regression has none: drop one")
        if output in (Path("-"), Path("/dev/stdout")):
            raise ValueError("standard output is for the scores: give -o the name of a file")
        if labels == Path("-") and labels in inputs:
            raise ValueError("standard input cannot hold both the inputs and --labels")
        specs = None if patches is None else _patches(patches)
        counts = None if templates is None else _templates(templates, specs)
    check_outputs([output], [*inputs, *filter(None, [labels])])
    options = ReadOptions(encoding, False, id_column, text_column, label_column)
    records, y, found = labelled(inputs, options, labels, regression, alphabet)
    if found is None:
        flags.refuse_for_images(alphabet=alphabet, one_strand=one_strand, fold_case=fold_case)
        _check_on_images(specs or (), records)
        what = "images"
    else:
        strands = f" on {'one strand' if one_strand else 'both strands'}" * (found.kind == "dna")
        what = f"records of {found.title}{strands}"
    say(f"{len(records):,} {what}; {_summary(y, regression)}")

    estimator = (DerivedKernelRegressor if regression else DerivedKernelClassifier)(
        patches=specs,
        templates=counts,
        kernel=kernel,
        alphabet=alphabet and alphabet.value,
        both_strands=not one_strand,
        fold_case=fold_case,
        n_jobs=threads,
        random_state=seed,
    )
    if balanced:
        estimator.set_params(class_weight="balanced")
    with progress("training") as report:
        estimator._fit(records, y, None, report)
    say("the model joins " + "; ".join(map(_described, estimator._fitted().members)))
    save_model(estimator.set_params(n_jobs=None), output)  # Threads are no part of a model.
    write_table(None, ["metric", "value"], estimator.cv_scores_.items())


def _patches(text: str) -> tuple[int | str, ...]:
    """Sizes, masks and discs.

    >>> _patches("101, 11,disc13,100")
    ('101', 11, 'disc13', 100)
    """
    from seqkernel.core.patches import Patch

    specs: list[int | str] = []
    for word in map(str.strip, text.split(",")):
        if not (_MASK.fullmatch(word) or re.fullmatch(r"[1-9]\d{0,4}|disc[1-9]\d{0,2}", word)):
            raise ValueError(
                "--patches takes sizes, masks that start and end with 1, or discs, as in 8,48 or "
                f"1101011 or disc7, not {word!r}"
            )
        specs.append(word if _MASK.fullmatch(word) or not word.isdecimal() else int(word))
    for inner, outer in pairwise(Patch.of(spec, 1) for spec in specs):
        inner.translations(outer, 1)  # It refuses a misfit.
    return tuple(specs)


def _check_on_images(specs: tuple[int | str, ...], images: Any) -> None:
    from seqkernel.core.image_recipes import common_grid

    height, width = common_grid(images).shape or ()
    for spec in map(str, specs):
        if _MASK.fullmatch(spec) or int(spec.removeprefix("disc")) > min(height, width):
            raise ValueError(
                f"the images are resampled to {height} by {width}, so --patches takes sizes or "
                f"discs up to {min(height, width)}, not {spec}"
            )


def _templates(text: str, patches: tuple[Any, ...] | None) -> int | list[int]:
    words = [word.strip() for word in text.split(",")]
    whole = all(re.fullmatch(r"[1-9]\d{0,8}", word) for word in words)
    if not whole or len(words) not in (1, len(patches or ())):
        raise ValueError(f"--templates takes one count, or one for each of --patches, not {text!r}")
    return int(words[0]) if len(words) == 1 else list(map(int, words))


def _summary(y: "np.ndarray", regression: bool) -> str:
    import numpy as np

    if regression:
        return f"values from {y.min():g} to {y.max():g}"
    names, counts = np.unique(y, return_counts=True)
    shown = [f"{name} ({count:,})" for name, count in zip(names[:8], counts, strict=False)]
    return f"{len(names):,} classes: {', '.join(shown)}{', ...' * (len(names) > len(shown))}"


def _described(member: "Member") -> str:
    from seqkernel.learning.members import ExactMember

    layers = member.layers if isinstance(member, ExactMember) else member.architecture.layers
    if not isinstance(member, ExactMember) and (grid := getattr(member.encoding, "shape", None)):
        matched = [layer for layer in member.architecture.layers if not layer.extends]
        sides = (f"{'disc' * (not m.patch.mask.all())}{m.patch.extent[0]}" for m in matched)
        count = len(matched[-1].templates)
        return f"{count:,} templates on {','.join(sides)} at {grid[0]} by {grid[1]}"
    masks = ["".join(map(str, layer.patch.mask.astype(int))) for layer in layers]
    patches = ",".join(mask if "0" in mask else str(len(mask)) for mask in masks)
    if not isinstance(member, ExactMember):
        return f"{len(member.centre):,} templates on {patches}"
    reading = (
        " words" * (member.encoding.kind == "words") + " in any case" * member.encoding.fold_case
    )
    return f"exact templates on {patches}{reading}"
