"""The sentences of a history, as plain text. Every display uses the same."""

from robustcmp.history.events import short_commit
from robustcmp.history.timeline import Change, Disturbance, Event, SetupChange, Timeline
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


def event_span(timeline: Timeline, event: Event) -> str | None:
    """What is known of the commits, where the heading and the command do not say it."""
    if event.from_commit and event.from_commit == event.to_commit:
        commit = short_commit(event.from_commit)
        return f"The commit stayed {commit}, so the cause lies outside the code."
    if event.kind == "step" and event.to_point - event.from_point > 1:
        first, last = (point_name(timeline, index) for index in (event.from_point, event.to_point))
        return f"It happened after {first}, and by {last}."
    if event.from_commit and event.to_commit and not event.bisect:
        return f"Commits {short_commit(event.from_commit)}..{short_commit(event.to_commit)}."
    return None


def disturbance_text(timeline: Timeline, one: Disturbance) -> str:
    moved = f"{units.percent(one.share, '.0f')} of the series"
    what = "came back" if one.point else "no later point agrees"
    return (
        f"{point_name(timeline, one.point)} was disturbed: {moved} moved "
        f"({units.change_in_words(one.change)}) and {what}. It is left out."
    )


def setup_text(timeline: Timeline, one: SetupChange) -> str:
    news = f"another {_SETUPS[one.kind]}, {one.after} after {one.before}"
    text = f"{point_name(timeline, one.point)}: {news}."
    if one.changes:
        text += f" {len(one.changes):,} series moved with it, which counts as no regression."
    elif one.kind == "device":
        text += " It has series of its own."
    return text


def change_text(change: Change) -> str:
    """The change with its interval. Memory is never said to be slower."""
    if change.metric is None:
        return units.change_with_interval(change.change, change.change_low, change.change_high)
    return units.percent(change.change, "+.1f")
