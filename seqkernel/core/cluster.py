"""Spreading blocks of work over a Dask cluster, instead of over local threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from seqkernel.core.machine import Result, Task, in_threads
from seqkernel.core.notices import notify

_CONNECT_SECONDS = 4
_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def on_cluster(client: Any) -> Iterator[None]:
    """Within this context, Dask workers do the blocks of work that local threads otherwise do.

    `client` is a ``dask.distributed.Client``, a scheduler's address, or None.
    It spreads kernel matrices, near pairs, indexing and prediction, but not training.
    """
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_connected(client))
        stack.callback(_client.reset, _client.set(client))
        yield


def is_spread() -> bool:
    return _client.get() is not None


def spread(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int | None, ahead: int = 0
) -> Iterator[Result]:
    """`in_threads`, or the same on the cluster if there is one. `work` must have no side effect."""
    client = _client.get()
    if client is None:
        return in_threads(work, tasks, threads, ahead)
    return _on_workers(client, work, tasks, ahead)


def _connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "a scheduler needs Dask: install seqkernel with the extra [dask]"
        ) from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise ValueError(
            f"no Dask scheduler answered at {address}: give the address that `dask scheduler` "
            "printed, such as tcp://host:8786"
        ) from None


def _on_workers(
    client: Any, work: Callable[[Task], Result], tasks: Iterable[Task], ahead: int
) -> Iterator[Result]:
    import cloudpickle
    from distributed import KilledWorker

    slots = sum(client.nthreads().values())
    if slots == 0:
        notify("the scheduler has no workers yet, so the job waits: start some with `dask worker`")
    # As a task and not as scattered data, the scheduler can make it again if its worker dies.
    shared = client.submit(cloudpickle.loads, cloudpickle.dumps(work), pure=False)
    waiting: deque[Any] = deque()
    try:
        for task in tasks:
            waiting.append(client.submit(_run, shared, cloudpickle.dumps(task), pure=False))
            if len(waiting) > (ahead or 3 * max(slots, 4)):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except KilledWorker:
        raise OSError("workers kept dying on one block: give each more memory") from None
    except CancelledError:
        raise OSError("the scheduler was lost, or it cancelled the job") from None


def _run(work: Callable[[Task], Result], task: bytes) -> Result:
    import cloudpickle

    [result] = in_threads(work, [cloudpickle.loads(task)], 1)  # For its limit on BLAS.
    return result
