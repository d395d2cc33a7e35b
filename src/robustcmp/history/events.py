"""Changes that share a point, or a stretch of points, as one finding each."""

import math
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from robustcmp.findings.names import Names, Place
from robustcmp.findings.patterns import Grid, Item, Pattern, grids_of, patterns_in
from robustcmp.history.series.segments import Flags
from robustcmp.history.timeline import Change, Event, Series, Subject
from robustcmp.support import units
from robustcmp.support.escaping import shorten
from robustcmp.support.frozen import FrozenDict

_LONGEST_REASON = 120
_Group = tuple[Place, str | None, str | None]  # a benchmark, a GPU model and a metric


def _group_of(subject: Subject) -> _Group:
    return (subject.file, subject.benchmark), subject.device, subject.metric


def _item(series: Series) -> Item:
    return Item(series.file, series.benchmark, series.axes, series.axis_labels)


class Describer:
    """Puts changes into the few lines that `compare` would give them."""

    def __init__(self, series: Sequence[Series]) -> None:
        self._series = series
        self.names = Names((one.file, one.benchmark) for one in series)
        self.has_several_models = len({one.device for one in series} - {None}) > 1
        self._varying: dict[_Group, set[str]] = {}  # the axes that have several values
        self._peers: dict[_Group, list[int]] = {}
        self._gaps: dict[_Group, Flags] = {}  # a row for each peer, and a column for each point
        # Each group keeps its latest grids, with the series that they leave out.
        self._grids: dict[_Group, tuple[set[int], list[Grid]]] = {}
        for index, one in enumerate(series):
            self._peers.setdefault(_group_of(one), []).append(index)

    def lines(self, changes: Sequence[Change]) -> tuple[str, ...]:
        """Slower before more memory, then the improvements, then what policies accept."""
        groups: dict[tuple[bool, bool, str, str, str], list[Change]] = {}
        for one in changes:
            model = one.device if self.has_several_models else None
            reason = one.policy_reason if one.accepted else None
            key = one.accepted, one.change < 0, one.metric or "", model or "", reason or ""
            groups.setdefault(key, []).append(one)
        return tuple(line for key in sorted(groups) for line in self._lines(groups[key]))

    def _patterns(self, changes: Sequence[Change]) -> list[Pattern]:
        """A state that changed alone needs no search for a condition, which saves most of them."""
        groups: dict[_Group, list[Change]] = {}
        for one in changes:
            groups.setdefault(_group_of(one), []).append(one)
        alone = [self._alone(own[0]) for own in groups.values() if len(own) == 1]
        spellings = Counter(pattern.words for pattern in alone)
        alone = [pattern for pattern in alone if spellings[pattern.words] == 1 and pattern.words]
        described = {pattern.places[0] for pattern in alone}
        sizes, point = {one.series: one.change for one in changes}, changes[0].point
        searched = (key for key in groups if key[0] not in described)
        grids = [grid for key in searched for grid in self._grids_at(key, point, groups[key])]
        return sorted([*patterns_in(grids, sizes), *alone], key=lambda pattern: -pattern.size)

    def _grids_at(self, key: _Group, point: int, changed: Sequence[Change]) -> list[Grid]:
        """A series without a value at this point neither counts nor contradicts."""
        peers = self._peers[key]
        if key not in self._gaps:
            self._gaps[key] = np.isnan([self._series[index].values for index in peers])
        absent = {peers[row] for row in self._gaps[key][:, point].nonzero()[0]}
        absent -= {one.series for one in changed}
        if key not in self._grids or self._grids[key][0] != absent:
            items = {index: _item(self._series[index]) for index in peers if index not in absent}
            self._grids[key] = absent, grids_of(items)
        return self._grids[key][1]

    def _alone(self, change: Change) -> Pattern:
        key = _group_of(change)
        if key not in self._varying:
            values = {item for n in self._peers[key] for item in self._series[n].axes.items()}
            counts = Counter(name for name, _ in values)
            self._varying[key] = {name for name, count in counts.items() if count > 1}
        names = [name for name in change.axes if name in self._varying[key]]
        return Pattern(
            places=(key[0],),
            condition=FrozenDict({name: (change.axes[name],) for name in names}),
            words=", ".join(f"{name}={change.axis_labels[name]}" for name in names),
            members=(change.series,),
            changes=(change.change,),
            doubtful=0,
            exceptions=(),
        )

    def _lines(self, changes: Sequence[Change]) -> Iterator[str]:
        first = changes[0]
        for pattern in self._patterns(changes):
            ends = pattern.changes[0], pattern.changes[-1]
            what = units.change_range(*ends)
            if first.metric:
                what = f"{first.metric} {units.percent_range(*ends)}"
            if self.has_several_models and first.device:
                what += f" on {first.device}"
            if first.accepted:
                reason = first.policy_reason
                what += (
                    f", accepted: {shorten(reason, _LONGEST_REASON)}" if reason else ", accepted"
                )
            yield pattern.text(self.names, what, "state")


def find_events(changes: Sequence[Change], series: Sequence[Series]) -> tuple[Event, ...]:
    """`changes` are in order of their points."""
    steps: dict[int, list[int]] = {}
    drifts: list[list[int]] = []
    for place, change in enumerate(changes):
        if change.kind == "step":
            steps.setdefault(change.point, []).append(place)
        elif twins := next((own for own in drifts if _overlap(changes[own[0]], change)), None):
            twins.append(place)
        else:
            drifts.append([place])
    describer = Describer(series)
    events = [_event(places, changes, describer) for places in (*steps.values(), *drifts)]
    return tuple(sorted(events, key=lambda event: (-event.to_point, event.kind != "step")))


def _overlap(one: Change, other: Change) -> bool:
    """Whether two drifts share at least half of the stretch that they cover together."""
    starts, ends = (one.from_point, other.from_point), (one.to_point, other.to_point)
    return 2 * (min(ends) - max(starts)) >= max(ends) - min(starts)


def _event(places: list[int], changes: Sequence[Change], describer: Describer) -> Event:
    own = [changes[place] for place in places]
    # Steps that share a point have one cause, which the clearest of them dates best.
    earliest, latest = (max, min) if own[0].kind == "step" else (min, max)
    start = earliest(own, key=lambda change: change.from_point)
    end = latest(own, key=lambda change: change.to_point)
    return Event(
        kind=own[0].kind,
        point=own[0].point,
        from_point=start.from_point,
        to_point=end.to_point,
        from_commit=start.from_commit,
        to_commit=end.to_commit,
        changes=tuple(places),
        descriptions=describer.lines(own),
        undone=all(change.undone for change in own),
        bisect=_bisect(own, start.from_commit, end.to_commit),
    )


def _bisect(changes: Sequence[Change], good: str | None, bad: str | None) -> str | None:
    """A drift has no one culprit, and bisecting follows times."""
    times = [change for change in changes if change.metric is None and change.kind == "step"]
    if not times or not good or not bad or good == bad:
        return None
    worst = max(times, key=severity)
    commits = shlex.join(short_commit(commit) for commit in (good, bad))
    option = "--benchmark=" if worst.benchmark.startswith("-") else "-b "
    return (
        f'robustcmp bisect {commits} --build "$BUILD" --command "$PROGRAM" --out hunt '
        f"{option}{shlex.quote(worst.benchmark)}"
    )


def severity(change: Change) -> tuple[bool, float]:
    """Any growth ranks above any improvement, and halving equals doubling."""
    return change.change > 0, abs(math.log(change.after / change.before))


def short_commit(commit: str) -> str:
    is_hash = len(commit) >= 40 and set(commit) <= set("0123456789abcdef")
    return commit[:10] if is_hash else commit
