"""The best targets of each query, without a matrix of all pairs.

The value of a pair is its product over the geometric mean of its sizes or, with `containment`,
over the query's size. A query keeps its `top` best values that are positive and at least `least`.
Of equal values the earlier target is better. Query i never meets target ``own + i``.
Each loop returns queries, targets and values, with a query's hits in no order.
"""

import numpy as np

from seqkernel.loops.jit import compiled


@compiled
def _offer(
    values: np.ndarray, targets: np.ndarray, size: int, value: float, target: np.int64
) -> int:
    """Put a hit on a heap with the worst at its root, and return the heap's new size."""
    if size < len(values):
        at = size
        while at > 0:
            above = (at - 1) // 2
            if (values[above], -targets[above]) < (value, -target):
                break
            values[at], targets[at], at = values[above], targets[above], above
        values[at], targets[at] = value, target
        return size + 1
    if (value, -target) > (values[0], -targets[0]):
        at = 0
        while 2 * at + 1 < size:
            below = 2 * at + 1
            other = min(below + 1, size - 1)
            if (values[other], -targets[other]) < (values[below], -targets[below]):
                below = other
            if (value, -target) < (values[below], -targets[below]):
                break
            values[at], targets[at], at = values[below], targets[below], below
        values[at], targets[at] = value, target
    return size


@compiled
def _select(
    products: np.ndarray,
    candidates: np.ndarray,
    query_size: float,
    sizes: np.ndarray,
    own: int,
    least: float,
    containment: bool,
    values: np.ndarray,
    targets: np.ndarray,
) -> int:
    """Fill a heap from the candidates, and set their products back to 0."""
    size = 0
    # Squares spare most candidates the root and the division. The slack is for rounding.
    bar = max(least * least * query_size * (1 - 1e-9), 1e-300)
    for target in candidates:
        product = float(products[target])
        products[target] = 0
        other = query_size if containment else float(sizes[target])
        if product * product > bar * other and target != own:
            value = product / np.sqrt(query_size * other)
            if value >= least:
                size = _offer(values, targets, size, value, np.int64(target))
                if size == len(values):
                    bar = values[0] * values[0] * query_size * (1 - 1e-9)
    return size


@compiled
def _with_room(array: np.ndarray, size: int) -> np.ndarray:
    return array if size <= len(array) else np.concatenate((array, np.empty(size, array.dtype)))


@compiled
def nearest_sparse(
    bounds: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    sizes: np.ndarray,
    own: int,
    top: int,
    least: float,
    containment: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For responses of 0 and 1. Column c is held by ``rows[starts[c]:starts[c + 1]]``."""
    shared, all_targets = np.zeros(len(sizes), np.uint32), np.arange(len(sizes), dtype=np.uint32)
    touched = np.empty(len(sizes) + 1, np.uint32)
    values, targets, found = np.empty(0), np.empty(0, np.int64), np.zeros(len(bounds) - 1, np.int64)
    done = 0
    for query in range(len(found)):
        held = columns[bounds[query] : bounds[query + 1]]
        held = held[held >= 0]
        work = 0
        for column in held:
            work += starts[column + 1] - starts[column]
        count = np.uint64(0)
        for column in held:
            if work > len(sizes):
                for at in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                    shared[rows[at]] += 1
            else:  # Few targets are touched, so it pays to list them.
                for at in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                    touched[count] = row = rows[at]
                    count += np.uint64(shared[row] == 0)
                    shared[row] += 1
        candidates = all_targets if work > len(sizes) else touched[:count]
        values, targets = _with_room(values, done + top), _with_room(targets, done + top)
        heap = values[done : done + top], targets[done : done + top]
        size = float(bounds[query + 1] - bounds[query])
        found[query] = _select(
            shared, candidates, size, sizes, own + query, least, containment, *heap
        )
        done += found[query]
    return np.repeat(np.arange(len(found)), found), targets[:done], values[:done]


@compiled
def nearest_dense(
    products: np.ndarray,
    query_sizes: np.ndarray,
    sizes: np.ndarray,
    own: int,
    top: int,
    least: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From a block of products that are at least 0, which it overwrites."""
    candidates = np.arange(len(sizes), dtype=np.uint32)
    values, targets = np.empty(len(products) * top), np.empty(len(products) * top, np.int64)
    found, done = np.zeros(len(products), np.int64), 0
    for query in range(len(found)):
        heap = values[done : done + top], targets[done : done + top]
        size = float(query_sizes[query])
        found[query] = _select(
            products[query], candidates, size, sizes, own + query, least, False, *heap
        )
        done += found[query]
    return np.repeat(np.arange(len(found)), found), targets[:done], values[:done]


@compiled
def locate_in_pages(
    table: np.ndarray, keys: np.ndarray, pages: np.ndarray, size: int
) -> np.ndarray:
    """The place of each key in a sorted table, or -1, looking only in the key's page of `size`."""
    places = np.full(len(keys), -1, np.int64)
    for at in range(len(keys)):
        if pages[at] >= 0:
            low = pages[at] * size
            span = min(size, len(table) - low)
            while span > 1:
                half = span // 2
                low += half * (table[low + half] <= keys[at])
                span -= half
            if table[low] == keys[at]:
                places[at] = low
    return places
