"""The two lists above the table: what is open, and what happened. Entries link to their series."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from robustcmp.findings.finding import Finding
from robustcmp.history import wording
from robustcmp.history.findings import Grouper
from robustcmp.history.page.table import numbers_of, tone_of
from robustcmp.history.timeline import Change, Regression, Timeline
from robustcmp.model.rows import Status
from robustcmp.output.page import Badge, finding_badge
from robustcmp.output.page.data import link_keys
from robustcmp.support.escaping import plain

_JUMPED = Badge("", Status.UNKNOWN, "unconfirmed", "◆")
_WORSE = Badge("", Status.SLOW, "worse")
_ACCEPTED = Badge("", Status.UNKNOWN, "accepted", "▲")
_BETTER = Badge("", Status.FAST, "better")
_UNDONE = Badge("", Status.AMBG, "undone", "↺")
_NOT_THE_CODE = Badge("", Status.AMBG, "not the code", "○")
_NOTE = Badge("", Status.SAME, "note", "⚑")


class Entry(NamedTuple):
    key: str
    badge: Badge
    point: int
    heading: str
    lines: Sequence[str] = ()
    members: Sequence[Change | Regression] = ()
    commands: Sequence[str] = ()
    is_new: bool = False
    numbers: Sequence[Mapping[str, Any]] = ()  # In the log, each member's row shows these.

    def for_script(self, row_of: Mapping[int, int]) -> dict[str, Any]:
        """`row_of` gives each series' index in the table."""
        record = {
            "key": self.key,
            "title": plain(self.heading),
            "items": [row_of[one.series] for one in self.members],
        }
        if not (changes := [one for one in self.members if isinstance(one, Change)]):
            return record
        fallen = sum(one.change < 0 for one in changes)
        others = f", and {len(self.lines) - 1:,} more" if len(self.lines) > 1 else ""
        return record | {
            "numbers": self.numbers,
            "summary": plain(f"{self.badge.symbol} {''.join(self.lines[:1])}{others}"),
            "tone": self.badge.tone.name,
            "isDrift": changes[0].kind == "drift",
            "point": self.point,
            "from": min(one.from_point for one in changes),
            "to": max(one.to_point for one in changes),
            "up": len(changes) - fallen,
            "down": fallen,
        }


def open_findings(timeline: Timeline) -> list[Entry]:
    """The worst comes first."""

    def entry(finding: Finding[Regression]) -> Entry:
        worst, remarks, commands = wording.remedy(timeline, finding)
        # The key holds no number that would move as more points come.
        where = sorted(map(str, finding.benchmarks)), finding.condition, worst.device, worst.machine
        return Entry(
            _key(timeline, worst.point, finding.kind.value, finding.metric, where),
            finding_badge(finding.kind),
            worst.point,
            f"{finding.text}, {wording.since(timeline, worst)}",
            remarks,
            finding.members,
            commands,
            finding.is_new,
        )

    return list(map(entry, timeline.tally.listed))


def log_entries(timeline: Timeline) -> list[Entry]:
    """The newest comes first."""
    return sorted(_log(timeline), key=lambda entry: -entry.point)


def _log(timeline: Timeline) -> Iterator[Entry]:
    describe = Grouper(timeline.series).lines

    def entry(
        cause: str,
        badge: Badge,
        point: int,
        heading: str,
        lines: Sequence[str] = (),
        changes: Sequence[Change] = (),
    ) -> Entry:
        changes = sorted(changes, key=wording.severity, reverse=True)
        numbers = [numbers_of(timeline, one, badge.tone) for one in changes]
        key = _key(timeline, point, cause)
        return Entry(key, badge, point, heading, lines, changes, numbers=numbers)

    for note in timeline.notes:
        yield entry("note", _NOTE, note.point, wording.note_text(timeline, note))
    for point in {one.point for one in timeline.unconfirmed}:
        jumps = [one for one in timeline.unconfirmed if one.point == point]
        heading = f"{wording.point_name(timeline, point)}: seen once"
        yield entry("jump", _JUMPED, point, heading, describe(jumps), jumps)
    for event in timeline.findings:
        changes = [timeline.changes[index] for index in event.changes]
        lines = [*event.descriptions, *filter(None, [wording.event_span(timeline, event)])]
        heading = wording.event_heading(timeline, event)
        own = entry(event.kind, _badge(changes), event.point, heading, lines, changes)
        yield own._replace(commands=[event.bisect] if event.bisect else ())
    for one in timeline.disturbed:
        yield entry("disturbed", _NOT_THE_CODE, one.point, wording.disturbance_text(timeline, one))
    for new in timeline.setup_changes:
        heading = wording.setup_text(timeline, new)
        yield entry(new.kind, _NOT_THE_CODE, new.point, heading, describe(new.changes), new.changes)


def _key(timeline: Timeline, index: int, *identity: object) -> str:
    """An entry is known by its point's name, which stays as other points come and go."""
    point = timeline.points[index]
    return link_keys([(*identity, point.label, point.machine)])[0]


def _badge(changes: Sequence[Change]) -> Badge:
    tones = set(map(tone_of, changes))
    return next((one for one in (_WORSE, _ACCEPTED, _BETTER) if one.tone in tones), _UNDONE)
