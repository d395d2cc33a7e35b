"""Programs in process groups of their own, which never outlive their run or this process."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.run.watchdog import Watchdog

_GRACE = 2  # seconds between asking a program to end and killing it
_POLL = 0.2
_TAIL_LINES = 20
_TAIL_BYTES = 8192
# This shell leads the group, and ends it when its own input closes. That happens however this
# process ends, even by SIGKILL.
_GUARD = f"trap '' TERM; echo; read -r _; kill -TERM 0; sleep {_GRACE}; kill -KILL 0"


@dataclass(frozen=True, slots=True)
class Job:
    title: str  # for messages, as "the ref command"
    command: Sequence[str]
    log: Path
    folder: Path | None = None
    environment: Mapping[str, str] | None = None
    side: str | None = None


class ProgramError(RobustcmpError):
    """A program failed. The message's further lines are the end of its log."""

    def __init__(self, job: Job, fault: str, *, has_started: bool = True) -> None:
        self.side = job.side
        self.fault = fault  # completes a sentence about the program, as "failed with status 7"
        self.has_started = has_started
        self.tail = _tail(job.log) if has_started else []
        self.cause = f"{job.title} {fault}"
        if has_started:
            self.cause += f"; {job.log} " + ("ends:" if self.tail else "is empty")
        super().__init__("\n".join([self.cause, *self.tail]))


class OutOfTimeError(Exception):
    """The budget ran out while a program was running."""


def measure(jobs: Sequence[Job], *, hang_after: float, deadline: float | None = None) -> float:
    """Run benchmark programs to a good end, and return the seconds that it took.

    Several jobs run at once on one core. `deadline` is a value of `time.monotonic`.
    """
    watchdogs = [Watchdog.for_benchmark(job.log, hang_after) for job in jobs]
    return _execute(jobs, watchdogs, deadline)


def build(
    title: str,
    script: str,
    folder: Path,
    log: Path,
    *,
    environment: Mapping[str, str],
    hang_after: float,
) -> None:
    job = Job(title, ["/bin/sh", "-c", script], log, folder, environment)
    # A build may write beside its own folder, so watch the whole worktree where that is known.
    products = log.parent if folder.is_relative_to(log.parent.absolute()) else folder
    _execute([job], [Watchdog.for_build(log, products, hang_after)], deadline=None)


def can_pin() -> bool:
    return hasattr(os, "sched_setaffinity")


def _execute(jobs: Sequence[Job], watchdogs: Sequence[Watchdog], deadline: float | None) -> float:
    with contextlib.ExitStack() as cleanup:
        groups = [cleanup.enter_context(_process_group()) for _ in jobs]
        start = time.monotonic()
        with _on_one_core() if len(jobs) > 1 else contextlib.nullcontext():
            children = list(map(cleanup.enter_context, map(_started, jobs, groups)))
        for child, job, watchdog in zip(children, jobs, watchdogs, strict=True):
            _wait(child, job, watchdog, deadline)
        return time.monotonic() - start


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
    os.sched_setaffinity(0, {max(allowed)})  # the first cores tend to serve the interrupts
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


def _wait(
    child: subprocess.Popen[bytes], job: Job, watchdog: Watchdog, deadline: float | None
) -> None:
    while child.poll() is None:
        try:
            child.wait(_POLL)
        except subprocess.TimeoutExpired:
            if deadline is not None and time.monotonic() > deadline:
                raise OutOfTimeError from None
            if symptom := watchdog.symptom():
                raise ProgramError(job, f"hangs: {symptom}") from None
    status = child.returncode
    if status < 0:
        name = signal.strsignal(-status) or "unknown"
        raise ProgramError(job, f"was ended by signal {-status} ({name})")
    if status:
        raise ProgramError(job, f"failed with status {status}")


def _end(child: subprocess.Popen[bytes], group: int) -> None:
    # The group is asked first, so that a launcher such as srun or docker can pass the signal on.
    try:
        os.killpg(group, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE)
    finally:
        child.kill()
        child.wait()


def _why_not_started(job: Job, error: Exception) -> str:
    program = job.command[0]
    cause = f"{shlex.quote(program)}: {getattr(error, 'strerror', error)}"
    if "=" in program or program.startswith(("~", "$")):
        return f"{cause}; no shell reads it, so expand ~ and $ and write `env NAME=VALUE program`"
    if "/" not in program and Path(job.folder or ".", program).is_file():
        return f"{cause}; write ./{program} for the one in this folder"
    if job.folder and isinstance(error, FileNotFoundError):
        return f"{cause}; a revision's worktree holds only what git tracks and --build makes"
    return cause


def _tail(log: Path) -> list[str]:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        return file.read(_TAIL_BYTES).decode(errors="replace").rstrip().splitlines()[-_TAIL_LINES:]
