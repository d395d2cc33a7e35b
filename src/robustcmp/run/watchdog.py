"""Telling a stuck program from a slow one, by what it writes."""

import contextlib
import math
import os
import time
from pathlib import Path
from typing import Self

# Printing shows that a program is alive, but not that it gets anywhere. So one that writes no file,
# such as a state's samples or an object file, is stuck after this many times `--hang-after`.
STALL_FACTOR = 5

_CHECKS_PER_LIMIT = 10  # each check lists a folder, and a build's folder is large


class Watchdog:
    def __init__(self, log: Path, products: Path, hang_after: float, most_silence: float) -> None:
        self._log = log
        self._products = products
        self._hang_after = hang_after
        self._most_silence = most_silence
        self._checked = self._last_output = self._last_product = time.monotonic()
        self._log_size = 0
        self._newest_product = _newest_change(products)

    @classmethod
    def for_benchmark(cls, log: Path, hang_after: float) -> Self:
        """Its result and its samples are written beside its log."""
        return cls(log, log.parent, hang_after, most_silence=hang_after)

    @classmethod
    def for_build(cls, log: Path, folder: Path, hang_after: float) -> Self:
        """A compiler may work in silence for long, so only the longer limit applies."""
        return cls(log, folder, hang_after, most_silence=math.inf)

    def symptom(self) -> str | None:
        """Why the program counts as stuck, if it does by now."""
        now = time.monotonic()
        if now - self._checked < self._hang_after / _CHECKS_PER_LIMIT:
            return None
        self._checked = now
        if (newest := _newest_change(self._products)) != self._newest_product:
            self._newest_product = newest
            self._last_output = self._last_product = now
        if (size := self._log.stat().st_size) != self._log_size:
            self._log_size, self._last_output = size, now
        if now - self._last_output > self._most_silence:
            return f"it wrote nothing for {self._hang_after:g} s (see --hang-after)"
        if now - self._last_product > (limit := STALL_FACTOR * self._hang_after):
            return f"it wrote no file for {limit:g} s ({STALL_FACTOR} times --hang-after)"
        return None


def _newest_change(folder: Path) -> int:
    newest = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            if not name.endswith(".log"):
                with contextlib.suppress(OSError):  # a temporary file may be gone by now
                    newest = max(newest, Path(parent, name).lstat().st_ctime_ns)
    return newest
