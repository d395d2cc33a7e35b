"""Revisions, each in a worktree of its own. The user's checkout is only ever read."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.support.git import git, short_hash

# The user's hooks are meant for their own checkout, and submodules are filled one by one below.
_CHECKOUT_SETTINGS = ("-c", "core.hooksPath=/dev/null", "-c", "submodule.recurse=false")
_GITLINK_MODE = "160000"


def check_out(commit: str, tree: Path) -> Path:
    """Make a worktree, and return its counterpart of the current folder."""
    remove(tree)  # A killed run may have left one.
    git(*_CHECKOUT_SETTINGS, "worktree", "add", "--detach", tree, commit)
    return _complete(commit, tree)


def switch(commit: str, tree: Path) -> Path:
    """Like `check_out`, for a worktree that exists. What was built there stays."""
    before = _all_submodules(tree)
    # Naming the folders keeps git from falling back on a checkout around a damaged worktree.
    own = ("-C", tree, "--git-dir=.git", "--work-tree=.")
    git(*own, *_CHECKOUT_SETTINGS, "checkout", "--force", "--detach", commit)
    folder = _complete(commit, tree)
    # Git leaves the files of a removed submodule, where a build would still find them.
    return check_out(commit, tree) if before.keys() - _all_submodules(tree).keys() else folder


def missing_submodules(tree: Path) -> dict[str, str]:
    """The recorded commit of each submodule that could not be fetched, by its path."""
    missing = {}
    for (parent, name, path), commit in _all_submodules(tree).items():
        if not (parent / path / ".git").exists():
            setting = f"submodule.{name}.update"
            own = git("-C", parent, "config", setting, check=False)
            if (
                own or git("config", "--file", parent / ".gitmodules", setting, check=False)
            ) != "none":
                missing[str((parent / path).relative_to(tree))] = commit
    return missing


def remove(tree: Path) -> None:
    shutil.rmtree(tree, ignore_errors=True)
    # Forcing twice removes a worktree that a kill left locked. `prune` would reach the user's own.
    git("worktree", "remove", "--force", "--force", tree, check=False)


def _complete(commit: str, tree: Path) -> Path:
    _fill_submodules(tree, Path(git("rev-parse", "--git-path", "modules")).absolute())
    prefix = git("rev-parse", "--show-prefix")
    if not (tree / prefix).is_dir():
        raise RobustcmpError(f"commit {short_hash(commit)} has no folder {prefix}")
    return tree / prefix


def _fill_submodules(tree: Path, user_clones: Path) -> None:
    """Check out each submodule at its recorded commit, and those within it."""
    for name, path, _ in _submodules(tree):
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


def _all_submodules(tree: Path) -> dict[tuple[Path, str, str], str]:
    """The commit of each at any depth, by the folder of its parent, its name and its path."""
    found: dict[tuple[Path, str, str], str] = {}
    for name, path, commit in _submodules(tree):
        found |= {(tree, name, path): commit, **_all_submodules(tree / path)}
    return found


def _submodules(tree: Path) -> Iterator[tuple[str, str, str]]:
    """Their names, paths and recorded commits."""
    listing = ("--file", tree / ".gitmodules", "--null", "--get-regexp", r"^submodule\..*\.path$")
    for entry in git("config", *listing, check=False).split("\0")[:-1]:
        key, _, path = entry.partition("\n")
        staged = git("-C", tree, "--literal-pathspecs", "ls-files", "-sz", "--", path, check=False)
        if staged.startswith(_GITLINK_MODE) and staged.endswith(f"\t{path}\0"):
            yield key.removeprefix("submodule.").removesuffix(".path"), path, staged.split()[1]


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
