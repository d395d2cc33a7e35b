"""Which CPU-only states work on several threads, and so must not be confined to one core.

A change in how a benchmark uses threads can be smaller than the noise of its times. The kernel's
account of each thread's CPU time has no such noise, so a program is watched during round 1.
"""

import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from robustcmp.errors import UnusableSamplesError
from robustcmp.model.measurements import Result, State

# Other threads can save no more time than their share of the work, and this is the default margin.
_LEAST_SHARE = 0.02


class _CpuTime(NamedTuple):
    """Nanoseconds that a process has run."""

    main_thread: int
    all_threads: int


class ThreadWatch:
    """Records how much of a running program's work is done outside its busiest main thread."""

    def __init__(self) -> None:
        self._previous: dict[int, _CpuTime] = {}  # The key is a process id.
        self._ends: list[float] = []  # Each ends an interval in which the program worked.
        self._shares: list[float] = []

    def observe(self, pid: int) -> None:
        current = dict(_cpu_times(pid))
        pairs = [(self._previous[one], current[one]) for one in current.keys() & self._previous]
        self._previous |= current
        if work := sum(new.all_threads - old.all_threads for old, new in pairs):
            busiest = max(new.main_thread - old.main_thread for old, new in pairs)
            self._ends.append(time.time())
            self._shares.append(1 - busiest / work)

    def threaded_states(self, result: Result) -> list[str]:
        """The titles of those states of the program's result."""
        return [
            state.title
            for state in result.states
            if state.device is None and self._share(state) > _LEAST_SHARE
        ]

    def _share(self, state: State) -> float:
        """NVBench writes a state's sidecar as soon as it is sampled, which tells when it ran."""
        if not state.times or not state.cpu:
            return 0
        try:
            path, times = state.times.load(state.cpu)
        except UnusableSamplesError:
            return 0
        if path is None:
            return 0
        end = Path(path).stat().st_mtime
        first, last = (bisect_left(self._ends, moment) for moment in (end - times.sum(), end))
        # The intervals at both ends also hold other states, and the median outvotes them.
        return median(self._shares[first : last + 1] or [0])


def _cpu_times(pid: int) -> Iterator[tuple[int, _CpuTime]]:
    """The times of a process and of its descendants, where Linux gives them."""
    task = Path(f"/proc/{pid}/task/{pid}")
    with suppress(OSError):  # The process may have ended.
        account = (task / "schedstat").read_text()
        # This is the clock of clock_getcpuclockid(3), which also counts threads that have ended.
        all_threads = time.clock_gettime_ns(~pid << 3 | 2)
        if account == (task / "schedstat").read_text():  # Otherwise the two readings do not match.
            yield pid, _CpuTime(int(account.split()[0]), all_threads)
        for children in task.parent.glob("*/children"):
            for child in children.read_text().split():
                yield from _cpu_times(int(child))
