"""The line of commits that a search runs along: the first parents of the bad end."""

from typing import NamedTuple

from robustcmp.bisect.outcome import Commit, short_hash
from robustcmp.errors import RobustcmpError
from robustcmp.run.worktrees import commit_of, git


class Line(NamedTuple):
    commits: list[Commit]  # oldest first, with both ends
    warnings: list[str]


def line_between(good: str, bad: str) -> Line:
    start, end = commit_of(good), commit_of(bad)
    if start == end:
        raise RobustcmpError(f"{good!r} and {bad!r} are the same commit, {short_hash(end)}")
    later = _log(end, f"^{start}")
    if not later:
        raise RobustcmpError(f"{bad!r} is an ancestor of {good!r}; give the older commit first")
    parent = git("rev-parse", "--verify", "--quiet", f"{later[0].commit}^", check=False)
    if not parent:
        raise RobustcmpError(
            f"the first parents of {bad!r} never meet the history of {good!r}; "
            "a shallow clone must fetch the commits between them"
        )
    (first,) = _log(parent, "--max-count=1")
    warning = f"{good!r} is on another branch, so the search starts where that left, at {first}"
    return Line([first, *later], [] if parent == start else [warning])


def _log(*selection: str) -> list[Commit]:
    layout = ("--encoding=UTF-8", "--format=%H%x00%P%x00%s")
    lines = git("rev-list", "--first-parent", "--reverse", *layout, *selection, "--")
    entries = (line.split("\0", 2) for line in lines.split("\n") if "\0" in line)
    return [
        Commit(commit=commit, subject=subject, is_merge=" " in parents)
        for commit, parents, subject in entries
    ]
