"""Keeping memory management out of the way of large documents."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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


def keep_freed_memory() -> None:
    """Once it has freed a large block, glibc stops returning each file's memory to the system."""
    bytes(16 << 20)
