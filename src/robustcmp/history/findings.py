"""A history's series as findings, from which its first line and its gates follow."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from robustcmp.findings.finding import LOSSES, Finding, Kind, Tally
from robustcmp.findings.headline import first_line
from robustcmp.findings.names import Names, Place
from robustcmp.findings.patterns import ItemGrid, Pattern, grids_of, patterns_in
from robustcmp.findings.shifts import Item
from robustcmp.history import wording
from robustcmp.history.timeline import Change, Regression, Series, SeriesName, Timeline
from robustcmp.stats.arrays import Flags
from robustcmp.support import units
from robustcmp.support.escaping import shorten
from robustcmp.support.frozen import FrozenDict

HISTORY_GATES = ("regression", "new", "confirmed-slow", "broken", "memory", "missing")

_LONGEST_NAME = 80
_LONGEST_REASON = 120
_Peers = tuple[Place, str | None, str | None]  # This is a benchmark, a GPU model and a metric.


def _peers_of(subject: SeriesName) -> _Peers:
    return (subject.file, subject.benchmark), subject.device, subject.metric


class Grouper:
    """Describes series that changed together in the few lines that `compare` would give them."""

    def __init__(self, series: Sequence[Series]) -> None:
        self._series = series
        self.names = Names((one.file, one.benchmark) for one in series)
        self._has_several_models = len({one.device for one in series} - {None}) > 1
        self._peers: dict[_Peers, list[int]] = {}
        for index, one in enumerate(series):
            self._peers.setdefault(_peers_of(one), []).append(index)
        # A long history describes the same benchmarks at thousands of points, so these are kept.
        self._varying: dict[_Peers, set[str]] = {}
        self._is_absent: dict[_Peers, Flags] = {}
        self._grids: dict[_Peers, tuple[set[int], list[ItemGrid]]] = {}

    def name(self, subject: SeriesName) -> str:
        """A series' title, with its program and its GPU model where a history has several."""
        return wording.series_name(subject, self.names) + self._where(subject, None)

    def lines(self, changes: Iterable[Change]) -> tuple[str, ...]:
        """Slower before more memory, then the improvements, then what was accepted."""
        groups: dict[tuple[bool, bool, str, str, str], list[Change]] = {}
        for one in changes:
            reason = one.policy_reason and f": {shorten(one.policy_reason, _LONGEST_REASON)}"
            note = f", accepted{reason or ''}" if one.accepted else ""
            key = (
                one.accepted,
                one.change < 0,
                one.metric or "",
                self._where(one, one.machine),
                note,
            )
            groups.setdefault(key, []).append(one)
        lines = []
        for (*_, where, note), own in sorted(groups.items(), key=lambda item: item[0]):
            for pattern in self._patterns({one.series: one.change for one in own}, own[0].point):
                what = _amount(pattern, own[0].metric) + where + note
                lines.append(pattern.text(self.names, what, "state"))
        return tuple(lines)

    def findings(self, regressions: Iterable[Regression]) -> Iterator[Finding[Regression]]:
        """The members of each arose at one point, and are all new or all known."""
        groups: dict[tuple[object, ...], dict[int, Regression]] = {}
        for one in regressions:
            where = self._where(one, one.machine)
            key = one.kind, one.point, one.is_new, one.seen_once, one.metric, where
            groups.setdefault(key, {})[one.series] = one
        for own in groups.values():
            first = next(iter(own.values()))
            # A lost state is counted among those that had a time with it.
            point = first.point if first.step else None
            for pattern in self._patterns({row: one.change for row, one in own.items()}, point):
                members = [own[row] for row in pattern.members]
                what = _amount(pattern, first.metric) if first.step else _loss(members)
                text = pattern.text(self.names, what + self._where(first, first.machine), "state")
                yield pattern.finding(
                    first.kind, members, text, is_new=first.is_new, metric=first.metric
                )

    def _where(self, subject: SeriesName, machine: str | None) -> str:
        place = machine or (self._has_several_models and subject.device)
        return f" on {shorten(place, _LONGEST_NAME)}" if place else ""

    def _patterns(self, changes: Mapping[int, float | None], point: int | None) -> list[Pattern]:
        """A state that changed alone needs no search for a condition, which saves most of them."""
        groups: dict[_Peers, list[int]] = {}
        for index in changes:
            groups.setdefault(_peers_of(self._series[index]), []).append(index)
        alone = [self._alone(own[0], changes[own[0]]) for own in groups.values() if len(own) == 1]
        spellings = Counter(pattern.words for pattern in alone)
        alone = [pattern for pattern in alone if spellings[pattern.words] == 1 and pattern.words]
        described = {_peers_of(self._series[pattern.members[0]]) for pattern in alone}
        searched = (key for key in groups if key not in described)
        grids = [grid for key in searched for grid in self._grids_at(key, point, groups[key])]
        return sorted([*patterns_in(grids, changes), *alone], key=lambda pattern: -pattern.size)

    def _grids_at(self, key: _Peers, point: int | None, changed: Sequence[int]) -> list[ItemGrid]:
        """A series without a value at this point neither counts nor contradicts."""
        peers = self._peers[key]
        if key not in self._is_absent:
            self._is_absent[key] = np.isnan([self._series[index].values for index in peers])
        is_absent = self._is_absent[key][:, -1 if point is None else point]
        absent = {peers[row] for row in np.flatnonzero(is_absent)} - set(changed)
        if key not in self._grids or self._grids[key][0] != absent:
            present = ((index, self._series[index]) for index in peers if index not in absent)
            items = {
                n: Item(one.file, one.benchmark, one.axes, one.axis_labels) for n, one in present
            }
            self._grids[key] = absent, grids_of(items)
        return self._grids[key][1]

    def _alone(self, index: int, change: float | None) -> Pattern:
        series = self._series[index]
        if (key := _peers_of(series)) not in self._varying:
            values = {item for peer in self._peers[key] for item in self._series[peer].axes.items()}
            counts = Counter(name for name, _ in values)
            self._varying[key] = {name for name, count in counts.items() if count > 1}
        names = [name for name in series.axes if name in self._varying[key]]
        return Pattern(
            places=(key[0],),
            condition=FrozenDict({name: (series.axes[name],) for name in names}),
            words=", ".join(f"{name}={series.axis_labels[name]}" for name in names),
            members=(index,),
            changes=() if change is None else (change,),
            doubtful=0,
            exceptions=(),
        )


def _amount(pattern: Pattern, metric: str | None) -> str:
    ends = pattern.changes[0], pattern.changes[-1]
    return f"{metric} {units.percent_range(*ends)}" if metric else units.change_range(*ends)


def _loss(members: Sequence[Regression]) -> str:
    words = {Kind.BROKEN: "throws", Kind.MISSING: "missing", Kind.UNTIMED: "no longer timed"}
    text = words[members[0].kind]
    if messages := list(dict.fromkeys(one.message for one in members if one.message)):
        text += f": {shorten(messages[0], _LONGEST_REASON)}"
    if len(messages) > 1:
        text += f", and {units.count(len(messages) - 1, 'other message')}"
    return text


def gate_counts(timeline: Timeline) -> dict[str, int]:
    """The number of series behind each gate. `recent` narrows them, but never for a loss."""
    first = len(timeline.points) - (timeline.recent or len(timeline.points))
    grown = Kind.SLOWER, Kind.MEMORY
    tally = Tally(
        one
        for one in timeline.tally.findings
        if one.kind not in grown or one.is_new or one.members[0].point >= first
    )
    return tally.gate_counts(HISTORY_GATES) | {"missing": tally.count(*LOSSES)}


def headline(timeline: Timeline) -> str:
    tally, regressions = timeline.tally, timeline.regressions
    counts = [(size, text) for size, text in _counts(timeline) if size]
    told = ", ".join(
        f"{size:,} {'' if index else 'series '}{text}" for index, (size, text) in enumerate(counts)
    )
    new = sum(one.is_new for one in regressions)
    age = f"{new:,} new" if new else "none is new"
    if regressions and new == len(regressions):
        age = "it is new" if new == 1 else "all are new"
    scope = f"{len(timeline.series):,} series over {units.count(len(timeline.points), 'point')}"
    if timeline.disturbed:
        scope += f", {len(timeline.disturbed):,} disturbed"
    unread = tally.count(Kind.UNREAD)
    files = f"{units.count(unread, 'file')} not read" if unread else ""
    return first_line(tally, told, age if regressions else "", files, scope)


def _counts(timeline: Timeline) -> Iterator[tuple[int, str]]:
    """In the order of the answers, so that the first count is the one that gave its words."""
    count = timeline.tally.count
    yield count(Kind.BROKEN), "now throwing"
    yield count(Kind.SLOWER), f"slower{_worst(timeline, Kind.SLOWER)}"
    yield count(Kind.ACCEPTED), "slower but accepted"
    worst = "" if count(Kind.SLOWER) else _worst(timeline, Kind.MEMORY)
    yield count(Kind.MEMORY), f"with more memory{worst}"
    yield count(Kind.MISSING), "missing"
    yield count(Kind.UNTIMED), "no longer timed"
    yield count(Kind.FASTER), "faster"
    yield count(Kind.UNDECIDED), "jumped, which more points have to confirm"
    yield count(Kind.BLIND, Kind.AMBIGUOUS), "with too few points to judge"
    yield count(Kind.UNCONFIRMED_FASTER), "lower in the newest point alone"
    yield count(Kind.ACCEPTED_MEMORY), "with more memory but accepted"
    yield count(Kind.LESS_MEMORY), "with less memory"
    yield timeline.ignored, "ignored by policy"


def _worst(timeline: Timeline, kind: Kind) -> str:
    members: list[Any] = timeline.tally.members(kind)
    if not members:
        return ""
    one = max(members, key=wording.severity)
    names = Names((series.file, series.benchmark) for series in timeline.series)
    name = shorten(wording.series_name(one, names), _LONGEST_NAME)
    lead = "worst: " if len(members) > 1 else ""
    return f" ({lead}{name}, {wording.change_in_words(one)} {wording.since(timeline, one)})"
