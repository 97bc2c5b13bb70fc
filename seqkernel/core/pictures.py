"""Named images as they were read: what `Records` are to strings."""

from dataclasses import dataclass, field, replace

from seqkernel.core.inputs import Inputs


@dataclass(frozen=True)
class Pictures(Inputs):
    """A block of grey images, as finite floats."""

    ids: list[str] = field(default_factory=list)
    source: str = ""  # The file or folder, for messages.
    labels: list[str] | None = None  # The folder that each came from, if that is its class.

    def between(self, start: int, stop: int) -> "Pictures":
        part = super().between(start, stop)
        labels = self.labels and self.labels[start:stop]
        ids = self.ids[start:stop]
        return replace(self, values=part.values, shapes=part.shapes, ids=ids, labels=labels)
