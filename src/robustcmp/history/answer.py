"""What a history comes to: its first line, and the gates that `--fail-on` can name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from robustcmp.findings.names import Names
from robustcmp.history.events import severity
from robustcmp.history.timeline import Change, Subject, Timeline
from robustcmp.support import units
from robustcmp.support.escaping import shorten

_LONGEST_NAME = 80


class Answer(NamedTuple):
    words: str  # as in a comparison: Broken, Slower, More memory, Incomplete and so on
    text: str  # the whole line, which starts with them


def is_recent(timeline: Timeline, change: Change) -> bool:
    last = change.point if change.kind == "step" else change.to_point
    return timeline.recent is None or last >= len(timeline.points) - timeline.recent


def _standing(timeline: Timeline) -> Iterator[Change]:
    return (one for one in timeline.changes if not one.undone and is_recent(timeline, one))


def _grown(timeline: Timeline, *, memory: bool) -> list[Change]:
    return [
        one
        for one in _standing(timeline)
        if one.change > 0 and not one.accepted and (one.metric is not None) == memory
    ]


def _size(changes: Iterable[Change]) -> int:
    return len({change.series for change in changes})


GATES: dict[str, Callable[[Timeline], int]] = {
    "regression": lambda found: GATES["confirmed-slow"](found) + len(found.broken),
    "confirmed-slow": lambda found: _size(_grown(found, memory=False)),
    "broken": lambda found: len(found.broken),
    "memory": lambda found: _size(_grown(found, memory=True)),
    "missing": lambda found: len(found.missing),
}


def series_name(subject: Subject, names: Names) -> str:
    """Its title, with its program where a history has several."""
    own = subject.title.removeprefix(subject.benchmark)
    return names.of_place((subject.file, subject.benchmark)) + own


def change_in_words(change: Change) -> str:
    if change.metric is None:
        return units.change_in_words(change.change)
    return units.percent(change.change, "+.1f")


def answer(timeline: Timeline) -> Answer:
    parts = [part for part in _parts(timeline) if part.size]
    applying = [part.words for part in parts if part.words]
    if timeline.errors and set(applying) <= {"Faster", "Undecided"}:
        applying = ["Incomplete"]
    words = applying[0] if applying else "No change found"
    if words == "Slower" and "Faster" in applying:
        words = "Slower and faster"
    told = ", ".join(
        f"{part.size:,} {'' if place else 'series '}{part.text}" for place, part in enumerate(parts)
    )
    scope = f"{len(timeline.series):,} series over {units.count(len(timeline.points), 'point')}"
    if timeline.recent and timeline.recent < len(timeline.points):
        scope += f", judged on the last {timeline.recent:,}"
    if timeline.disturbed:
        scope += f", {len(timeline.disturbed):,} disturbed"
    unread = f"{units.count(len(timeline.errors), 'file')} not read" if timeline.errors else ""
    clauses = (unread, told, scope) if words == "Incomplete" else (told, unread, scope)
    return Answer(words, f"{words}: {'; '.join(filter(None, clauses))}.")


class _Part(NamedTuple):
    size: int  # in series
    text: str
    words: str | None = None  # those that it gives the answer, unless an earlier part does


def _parts(timeline: Timeline) -> Iterator[_Part]:
    slower, more = _grown(timeline, memory=False), _grown(timeline, memory=True)
    gains = [one for one in _standing(timeline) if one.change < 0 and not one.undoes]
    faster = [one for one in gains if one.metric is None]
    yield _Part(len(timeline.broken), "now throwing", "Broken")
    yield _Part(_size(slower), "slower" + _extreme(timeline, "worst", slower), "Slower")
    worst = "" if slower else _extreme(timeline, "worst", more)
    yield _Part(_size(more), f"with more memory{worst}", "More memory")
    yield _Part(len(timeline.missing), "missing from the newest point", "Incomplete")
    best = "" if slower else _extreme(timeline, "best", faster)
    yield _Part(_size(faster), f"faster{best}", "Faster")
    jumps = sum(not one.accepted for one in timeline.unconfirmed)
    yield _Part(jumps, "with an unconfirmed jump in the newest point", "Undecided")
    current = [one for one in timeline.series if not np.isnan(one.values[-1])]
    young = sum(one.noise is None for one in current)
    words = "Undecided" if 2 * young > len(current) else None
    yield _Part(young, "with too few points to judge", words)
    yield _Part(_size(one for one in _standing(timeline) if one.accepted), "grown but accepted")
    yield _Part(_size(gains) - _size(faster), "with less memory")
    recent = partial(is_recent, timeline)
    undone = (one for one in timeline.changes if one.undone)
    yield _Part(_size(filter(recent, undone)), "changed and back again")
    explained = (one for new in timeline.setup_changes for one in new.changes)
    yield _Part(_size(filter(recent, explained)), "moved by a new set-up")
    yield _Part(_size(filterfalse(recent, timeline.changes)), "changed earlier")
    yield _Part(timeline.ignored, "ignored by policy")


def _extreme(timeline: Timeline, title: str, changes: Sequence[Change]) -> str:
    if not changes:
        return ""
    one = max(changes, key=severity)
    names = Names((series.file, series.benchmark) for series in timeline.series)
    name = shorten(series_name(one, names), _LONGEST_NAME)
    when = "since" if one.kind == "step" else "drifting since"
    label = shorten(timeline.points[one.point].label, _LONGEST_NAME)
    lead = f"{title}: " if len(changes) > 1 else ""
    return f" ({lead}{name}, {change_in_words(one)} {when} {label})"
