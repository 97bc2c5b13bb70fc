"""Responses as files."""

from pathlib import Path

import numpy as np
from scipy import sparse

from seqkernel.core.machine import require_memory
from seqkernel.io.atomic import written
from seqkernel.io.matrices import TABLE_FORMATS, format_by_suffix, write_matrix


def embedding_format(path: Path | None) -> str:
    return format_by_suffix(path, TABLE_FORMATS | {".npy": "npy", ".npz": "npz"}, "response")


def write_embedding(
    path: Path | None, ids: list[str], rows: sparse.csr_array, templates: list[str]
) -> None:
    if embedding_format(path) != "npz":
        what = f"a dense matrix of {len(ids):,} by {len(templates):,}"
        require_memory(len(ids) * len(templates) * rows.dtype.itemsize, what, "write a sparse .npz")
        write_matrix(path, ids, rows.toarray(), templates)
        return
    with written(path) as stream:
        np.savez(  # The layout of `scipy.sparse.load_npz`, with two more arrays.
            stream,
            format=b"csr",
            shape=rows.shape,
            data=rows.data,
            indices=rows.indices,
            indptr=rows.indptr,
            ids=np.array(ids, str),
            templates=np.array(templates, str),
        )
