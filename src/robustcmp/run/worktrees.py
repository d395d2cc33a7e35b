"""Revisions, each in a worktree of its own. The user's checkout is only ever read."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from robustcmp.errors import RobustcmpError

# A git hook sets these, and they would point each command back at the user's checkout.
_CHECKOUT_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
# The user's hooks are meant for their own checkout, and submodules are filled one by one below.
_CHECKOUT_SETTINGS = ("-c", "core.hooksPath=/dev/null", "-c", "submodule.recurse=false")
_REF_FOLDERS = ("refs/tags", "refs/heads", "refs/remotes")
_GITLINK_MODE = "160000"


def short_hash(commit: str) -> str:
    return commit[:12]


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _CHECKOUT_VARIABLES}


def git(*arguments: str | Path, check: bool = True) -> str:
    """What a git command prints. Unchecked, a command that fails has usually printed nothing."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env=environment() | {"GIT_TERMINAL_PROMPT": "0"},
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


def has_uncommitted_changes() -> bool:
    return bool(git("--no-optional-locks", "status", "--porcelain", "-uno", check=False))


def is_in_checkout(path: str) -> bool:
    """Links are followed, so the Python of an environment in the checkout lies outside it."""
    top = git("rev-parse", "--show-toplevel", check=False)
    return bool(top) and Path(path).resolve().is_relative_to(top)


def check_out(commit: str, tree: Path) -> Path:
    """Make a worktree, and return its counterpart of the current folder."""
    remove(tree)  # A killed run may have left one.
    git(*_CHECKOUT_SETTINGS, "worktree", "add", "--detach", tree, commit)
    return _complete(commit, tree)


def switch(commit: str, tree: Path) -> Path:
    """Like `check_out`, for a worktree that exists. What was built there stays."""
    # Naming the folders keeps git from falling back on a checkout around a damaged worktree.
    own = ("-C", tree, "--git-dir=.git", "--work-tree=.")
    git(*own, *_CHECKOUT_SETTINGS, "checkout", "--force", "--detach", commit)
    return _complete(commit, tree)


def remove(tree: Path) -> None:
    shutil.rmtree(tree, ignore_errors=True)
    # Forcing twice removes a worktree that a kill left locked. `prune` would reach the user's own.
    git("worktree", "remove", "--force", "--force", tree, check=False)


def _resolve(revision: str) -> str:
    # The suffix needs a call of its own, because `:/text` would take it as part of the text.
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    found = git(*verify, revision, check=False)
    return git(*verify, f"{found}^{{commit}}", check=False) if found.isalnum() else ""


def _complete(commit: str, tree: Path) -> Path:
    _fill_submodules(tree, Path(git("rev-parse", "--git-path", "modules")).absolute())
    prefix = git("rev-parse", "--show-prefix")
    if not (tree / prefix).is_dir():
        raise RobustcmpError(f"commit {short_hash(commit)} has no folder {prefix}")
    return tree / prefix


def _fill_submodules(tree: Path, user_clones: Path) -> None:
    """Check out each submodule at its recorded commit, and those within it."""
    for name, path in _submodules(tree):
        clone = user_clones / name
        try:
            _update_submodule(tree, name, path, clone)
        except RobustcmpError:
            shutil.rmtree(tree / path, ignore_errors=True)  # It may hold another commit's files.
            (tree / path).mkdir(exist_ok=True)
            if clone.is_dir():
                raise
            # The user's checkout does without this one too, so the build may not need it.
        _fill_submodules(tree / path, clone / "modules")


def _submodules(tree: Path) -> Iterator[tuple[str, str]]:
    """Their names and paths."""
    listing = ("--file", tree / ".gitmodules", "--null", "--get-regexp", r"^submodule\..*\.path$")
    for entry in git("config", *listing, check=False).split("\0")[:-1]:
        key, _, path = entry.partition("\n")
        staged = git("-C", tree, "--literal-pathspecs", "ls-files", "-sz", "--", path, check=False)
        if staged.startswith(_GITLINK_MODE) and staged.endswith(f"\t{path}\0"):
            yield key.removeprefix("submodule.").removesuffix(".path"), path


def _update_submodule(tree: Path, name: str, path: str, user_clone: Path) -> None:
    # `--init` would write to the configuration that the worktree shares with the user's checkout,
    # so what it would store is given for this one call.
    def update(*settings: str) -> None:
        options = [word for one in ("submodule.active=.", *settings) for word in ("-c", one)]
        command = ("submodule", "update", "--force", "--", f":(literal){path}")
        git("-C", tree, *_CHECKOUT_SETTINGS, *options, *command)

    url = git("config", "--file", user_clone / "config", "remote.origin.url", check=False)
    if not url:
        update()
        return
    # The user's own clone spares a download, and alone has the commits that were never pushed.
    try:
        update(f"submodule.{name}.url={user_clone}", "protocol.file.allow=always")
    except RobustcmpError:
        update(f"url.{url}.insteadOf={user_clone}")
