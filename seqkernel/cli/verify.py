"""`seqkernel verify`."""

import json
from collections.abc import Iterator
from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from seqkernel.cli import flags
from seqkernel.cli.console import progress

if TYPE_CHECKING:
    from seqkernel.theory.checker import Report


def verify(
    alphabet: Annotated[str, Option(metavar="LETTERS", help="Such as ab, or dna or protein.")],
    length: Annotated[str, Option(metavar="N", help="Of the strings, or 3x3 for images.")],
    patches: Annotated[
        str | None,
        Option(metavar="SIZES", help="The sizes below the whole, such as 1,2,4. By default, all."),
    ] = None,
    certify: Annotated[
        bool, Option("--certify", help="Also prove the classes in ball arithmetic.")
    ] = False,
    no_checkerboard: Annotated[
        bool, Option("--no-checkerboard", help="Leave that exception out of the claim.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    threads: flags.Threads = None,
) -> None:
    """Check Theorem 4.1 exactly, on every string of a length.

    The claim is that two strings have kernel 1 exactly when they are equal, reversed, or opposite
    checkerboards such as aba and bab. The exit status is 1 if it fails.
    """
    from seqkernel.theory import checker

    with flags.usage_errors():
        letters = checker.closed_alphabet(alphabet)
        shape = _numbers(length.lower(), "x", "--length takes a number, or two as in 3x3")
        sizes = None
        if patches is not None:
            sizes = _numbers(patches, ",", "--patches takes sizes as in 1,2,4")
    checker.require_listable(letters, shape)
    with flags.usage_errors():
        checker.architecture_of(letters, shape, sizes)
    with progress("checking"):
        report = checker.verify_theorem(
            alphabet,
            shape,
            patches=sizes,
            checkerboard=not no_checkerboard,
            certify=certify,
            n_jobs=threads,
        )
    if as_json:
        print(json.dumps(_plain(report)))
    else:
        print("\n".join(_lines(report, len(shape) > 1, not no_checkerboard)))
    if not report.holds:
        raise Exit(1)


def _numbers(text: str, separator: str, usage: str) -> tuple[int, ...]:
    parts = [part.strip() for part in text.split(separator)]
    if not all(part.isdecimal() for part in parts):
        raise ValueError(f"{usage}, not {text!r}")
    return tuple(map(int, parts))


def _plain(report: "Report") -> dict[str, Any]:
    plain = {f.name: getattr(report, f.name) for f in fields(report) if f.repr}
    plain["largest"] = [{"size": size, "members": members} for size, members in report.largest]
    # A string, because a gap can be smaller than any float.
    plain["min_gap"] = None if report.min_gap is None else f"{report.min_gap:e}"
    return plain


def _lines(report: "Report", images: bool, checkerboard: bool) -> Iterator[str]:
    same = "a reflection or rotation" if images else "reversal"
    yield (
        f"The claim {'holds' if report.holds else 'FAILS'}: K = 1 exactly for inputs equal up to "
        f"{same}{', and for opposite checkerboards' if checkerboard else ''}."
    )
    yield f"{'images' if images else 'strings':10} {report.strings:,}"
    yield f"{'classes':10} {report.classes:,}"
    changes = "never changes" if report.reversal_invariant else "can change"
    yield f"{'symmetry':10} {same} {changes} the response (Corollary 4.1)"
    if report.certified:
        gap = "none, with one class" if report.min_gap is None else f"{report.min_gap:.4e}"
        yield f"{'least gap':10} {gap} (1 - K between classes, proved at {report.precision} bits)"
    elif report.certified is not None:
        yield f"Ball arithmetic at {report.precision} bits did NOT prove these classes."

    yield "\nLargest classes:"
    width = len(f"{report.largest[0][0]:,}")
    for size, members in report.largest:
        yield f"  {size:{width},}  {' '.join(members)}{' ...' if size > len(members) else ''}"
    for relation, pairs in ("=", report.merged), ("<", report.split):
        if pairs:
            yield f"\nSmallest counterexamples with K {relation} 1:"
            yield from (f"  {f}  {g}" for f, g in pairs)
