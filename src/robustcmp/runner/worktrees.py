"""Revisions, each built in a worktree of its own. The user's checkout is only ever read."""

import os
import shutil
import subprocess
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.runner.process import Job, execute

# A git hook sets these, and they would point each command back at the user's checkout.
_CHECKOUT_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _CHECKOUT_VARIABLES}


def commit_of(revision: str) -> str:
    _git("rev-parse", "--git-dir")
    found = _git(
        "rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}", check=False
    )
    if not found:
        raise RobustcmpError(f"git knows no commit {revision!r}; a shallow clone must fetch it")
    return found


def has_uncommitted_changes() -> bool:
    return bool(_git("--no-optional-locks", "status", "--porcelain", "-uno", check=False))


def is_in_checkout(path: str) -> bool:
    """Links are followed, so the Python of an environment in the checkout lies outside it."""
    top = _git("rev-parse", "--show-toplevel", check=False)
    return bool(top) and Path(path).resolve().is_relative_to(top)


def check_out(commit: str, tree: Path) -> Path:
    """Make a worktree, and return its counterpart of the current folder."""
    prefix = _git("rev-parse", "--show-prefix")
    remove(tree)  # what a killed run left
    _git("-c", "core.hooksPath=/dev/null", "worktree", "add", "--detach", str(tree), commit)
    if not (tree / prefix).is_dir():
        raise RobustcmpError(f"commit {commit[:12]} has no folder {prefix}")
    return tree / prefix


def build(title: str, script: str, folder: Path, log: Path) -> None:
    execute(Job(title, ["/bin/sh", "-c", script], log, folder, environment()))


def remove(tree: Path) -> None:
    shutil.rmtree(tree, ignore_errors=True)
    # Twice, for a worktree that a kill left locked. `prune` would reach the user's own too.
    _git("worktree", "remove", "--force", "--force", str(tree), check=False)


def _git(*arguments: str, check: bool = True) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments], capture_output=True, stdin=subprocess.DEVNULL, env=environment()
        )
    except (OSError, ValueError) as error:
        raise RobustcmpError(f"git cannot be started: {error}") from None
    if check and done.returncode:
        raise RobustcmpError(f"git failed: {' '.join(os.fsdecode(done.stderr).split())}")
    return os.fsdecode(done.stdout).removesuffix("\n")
