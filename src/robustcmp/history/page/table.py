"""The series as the table shows them, each with what happened to it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from robustcmp.findings.names import Names
from robustcmp.history import wording
from robustcmp.history.lookup import short_commit
from robustcmp.history.timeline import Change, Regression, Series, Timeline
from robustcmp.history.wording import change_in_words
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
from robustcmp.support.units import amount

_KINDS = {
    "broken": Badge("BROKEN", Status.SLOW, "now throws", "✕"),
    "up": Badge("SLOWER", Status.SLOW, "still stands"),
    "down": Badge("FASTER", Status.FAST, "still stands"),
    "jump": Badge("JUMP", Status.UNKNOWN, "unconfirmed", "◆"),
    "undone": Badge("UNDONE", Status.AMBG, "came back", "↺"),
    "new": Badge("NEW", Status.AMBG, "too few points", "○"),
    "steady": Badge("STEADY", Status.SAME, "no change found"),
}
_RANKS = {status: rank for rank, status in enumerate(_KINDS)}
_RARE = ("broken", "undone", "new")  # These get a card only where some series has them.
_MEMORY_LABELS = {"up": "MORE", "down": "LESS"}
_LEAST_RATIO = 1e-15  # Memory can fall to nothing.
MARKS = {
    "drift": Mark(Status.AMBG, "It moved gradually."),
    "accepted": Mark(Status.SAME, "A policy accepts this growth, so it trips no gate."),
    "unconfirmed": Mark(Status.UNKNOWN, "The newest point alone shows a jump."),
    "missing": Mark(Status.UNKNOWN, "The newest point lacks it."),
}


@dataclass
class Summary:
    """All that the timeline says of one series."""

    index: int
    series: Series
    changes: list[Change] = field(default_factory=list)
    explained: list[Change] = field(default_factory=list)  # by a new set-up
    jumps: list[Change] = field(default_factory=list)
    breakage: Regression | None = None
    is_missing: bool = False

    @property
    def standing(self) -> list[Change]:
        return [change for change in self.changes if not (change.undone or change.undoes)]

    @property
    def leading(self) -> list[Change]:
        """The changes that give the series its status."""
        return self.standing or self.jumps or [one for one in self.changes if one.undone][-1:]

    @property
    def log_ratio(self) -> float:
        return math.fsum(_log_ratio(change) for change in self.leading)

    @property
    def status(self) -> str:
        if self.breakage:
            return "broken"
        if self.standing:
            return "up" if self.log_ratio > 0 else "down"
        if self.jumps or self.changes:
            return "jump" if self.jumps else "undone"
        return "new" if self.series.noise is None else "steady"


def most_urgent_first(timeline: Timeline) -> list[Summary]:
    summaries = [Summary(index, series) for index, series in enumerate(timeline.series)]
    for change in timeline.changes:
        summaries[change.series].changes.append(change)
    for change in (change for new in timeline.setup_changes for change in new.changes):
        summaries[change.series].explained.append(change)
    for change in timeline.unconfirmed:
        summaries[change.series].jumps.append(change)
    for breakage in timeline.broken:
        summaries[breakage.series].breakage = breakage
    for index in timeline.missing:
        summaries[index].is_missing = True
    return sorted(summaries, key=lambda one: (_RANKS[one.status], -abs(one.log_ratio)))


def kinds_for(timeline: Timeline, counts: Mapping[str, int]) -> dict[str, Badge]:
    kinds = {key: kind for key, kind in _KINDS.items() if key not in _RARE or counts.get(key)}
    if any(change.metric for change in timeline.changes):
        kinds["up"] = kinds["up"]._replace(meaning="or more memory")
        kinds["down"] = kinds["down"]._replace(meaning="or less memory")
    return kinds


def series_records(
    timeline: Timeline, summaries: Sequence[Summary], names: Names
) -> list[dict[str, Any]]:
    every = [one.series for one in summaries]
    has_devices = len({series.device for series in every} - {None}) > 1
    keys = link_keys(
        (one.file, one.benchmark, one.state, one.occurrence, one.device, one.metric)
        for one in every
    )
    ranks = ranks_of([_name_order(series) for series in every])

    def record(summary: Summary, key: str, rank: int) -> dict[str, Any]:
        series, newest = summary.series, _newest(summary.series)
        since = _since(summary)
        return {
            "key": key,
            "status": summary.status,
            "label": _MEMORY_LABELS.get(summary.status) if series.metric else None,
            "name": rank,
            "benchmark": plain(names.whole((series.file, series.benchmark))),
            "axes": plain(series.title.removeprefix(series.benchmark).strip()),
            "place": plain(series.device or "CPU") if has_devices else "",
            "source": tuple(
                plain(one) for one in (series.file, series.benchmark, series.device) if one
            ),
            "marks": _marks(summary),
            "isMemory": series.metric is not None,
            "noise": short(series.noise),
            "margin": short(series.margin),
            "newest": short(newest),
            "newestText": _amount(series, newest),
            "change": short(summary.log_ratio) if summary.leading else None,
            "changeText": _change_text(summary),
            "since": since,
            "sinceText": "" if since is None else plain(wording.point_name(timeline, since)),
            "brokenFrom": summary.breakage.point if summary.breakage else None,
            "moves": tuple(sorted(_moves(timeline, summary))),
            "fault": plain(summary.breakage.message or "") if summary.breakage else "",
        }

    return list(map(record, summaries, keys, ranks))


def _log_ratio(change: Change) -> float:
    return math.log(max(1 + change.change, _LEAST_RATIO))


def _name_order(series: Series) -> tuple[Any, ...]:
    place = series.file, series.benchmark, series.device or "", series.metric or ""
    return *map(natural_order, place), [value_order(value) for value in series.axes.values()]


def _newest(series: Series) -> float | None:
    measured = series.values[~np.isnan(series.values)]
    return float(measured[-1]) if measured.size else None


def _amount(series: Series, value: float | None) -> str:
    return amount(value, BYTES) if series.metric else units.duration(value)


def _since(summary: Summary) -> int | None:
    """The point of the breakage, or of the largest change."""
    if summary.breakage:
        return summary.breakage.point
    if not summary.leading:
        return None
    return max(summary.leading, key=lambda change: abs(_log_ratio(change))).point


def _marks(summary: Summary) -> tuple[str, ...]:
    applies = {
        "drift": any(change.kind == "drift" for change in summary.changes),
        "accepted": any(change.accepted for change in summary.leading),
        "unconfirmed": summary.jumps and summary.status != "jump",
        "missing": summary.is_missing,
    }
    return tuple(mark for mark in MARKS if applies[mark])


def _change_text(summary: Summary) -> str:
    leading = summary.leading
    if len(leading) <= 1:
        return wording.change_text(leading[0]) if leading else ""
    net = math.expm1(summary.log_ratio)
    size = units.percent(net, "+z.1f") if summary.series.metric else units.change_in_words(net)
    return f"{size} [in {len(leading):,} changes]"


def _moves(timeline: Timeline, summary: Summary) -> Iterator[tuple[Any, ...]]:
    """Each change as the fields that `moveOf` in main.js names."""
    groups = {"confirmed": summary.changes, "setup": summary.explained, "jump": summary.jumps}
    for group, changes in groups.items():
        for change in changes:
            is_standing = group == "confirmed" and not (change.undone or change.undoes)
            tone = Status.UNKNOWN if group == "jump" else Status.AMBG
            if is_standing:
                tone = Status.SLOW if change.change > 0 else Status.FAST
            places = change.point, change.from_point, change.to_point
            sentence = plain(_sentence(timeline, summary.series, change, group))
            yield (
                *places,
                change.kind,
                group,
                tone.name,
                change_in_words(change),
                sentence,
            )


def _sentence(timeline: Timeline, series: Series, change: Change, group: str) -> str:
    first, at, last = (
        wording.point_name(timeline, index)
        for index in (change.from_point, change.point, change.to_point)
    )
    when = f"at {at}" if change.kind == "step" else f"as a drift from {first} to {last}"
    levels = f"{_amount(series, change.before)} → {_amount(series, change.after)}"
    sentences = [f"{wording.change_text(change)} {when}: {levels}"]
    if change.from_commit and change.to_commit and change.from_commit != change.to_commit:
        sentences.append(
            f"Commits {short_commit(change.from_commit)}..{short_commit(change.to_commit)}"
        )
    notes = {
        "Since undone": change.undone,
        "Back to the earlier level": change.undoes,
        "It came with a new set-up, so it is no regression": group == "setup",
        "Unconfirmed: only the newest point shows it": group == "jump",
        f"Accepted: {change.policy_reason or 'a policy allows it'}": change.accepted,
    }
    return ". ".join([*sentences, *(note for note, applies in notes.items() if applies)]) + "."


# Of a float's 23 bits of fraction this many are dropped. The rest give a value to within 0.004%.
_DROPPED_BITS = 9


def packed_values(series: Sequence[Floats]) -> str:
    """The three upper bytes of each value as a 32-bit float, with like bytes together.

    Neighbouring values share their first bytes, so a year of 10,000 series takes a few megabytes.
    """
    bits = np.array(series, np.float32).ravel().view(np.uint32)
    rounded = (bits + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS << _DROPPED_BITS
    return deflated(
        b"".join((rounded >> shift).astype(np.uint8).tobytes() for shift in (24, 16, 8))
    )
