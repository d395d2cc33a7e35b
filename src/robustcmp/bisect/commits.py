"""What git says of the commits to search: which they are, and which may undo another."""

import re
from collections import Counter
from collections.abc import Sequence

from robustcmp.bisect.bisection import Commit
from robustcmp.errors import RobustcmpError
from robustcmp.support.git import commit_of, git, short_hash

_MOST_REVERTS = 3  # Each costs a build or two.
_MOST_PATHS = 500  # A command line has a limit.
# These override whatever the user's configuration says of diffs.
_DIFF = ("--no-renames", "--no-relative", "--no-color", "--no-ext-diff", "--no-textconv")
_PATCH = ("--patch", "--unified=0", "--full-index", "--submodule=short", "--ignore-submodules=none")


def first_parents(good: str, bad: str) -> tuple[list[Commit], list[str]]:
    """The commits to search, oldest first and with both ends; and warnings about them."""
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
    return [first, *later], [] if parent == start else [warning]


def _log(*selection: str) -> list[Commit]:
    layout = ("--encoding=UTF-8", "--format=%H%x00%P%x00%s")
    lines = git("rev-list", "--first-parent", "--reverse", *layout, *selection, "--")
    entries = (line.split("\0", 2) for line in lines.split("\n") if "\0" in line)
    return [
        Commit(commit=commit, subject=subject, is_merge=" " in parents)
        for commit, parents, subject in entries
    ]


def likely_reverts(commits: Sequence[Commit], before: int, after: int) -> list[int]:
    """The later commits whose diffs take back most of the change between these two."""
    start, end, last = (commits[index].commit for index in (before, after, -1))
    names = git("diff", *_DIFF, "--ignore-submodules=none", "--name-only", "-z", start, end)
    paths = [f":(top,literal){path}" for path in names.split("\0")[:-1][:_MOST_PATHS]]
    change = _net_words(git("diff", *_DIFF, *_PATCH, start, end, "--", *paths))
    layout = ("--first-parent", "-m", "--no-show-signature", "--no-follow", "--format=%x00%H")
    log = git("log", *layout, *_DIFF, *_PATCH, f"{end}..{last}", "--", *paths) if paths else ""
    indices = {commit.commit: index for index, commit in enumerate(commits)}
    shares = {
        indices[commit]: _share_undone(change, _net_words(patch))
        for commit, patch in re.findall(r"(?ms)^\0(\w+)$(.*?)(?=^\0|\Z)", log)
    }
    likely = sorted((at for at in shares if shares[at] >= 0.5), key=lambda at: (-shares[at], at))
    return likely[:_MOST_REVERTS]


def _net_words(patch: str) -> Counter[tuple[str, str]]:
    """How many more times each word occurs in each file after the patch; negative if fewer."""
    net: Counter[tuple[str, str]] = Counter()
    for section in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, _, hunks = section.partition("\n@@")
        file = header.partition("\n")[0]
        lines = [line for line in hunks.split("\n") if line.startswith(("+", "-"))]
        if not lines and (blobs := re.search(r"\nindex (\w+)\.\.(\w+)", header)):
            lines = [f"-{blobs[1]}", f"+{blobs[2]}"]  # The file is binary or empty.
        for line in lines:
            for word in re.findall(r"\w+|\S", line[1:]):
                net[file, word] += 1 if line[0] == "+" else -1
    return net


def _share_undone(change: Counter[tuple[str, str]], later: Counter[tuple[str, str]]) -> float:
    """The share of the smaller patch that the other opposes.

    So a partial revert counts, and so does one that comes among other changes.
    """
    opposed = sum(
        min(abs(count), abs(later[key])) for key, count in change.items() if count * later[key] < 0
    )
    return opposed / max(1, min(sum(map(abs, net.values())) for net in (change, later)))
