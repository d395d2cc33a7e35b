"""Two worktrees that move from commit to commit, so that every later build is incremental."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from robustcmp.bisect.outcome import Commit, short_hash
from robustcmp.errors import RobustcmpError
from robustcmp.run import worktrees
from robustcmp.run.plan import Plan
from robustcmp.run.process import build

# The names are equally long, because a path's length can move a program's memory and its times.
_TREES = ("worktree-a", "worktree-b")


class BuildError(Exception):
    """A commit could not be checked out or built."""

    def __init__(self, commit: Commit, cause: RobustcmpError) -> None:
        super().__init__(commit, cause)
        self.commit, self.cause = commit, cause


class _Build(NamedTuple):
    tree: Path
    folder: Path  # the tree's counterpart of the current folder


class Builds:
    def __init__(self, plan: Plan, on_build: Callable[[Commit], None]) -> None:
        self._plan = plan
        self._on_build = on_build
        self._trees = [plan.out.absolute() / name for name in _TREES]
        self._in_use: set[Path] = set()
        self._held: dict[Commit, _Build] = {}
        self._has_built: set[Commit] = set()

    def folders(self, ref: Commit, cmp: Commit) -> dict[str, Path]:
        """Where each side runs. A commit that a worktree already holds is not built again."""
        self._held = {commit: self._held[commit] for commit in (ref, cmp) if commit in self._held}
        for commit in ref, cmp:
            if commit not in self._held:
                taken = {held.tree for held in self._held.values()}
                tree = next(tree for tree in self._trees if tree not in taken)
                self._held[commit] = _Build(tree, self._build(commit, tree))
        return {"ref": self._held[ref].folder, "cmp": self._held[cmp].folder}

    def remove(self) -> None:
        for tree in self._trees:
            worktrees.remove(tree)

    def _build(self, commit: Commit, tree: Path) -> Path:
        is_incremental = tree in self._in_use
        self._on_build(commit)
        try:
            check_out = worktrees.switch if is_incremental else worktrees.check_out
            folder = check_out(commit.commit, tree)
            self._in_use.add(tree)
            if self._plan.build:
                build(
                    f"the build of {short_hash(commit.commit)}",
                    self._plan.build,
                    folder,
                    self._plan.out / f"build-{short_hash(commit.commit)}.log",
                    environment=worktrees.environment(),
                    hang_after=self._plan.hang_after,
                )
        except RobustcmpError as error:
            if not (is_incremental and commit in self._has_built):
                raise BuildError(commit, error) from None
            # It built before, so the fault lies in what another commit left behind.
            self._in_use.remove(tree)
            return self._build(commit, tree)
        self._has_built.add(commit)
        return folder
