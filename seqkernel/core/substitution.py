"""From a substitution matrix to a valid kernel on letters."""

from typing import Any

import numpy as np

from seqkernel.core.alphabets import Alphabet


def letter_kernel(matrix: Any, alphabet: Alphabet) -> np.ndarray:
    """A non-negative, positive semidefinite matrix with a unit diagonal, indexed by code.

    `matrix` is the name of one of Biopython's, anything indexed by a pair of symbols, or an array
    in the alphabet's order. A matrix that is such a kernel already is only normalised. Other scores
    B become exp(-D / mean D), where D(a, b) = (B(a, a) + B(b, b)) / 2 - B(a, b), whatever their
    unit. If an eigenvalue is still negative, just enough of the identity is mixed in.
    """
    scores = _scores(matrix, alphabet)
    own = np.diag(scores)
    if (scores >= 0).all() and (own > 0).all() and np.linalg.eigvalsh(scores)[0] > -1e-12:
        kernel = scores / np.sqrt(np.outer(own, own))
    else:
        loss = np.maximum(np.add.outer(own, own) / 2 - scores, 0)
        if not loss.any():
            raise ValueError("the substitution matrix must score a match above a mismatch")
        kernel = np.exp(-loss / (loss.sum() / (loss.size - len(loss))))
        lack = max(0.0, -np.linalg.eigvalsh(kernel)[0])
        kernel = (kernel + lack * np.eye(len(kernel))) / (1 + lack)
    return np.pad(kernel, (1, 0))


def _scores(matrix: Any, alphabet: Alphabet) -> np.ndarray:
    symbols = alphabet.symbols or ()
    if isinstance(matrix, str):
        from Bio.Align import substitution_matrices

        if matrix.upper() not in substitution_matrices.load():
            raise ValueError(
                f"kernel {matrix!r} is not 'matches', 'exact' or a substitution matrix such as "
                "'blosum62'"
            )
        matrix = substitution_matrices.load(matrix.upper())
    if hasattr(matrix, "keys"):
        pairs = dict(matrix.items())
        pairs = {pair[::-1]: score for pair, score in pairs.items()} | pairs
        try:
            matrix = [[pairs[a, b] for b in symbols] for a in symbols]
        except KeyError as missing:
            raise ValueError(f"the substitution matrix has no score for {missing}") from None
    scores = np.array(matrix, float)
    size = len(symbols)
    if scores.shape != (size, size) or not np.allclose(scores, scores.T) or np.isinf(scores).any():
        raise ValueError(f"the substitution matrix must be finite, symmetric and {size} by {size}")
    return (scores + scores.T) / 2
