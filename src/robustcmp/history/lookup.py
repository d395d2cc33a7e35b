"""Naming a store's points, and finding the ones that a label, a day or a commit stands for."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from robustcmp.errors import RobustcmpError
from robustcmp.model.points import Point
from robustcmp.support.git import ancestors, commit_of

_SHORTEST_HASH = 4  # Git abbreviates no further.
_USUAL_HASH = 7  # A shorter one is easily a name or a number.


def required_text(name: str, value: object) -> str | None:
    # An unset shell variable is an empty string, which would put all nights into one point.
    if value is not None and not (isinstance(value, str) and value.strip()):
        raise RobustcmpError(f"{name} must be text that is not empty, not {value!r}")
    return value and value.strip()


def is_hash(text: str, digits: int = _SHORTEST_HASH) -> bool:
    return len(text) >= digits and re.fullmatch(r"[0-9a-fA-F]+", text) is not None


def lasting_commit(revision: str) -> str:
    """A hash stays as it is given. A name such as HEAD moves on, so its hash stands for it."""
    if revision.startswith("-"):
        raise RobustcmpError(f"commit must name a commit, not {revision!r}")
    if is_hash(revision, _USUAL_HASH):
        return revision
    try:
        return commit_of(revision)
    except RobustcmpError as error:
        if is_hash(revision):
            return revision
        raise RobustcmpError(
            f"commit must be a hash, or a name that git resolves here, not {revision!r}: {error}"
        ) from None


def short_commit(commit: str) -> str:
    return commit[:10] if is_hash(commit, 40) else commit


def default_label(point: Point, precision: str | None = None) -> str:
    """The day and the commit. A `precision` such as "seconds" adds the time of day."""
    assert point.date is not None
    time = precision and point.date.time().isoformat(precision)
    parts = point.date.date().isoformat(), time, point.commit and short_commit(point.commit)
    return " ".join(filter(None, parts)) + (" edited" if point.edited else "")


def named_points(points: Sequence[Point], name: str, store: str) -> list[int]:
    """The indices of the points with this label, else of those at this commit or on this day."""
    tests: list[Callable[[Point], bool]] = [
        lambda point: point.label == name,
        lambda point: _is_at(point, name),
        lambda point: point.date is not None and point.date.date().isoformat() == name,
    ]
    commit = None
    for test in tests:
        if found := [index for index, point in enumerate(points) if test(point)]:
            if test is tests[1]:
                _require_one_commit([points[index] for index in found], name, store)
            return found
    with suppress(RobustcmpError):
        commit = commit_of(name)
    if found := [index for index, point in enumerate(points) if commit and _is_at(point, commit)]:
        return found
    raise RobustcmpError(
        f"{store}: has no point with the label, commit or day {name!r}; {_nearby(points, commit)}"
    )


def nearest_ancestors(points: Sequence[Point], commit: str) -> list[int]:
    """The points at this commit and at its ancestors, the nearest first, as far as git knows."""
    lengths = {len(point.commit) for point in points if point.commit and is_hash(point.commit)}
    recorded: dict[str, list[int]] = {}
    # Of the points at one commit, the newest that was not edited comes first.
    for index in sorted(range(len(points)), key=lambda index: (points[index].edited, -index)):
        recorded.setdefault((points[index].commit or "").lower(), []).append(index)
    line: Iterable[str] = [commit.lower(), *(ancestors(commit) if is_hash(commit) else ())]
    names = (name for one in line for name in (one, *(one[:length] for length in sorted(lengths))))
    return [index for name in names for index in recorded.pop(name, ())]


def _is_at(point: Point, commit: str) -> bool:
    """Either hash may be abbreviated."""
    if point.commit and is_hash(point.commit) and is_hash(commit):
        return all(a == b for a, b in zip(point.commit.lower(), commit.lower(), strict=False))
    return point.commit == commit


def _require_one_commit(points: Sequence[Point], name: str, store: str) -> None:
    longest = max((point.commit or "" for point in points), key=len)
    if other := next((point.commit for point in points if not _is_at(point, longest)), None):
        raise RobustcmpError(
            f"{store}: {name!r} starts both {longest} and {other}; give more of it"
        )


def _nearby(points: Sequence[Point], commit: str | None) -> str:
    if commit and (before := nearest_ancestors(points, commit)):
        last = max(i for i in before if points[i].commit == points[before[0]].commit)
        labels = [point.label for point in points[last:]]
        after = next((label for label in labels if label != labels[0]), None)
        return f"it comes after {labels[0]!r}" + (f", and the next is {after!r}" if after else "")
    return f"its points go from {points[0].label!r} to {points[-1].label!r}"
