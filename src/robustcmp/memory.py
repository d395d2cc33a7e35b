"""Keeping memory management out of the way of large documents."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """JSON has no cycles, and searching a large document for them doubles the time to read it."""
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
