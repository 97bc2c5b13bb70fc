"""A key cannot be turned back into text, so templates are read off the records that hold them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqkernel.core.groups import other_strand
from seqkernel.core.records import Records
from seqkernel.similarity.settings import Settings


class Occurrence(NamedTuple):
    template: str
    record: str
    position: int  # From 1, in symbols.
    forward: bool  # Whether the record reads as the template does, not as its reverse complement.


class Occurrences:
    """Every occurrence of a template in some records."""

    def __init__(self, records: Records, settings: Settings) -> None:
        self._ids, self._settings = records.ids, settings
        alphabet, layer = settings.alphabet, settings.layer
        # An open alphabet has no list to decode with, so a closed twin spells the same windows.
        self._speller = alphabet.closed_on(records)
        inputs = alphabet.encode(records)
        self._lengths, self._spelled = inputs.sizes, layer.views(self._speller.encode(records))
        found = [layer.occurrences(view) for view in layer.views(inputs)]
        self.keys = np.concatenate([keys for keys, _, _ in found])
        self._origins = np.concatenate([origins for _, origins, _ in found])
        self._views = np.repeat(np.arange(len(found)), [len(keys) for keys, _, _ in found])
        self.records = np.concatenate(
            [np.repeat(np.arange(len(inputs)), np.diff(b)) for *_, b in found]
        )
        along = self._origins - self._spelled[0].starts[self.records]
        lengths = self._lengths[self.records]
        self.positions = np.where(self._views == 0, along, (lengths - settings.k - along) % lengths)

    def __getitem__(self, at: int) -> Occurrence:
        origin, forward = self._origins[at], bool(self._views[at] == 0)
        text = self._speller.decode(
            self._spelled[self._views[at]].values[origin : origin + self._settings.k]
        )
        if self._settings.layer.canonical and (other := other_strand(text)) < text:
            text, forward = other, False
        return Occurrence(text, self._ids[self.records[at]], int(self.positions[at]) + 1, forward)


@dataclass(frozen=True)
class Match:
    """A template of a query or a target. It is shared, or else it distinguishes them."""

    template: str
    query: Occurrence | None
    target: Occurrence | None


def matches(query: Records, target: Records, settings: Settings) -> Iterator[Match]:
    """The first occurrence of each of the query's templates, in order, then of the target's others.

    Those are listed only within the query's length of a shared one, as a target may be a genome.
    """
    ours, theirs = Occurrences(query, settings), Occurrences(target, settings)
    our_keys, our_firsts = np.unique(ours.keys, return_index=True)
    their_keys, their_firsts = np.unique(theirs.keys, return_index=True)
    partners = dict(zip(their_keys.tolist(), their_firsts.tolist(), strict=True))
    for at in np.sort(our_firsts).tolist():
        partner = partners.get(int(ours.keys[at]))
        yield Match(ours[at].template, ours[at], None if partner is None else theirs[partner])
    shared = np.isin(their_keys, our_keys)
    places = theirs.records * (1 << 40) + theirs.positions
    anchors, others = np.sort(places[their_firsts[shared]]), np.sort(their_firsts[~shared])
    before, after = (
        np.searchsorted(anchors, places[others] + d) for d in (-len(query.data), len(query.data))
    )
    for at in others[after > before].tolist():
        yield Match(theirs[at].template, None, theirs[at])
