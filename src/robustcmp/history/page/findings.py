"""A history's findings, newest first, each with a link to its series."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from robustcmp.findings.names import Names
from robustcmp.history import wording
from robustcmp.history.timeline import Change, Event, Regression, Timeline
from robustcmp.history.wording import change_in_words, series_name
from robustcmp.model.rows import Status
from robustcmp.output.page import Badge
from robustcmp.output.page.data import link_keys
from robustcmp.support.escaping import plain, shorten

_LONGEST_CAUSE = 200
_BROKEN = Badge("", Status.SLOW, "broken", "✕")
_JUMPED = Badge("", Status.UNKNOWN, "unconfirmed", "◆")
_WORSE = Badge("", Status.SLOW, "worse")
_ACCEPTED = Badge("", Status.UNKNOWN, "accepted", "▲")
_BETTER = Badge("", Status.FAST, "better")
_UNDONE = Badge("", Status.AMBG, "undone", "↺")


class Finding(NamedTuple):
    cause: str  # broken, jump, step or drift
    kind: Badge
    point: int
    span: tuple[int, int]  # the points between which it happened
    heading: str
    lines: Sequence[str]
    members: Sequence[Change | Regression]
    commits: str | None = None
    bisect: str | None = None


def findings_of(timeline: Timeline, names: Names) -> list[Finding]:
    events = (_event(timeline, event) for event in timeline.findings)
    return [*_breakages(timeline, names), *_jumps(timeline, names), *events]


def finding_keys(timeline: Timeline, findings: Sequence[Finding]) -> list[str]:
    """A finding is known by its point's name, which stays as more points come and go."""
    points = timeline.points
    return link_keys(
        (one.cause, points[one.point].label, points[one.point].machine) for one in findings
    )


def finding_record(finding: Finding, key: str, places: Mapping[int, int]) -> dict[str, Any]:
    """`places` gives each series' place in the table."""
    fallen = sum(isinstance(one, Change) and one.change < 0 for one in finding.members)
    others = f", and {len(finding.lines) - 1:,} more" if len(finding.lines) > 1 else ""
    return {
        "key": key,
        "title": plain(finding.heading),
        "summary": plain(f"{finding.kind.symbol} {''.join(finding.lines[:1])}{others}"),
        "tone": finding.kind.tone.name,
        "isDrift": finding.cause == "drift",
        "point": finding.point,
        "from": finding.span[0],
        "to": finding.span[1],
        "up": len(finding.members) - fallen,
        "down": fallen,
        "items": [places[one.series] for one in finding.members],
    }


def _breakages(timeline: Timeline, names: Names) -> Iterator[Finding]:
    for point in sorted({one.point for one in timeline.broken}, reverse=True):
        broken = [one for one in timeline.broken if one.point == point]
        lines = [
            f"{series_name(one, names)}: {shorten(one.message or '', _LONGEST_CAUSE)}"
            for one in broken
        ]
        heading = f"{wording.point_name(timeline, point)}: broken"
        yield Finding("broken", _BROKEN, point, (point, point), heading, lines, broken)


def _jumps(timeline: Timeline, names: Names) -> Iterator[Finding]:
    for point in sorted({one.point for one in timeline.unconfirmed}, reverse=True):
        jumps = [one for one in timeline.unconfirmed if one.point == point]
        jumps.sort(key=lambda one: one.change, reverse=True)
        lines = [f"{series_name(one, names)}: {change_in_words(one)}" for one in jumps]
        heading = f"{wording.point_name(timeline, point)}: unconfirmed"
        yield Finding("jump", _JUMPED, point, (point, point), heading, lines, jumps)


def _event(timeline: Timeline, event: Event) -> Finding:
    changes = [timeline.changes[place] for place in event.changes]
    return Finding(
        event.kind,
        _kind(changes),
        event.point,
        (event.from_point, event.to_point),
        wording.event_heading(timeline, event),
        event.descriptions,
        changes,
        wording.event_span(timeline, event),
        event.bisect,
    )


def _kind(changes: Sequence[Change]) -> Badge:
    standing = [change for change in changes if not change.undone]
    if grown := [change for change in standing if change.change > 0]:
        return _ACCEPTED if all(change.accepted for change in grown) else _WORSE
    return _BETTER if any(not change.undoes for change in standing) else _UNDONE
