"""What a history comes to: its first line, and the gates that `--fail-on` can name."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from robustcmp.conclusions.names import Names
from robustcmp.support import units
from robustcmp.support.escaping import shorten
from robustcmp.trends.timeline import Change, Subject, Timeline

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


def _size(changes: Sequence[Change]) -> int:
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
    names = Names((one.file, one.benchmark) for one in timeline.series)

    def extreme(title: str, changes: Sequence[Change]) -> str:
        if not changes:
            return ""
        one = max(
            changes,
            key=lambda change: max(change.after, change.before) / min(change.after, change.before),
        )
        name = shorten(series_name(one, names), _LONGEST_NAME)
        when = "since" if one.kind == "step" else "drifting since"
        label = shorten(timeline.points[one.point].label, _LONGEST_NAME)
        lead = f"{title}: " if len(changes) > 1 else ""
        return f" ({lead}{name}, {change_in_words(one)} {when} {label})"

    slower, more = _grown(timeline, memory=False), _grown(timeline, memory=True)
    gains = [one for one in _standing(timeline) if one.change < 0 and not one.undoes]
    faster = [one for one in gains if one.metric is None]
    jumps = [one for one in timeline.unconfirmed if not one.accepted]
    recent = [one for one in timeline.changes if is_recent(timeline, one)]
    explained = [one for new in timeline.setup_changes for one in new.changes]
    is_current = [not np.isnan(one.values[-1]) for one in timeline.series]
    young = sum(
        one.noise is None for one, now in zip(timeline.series, is_current, strict=True) if now
    )
    is_young = 2 * young > sum(is_current)
    parts = [
        ("Broken", len(timeline.broken), "now throwing"),
        ("Slower", _size(slower), f"slower{extreme('worst', slower)}"),
        ("More memory", _size(more), f"with more memory{extreme('worst', more) * (not slower)}"),
        ("Incomplete", len(timeline.missing), "missing from the newest point"),
        ("Faster", _size(faster), f"faster{extreme('best', faster) * (not slower)}"),
        ("Undecided", len(jumps), "with an unconfirmed jump in the newest point"),
        ("Undecided" if is_young else None, young, "with too few points to judge"),
        (None, _size([one for one in _standing(timeline) if one.accepted]), "grown but accepted"),
        (None, _size(gains) - _size(faster), "with less memory"),
        (None, _size([one for one in recent if one.undone]), "changed and back again"),
        (
            None,
            _size([one for one in explained if is_recent(timeline, one)]),
            "moved by a new set-up",
        ),
        (
            None,
            _size([one for one in timeline.changes if not is_recent(timeline, one)]),
            "changed earlier",
        ),
        (None, timeline.ignored, "ignored by policy"),
    ]
    applying = [words for words, size, _ in parts if size and words]
    if timeline.errors and set(applying) <= {"Faster", "Undecided"}:
        applying = ["Incomplete"]
    words = applying[0] if applying else "No change found"
    if words == "Slower" and faster:
        words = "Slower and faster"
    counts = [(size, text) for _, size, text in parts if size]
    told = ", ".join(
        f"{size:,} {'' if n else 'series '}{text}" for n, (size, text) in enumerate(counts)
    )
    scope = f"{len(timeline.series):,} series over {units.count(len(timeline.points), 'point')}"
    if timeline.recent and timeline.recent < len(timeline.points):
        scope += f", judged on the last {timeline.recent:,}"
    if timeline.disturbed:
        scope += f", {len(timeline.disturbed):,} disturbed"
    unread = f"{units.count(len(timeline.errors), 'file')} not read" if timeline.errors else ""
    clauses = (unread, told, scope) if words == "Incomplete" else (told, unread, scope)
    return Answer(words, f"{words}: {'; '.join(filter(None, clauses))}.")
