"""Responses as a matrix, with a named column for each template that occurs."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from seqkernel.core.exact import distinct_keys
from seqkernel.core.kernels import normalised
from seqkernel.loops.keys import locate
from seqkernel.similarity.images import ImageResponses
from seqkernel.similarity.responses import Responses
from seqkernel.similarity.settings import Settings
from seqkernel.similarity.sources import Source, strings_only
from seqkernel.similarity.spelling import Occurrences


def embedding(
    responses: Responses, sources: Sequence[Source]
) -> tuple[sparse.csr_array, list[str]]:
    """Rows of norm 1, and the templates of the columns: for strings, in alphabetical order."""
    if isinstance(responses, ImageResponses):
        dense = sparse.csr_array(normalised(responses.rows.astype(np.float32)))
        return dense, responses.settings.templates()
    tally = responses.tally
    keys = distinct_keys(tally.keys)
    names = _templates(keys, responses.settings, sources)
    order = sorted(range(len(names)), key=names.__getitem__)
    values = np.repeat(1 / np.sqrt(np.maximum(tally.sizes, 1)), tally.sizes).astype(np.float32)
    columns = np.argsort(order)[locate(keys, tally.keys)]
    rows = sparse.csr_array((values, columns, tally.bounds), (len(tally), len(keys)))
    rows.sort_indices()
    return rows, [names[index] for index in order]


def _templates(keys: np.ndarray, settings: Settings, sources: Sequence[Source]) -> list[str]:
    names, named = [""] * len(keys), np.zeros(len(keys), bool)
    for block in (block for source in sources for block in source.read()):
        found = Occurrences(strings_only(block), settings)
        columns, firsts = np.unique(locate(keys, found.keys), return_index=True)
        new = ~named[columns]
        named[columns] = True
        for column, first in zip(columns[new].tolist(), firsts[new].tolist(), strict=True):
            names[column] = found[first].template
    return names
