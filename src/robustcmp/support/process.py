"""Running a command with a log, in a process group that never outlives this process."""

import contextlib
import math
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.support.variables import mask_command, mask_output

HANG_AFTER = 600.0  # It is in seconds.
# Printing shows that a program is alive, but not that it makes progress. So one that writes no
# file, such as a state's samples or an object file, is stuck after this many times `hang_after`.
STALL_FACTOR = 5

_CHECKS_PER_LIMIT = 10  # Each check lists a folder, and a build's folder is large.
_GRACE = 2  # A program that is asked to end is killed after this many seconds.
_POLL = 0.01  # Seconds. An observer must tell apart states that take little longer.
_TAIL_LINES = 20
_TAIL_BYTES = 8192
# This shell leads the group, and ends it when its own input closes. That happens however this
# process ends, even by SIGKILL.
_GUARD = f"trap '' TERM; echo; read -r _; kill -TERM 0; sleep {_GRACE}; kill -KILL 0"


@dataclass(frozen=True, slots=True)
class Job:
    title: str  # Messages call it this, such as "the ref command".
    command: Sequence[str]
    log: Path
    folder: Path | None = None
    environment: Mapping[str, str] | None = None
    side: str | None = None  # It tells the caller which of several jobs failed.
    observer: Callable[[int], None] | None = None  # It is given the id of the running process.


class ProgramError(RobustcmpError):
    """A program failed. The message is `cause` and then `tail`, the end of the program's log.

    `summary` stands alone, for a list that has no room for the log.
    """

    def __init__(self, job: Job, fault: str, *, has_started: bool = True, status: int = 0) -> None:
        self.status = status
        self.title, self.side = job.title, job.side
        self.fault = fault  # It follows the program's title, as "failed with status 7" does.
        self.has_started = has_started
        self.tail = _tail(job) if has_started else []
        self.summary = self.cause = f"{job.title} {fault}"
        if has_started:
            self.summary += f"; {job.log}" + ("" if self.tail else " is empty")
            self.cause = self.summary + (" ends:" if self.tail else "")
        super().__init__("\n".join([self.cause, *self.tail]))


class OutOfTimeError(Exception):
    """The budget of time is spent."""


def run_jobs(
    jobs: Sequence[Job], *, hang_after: float = HANG_AFTER, limit: float = math.inf
) -> None:
    """Run benchmark programs. Several run at once, on one core.

    Raises ProgramError if one fails or hangs, and OutOfTimeError after `limit` seconds.
    """
    watchdogs = [Watchdog(job.log, job.log.parent, hang_after, hang_after) for job in jobs]
    _execute(jobs, watchdogs, limit)


def run_build(job: Job, products: Path, hang_after: float) -> None:
    """A compiler may print nothing for long, so a build only has to write files in `products`."""
    _execute([job], [Watchdog(job.log, products, hang_after, most_silence=math.inf)], math.inf)


def can_pin() -> bool:
    return hasattr(os, "sched_setaffinity")


class Watchdog:
    """Tells a stuck program from a slow one, by what it writes."""

    def __init__(self, log: Path, products: Path, hang_after: float, most_silence: float) -> None:
        self._log = log
        self._products = products
        self._hang_after = hang_after
        self._most_silence = most_silence
        self._checked = self._last_output = self._last_product = time.monotonic()
        self._log_size = 0
        self._newest_product = _newest_change(products)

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
                with contextlib.suppress(OSError):  # A temporary file may be gone by now.
                    newest = max(newest, Path(parent, name).lstat().st_ctime_ns)
    return newest


def _execute(jobs: Sequence[Job], watchdogs: Sequence[Watchdog], limit: float) -> None:
    with contextlib.ExitStack() as cleanup:
        groups = [cleanup.enter_context(_process_group()) for _ in jobs]
        deadline = time.monotonic() + limit
        with _on_one_core() if len(jobs) > 1 else contextlib.nullcontext():
            children = list(map(cleanup.enter_context, map(_started, jobs, groups)))
        for child, job, watchdog in zip(children, jobs, watchdogs, strict=True):
            _wait(child, job, watchdog, deadline)


@contextlib.contextmanager
def _process_group() -> Iterator[int]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARD], stdin=pipe, stdout=pipe, process_group=0
    ) as guard:
        assert guard.stdout is not None
        try:
            guard.stdout.readline()
            yield guard.pid
        finally:
            os.killpg(guard.pid, signal.SIGKILL)


@contextlib.contextmanager
def _on_one_core() -> Iterator[None]:
    """Pin this thread for a moment, so that the processes that it starts inherit one core."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})  # The first cores tend to serve the interrupts.
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextlib.contextmanager
def _started(job: Job, group: int) -> Iterator[subprocess.Popen[bytes]]:
    with job.log.open("wb") as log:
        try:
            child = subprocess.Popen(
                job.command,
                cwd=job.folder,
                env=job.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=group,
            )
        except (OSError, ValueError) as error:
            fault = f"cannot be started: {_why_not_started(job, error)}"
            raise ProgramError(job, fault, has_started=False) from None
    try:
        yield child
    finally:
        _end(child, group)
        if mask_command(job.command) != list(job.command):
            job.log.write_bytes(mask_output(job.log.read_bytes(), job.command))


def _wait(child: subprocess.Popen[bytes], job: Job, watchdog: Watchdog, deadline: float) -> None:
    while child.poll() is None:
        if time.monotonic() > deadline:
            raise OutOfTimeError
        if symptom := watchdog.symptom():
            raise ProgramError(job, f"hangs: {symptom}")
        if job.observer:
            job.observer(child.pid)
        time.sleep(_POLL)
    status = child.returncode
    if status < 0:
        name = signal.strsignal(-status) or "unknown"
        raise ProgramError(job, f"was ended by signal {-status} ({name})")
    if status:
        raise ProgramError(job, f"failed with status {status}", status=status)


def _end(child: subprocess.Popen[bytes], group: int) -> None:
    # The group is asked first, so that a launcher such as srun or docker can pass the signal on.
    try:
        os.killpg(group, signal.SIGTERM)
        if child.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGTERM)  # `timeout` leads a group of its own.
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE)
    finally:
        child.kill()
        child.wait()


def _why_not_started(job: Job, error: Exception) -> str:
    (program,) = mask_command(job.command[:1])
    cause = f"{shlex.quote(program)}: {getattr(error, 'strerror', error)}"
    if "=" in program or program.startswith(("~", "$")):
        return f"{cause}; no shell reads it, so expand ~ and $ and write `env NAME=VALUE program`"
    if "/" not in program and Path(job.folder or ".", program).is_file():
        return f"{cause}; write ./{program} for the one in this folder"
    if job.folder and isinstance(error, FileNotFoundError):
        return f"{cause}; a revision's worktree holds only what git tracks and --build makes"
    return cause


def _tail(job: Job) -> list[str]:
    with job.log.open("rb") as file:
        file.seek(max(0, job.log.stat().st_size - 2 * _TAIL_BYTES))
        end = mask_output(file.read(2 * _TAIL_BYTES), job.command)[-_TAIL_BYTES:]
    return end.decode(errors="replace").rstrip().splitlines()[-_TAIL_LINES:]
