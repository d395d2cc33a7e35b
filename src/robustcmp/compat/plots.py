"""An outcome as the legacy rule sees it, for the legacy command's plots."""

from dataclasses import replace

from robustcmp.compare.displays.cells import legacy_change
from robustcmp.compare.report import Report
from robustcmp.model.rows import Row, Side

CAPTION = "± the smaller noise"


def as_legacy(report: Report) -> Report:
    return replace(report, rows=tuple(map(_row, report.rows)))


def _row(row: Row) -> Row:
    """The interval excludes zero exactly where the legacy verdict is FAST or SLOW."""
    change = legacy_change(row)
    noises = [side.mean_noise for side in (row.ref, row.cmp) if side.mean_noise is not None]
    low, high = (None, None)
    if change is not None and noises:
        low, high = change - min(noises), change + min(noises)
    return replace(
        row,
        status=row.legacy_status,
        ref_time=row.ref.mean,
        cmp_time=row.cmp.mean,
        change=change,
        change_low=low,
        change_high=high,
        margin=None,
        ref=_side(row.ref),
        cmp=_side(row.cmp),
    )


def _side(side: Side) -> Side:
    if side.mean is None or side.mean_noise is None:
        return replace(side, low=None, high=None)
    reach = side.mean * side.mean_noise
    return replace(side, low=side.mean - reach, high=side.mean + reach)
