"""An outcome as Markdown, in the layout of NVBench's own comparison tools."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from robustcmp.conclusions.outcome import Outcome
from robustcmp.errors import RobustcmpError
from robustcmp.model.naming import SIDE_NAMES, devices_of
from robustcmp.model.reasons import Absence
from robustcmp.model.rows import Row, Unmatched
from robustcmp.render.markdown.cells import status_cell
from robustcmp.render.markdown.displays import Display, display_named
from robustcmp.render.markdown.pipe_table import on_decimal_points, pipe_table
from robustcmp.rules.registry import Rule, rule_of
from robustcmp.support import units
from robustcmp.support.escaping import markdown


class Section(NamedTuple):
    """The shown rows of one benchmark, table by table."""

    file: str | None
    benchmark: str
    tables: list[list[Row]]


def render(report: Outcome, name: str, *, color: bool, threshold: float) -> Iterator[str]:
    """The text in pieces, as all of a large report takes more memory than its rows."""
    display = display_named(name)
    if not 0 <= threshold < math.inf:
        raise RobustcmpError(f"the threshold must be finite and not negative, not {threshold}")
    rule = rule_of(report.settings)
    is_bare = not rule.is_statistical
    name_files = not is_bare and has_several_files(report)
    blocks = sections(
        report.rows, display, color=color, threshold=threshold, name_files=name_files, rule=rule
    )
    if not is_bare:
        blocks = chain(_opening(report, display), blocks, _left_out(report, name_files))
    yield from (f"{block}\n\n" for block in blocks)
    yield display.summarise(report) + "\n"


def _opening(report: Outcome, display: Display) -> Iterator[str]:
    yield markdown(report.headline)
    if display.has_legacy_verdicts:
        yield "The tables and the summary below give the legacy rule's verdicts instead."


def _left_out(report: Outcome, name_files: bool) -> Iterator[str]:
    if report.unmatched:
        yield "# On one side only"
        yield "\n".join(unmatched_lines(report.unmatched, name_files))
    if report.errors:
        yield "# Not compared"
        yield "\n".join(f"- Error: {markdown(error)}" for error in report.errors)


def has_several_files(report: Outcome) -> bool:
    files = {row.file for row in report.rows} | {entry.file for entry in report.unmatched}
    return len(files) + len(report.errors) > 1


def arrange(rows: Iterable[Row], display: Display, threshold: float) -> Iterator[Section]:
    """Every benchmark, with a table for each pair of devices that has a row to show."""
    for (file, benchmark), members in groupby(rows, lambda row: (row.file, row.benchmark)):
        tables: dict[tuple[str, tuple[str, ...]], list[Row]] = {}
        for row in members:
            if display.shows(row, threshold):
                tables.setdefault((devices_of(row), tuple(row.axes)), []).append(row)
        yield Section(file, benchmark, list(tables.values()))


def sections(
    rows: Iterable[Row],
    display: Display,
    *,
    color: bool,
    threshold: float,
    name_files: bool,
    rule: Rule,
) -> Iterator[str]:
    """The heading of each benchmark, then the heading and table of each of its devices."""
    for file, benchmark, tables in arrange(rows, display, threshold):
        yield f"# {markdown(benchmark)}"
        if name_files and file:
            yield f"File: {markdown(file)}"
        for table in tables:
            yield f"## {markdown(devices_of(table[0]))}"
            yield _table(table, display, rule, color)


def _table(rows: Sequence[Row], display: Display, rule: Rule, color: bool) -> str:
    axes, columns = rows[0].axes, display.columns(rule)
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
                status_cell(display.status(row), color),
            ]
            for row, *cells in zip(rows, *filled, strict=True)
        ],
    )


def unmatched_lines(entries: Iterable[Unmatched], name_files: bool) -> Iterator[str]:
    """One item a benchmark and cause; the states are listed unless the whole benchmark is."""
    for (side, file, benchmark, lacks, message), group in groupby(
        entries, lambda entry: (entry.side, entry.file, entry.benchmark, entry.lacks, entry.message)
    ):
        states = [entry.state for entry in group]
        where = f" in {file}" if name_files else ""
        yield markdown(
            f"- Only on the {SIDE_NAMES[side]} side: {benchmark}{where}, "
            f"{units.count(len(states), 'state')} ({message})"
        )
        if lacks in (Absence.STATE, Absence.REPEAT):
            yield from (f"  - State {markdown(state)}" for state in states)
