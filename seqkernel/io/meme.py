"""Motifs in MEME's minimal format, which Tomtom, FIMO and Biopython read."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from seqkernel.io.atomic import written

if TYPE_CHECKING:
    from seqkernel.learning.motifs import Motif


def write_meme(path: Path | None, motifs: Sequence["Motif"], letters: str) -> None:
    """Motifs are named by rank and consensus. They have no E-value, so it is written as 0."""
    with written(path) as stream:
        stream.writelines(f"{line}\n".encode() for line in _lines(motifs, letters))


def _lines(motifs: Sequence["Motif"], letters: str) -> Iterator[str]:
    yield f"MEME version 4\n\nALPHABET= {letters}\n"
    if motifs and letters == "ACGT":
        yield "strands: + -\n" if motifs[0].both_strands else "strands: +\n"
    background = motifs[0].background if motifs else [1 / len(letters)] * len(letters)
    yield "Background letter frequencies"
    yield " ".join(f"{a} {share:.6f}" for a, share in zip(letters, background, strict=True))
    for rank, motif in enumerate(motifs, 1):
        yield f"\nMOTIF {rank}-{motif.consensus}"
        yield (
            f"letter-probability matrix: alength= {len(letters)} w= {len(motif.counts)} "
            f"nsites= {motif.sites} E= 0"
        )
        yield from (" ".join(f"{share:.6f}" for share in row) for row in motif.frequencies)
