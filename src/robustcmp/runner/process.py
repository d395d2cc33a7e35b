"""One program in a process group of its own, which never outlives its run or this process."""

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

_GRACE = 2  # seconds between asking a program to end and killing it
_POLL = 0.2
_TAIL_LINES = 20
_TAIL_BYTES = 8192
# Leads the group. Its input closes however this process ends, even by SIGKILL.
_GUARD = f"trap '' TERM; echo; read -r _; kill -TERM 0; sleep {_GRACE}; kill -KILL 0"


class ProgramError(RobustcmpError):
    """A program failed. The message's further lines are the end of its log."""

    def __init__(self, cause: str, log: Path | None = None) -> None:
        self.tail = _tail(log) if log else []
        self.cause = cause
        if log:
            self.cause += f"; {log} " + ("ends:" if self.tail else "is empty")
        super().__init__("\n".join([self.cause, *self.tail]))


class OutOfTimeError(Exception):
    """The budget ran out while a program was running."""


@dataclass(frozen=True, slots=True)
class Job:
    title: str  # for messages, as "the ref command"
    command: Sequence[str]
    log: Path
    folder: Path | None = None
    environment: Mapping[str, str] | None = None


def execute(job: Job, *, hang_after: float | None = None, deadline: float | None = None) -> float:
    """Run a job to a good end, and return its seconds. `deadline` is of `time.monotonic`."""
    with job.log.open("wb") as log, _process_group() as group:
        start = time.monotonic()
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
            raise ProgramError(f"{job.title} cannot be started: {_why(job, error)}") from None
        try:
            status = _wait(child, job, hang_after, deadline)
            seconds = time.monotonic() - start
        finally:
            _end(child, group)
    if status < 0:
        cause = signal.strsignal(-status) or "unknown"
        raise ProgramError(f"{job.title} was ended by signal {-status} ({cause})", job.log)
    if status:
        raise ProgramError(f"{job.title} failed with status {status}", job.log)
    return seconds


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


def _wait(
    child: subprocess.Popen[bytes], job: Job, hang_after: float | None, deadline: float | None
) -> int:
    written, since = None, time.monotonic()
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return child.wait(_POLL)
        now = time.monotonic()
        if deadline is not None and now > deadline:
            raise OutOfTimeError
        if (latest := _signs_of_life(job.log.parent)) != written:
            written, since = latest, now
        elif hang_after is not None and now - since > hang_after:
            cause = f"{job.title} hangs: it wrote nothing for {hang_after:g} s (see --hang-after)"
            raise ProgramError(cause, job.log)


def _signs_of_life(folder: Path) -> set[tuple[int, int]]:
    """Changes with the log, and with each sidecar: a quiet program still writes one a state."""
    with contextlib.suppress(FileNotFoundError):
        return {(seen.st_mtime_ns, seen.st_size) for seen in map(Path.stat, folder.iterdir())}
    return set()


def _end(child: subprocess.Popen[bytes], group: int) -> None:
    # Asked first, so that a launcher such as srun or docker can pass it on.
    try:
        os.killpg(group, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE)
    finally:
        child.kill()
        child.wait()


def _why(job: Job, error: Exception) -> str:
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
