"""An outcome as Markdown, in the layout of NVBench's own comparison tools."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from robustcmp.compare.displays.cells import Column, status_cell
from robustcmp.compare.displays.findings import findings_list
from robustcmp.compare.displays.metrics import memory_section
from robustcmp.compare.displays.registry import display_named
from robustcmp.compare.displays.view import View
from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.errors import RobustcmpError
from robustcmp.model.naming import SIDE_NAMES, devices_of
from robustcmp.model.reasons import Absence
from robustcmp.model.rows import Row, Unmatched
from robustcmp.output.tables import HEADER_PADDING, on_decimal_points, pipe_table
from robustcmp.support import units
from robustcmp.support.escaping import markdown


def render(report: Report, name: str, *, color: bool, threshold: float) -> Iterator[str]:
    if not 0 <= threshold < math.inf:
        raise RobustcmpError(f"the threshold must be finite and not negative, not {threshold}")
    return render_view(report, View(display_named(name), threshold, color=color))


def render_view(report: Report, view: View) -> Iterator[str]:
    """The text in pieces, as all of a large report takes more memory than its rows."""
    blocks = _sections(report, view)
    if rule_of(report.settings).is_statistical:  # the others print only what NVBench's tools do
        memory = filter(None, [memory_section(report.rows)])
        blocks = chain(opening_blocks(report, view), blocks, memory, closing_blocks(report, view))
    yield from (f"{block}\n\n" for block in blocks)
    yield view.display.summarise(report) + "\n"


def answer_blocks(report: Report, view: View) -> Iterator[str]:
    """The findings get no heading, which scripts would take for a benchmark's."""
    yield markdown(report.headline)
    if report.findings:
        yield findings_list(report.findings, view.color)


def opening_blocks(report: Report, view: View) -> Iterator[str]:
    yield from answer_blocks(report, view)
    if view.display.has_legacy_verdicts:
        yield "The tables and the summary below give the legacy rule's verdicts instead."


def closing_blocks(report: Report, view: View) -> Iterator[str]:
    """What the tables leave out."""
    if note := view.hidden_note(report.rows):
        yield note
    if report.unmatched:
        yield "# On one side only"
        yield "\n".join(unmatched_lines(report.unmatched, has_several_files(report)))
    if report.errors:
        yield "# Not compared"
        yield "\n".join(f"- Error: {markdown(error)}" for error in report.errors)


def has_several_files(report: Report) -> bool:
    files = {row.file for row in report.rows} | {entry.file for entry in report.unmatched}
    return len(files) + len(report.errors) > 1


def _sections(report: Report, view: View) -> Iterator[str]:
    """The heading of each benchmark, then the heading and table of each of its devices."""
    rule = rule_of(report.settings)
    name_files = rule.is_statistical and has_several_files(report)
    # NVBench's tools keep the heading of a benchmark whose rows are all under the threshold.
    keeps_empty = not rule.is_statistical and not view.statuses
    columns = view.columns(rule)
    for file, benchmark, tables in view.arrange(report.rows):
        if tables or keeps_empty:
            yield f"# {markdown(benchmark)}"
            if name_files and file:
                yield f"File: {markdown(file)}"
        for table in tables:
            yield f"## {markdown(devices_of(table[0]))}"
            yield table_of(table, view, list(table[0].axes), columns)


def table_of(
    rows: Sequence[Row],
    view: View,
    axes: Sequence[str],
    columns: Sequence[Column],
    header_padding: int = HEADER_PADDING,
) -> str:
    filled = (
        on_decimal_points(column.cells(rows)) if column.align == "right" else column.cells(rows)
        for column in columns
    )
    return pipe_table(
        [*map(markdown, axes), *(column.header for column in columns), "Status"],
        [*["center"] * len(axes), *(column.align for column in columns), "center"],
        [
            [
                *[markdown(row.axis_labels[name]) for name in axes],
                *cells,
                status_cell(view.display.status(row), view.color),
            ]
            for row, *cells in zip(rows, *filled, strict=True)
        ],
        header_padding,
    )


def unmatched_lines(entries: Iterable[Unmatched], name_files: bool) -> Iterator[str]:
    """One item a benchmark and cause; the states are listed unless the whole benchmark is."""
    for (side, file, benchmark, lacks, message), group in groupby(
        entries, lambda entry: (entry.side, entry.file, entry.benchmark, entry.lacks, entry.message)
    ):
        states = [entry.state for entry in group]
        what = f"{benchmark}{f' in {file}' * name_files}, {units.count(len(states), 'state')}"
        is_program = not benchmark and states == [""]
        yield markdown(
            f"- Only on the {SIDE_NAMES[side]} side: {file if is_program else what} ({message})"
        )
        if lacks in (Absence.STATE, Absence.REPEAT):
            yield from (f"  - State {markdown(state)}" for state in states)
