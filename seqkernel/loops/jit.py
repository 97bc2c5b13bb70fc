"""How every loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    """Compile a serial loop that releases the GIL.

    Threads come from a pool outside, since numba's own do not survive both threads and fork.
    """
    try:
        return cast(Loop, numba.njit(nogil=True, cache=True, error_model="numpy")(loop))
    except RuntimeError:  # No folder is writable, so each run compiles anew.
        return cast(Loop, numba.njit(nogil=True, error_model="numpy")(loop))
