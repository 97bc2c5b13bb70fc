"""The machine's threads and memory."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import TypeVar

import psutil
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """None is every core, and negative numbers count back from there, as in scikit-learn."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if threads is None:
        return cores or 1
    if not isinstance(threads, Integral) or threads == 0:
        raise ValueError(f"the number of threads must be a whole number, not 0: got {threads!r}")
    return int(threads) if threads > 0 else max(1, (cores or 1) + 1 + int(threads))


def in_threads(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int | None, ahead: int = 0
) -> Iterator[Result]:
    """Results in the tasks' order, with `ahead` more tasks in flight: by default, two a thread.

    Each task's matrix products run on one thread, so no result depends on the number of threads.
    """
    count = thread_count(threads)
    with _serial_blas():
        if count == 1:
            yield from map(work, tasks)
            return
        pool = ThreadPoolExecutor(count)
        waiting: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                waiting.append(pool.submit(work, task))
                if len(waiting) > (ahead or 2 * count):
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


_blas_lock = threading.RLock()
_blas_limit = ExitStack()
_blas_users = 0


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _serial_blas() -> Iterator[None]:
    """The limit is global, so the first caller sets it and the last one lifts it."""
    global _blas_users
    with _blas_lock:
        _blas_users += 1
        if _blas_users == 1:
            _blas_limit.enter_context(_blas().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.close()


def require_memory(size: float, what: str, advice: str) -> None:
    """Refuse work that needs `size` more bytes than there are."""
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # A container may allow less than the machine has.
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if size > free:
        raise ValueError(
            f"{what} needs {_in_units(size)} of memory, and {_in_units(free)} is free: {advice}"
        )


def _in_units(size: float) -> str:
    if size >= 1e18:
        return "more than a million TB"
    return f"{size / 1e12:,.1f} TB" if size >= 1e12 else f"{size / 1e9:.1f} GB"
