"""Asking git about the current repository."""

import os
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from robustcmp.errors import RobustcmpError

# A git hook sets these, and they would point each command back at the user's checkout.
_CHECKOUT_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
_REF_FOLDERS = ("refs/tags", "refs/heads", "refs/remotes")


def short_hash(commit: str) -> str:
    return commit[:12]


def git_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _CHECKOUT_VARIABLES}


def git(*arguments: str | Path, check: bool = True) -> str:
    """What a git command prints. Unchecked, a command that fails has usually printed nothing."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env=git_environment() | {"GIT_TERMINAL_PROMPT": "0"},
        )
    except (OSError, ValueError) as error:
        raise RobustcmpError(f"git cannot be started: {error}") from None
    if check and done.returncode:
        raise RobustcmpError(f"git failed: {' '.join(os.fsdecode(done.stderr).split())}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def commit_of(revision: str) -> str:
    """The full hash of the one commit that a revision names."""
    git("rev-parse", "--git-dir")
    name = re.split(r"[~^:]|@\{", revision)[0]
    refs = {ref: found for ref in _REF_FOLDERS if (found := _resolve(f"{ref}/{name}"))}
    if len(set(refs.values())) > 1:
        choices = " or ".join(f"{ref}/{revision}" for ref in refs)
        raise RobustcmpError(f"{name!r} names more than one commit; write {choices}")
    if not (commit := _resolve(revision)):
        raise RobustcmpError(f"git knows no commit {revision!r}; a shallow clone must fetch it")
    return commit


def commit_date(commit: str) -> datetime:
    seconds = git("show", "--no-patch", "--no-show-signature", "--format=%ct", commit)
    return datetime.fromtimestamp(int(seconds), UTC)


def ancestors(commit: str) -> list[str]:
    """A commit and then its ancestors, the newest first. Empty if git does not know it."""
    try:
        return git("rev-list", "--date-order", "--end-of-options", commit, "--").split()
    except RobustcmpError:
        return []


def has_uncommitted_changes() -> bool:
    return bool(git("--no-optional-locks", "status", "--porcelain", "-uno", check=False))


def is_in_checkout(path: str) -> bool:
    """Links are followed, so the Python of an environment in the checkout lies outside it."""
    top = git("rev-parse", "--show-toplevel", check=False)
    return bool(top) and Path(path).resolve().is_relative_to(top)


def _resolve(revision: str) -> str:
    # The suffix needs a call of its own, because `:/text` would take it as part of the text.
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    found = git(*verify, revision, check=False)
    return git(*verify, f"{found}^{{commit}}", check=False) if found.isalnum() else ""
