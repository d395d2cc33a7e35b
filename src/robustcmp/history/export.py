"""A history as JSON, and as a table."""

import math
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from robustcmp._version import __version__
from robustcmp.history.findings import headline
from robustcmp.history.timeline import Change, Series, Timeline
from robustcmp.model.measurements import Floats
from robustcmp.support.escaping import json_text
from robustcmp.support.formats import Format, to_plain

if TYPE_CHECKING:
    import pandas

HISTORY_REPORT: Format[None] = Format("robustcmp-history-report", 2, "history report")
_PARTS = (
    *("points", "regressions", "changes", "findings", "unconfirmed", "disturbed", "setup_changes"),
    *("notes", "broken", "missing", "ignored", "recent", "settings", "warnings", "errors"),
)


def to_json(timeline: Timeline) -> str:
    document: dict[str, Any] = {"robustcmp_version": __version__}
    document |= {"answer": timeline.tally.answer, "headline": headline(timeline)}
    document |= {name: to_plain(getattr(timeline, name)) for name in _PARTS}
    for point in document["points"]:
        point["date"] = point["date"] and point["date"].isoformat()
    # Each series is turned into text by itself, as all may hold millions of values.
    series = ",\n".join(json_text(_series(one)) for one in timeline.series)
    head = HISTORY_REPORT.to_json(document).removesuffix("\n}\n")
    return f'{head},\n "series": [\n{series}\n ]\n}}\n'


def _series(series: Series) -> dict[str, Any]:
    return series.names() | {
        "noise": series.noise,
        "margin": series.margin,
        "values": _numbers(series.values),
        "levels": _numbers(series.levels),
    }


def _numbers(values: Floats) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]


def changes_frame(timeline: Timeline) -> "pandas.DataFrame":
    import pandas

    columns = [*(part.name for part in fields(Change)), "label", "date"]
    rows = [
        to_plain(one) | {name: getattr(timeline.points[one.point], name) for name in columns[-2:]}
        for one in timeline.changes
    ]
    return pandas.DataFrame(rows, columns=columns)


def values_frame(timeline: Timeline) -> "pandas.DataFrame":
    import pandas

    values = np.array([one.values for one in timeline.series])
    levels = np.array([one.levels for one in timeline.series])
    rows, columns = np.nonzero(~np.isnan(values))
    subjects = pandas.DataFrame([one.names() for one in timeline.series]).rename_axis("series")
    points = pandas.DataFrame(map(to_plain, timeline.points)).rename_axis("point")
    points["disturbed"] = points.index.isin([one.point for one in timeline.disturbed])
    parts = [subjects.iloc[rows].reset_index(), points.iloc[columns].reset_index()]
    frame = pandas.concat(parts, axis=1)
    return frame.assign(value=values[rows, columns], level=levels[rows, columns])
