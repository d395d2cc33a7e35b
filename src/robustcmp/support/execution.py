"""Working through many large files quickly: in several processes, and without collections."""

import gc
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from robustcmp.errors import RobustcmpError

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")

_ITEMS_PER_JOB = 8  # With fewer, starting a process costs more than it saves.
_CHUNKS_PER_JOB = 50  # More would cost messages, and fewer would leave a process idle at the end.


@contextmanager
def collector_paused() -> Iterator[None]:
    """Results and rows have no cycles, and searching them for some doubles the time to read."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def usable_jobs(jobs: object, items: int) -> int:
    """How many workers to start, which may be fewer than the `jobs` that were asked for."""
    if not isinstance(jobs, int) or jobs < 1:
        raise RobustcmpError(f"jobs must be a whole number from 1 up, not {jobs!r}")
    return max(min(jobs, items // _ITEMS_PER_JOB), 1)


def map_in_processes(
    function: Callable[[_Item], _Answer], items: Sequence[_Item], jobs: int
) -> Iterator[_Answer]:
    """Like `map`. With one job, all stays in this process."""
    # Once it has freed a large block, glibc stops returning each file's memory to the system.
    bytes(16 << 20)
    if jobs == 1:
        yield from map(function, items)
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    # Ctrl-C reaches the whole process group, but only this process should act on it.
    pool = ProcessPoolExecutor(jobs, None, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield from pool.map(function, items, chunksize=1 + len(items) // (jobs * _CHUNKS_PER_JOB))
    except BrokenExecutor:
        raise RobustcmpError("a worker process died, perhaps for want of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)
