"""An output folder that one command locks, builds revisions in, measures in, and may resume."""

import glob
import math
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from types import TracebackType
from typing import NamedTuple, Self

from robustcmp.errors import RobustcmpError
from robustcmp.readers.programs import Program
from robustcmp.run import worktrees
from robustcmp.stats.sequential import MAX_ANALYSES
from robustcmp.support.files import require_local
from robustcmp.support.git import git_environment
from robustcmp.support.process import HANG_AFTER, Job, run_build, run_jobs

MAX_ROUNDS = 20


@dataclass(frozen=True, slots=True)
class RoundOptions:
    """Where and for how long to measure. None leaves a choice to the resumed run or the default."""

    out: Path
    resume: bool = False
    budget: float | None = None
    max_rounds: int | None = None
    hang_after: float = HANG_AFTER
    duet: bool | None = None
    trace: bool | None = None

    def __post_init__(self) -> None:
        if os.name != "posix":
            raise RobustcmpError("running programs needs Linux; on Windows, use WSL")
        if self.max_rounds not in (None, *range(1, MAX_ANALYSES + 1)):
            raise RobustcmpError(f"max rounds must be 1 to {MAX_ANALYSES}, not {self.max_rounds!r}")
        _require_seconds("the time after which a program hangs", self.hang_after)
        if self.budget is not None:
            _require_seconds("the budget", self.budget)


def _require_seconds(name: str, value: object) -> None:
    if not isinstance(value, int | float) or not 0 < value <= math.inf:
        raise RobustcmpError(f"{name} must be a positive number of seconds, not {value!r}")


class FolderLayout(NamedTuple):
    """What one command keeps in its workspace."""

    noun: str  # Messages call the command's work this, such as "run".
    record: str  # This file says what was asked and what is done.
    patterns: tuple[str, ...]  # These match its other files and folders.
    worktrees: tuple[str, ...] = ()

    @property
    def entries(self) -> tuple[str, ...]:
        return self.record, *self.patterns, "worktree-*", "build-*.log"

    def reserves(self, folder: Path, path: Path) -> bool:
        """Whether `path` is the workspace itself, or something that the command writes there."""
        root, target = (Path(os.path.realpath(one)) for one in (folder, path))
        if not target.is_relative_to(root):
            return False
        parts = target.relative_to(root).parts
        return not parts or any(fnmatch(parts[0], entry) for entry in self.entries)


class Workspace:
    """A context manager. Entering it locks the folder, and leaving it removes the worktrees."""

    def __init__(
        self,
        layout: FolderLayout,
        options: RoundOptions,
        announce: Callable[[str], None] = lambda line: None,
    ) -> None:
        self.folder = options.out
        self.options = options
        self.announce = announce
        self.seconds = 0.0  # It counts measuring alone, since the start or the latest --resume.
        self.built: dict[str, str] = {}  # It maps each worktree that is built to its commit.
        self._layout = layout
        # Commands start in each worktree's counterpart of the current folder.
        self._checkouts: dict[str, Path] = {}
        self._has_built: set[str] = set()

    def __enter__(self) -> Self:
        require_local(self.folder)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(self.folder, os.O_RDONLY)
        except OSError as error:
            raise self._explained(error) from None
        try:
            self._take()
        except BaseException:
            os.close(self._lock)
            raise
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            for name in self._layout.worktrees:  # A killed run may have left some too.
                if (tree := self.folder.absolute() / name).exists():
                    worktrees.remove(tree)
        finally:
            os.close(self._lock)
        if isinstance(error, KeyboardInterrupt):
            self.announce(f"interrupted; finished runs stay in {self.folder}, and --resume goes on")
        if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
            raise self._explained(error) from None

    @property
    def has_record(self) -> bool:
        return (self.folder / self._layout.record).exists()

    @property
    def seconds_left(self) -> float:
        return (self.options.budget or math.inf) - self.seconds

    def require_resumable(self, change: str | None) -> None:
        """Raise unless the folder's results may be resumed. `change` says how they differ."""
        if not self.options.resume:
            raise RobustcmpError(
                f"{self.folder}: holds a {self._layout.noun}; add --resume, or choose a new folder"
            )
        if change:
            raise RobustcmpError(
                f"{self.folder}: cannot be resumed, as {change}; choose a new folder"
            )

    def build(self, tree: str, commit: str, script: str | None, title: str, log: str) -> None:
        """Check a commit out and build it. What the worktree built before stays, to save time."""
        self.built.pop(tree, None)
        is_incremental = tree in self._checkouts
        path = self.folder.absolute() / tree
        try:
            check_out = worktrees.switch if is_incremental else worktrees.check_out
            folder = self._checkouts[tree] = check_out(commit, path)
            if script:
                command = ["/bin/sh", "-c", script]
                job = Job(title, command, self.folder / log, folder, git_environment())
                run_build(job, path.parent, self.options.hang_after)
        except RobustcmpError:
            if not (is_incremental and commit in self._has_built):
                raise
            # It built before, so the fault lies in what another commit left behind.
            del self._checkouts[tree]
            self.build(tree, commit, script, title, log)
        self.built[tree] = commit
        self._has_built.add(commit)

    def checkouts(self, trees: Mapping[str, str], warn: Callable[[str], None]) -> dict[str, Path]:
        """The folder in which each side's programs start, given the name of its built worktree."""
        missing = [
            worktrees.missing_submodules(self.folder.absolute() / tree) for tree in trees.values()
        ]
        for path in sorted({path for own in missing for path in own}):
            if len({own.get(path) for own in missing}) > 1:
                raise RobustcmpError(
                    f"the submodule {path} differs between the revisions, but cannot be fetched; "
                    "make `git submodule update --init` work, or leave it out with "
                    "`git config submodule.NAME.update none`"
                )
            warn(f"the submodule {path} cannot be fetched, so both sides were built without it")
        return {side: self._checkouts[tree] for side, tree in trees.items()}

    def measure(self, programs: Mapping[Path, Program], *, within_budget: bool = True) -> None:
        """Have each program write its result, all at once.

        Raises ProgramError if one fails, and OutOfTimeError if the budget ends it.
        """
        for result in programs:
            result.parent.mkdir(parents=True, exist_ok=True)
            _set_aside(result)
        jobs = [program.job(result) for result, program in programs.items()]
        limit, start = self.seconds_left if within_budget else math.inf, time.monotonic()
        try:
            run_jobs(jobs, hang_after=self.options.hang_after, limit=limit)
        finally:
            self.seconds += time.monotonic() - start
            for result, program in programs.items():
                program.mask_result(result)

    def _take(self) -> None:
        import fcntl  # Windows lacks it, and must get as far as the message that says so.

        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RobustcmpError(f"{self.folder}: another run is using it") from None
        for pattern in () if self.has_record else ("*.json", *self._layout.entries):
            if path := next(self.folder.glob(pattern), None):
                raise RobustcmpError(
                    f"{self.folder}: holds {path.name}, but no {self._layout.noun}; "
                    "choose a new folder"
                )

    def _explained(self, error: OSError) -> RobustcmpError:
        return RobustcmpError(f"{error.filename or self.folder}: {error.strerror}")


def _set_aside(result: Path) -> None:
    """Keep what an unfinished process left, out of the way of the next try."""
    remains = list(result.parent.glob(f"{glob.escape(result.name)}-*"))  # These are its sidecars.
    remains += filter(Path.exists, (result, result.with_suffix(".log")))
    if remains:
        tries = len(list(result.parent.glob("unfinished-*")))
        aside = result.parent / f"unfinished-{tries + 1}"
        aside.mkdir(exist_ok=True)
        for path in remains:
            path.rename(aside / path.name)
