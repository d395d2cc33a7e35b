"""The series as the table shows them, each with what is open and what happened to it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from robustcmp.findings.finding import Kind
from robustcmp.findings.names import Names
from robustcmp.history import wording
from robustcmp.history.advice import state_filters
from robustcmp.history.changes import can_be_bisected
from robustcmp.history.lookup import short_commit
from robustcmp.history.timeline import Change, Regression, Series, SeriesName, Timeline
from robustcmp.model.measurements import BYTES, Floats
from robustcmp.model.rows import Status
from robustcmp.output.page import Badge, Mark
from robustcmp.output.page.data import (
    deflated,
    link_keys,
    natural_order,
    ranks_of,
    short,
    value_order,
)
from robustcmp.support import units
from robustcmp.support.escaping import plain

# Each series is of one of these kinds, which are listed most urgent first. They have the words of
# the headline, so that the two count alike.
BADGES = {
    kind: Badge(label, kind.tone, meaning, symbol)
    for kind, label, meaning, symbol in (
        (Kind.BROKEN, "BROKEN", "now throwing", "✕"),
        (Kind.SLOWER, "SLOWER", "still open", None),
        (Kind.MEMORY, "MORE", "more memory", None),
        (Kind.MISSING, "MISSING", "still open", None),
        (Kind.UNTIMED, "UNTIMED", "no longer timed", None),
        (Kind.UNDECIDED, "JUMPED", "to be confirmed", None),
        (Kind.ACCEPTED, "SLOWER", "but accepted", "▲"),
        (Kind.ACCEPTED_MEMORY, "MORE", "but accepted", "▲"),
        (Kind.FASTER, "FASTER", "than before", None),
        (Kind.LESS_MEMORY, "LESS", "less memory", None),
        (Kind.UNCONFIRMED_FASTER, "LOWER", "seen once", "▼"),
        (Kind.BLIND, "YOUNG", "too few points", "○"),
        (Kind.SAME, "STEADY", "no change found", None),
        (Kind.NEVER_TIMED, "ENDED", "no longer run", None),
    )
}
USUAL_KINDS = Kind.SLOWER, Kind.FASTER, Kind.SAME  # These always have a card.
MARKS = {
    "new": Mark(Status.SLOW, "It arose or grew with the newest point."),
    "seen once": Mark(Status.UNKNOWN, "Too few points show a jump yet."),
    "drift": Mark(Status.AMBG, "It moved gradually."),
    "came back": Mark(Status.AMBG, "A change was later undone."),
    "accepted": Mark(Status.SAME, "A note or a policy accepts a growth, so it trips no gate."),
    "other machine": Mark(Status.UNKNOWN, "It moved when the machine changed."),
    "other version": Mark(Status.UNKNOWN, "It moved when the benchmark tool changed."),
}
_LEAST_RATIO = 1e-15  # Memory can fall to nothing.
# Of a float's 23 bits of fraction this many are dropped. The rest give a value to within 0.004%.
_DROPPED_BITS = 9


@dataclass
class SeriesRow:
    """All that the timeline says of one series."""

    index: int
    series: Series
    kind: Kind = Kind.SAME
    regression: Regression | None = None
    changes: list[Change] = field(default_factory=list)
    jumps: list[Change] = field(default_factory=list)  # Only the newest point shows these.
    excused: list[Change] = field(default_factory=list)  # A new set-up explains these.
    setups: set[str] = field(default_factory=set)  # It moved with set-ups of these kinds.

    @property
    def leading(self) -> Sequence[Change | Regression]:
        """What gives the series its kind."""
        if self.regression:
            return [self.regression]
        if self.kind in (Kind.UNDECIDED, Kind.UNCONFIRMED_FASTER):
            return self.jumps[-1:]
        if self.kind in (Kind.ACCEPTED, Kind.ACCEPTED_MEMORY, Kind.FASTER, Kind.LESS_MEMORY):
            return [change for change in self.changes if not (change.undone or change.undoes)]
        return []


def most_urgent_first(timeline: Timeline) -> list[SeriesRow]:
    rows = [SeriesRow(index, series) for index, series in enumerate(timeline.series)]
    by_series = {id(row.series): row for row in rows}
    for finding in timeline.tally.findings:
        for one in finding.members:
            if isinstance(one, Regression):
                rows[one.series].kind, rows[one.series].regression = finding.kind, one
            elif isinstance(one, Series):
                is_young = finding.kind is Kind.AMBIGUOUS
                by_series[id(one)].kind = Kind.BLIND if is_young else finding.kind
    for change in timeline.changes:
        rows[change.series].changes.append(change)
    for change in timeline.unconfirmed:
        rows[change.series].jumps.append(change)
    levels = np.array([series.levels for series in timeline.series])
    margins = np.array([series.margin for series in timeline.series])
    for new in timeline.setup_changes:
        for change in new.changes:
            rows[change.series].excused.append(change)
        for index in _moved_at(new.point, levels, margins):
            rows[index].setups.add(new.kind)
    ranks = {kind: rank for rank, kind in enumerate(BADGES)}
    return sorted(rows, key=lambda row: (ranks[row.kind], -abs(_log_ratio(row.leading))))


def _moved_at(point: int, levels: Floats, margins: Floats) -> list[int]:
    """The series whose level differs from their previous one, if only by a machine's offset."""
    if not point:
        return []
    previous = point - 1 - np.isnan(levels[:, point - 1 :: -1]).argmin(axis=1)
    before = levels[np.arange(len(levels)), previous]
    return np.flatnonzero(np.abs(levels[:, point] - before) > margins * before).tolist()


def series_records(timeline: Timeline, rows: Sequence[SeriesRow]) -> list[dict[str, Any]]:
    every = [row.series for row in rows]
    names = Names((one.file, one.benchmark) for one in every)
    has_devices = len({series.device for series in every} - {None}) > 1
    keys = link_keys(
        (one.file, one.benchmark, one.state, one.occurrence, one.device, one.metric)
        for one in every
    )

    def record(row: SeriesRow, key: str, rank: int) -> dict[str, Any]:
        series, regression = row.series, row.regression
        place = has_devices and (series.device or "CPU"), regression and regression.machine
        source = series.file, series.benchmark, series.device
        return {
            "key": key,
            "status": row.kind,
            "name": rank,
            "benchmark": plain(names.whole((series.file, series.benchmark))),
            "axes": plain(series.title.removeprefix(series.benchmark).strip()),
            "place": plain(" on ".join(part for part in place if part)),
            "source": tuple(map(plain, filter(None, source))),
            "marks": _marks(row),
            "isMemory": series.metric is not None,
            "noise": short(series.noise),
            "margin": short(series.margin),
            "brokenFrom": regression.point if regression and row.kind is Kind.BROKEN else None,
            "verdict": tuple(map(plain, _verdict(timeline, regression) if regression else ())),
            "commands": tuple(map(plain, _commands(regression))),
            "moves": tuple(sorted(_moves(timeline, row))),
            **_numbers(timeline, row),
        }

    return list(map(record, rows, keys, ranks_of(list(map(_name_order, every)))))


def numbers_of(timeline: Timeline, one: Change | Regression, tone: Status) -> dict[str, Any]:
    """The cells of a row that shows this change."""
    step = one if isinstance(one, Change) else one.step or one
    if tone in (Status.SLOW, Status.FAST) and one.change is not None:
        tone = Status.SLOW if one.change > 0 else Status.FAST
    return {
        "before": short(one.before),
        "beforeText": "" if one.before is None else _amount(one, one.before),
        "after": short(one.after),
        "afterText": "" if one.after is None else _amount(one, one.after),
        "change": None if one.change is None else short(_log_ratio([one])),
        "changeText": wording.change_text(one),
        "changeTone": tone.name,
        "fault": plain(one.message or "") if isinstance(one, Regression) else "",
        "since": step.point,
        "sinceText": plain(wording.point_name(timeline, step.point)),
    }


def _numbers(timeline: Timeline, row: SeriesRow) -> dict[str, Any]:
    """Several changes show as their sum, at the point of the largest. Without any, the level."""
    series, leading = row.series, row.leading
    if not leading:
        levels = series.levels[~np.isnan(series.levels)]
        level = float(levels[-1]) if levels.size else None
        empty = dict.fromkeys(("beforeText", "changeText", "changeTone", "fault", "sinceText"), "")
        unknown = dict.fromkeys(("before", "change", "since"))
        return {**empty, **unknown, "after": short(level), "afterText": _amount(series, level)}
    largest = max(leading, key=lambda one: abs(_log_ratio([one])))
    numbers = numbers_of(timeline, largest, row.kind.tone)
    if len(leading) > 1:
        net, after = _log_ratio(leading), leading[-1].after or 0
        before, change = after * math.exp(-net), math.expm1(net)
        size = units.percent(change, "+z.1f") if series.metric else units.change_in_words(change)
        numbers |= {
            "before": short(before),
            "beforeText": _amount(series, before),
            "after": short(after),
            "afterText": _amount(series, after),
            "change": short(net),
            "changeText": f"{size} [in {len(leading):,} changes]",
            "changeTone": row.kind.tone.name,
        }
    return numbers


def _log_ratio(changes: Sequence[Change | Regression]) -> float:
    return math.fsum(math.log(max(1 + (one.change or 0), _LEAST_RATIO)) for one in changes)


def _name_order(series: Series) -> tuple[Any, ...]:
    names = series.file, series.benchmark, series.device or "", series.metric or ""
    return *map(natural_order, names), [value_order(value) for value in series.axes.values()]


def _amount(subject: SeriesName, value: float | None) -> str:
    return units.amount(value, BYTES) if subject.metric else units.duration(value)


def _marks(row: SeriesRow) -> tuple[str, ...]:
    applies = {
        "new": row.regression and row.regression.is_new,
        "seen once": row.jumps and row.kind is not Kind.UNCONFIRMED_FASTER,
        "drift": any(change.kind == "drift" for change in row.changes),
        "came back": not row.leading and any(change.undone for change in row.changes),
        "accepted": any(change.accepted and not change.undone for change in row.changes),
        "other machine": "machine" in row.setups,
        "other version": "version" in row.setups,
    }
    return tuple(mark for mark in MARKS if applies[mark])


def _verdict(timeline: Timeline, one: Regression) -> list[str]:
    """The sentences that an open series starts with."""
    since = wording.since(timeline, one) + (f" on {one.machine}" if one.machine else "")
    if one.change is None:
        what = {Kind.BROKEN: "Throws", Kind.MISSING: "Missing"}.get(one.kind, "Not timed")
        first = f"{what} {since}: {one.message}" if one.message else f"{what} {since}."
    else:
        gap = f"{wording.change_text(one)} against its best level, {_amount(one, one.before)}"
        first = f"Open {since}: {gap}."
    return [first, *wording.remarks(timeline, one, is_renamed=bool(one.rename))]


def _commands(one: Regression | None) -> list[str]:
    return list(filter(None, (one.rename, one.bisect, one.accept))) if one else []


def tone_of(change: Change) -> Status:
    if change.undone or change.undoes:
        return Status.AMBG
    if change.change < 0:
        return Status.FAST
    return Status.UNKNOWN if change.accepted else Status.SLOW


def _moves(timeline: Timeline, row: SeriesRow) -> Iterator[tuple[Any, ...]]:
    """Each change as the fields that `moveOf` in main.js names."""
    for changes, tone, suffix, remark in (
        (row.changes, None, "", None),
        (row.excused, Status.AMBG, "", "A new set-up explains it, so it is no regression"),
        (row.jumps, Status.UNKNOWN, "?", "Too few points show it yet"),
    ):
        for change in changes:
            commits, filters = (change.from_commit, change.to_commit), state_filters(change)
            can_bisect = can_be_bisected(change) and changes is not row.excused
            yield (
                *(change.point, change.from_point, change.to_point, change.kind),
                (tone or tone_of(change)).name,
                wording.change_in_words(change) + suffix,
                plain(_sentence(timeline, change, remark)),
                plain((can_bisect and timeline.advice.bisect(*commits, filters)) or ""),
            )


def _sentence(timeline: Timeline, change: Change, remark: str | None) -> str:
    first, at, last = (
        wording.point_name(timeline, index)
        for index in (change.from_point, change.point, change.to_point)
    )
    when = f"at {at}" if change.kind == "step" else f"as a drift from {first} to {last}"
    where = f", only on {change.machine}" if change.machine else ""
    levels = f"{_amount(change, change.before)} → {_amount(change, change.after)}"
    commits = change.from_commit, change.to_commit
    is_range = all(commits) and change.from_commit != change.to_commit
    sentences = (
        f"{wording.change_text(change)} {when}{where}: {levels}",
        is_range and f"Commits {'..'.join(short_commit(one or '') for one in commits)}",
        change.undone and not change.undoes and "Since undone",
        change.undoes and "Back to the earlier level",
        remark,
        change.accepted and ": ".join(filter(None, ("Accepted", change.policy_reason))),
    )
    return ". ".join(sentence for sentence in sentences if sentence) + "."


def packed_values(series: Sequence[Floats]) -> str:
    """The three upper bytes of each value as a 32-bit float, with like bytes together.

    Neighbouring values share their first bytes, so a year of 10,000 series takes a few megabytes.
    """
    bits = np.array(series, np.float32).ravel().view(np.uint32)
    rounded = (bits + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS << _DROPPED_BITS
    return deflated(
        b"".join((rounded >> shift).astype(np.uint8).tobytes() for shift in (24, 16, 8))
    )
