"""The page of a history: the answer and what is open, then what happened, and every series."""

from collections.abc import Iterator
from typing import Any

from robustcmp.compare.displays.captions import joined, margin_caption
from robustcmp.history import wording
from robustcmp.history.findings import headline
from robustcmp.history.page import table
from robustcmp.history.page.findings import log_entries, open_findings
from robustcmp.history.timeline import Timeline
from robustcmp.model.points import Point
from robustcmp.output.page import cards_of, render_page
from robustcmp.output.page.data import columns, link_keys
from robustcmp.support.escaping import plain, shorten

_SCRIPTS = ("values.js", "frame.js", "charts.js", "overview.js", "main.js")
_LONGEST_TICK = 24
_LONGEST_LIST = 200


def history_page(timeline: Timeline, *, dark: bool = False) -> str:
    rows = table.most_urgent_first(timeline)
    row_of = {row.index: number for number, row in enumerate(rows)}
    findings, log = open_findings(timeline), log_entries(timeline)
    data = {
        "statuses": {kind: badge.for_script() for kind, badge in table.BADGES.items()},
        "marks": {name: mark.for_script() for name, mark in table.MARKS.items()},
        "findings": [entry.for_script(row_of) for entry in (*findings, *log) if entry.members],
        "notes": [
            {
                "point": note.point,
                "text": plain(f"{'Accepted' if note.accepts else 'Note'}: {note.text}"),
                "items": note.series and [row_of[index] for index in note.series],
            }
            for note in timeline.notes
        ],
        "points": columns(list(_points(timeline))),
        "series": columns(table.series_records(timeline, rows)),
        "values": table.packed_values([row.series.values for row in rows]),
        "levels": table.packed_values([row.series.levels for row in rows]),
    }
    return render_page(
        __name__,
        _SCRIPTS,
        answer=timeline.tally.answer,
        headline=headline(timeline),
        tone=timeline.tally.tone,
        data=data,
        dark=dark,
        timeline=timeline,
        findings=findings,
        log=log,
        setting=_setting(timeline),
        cards=cards_of(table.BADGES, [row.kind for row in rows], table.USUAL_KINDS),
    )


def _points(timeline: Timeline) -> Iterator[dict[str, Any]]:
    points = timeline.points
    disturbed = {one.point: wording.disturbance_text(timeline, one) for one in timeline.disturbed}
    setups: dict[int, list[str]] = {}
    for new in timeline.setup_changes:
        setups.setdefault(new.point, []).append(wording.setup_text(timeline, new))
    days = {point.date and point.date.date() for point in points}
    has_days = None not in days and 2 * len(days) > len(points)
    keys = link_keys((point.label, point.machine) for point in points)
    for index, (point, key) in enumerate(zip(points, keys, strict=True)):
        time = f"{point.date:%Y-%m-%d %H:%M} UTC" if point.date else None
        yield {
            "key": key,
            "label": plain(point.label),
            "tick": f"{point.date:%Y-%m-%d}" if has_days else _tick(point),
            "commit": plain(point.commit or ""),
            "place": plain(joined([time, point.machine])),
            "disturbance": plain(disturbed.get(index, "")),
            "setup": plain(" ".join(setups.get(index, ()))),
        }


def _tick(point: Point) -> str:
    """Labels that are paths differ at their ends."""
    return shorten(plain(point.label)[::-1], _LONGEST_TICK)[::-1]


def _setting(timeline: Timeline) -> dict[str, str]:
    points, settings = timeline.points, timeline.settings
    machines = dict.fromkeys(point.machine for point in points if point.machine)
    devices = dict.fromkeys(name for point in points for name in point.devices)
    ends = dict.fromkeys(point.label for point in (*points[:1], *points[-1:]))
    timing = f"{settings.timing} timing" if settings.timing != "gpu" else None
    return {
        "Points": " to ".join(ends),
        "Ran on": joined(shorten(", ".join(one), _LONGEST_LIST) for one in (machines, devices)),
        "Judged by": joined([timing, margin_caption(settings)]),
    }
