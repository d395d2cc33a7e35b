"""The sentences of a history, as plain text. Every display uses the same."""

import math
from typing import NamedTuple

from robustcmp.findings.finding import Finding
from robustcmp.findings.names import Names
from robustcmp.history.lookup import short_commit
from robustcmp.history.timeline import (
    Change,
    DisturbedPoint,
    Event,
    Note,
    Regression,
    SeriesName,
    SetupChange,
    Timeline,
)
from robustcmp.support import units
from robustcmp.support.escaping import shorten

_LONGEST_LABEL = 80
_SETUPS = {"machine": "machine", "device": "GPU model", "version": "version of the benchmark tool"}


def point_name(timeline: Timeline, index: int) -> str:
    """Its label, and its machine if a neighbour has the same label."""
    point, near = timeline.points[index], timeline.points[max(index - 1, 0) : index + 2]
    is_shared = point.machine and sum(other.label == point.label for other in near) > 1
    return shorten(
        f"{point.label} on {point.machine}" if is_shared else point.label, _LONGEST_LABEL
    )


def _label(timeline: Timeline, index: int) -> str:
    return shorten(timeline.points[index].label, _LONGEST_LABEL)


def event_heading(timeline: Timeline, event: Event) -> str:
    changes = [timeline.changes[place] for place in event.changes]
    kinds = sorted({(one.change < 0, one.metric is not None) for one in changes})
    words = [("slower", "more memory", "faster", "less memory")[2 * a + b] for a, b in kinds]
    what = " and ".join(words)
    if event.undone:
        what += ", since undone"
    elif all(one.undoes for one in changes):
        what += ", back to the earlier level"
    if event.kind == "step":
        return f"{point_name(timeline, event.point)}: {what}"
    first, last = (point_name(timeline, index) for index in (event.from_point, event.to_point))
    return f"{first} to {last}: drifting, {what}"


def event_span(timeline: Timeline, event: Event | Change) -> str | None:
    """What is known of the commits, where the heading and a bisect command do not say it."""
    if event.from_commit and event.from_commit == event.to_commit:
        commit = short_commit(event.from_commit)
        return f"The commit stayed {commit}, so the cause lies outside the code."
    if event.kind == "step" and event.to_point - event.from_point > 1:
        first, last = (point_name(timeline, index) for index in (event.from_point, event.to_point))
        return f"It happened after {first}, and by {last}."
    has_command = (
        event.bisect if isinstance(event, Event) else event.kind == "step" and not event.metric
    )
    if event.from_commit and event.to_commit and not has_command:
        return f"Commits {short_commit(event.from_commit)}..{short_commit(event.to_commit)}."
    return None


def disturbance_text(timeline: Timeline, one: DisturbedPoint) -> str:
    moved = f"{units.percent(one.share, '.0f')} of the series"
    what = "came back" if one.point else "no later point agrees"
    return (
        f"{point_name(timeline, one.point)} was disturbed: {moved} moved "
        f"({units.change_in_words(one.change)}) and {what}. It is left out."
    )


def setup_name(one: SetupChange) -> str:
    return f"another {_SETUPS[one.kind]}, {one.after} after {one.before}"


def setup_text(timeline: Timeline, one: SetupChange) -> str:
    text = f"{point_name(timeline, one.point)}: {setup_name(one)}."
    if one.changes:
        text += f" It plausibly moved {len(one.changes):,} series, which counts as no regression."
    elif one.kind == "device":
        text += " It has series of its own."
    return text


def note_text(timeline: Timeline, note: Note) -> str:
    scope = "every series" if note.series is None else f"{len(note.series):,} series"
    what = f"accepted for {scope}" if note.accepts else "note"
    where = f" on {note.machine}" if note.machine else ""
    return f"{_label(timeline, note.point)}{where}: {what}: {note.text}"


def since(timeline: Timeline, one: Regression) -> str:
    """When the worst of it came. A machine here would read as the only one that has it."""
    if one.step and one.step.kind == "drift":
        return f"drifting since {_label(timeline, one.step.from_point)}"
    return f"since {_label(timeline, one.step.point if one.step else one.point)}"


def series_name(subject: SeriesName, names: Names) -> str:
    """Its title, with its program where a history has several."""
    own = subject.title.removeprefix(subject.benchmark)
    return names.of_place((subject.file, subject.benchmark)) + own


def change_text(one: Change | Regression) -> str:
    """The change with its interval."""
    if one.metric is not None or one.change is None:
        return change_in_words(one)
    return units.change_with_interval(one.change, one.change_low, one.change_high)


def change_in_words(one: Change | Regression) -> str:
    """Memory is never said to be slower, and a loss has no change."""
    if one.change is None:
        return ""
    return units.percent(one.change, "+.1f") if one.metric else units.change_in_words(one.change)


def severity(one: Change | Regression) -> tuple[bool, float]:
    """Any growth ranks above any improvement, and halving equals doubling."""
    if one.before is None or one.after is None:
        return True, math.inf
    return one.after > one.before, abs(math.log(one.after / one.before))


def remarks(timeline: Timeline, one: Regression, *, is_renamed: bool) -> list[str]:
    """The sentences that stand between an open regression and its commands."""
    sentences = (
        one.seen_once and "It was seen once. The next point will tell whether it stays.",
        one.step and event_span(timeline, one.step),
        one.coincidence and f"It came with {one.coincidence}, which does not explain it.",
        is_renamed and "If it was only renamed, add this to the command:",
    )
    return [sentence for sentence in sentences if sentence]


class Remedy(NamedTuple):
    """What every display says under an open finding."""

    worst: Regression
    remarks: list[str]
    commands: list[str]


def remedy(timeline: Timeline, finding: Finding[Regression]) -> Remedy:
    worst = max(finding.members, key=severity)
    renames = " ".join(dict.fromkeys(one.rename for one in finding.members if one.rename))
    commands = renames, worst.bisect, timeline.advice.accept_finding(finding)
    sentences = remarks(timeline, worst, is_renamed=bool(renames))
    return Remedy(worst, sentences, list(filter(None, commands)))
