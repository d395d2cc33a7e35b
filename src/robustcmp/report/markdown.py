"""A Report as Markdown, in the layout of NVBench's own comparison tools."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from robustcmp import units
from robustcmp.errors import RobustcmpError
from robustcmp.report.cells import DISPLAYS, columns_of, legacy_change, status_cell
from robustcmp.report.core import Report
from robustcmp.report.summary import legacy_summary, summary
from robustcmp.report.table import on_decimal_points, pipe_table
from robustcmp.report.text import markdown
from robustcmp.rows import Row, Status, Unmatched
from robustcmp.settings import require_choice

SIDE_NAMES = {"ref": "reference", "cmp": "compare"}


class Section(NamedTuple):
    """The shown rows of one benchmark, table by table."""

    file: str | None
    benchmark: str
    tables: list[list[Row]]


def render(report: Report, display: str, *, color: bool, threshold: float) -> Iterator[str]:
    """The text in pieces, as all of a large report takes more memory than its rows."""
    require_choice("display", display, DISPLAYS)
    if not 0 <= threshold < math.inf:
        raise RobustcmpError(f"the threshold must be finite and not negative, not {threshold}")
    rule = report.settings.rule
    is_bare = rule != "bootstrap"  # NVBench's rules print what its tools print, and no more
    name_files = not is_bare and has_several_files(report)
    blocks = sections(
        report.rows, display, color=color, threshold=threshold, name_files=name_files, rule=rule
    )
    if not is_bare:
        blocks = chain(_opening(report, display), blocks, _left_out(report, name_files))
    yield from (f"{block}\n\n" for block in blocks)
    yield (legacy_summary(report) if display == "legacy" else summary(report, display)) + "\n"


def _opening(report: Report, display: str) -> Iterator[str]:
    yield markdown(report.headline)
    if display == "legacy":
        yield "The tables and the summary below give the legacy rule's verdicts instead."


def _left_out(report: Report, name_files: bool) -> Iterator[str]:
    if report.unmatched:
        yield "# On one side only"
        yield "\n".join(unmatched_lines(report.unmatched, name_files))
    if report.errors:
        yield "# Not compared"
        yield "\n".join(f"- Error: {markdown(error)}" for error in report.errors)


def has_several_files(report: Report) -> bool:
    files = {row.file for row in report.rows} | {entry.file for entry in report.unmatched}
    return len(files) + len(report.errors) > 1


def is_shown(row: Row, display: str, threshold: float) -> bool:
    change = legacy_change(row) if display == "legacy" else row.change
    is_unknown = row.status is Status.UNKNOWN and display != "legacy"
    return change is None or is_unknown or abs(change) >= threshold


def arrange(rows: Iterable[Row], display: str, threshold: float) -> Iterator[Section]:
    """Every benchmark, with a table for each pair of devices that has a row to show."""
    for (file, benchmark), members in groupby(rows, lambda row: (row.file, row.benchmark)):
        tables: dict[tuple[str, tuple[str, ...]], list[Row]] = {}
        for row in members:
            if is_shown(row, display, threshold):
                tables.setdefault((devices_of(row), tuple(row.axes)), []).append(row)
        yield Section(file, benchmark, list(tables.values()))


def sections(
    rows: Iterable[Row],
    display: str,
    *,
    color: bool,
    threshold: float,
    name_files: bool,
    rule: str = "bootstrap",
) -> Iterator[str]:
    """The heading of each benchmark, then the heading and table of each of its devices."""
    for file, benchmark, tables in arrange(rows, display, threshold):
        yield f"# {markdown(benchmark)}"
        if name_files and file:
            yield f"File: {markdown(file)}"
        for table in tables:
            yield f"## {markdown(devices_of(table[0]))}"
            yield _table(table, display, rule, color)


def devices_of(row: Row) -> str:
    ref, cmp = (
        "CPU" if device is None else f"[{device}] {side.device_name}"
        for device, side in ((row.ref_device, row.ref), (row.cmp_device, row.cmp))
    )
    return cmp if ref == cmp else f"{ref} vs. {cmp}"


def _table(rows: Sequence[Row], display: str, rule: str, color: bool) -> str:
    axes, columns = rows[0].axes, columns_of(display, rule)
    filled = (
        on_decimal_points(column.cells(rows)) if column.align == "right" else column.cells(rows)
        for column in columns
    )
    return pipe_table(
        [*map(markdown, axes), *(column.header for column in columns), "Status"],
        [*["center"] * len(axes), *(column.align for column in columns), "center"],
        [
            [
                *map(markdown, row.axis_labels.values()),
                *cells,
                status_cell(row.legacy_status if display == "legacy" else row.status, color),
            ]
            for row, *cells in zip(rows, *filled, strict=True)
        ],
    )


def unmatched_lines(entries: Iterable[Unmatched], name_files: bool) -> Iterator[str]:
    """One item a benchmark and cause; the states are listed unless the whole benchmark is."""
    for (side, file, benchmark, message), group in groupby(
        entries, lambda entry: (entry.side, entry.file, entry.benchmark, entry.message)
    ):
        states = [entry.state for entry in group]
        where = f" in {file}" if name_files else ""
        yield markdown(
            f"- Only on the {SIDE_NAMES[side]} side: {benchmark}{where}, "
            f"{units.count(len(states), 'state')} ({message})"
        )
        if message.endswith("state"):
            yield from (f"  - State {markdown(state)}" for state in states)
