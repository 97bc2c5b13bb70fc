"""What the user can say about how inputs are read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    per_file: bool = False  # A file of plain text is one record. Other formats are not affected.
    id_column: str | None = None  # By default id; without one, rows are numbered from 1.
    text_column: str | None = None  # By default text or sequence.
    label_column: str | None = None  # By default label, if there is one.
    prefix: str = ""  # For ids that are only numbers, to tell one file's from another's.
