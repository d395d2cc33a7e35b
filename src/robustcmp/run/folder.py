"""Taking an output folder for a run: a new one, or one to go on with."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.run.manifest import Manifest
from robustcmp.run.plan import MAX_ROUNDS, Plan
from robustcmp.run.recognition import MANIFEST, is_run_folder
from robustcmp.run.records import SIDES, Program, Recipe
from robustcmp.run.rounds.schedule import Schedule

_KEPT = (MANIFEST, "noise-*.json", "round-*", "programs", "worktree-*", "build-*.log")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and keep every other run out of it."""
    import fcntl  # Windows has none, and should get as far as being told so

    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise RobustcmpError(f"{error.filename or folder}: {error.strerror}") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RobustcmpError(f"{folder}: another run is using it") from None
        yield
    finally:
        os.close(lock)


@contextmanager
def claim(plan: Plan, request: Request) -> Iterator[Manifest]:
    """The manifest, not yet saved, while no other run can take the folder."""
    recipe = plan.recipe()
    with locked(plan.out):
        manifest = _earlier_run(plan, recipe)
        if manifest:
            manifest.request = manifest.complete(request)
            manifest.is_out_of_time = False
            for program in manifest.programs:
                _reopen(program)
        else:
            manifest = Manifest(plan.out, recipe, request, MAX_ROUNDS)
        manifest.max_rounds = int(plan.max_rounds or manifest.max_rounds)
        manifest.duet = manifest.duet if plan.duet is None else plan.duet
        yield manifest


def is_kept_by_run(folder: Path, path: Path, kept: Sequence[str] = _KEPT) -> bool:
    """Whether `path` is the folder itself, or something that a run writes there."""
    root, target = (Path(os.path.realpath(one)) for one in (folder, path))
    if not target.is_relative_to(root):
        return False
    return target == root or any(fnmatch(target.relative_to(root).parts[0], one) for one in kept)


def set_aside(result: Path) -> None:
    """Keep what an unfinished run left of a side, out of the way of the next try."""
    remains = list(result.parent.glob(f"{result.stem}.*"))
    if remains:
        tries = len(list(result.parent.glob("unfinished-*")))
        aside = result.parent / f"unfinished-{tries + 1}"
        aside.mkdir(exist_ok=True)
        for path in remains:
            path.rename(aside / path.name)


def _earlier_run(plan: Plan, recipe: Recipe) -> Manifest | None:
    folder = plan.out
    if not is_run_folder(folder):
        for pattern in "*.json", *_KEPT:
            if path := next(folder.glob(pattern), None):
                raise RobustcmpError(
                    f"{folder}: holds {path.name}, but no run; choose a new folder"
                )
        return None
    manifest = Manifest.read(folder)
    change = next(_changes(manifest.recipe, recipe), None)
    runs = [run for program in manifest.programs for run in program.runs]
    has_runs, has_rounds = any(run.seconds for run in runs), any(run.is_finished for run in runs)
    if not has_runs or (change and not has_rounds and not plan.resume):
        return None  # a mended command starts afresh; what the faulty one left is set aside
    if not plan.resume:
        raise RobustcmpError(f"{folder}: holds a run; add --resume, or choose a new folder")
    if change:
        raise RobustcmpError(f"{folder}: cannot be resumed, as {change}; choose a new folder")
    return manifest


def _reopen(program: Program) -> None:
    """A run that failed is tried again, and one that never began is planned afresh."""
    if not program.runs:
        return
    last = program.runs[-1]
    if last.schedule is Schedule.IN_TURN:
        last.failure = None
    if not last.seconds and not last.failure:
        program.runs.pop()


def _changes(old: Recipe, new: Recipe) -> Iterator[str]:
    if old.suite and old.suite != new.suite:
        folders = " and ".join((old.suite.folders or {}).values()) or "each worktree"
        command = shlex.join([*old.suite.patterns, *old.suite.arguments])
        yield f"it ran `{command}` in {folders}"
    if new.suite and not old.suite:
        yield "it ran one program, not a suite"
    for side in SIDES:
        if old.commands[side] != new.commands[side]:
            yield f"the {side} command was `{shlex.join(old.commands[side])}`"
    if old.commits != new.commits:
        commits = " and ".join(commit[:12] for commit in (old.commits or {}).values())
        yield f"it measured the commits {commits}" if commits else "it ran without git"
    if old.build != new.build:
        yield f"the build command was `{old.build}`" if old.build else "it had no build command"
    for path, digest in old.programs.items():
        if new.programs.get(path) != digest:
            yield f"{path} has changed"
    for path in new.programs.keys() - old.programs.keys() if new.suite else ():
        yield f"{path} is new"
