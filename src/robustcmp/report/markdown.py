"""A Report as Markdown, in the layout of NVBench's own comparison tools."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from robustcmp import units
from robustcmp.errors import RobustcmpError
from robustcmp.report.cells import DISPLAYS, legacy_change, status_cell
from robustcmp.report.core import Report
from robustcmp.report.summary import legacy_summary, summary
from robustcmp.report.table import pipe_table
from robustcmp.report.text import markdown
from robustcmp.rows import Row, Status, Unmatched
from robustcmp.settings import require_choice

SIDE_NAMES = {"ref": "reference", "cmp": "compare"}


def render(report: Report, display: str, *, color: bool, threshold: float) -> str:
    require_choice("display", display, DISPLAYS)
    if not 0 <= threshold < math.inf:
        raise RobustcmpError(f"the threshold must be finite and not negative, not {threshold}")
    blocks = [markdown(report.headline)]
    if display == "legacy":
        blocks.append("The tables and the summary below give the legacy rule's verdicts instead.")
    name_files = has_several_files(report)
    blocks += sections(
        report.rows, display, color=color, threshold=threshold, name_files=name_files
    )
    if report.unmatched:
        blocks += ["# On one side only", "\n".join(unmatched_lines(report.unmatched, name_files))]
    if report.errors:
        blocks += ["# Not compared", "\n".join(f"- Error: {markdown(e)}" for e in report.errors)]
    blocks.append(legacy_summary(report) if display == "legacy" else summary(report))
    return "\n\n".join(blocks) + "\n"


def has_several_files(report: Report) -> bool:
    files = {row.file for row in report.rows} | {entry.file for entry in report.unmatched}
    return len(files) + len(report.errors) > 1


def is_shown(row: Row, display: str, threshold: float) -> bool:
    change = legacy_change(row) if display == "legacy" else row.change
    return change is None or row.status is Status.UNKNOWN or abs(change) >= threshold


def sections(
    rows: Iterable[Row], display: str, *, color: bool, threshold: float, name_files: bool
) -> Iterator[str]:
    """The heading of each benchmark, then the heading and table of each of its devices."""
    for (file, benchmark), members in groupby(rows, lambda row: (row.file, row.benchmark)):
        yield f"# {markdown(benchmark)}"
        if name_files and file:
            yield f"File: {markdown(file)}"
        tables: dict[tuple[str, tuple[str, ...]], list[Row]] = {}
        for row in members:
            if is_shown(row, display, threshold):
                tables.setdefault((devices_of(row), tuple(row.axes)), []).append(row)
        for (devices, axes), table_rows in tables.items():
            yield f"## {markdown(devices)}"
            yield _table(axes, table_rows, display, color)


def devices_of(row: Row) -> str:
    ref, cmp = (
        "CPU" if device is None else f"[{device}] {side.device_name}"
        for device, side in ((row.ref_device, row.ref), (row.cmp_device, row.cmp))
    )
    return cmp if ref == cmp else f"{ref} vs. {cmp}"


def _table(axes: Sequence[str], rows: Sequence[Row], display: str, color: bool) -> str:
    columns = DISPLAYS[display]
    return pipe_table(
        [*map(markdown, axes), *(column.header for column in columns), "Status"],
        [*["center"] * len(axes), *(column.align for column in columns), "center"],
        [
            [
                *map(markdown, row.axis_labels.values()),
                *(column.cell(row) for column in columns),
                status_cell(row.legacy_status if display == "legacy" else row.status, color),
            ]
            for row in rows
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
