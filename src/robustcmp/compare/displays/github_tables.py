"""Tables for GitHub, each as its header and its lines, which are made only as far as they fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from robustcmp.compare.displays.cells import status_cell
from robustcmp.compare.displays.layout import has_several_files
from robustcmp.compare.displays.metrics import amount, metric_change
from robustcmp.compare.displays.view import View
from robustcmp.compare.report import Report
from robustcmp.compare.rules import Rule
from robustcmp.findings.rows import MemoryChange
from robustcmp.model.naming import SIDE_NAMES, axes_caption, devices_of
from robustcmp.model.rows import Row, Unmatched
from robustcmp.support.escaping import code_cell, markdown, shorten, unlinked

CELL_LIMIT = 400  # so that no name takes the room of many rows

NameColumns = dict[str, Callable[[Row], str]]
Table = tuple[str, Iterator[str]]


def name_columns(report: Report) -> NameColumns:
    """What tells this report's rows apart."""
    names: NameColumns = {"Benchmark": lambda row: row.benchmark}
    if any(row.axes or row.occurrence for row in report.rows):
        names["State"] = axes_caption
    if has_several_files(report):
        names["File"] = lambda row: row.file or ""
    if len({devices_of(row) for row in report.rows}) > 1:
        names["Device"] = devices_of
    return names


def row_table(rows: Sequence[Row], names: NameColumns, view: View, rule: Rule) -> Table:
    columns = view.columns(rule)

    def line(row: Row) -> str:
        row = replace(
            row,
            message=shorten(row.message, CELL_LIMIT),
            reason=shorten(row.reason, CELL_LIMIT),
            remedy=row.remedy and shorten(row.remedy, CELL_LIMIT),
        )
        return _line(
            *(_name(name(row)) for name in names.values()),
            *(unlinked(column.cells([row])[0].strip()) for column in columns),
            status_cell(view.display.status(row), False),
        )

    header = _header(
        *((name, "left") for name in names),
        *((unlinked(column.header), column.align) for column in columns),
        ("Status", "left"),
    )
    return header, map(line, rows)


def memory_table(changes: Sequence[MemoryChange], names: NameColumns) -> Table:
    header = _header(
        *((name, "left") for name in (*names, "Metric")),
        *((name, "right") for name in ("Ref", "Cmp", "Change")),
        ("Memory", "left"),
    )
    return header, (
        _line(
            *(_name(name(row)) for name in names.values()),
            _name(what),
            *(amount(value, metric.unit) for value in (metric.ref, metric.cmp)),
            metric_change(metric),
            "accepted" if metric.accepted else prose(metric.status or ""),
        )
        for row, what, metric in sorted(changes, key=_growth, reverse=True)
    )


def _growth(change: MemoryChange) -> float:
    return float("inf") if change.metric.change is None else change.metric.change


def one_sided_table(entries: Sequence[Unmatched], name_files: bool) -> Table:
    headers = "Benchmark", "State", *["File"] * name_files, "Only in", "Why"
    return _header(*((header, "left") for header in headers)), (
        _line(
            *map(_name, (entry.benchmark, entry.state, *[entry.file or ""] * name_files)),
            SIDE_NAMES[entry.side],
            prose(entry.message),
        )
        for entry in entries
    )


def prose(text: str, limit: int = CELL_LIMIT) -> str:
    return unlinked(markdown(shorten(text, limit)))


def _header(*columns: tuple[str, str]) -> str:
    rules = ("--:" if align == "right" else ":--" for _, align in columns)
    return _line(*(header for header, _ in columns)) + _line(*rules)


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |\n"


def _name(text: str) -> str:
    return code_cell(shorten(text, CELL_LIMIT))
