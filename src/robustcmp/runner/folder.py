"""Taking an output folder for a run: a new one, or one to go on with."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.rules.request import Request
from robustcmp.runner.plan import MAX_ROUNDS, Plan, doubts
from robustcmp.stored.manifest import SIDES, Manifest, Recipe
from robustcmp.stored.run_folder import MANIFEST, is_run_folder

_KEPT = (MANIFEST, "noise-*.json", "round-*", "worktree-*", "build-*.log")


@contextmanager
def claim(plan: Plan, request: Request) -> Iterator[Manifest]:
    """The manifest, not yet saved, while no other run can take the folder."""
    import fcntl  # Windows has none, and should get as far as being told so

    recipe, folder = plan.recipe(), plan.out
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RobustcmpError(f"{folder}: another run is using it") from None
        manifest = _earlier_run(plan, recipe)
        if manifest:
            manifest.request = manifest.complete(request)
            manifest.is_out_of_time = False
        else:
            manifest = Manifest(folder, recipe, request, MAX_ROUNDS, warnings=[*doubts(recipe)])
        manifest.max_rounds = int(plan.max_rounds or manifest.max_rounds)
        yield manifest
    finally:
        os.close(lock)


def is_kept_by_run(folder: Path, path: Path) -> bool:
    """Whether `path` is the folder itself, or something that a run writes there."""
    root, target = (Path(os.path.realpath(one)) for one in (folder, path))
    if not target.is_relative_to(root):
        return False
    return target == root or any(fnmatch(target.relative_to(root).parts[0], one) for one in _KEPT)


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
    has_runs = any(one.seconds for one in manifest.rounds)
    has_rounds = any(one.is_finished for one in manifest.rounds)
    if not has_runs or (change and not has_rounds and not plan.resume):
        return None  # a mended command starts afresh; what the faulty one left is set aside
    if not plan.resume:
        raise RobustcmpError(f"{folder}: holds a run; add --resume, or choose a new folder")
    if change:
        raise RobustcmpError(f"{folder}: cannot be resumed, as {change}; choose a new folder")
    return manifest


def _changes(old: Recipe, new: Recipe) -> Iterator[str]:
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
