"""The page of a history: the answer and the findings by night, then every series."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from robustcmp.compare.displays.captions import joined, margin_caption
from robustcmp.findings.names import Names
from robustcmp.history import wording
from robustcmp.history.findings import headline
from robustcmp.history.page import table
from robustcmp.history.page.findings import (
    finding_keys,
    finding_record,
    findings_of,
)
from robustcmp.history.page.table import packed_values
from robustcmp.history.timeline import Timeline
from robustcmp.history.wording import series_name
from robustcmp.model.points import Point
from robustcmp.output.page import render_page
from robustcmp.output.page.data import columns, link_keys
from robustcmp.support import units
from robustcmp.support.escaping import plain, shorten

_SCRIPTS = ("values.js", "frame.js", "charts.js", "overview.js", "main.js")
_LONGEST_TICK = 24
_LONGEST_LIST = 200


def history_page(timeline: Timeline, *, dark: bool = False) -> str:
    names = Names((one.file, one.benchmark) for one in timeline.series)
    summaries = table.most_urgent_first(timeline)
    places = {one.index: place for place, one in enumerate(summaries)}
    found = findings_of(timeline, names)
    findings = list(zip(found, finding_keys(timeline, found), strict=True))
    counts = Counter(one.status for one in summaries)
    kinds = table.kinds_for(timeline, counts)
    data = {
        "statuses": {key: kind.for_script() for key, kind in kinds.items()},
        "marks": {name: mark.for_script() for name, mark in table.MARKS.items()},
        "findings": [finding_record(one, key, places) for one, key in findings],
        "points": columns(list(_points(timeline))),
        "series": columns(table.series_records(timeline, summaries, names)),
        "values": packed_values([one.series.values for one in summaries]),
        "levels": packed_values([one.series.levels for one in summaries]),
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
        findings=[one._asdict() | {"badge": one.kind, "key": key} for one, key in findings],
        setting=_setting(timeline),
        missing=[series_name(timeline.series[index], names) for index in timeline.missing],
        not_the_code=_not_the_code(timeline),
        cards=[(key, badge, counts[key]) for key, badge in kinds.items()],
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


def _not_the_code(timeline: Timeline) -> tuple[str, list[str]]:
    """The title and the sentences of the notice on disturbed points and new set-ups."""
    disturbed = [(one.point, wording.disturbance_text(timeline, one)) for one in timeline.disturbed]
    setups = [(new.point, wording.setup_text(timeline, new)) for new in timeline.setup_changes]
    sizes = (len(disturbed), "disturbed point"), (len(setups), "new set-up")
    title = " and ".join(units.count(size, noun) for size, noun in sizes if size)
    return title, [sentence for _, sentence in sorted(disturbed + setups, reverse=True)]
