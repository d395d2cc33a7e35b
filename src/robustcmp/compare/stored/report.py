"""The JSON report: a report as plain values, and back."""

import math
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from robustcmp._version import __version__
from robustcmp.compare.report import Report
from robustcmp.compare.rules import RULES
from robustcmp.compare.stored.migrations import to_version_2, to_version_3
from robustcmp.compat.nvbench_rule import thresholds_of
from robustcmp.errors import RobustcmpError
from robustcmp.findings.finding import as_documents
from robustcmp.kernels.stored import TRACE_FIELDS
from robustcmp.model.measurements import BYTES
from robustcmp.model.rows import Row, Status, Unmatched
from robustcmp.model.settings import TIMINGS, Settings
from robustcmp.support.formats import HUGE, Format, convert, schema_of, to_model, to_plain

_Time = Annotated[float, Meta(ge=1 / HUGE, le=HUGE)]
_Change = Annotated[float, Meta(ge=-1, le=HUGE)]
_Amount = Annotated[float, Meta(ge=0, le=HUGE)]
_Count = Annotated[int, Meta(ge=0, le=sys.maxsize)]
_Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_NARROWER: dict[str, Any] = {
    **TRACE_FIELDS,
    **dict.fromkeys(("ref_time", "cmp_time", "mean", "time_bound"), _Time | None),
    **dict.fromkeys(("change", "change_low", "change_high"), _Change | None),
    **dict.fromkeys(("clock", "bytes_per_second", "margin", "same_bound"), _Amount | None),
    **dict.fromkeys(("shared_error", "detectable_change", "accept"), _Amount | None),
    "p_value": Annotated[float, Meta(ge=0, le=1)] | None,
    "dof": Annotated[float, Meta(ge=0.5, le=HUGE)] | None,
    **dict.fromkeys(("occurrence", "runs"), _Count),
    "samples": _Count | None,
    "run_times": tuple[_Time, ...],
    "axes": dict[str, int | _Finite | str],
    "side": Literal["ref", "cmp"],
    "timing": Literal[TIMINGS],
}
_MEMORY_STATUSES = ("more", "less", "same", "undecided")
StoredSettings: Any = schema_of(Settings, {"rule": Literal[tuple(RULES)]})
_StoredRow: Any = schema_of(Row, _NARROWER | {"error": _Amount | None})
_StoredUnmatched: Any = schema_of(Unmatched, _NARROWER)


class _StoredReport(Struct):
    """Totals that follow from the rows are written for other programs, and never read."""

    rows: tuple[_StoredRow, ...]
    unmatched: tuple[_StoredUnmatched, ...]
    warnings: tuple[str, ...]
    errors: tuple[str, ...]
    settings: StoredSettings
    label: str | None = None
    ignored: _Count = 0
    applied: tuple[str, ...] = ()
    unused: dict[str, str] = {}
    ref_paths: tuple[str, ...] = ()
    cmp_paths: tuple[str, ...] = ()
    store_points: tuple[str, ...] = ()


def _upgrading(
    upgrade: Callable[..., dict[str, Any]],
) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """A migration is given the document's parts as the model's types, and so already checked."""

    def migrate(document: dict[str, Any]) -> dict[str, Any]:
        stored = convert(document, _StoredReport)
        parts = {
            name: to_model(getattr(stored, name)) for name in ("rows", "unmatched", "warnings")
        }
        return document | {name: to_plain(part) for name, part in upgrade(**parts).items()}

    return migrate


REPORT = Format(
    "robustcmp-report",
    3,
    "report",
    _StoredReport,
    [_upgrading(to_version_2), _upgrading(to_version_3)],
)


def to_json(report: Report) -> str:
    return REPORT.to_json(to_document(report))


def to_document(report: Report) -> dict[str, Any]:
    typical = report.typical_change
    return {
        "robustcmp_version": __version__,
        "label": report.label,
        "settings": to_plain(report.settings),
        "applied": report.applied,
        "unused": report.unused,
        "ref_paths": report.ref_paths,
        "cmp_paths": report.cmp_paths,
        "store_points": report.store_points,
        "answer": report.answer,
        "headline": report.headline,
        "findings": as_documents(report.findings, report.rows),
        "counts": report.counts,
        "ignored": report.ignored,
        "typical_change": typical._asdict() if typical else None,
        "geometric_mean_change": report.geometric_mean_change,
        "rows": to_plain(report.rows),
        "unmatched": to_plain(report.unmatched),
        "warnings": report.warnings,
        "errors": report.errors,
    }


def from_document(source: object, document: object) -> Report:
    stored = REPORT.parse(source, document)
    with REPORT.reading(source):
        return _report(stored)


def _report(stored: _StoredReport) -> Report:
    rows, unmatched = to_model(stored.rows), to_model(stored.unmatched)
    if not rows:
        raise ValueError("it holds no rows")
    for index, row in enumerate(rows):
        _check_row(row, f"rows[{index}]")
    for index, entry in enumerate(unmatched):
        _check_axes(entry, f"unmatched[{index}]")
    return Report(
        rows=rows,
        unmatched=unmatched,
        warnings=stored.warnings,
        errors=stored.errors,
        settings=to_settings(stored.settings),
        label=stored.label,
        ignored=stored.ignored,
        applied=stored.applied,
        unused=to_model(stored.unused),
        ref_paths=stored.ref_paths,
        cmp_paths=stored.cmp_paths,
        store_points=stored.store_points,
    )


def _check_axes(state: Row | Unmatched, place: str) -> None:
    if list(state.axes) != list(state.axis_labels):
        raise ValueError(f"{place} has axis_labels that do not match its axes")


def _check_row(row: Row, place: str) -> None:
    _check_axes(row, place)
    if row.status in (Status.FAST, Status.SLOW) and None in (
        row.ref_time,
        row.cmp_time,
        row.change,
    ):
        raise ValueError(f"{place} is {row.status} without its times and their change")
    if any(
        not 0 <= odd < len(side.run_times) for side in (row.ref, row.cmp) for odd in side.odd_runs
    ):
        raise ValueError(f"{place} has odd_runs that are not among its run_times")
    for metric in row.metrics.values():
        is_judged = metric.unit == BYTES and None not in (metric.ref, metric.cmp)
        if metric.status is not None and not (is_judged and metric.status in _MEMORY_STATUSES):
            raise ValueError(f"{place} has a metric with an impossible status")
    if row.change is not None:
        ratio = row.cmp_time / row.ref_time if row.ref_time and row.cmp_time else math.nan
        if not math.isclose(1 + row.change, ratio, rel_tol=1e-3, abs_tol=1e-15):
            raise ValueError(f"{place}.change does not match its times")


def to_settings(stored: StoredSettings) -> Settings:
    try:
        settings: Settings = to_model(stored)
        if settings.thresholds:
            thresholds_of(**asdict(settings.thresholds))  # This checks their ranges.
    except RobustcmpError as error:
        raise ValueError(f"settings: {error}") from None
    return settings
