"""Changes that share a point, or a stretch of points, as one finding each."""

import math
import shlex
from collections.abc import Iterator, Sequence

from robustcmp.conclusions.names import Names, Place
from robustcmp.conclusions.patterns import Item, Role, find_patterns
from robustcmp.support import units
from robustcmp.support.escaping import shorten
from robustcmp.trends.timeline import Change, Event, Series

_LONGEST_REASON = 120


class Describer:
    """Puts changes into the few lines that `compare` would give them."""

    def __init__(self, series: Sequence[Series]) -> None:
        self._series = series
        self.names = Names((one.file, one.benchmark) for one in series)
        self.has_several_models = len({one.device for one in series} - {None}) > 1
        self._peers: dict[tuple[Place, str | None, str | None], list[int]] = {}
        for index, one in enumerate(series):
            key = (one.file, one.benchmark), one.device, one.metric
            self._peers.setdefault(key, []).append(index)

    def lines(self, changes: Sequence[Change]) -> tuple[str, ...]:
        """Slower before more memory, then the improvements, then what policies accept."""
        groups: dict[tuple[bool, bool, str, str, str], list[Change]] = {}
        for one in changes:
            model = one.device if self.has_several_models else None
            reason = one.policy_reason if one.accepted else None
            key = one.accepted, one.change < 0, one.metric or "", model or "", reason or ""
            groups.setdefault(key, []).append(one)
        return tuple(line for key in sorted(groups) for line in self._lines(groups[key]))

    def _lines(self, changes: Sequence[Change]) -> Iterator[str]:
        first = changes[0]
        sizes = {one.series: one.change for one in changes}
        keys = dict.fromkeys(((one.file, one.benchmark), one.device, one.metric) for one in changes)
        population = []
        for index in (index for key in keys for index in self._peers[key]):
            one = self._series[index]
            role = Role.UNKNOWN if math.isnan(one.values[first.point]) else Role.UNCHANGED
            role = Role.CHANGED if index in sizes else role
            item = Item(one.file, one.benchmark, one.axes, one.axis_labels, role, sizes.get(index))
            population.append(item)
        for pattern in find_patterns(population):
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
    worst = max(times, key=lambda change: (change.change > 0, abs(math.log1p(change.change))))
    commits = shlex.join(short_commit(commit) for commit in (good, bad))
    option = "--benchmark=" if worst.benchmark.startswith("-") else "-b "
    return (
        f'robustcmp bisect {commits} --build "$BUILD" --command "$PROGRAM" --out hunt '
        f"{option}{shlex.quote(worst.benchmark)}"
    )


def short_commit(commit: str) -> str:
    is_hash = len(commit) >= 40 and set(commit) <= set("0123456789abcdef")
    return commit[:10] if is_hash else commit
