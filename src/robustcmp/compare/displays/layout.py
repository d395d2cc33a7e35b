"""A report for a file or a terminal, in the layout of NVBench's own comparison tools."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter

from robustcmp.compare.displays.captions import has_several_files, joined, place_captions
from robustcmp.compare.displays.cells import Column, Detail, metric_cells
from robustcmp.compare.displays.view import View
from robustcmp.compare.report import Report
from robustcmp.compare.rules import Rule, rule_of
from robustcmp.findings.rows import memory_changes
from robustcmp.model.naming import SIDE_NAMES, axes_caption, devices_of
from robustcmp.model.reasons import Absence
from robustcmp.model.rows import Row, Unmatched
from robustcmp.output.document import Medium
from robustcmp.output.symbols import status_cell
from robustcmp.output.tables import caption, labelled, on_decimal_points, pipe_table
from robustcmp.support import units
from robustcmp.support.escaping import markdown

_ONLY_COUNTED = {"same": "Within the margin", "unpaired": "On one side only"}


def text_blocks(report: Report, view: View, medium: Medium) -> Iterator[str]:
    rule = rule_of(report.settings)
    # Under NVBench's rules only what its tools print is printed, unless a width is asked for.
    is_extended = rule.is_statistical or medium.width
    if is_extended and view.display.has_legacy_verdicts:
        yield medium.wrap(
            "The tables and the summary below give the legacy rule's verdicts instead."
        )
    yield from _benchmarks(report, view, _RowTables(view, rule, medium))
    if is_extended:
        yield from _memory_section(report.rows, medium)
        if view.display.shows_kernels:
            yield from _kernel_section(report, view, medium)
        yield from map(medium.wrap, _not_in_tables(report, view))
    yield medium.wrap(view.display.summarise(report))


def _benchmarks(report: Report, view: View, layout: "_RowTables") -> Iterator[str]:
    """The heading of each benchmark, then the heading and table of each of its devices."""
    rule, medium = layout.rule, layout.medium
    name_files = rule.is_statistical and has_several_files(report)
    # NVBench's tools keep the heading of a benchmark whose rows are all under the threshold.
    keeps_empty = not rule.is_statistical and not view.statuses
    for file, benchmark, tables in view.arrange(report.rows):
        if medium.width:
            name = report.names.whole((file, benchmark))
            for rows in tables:
                yield medium.heading(joined([name, devices_of(rows[0])]))
                yield layout.fitted(rows, medium.width)
        elif tables or keeps_empty:
            yield medium.heading(benchmark)
            if name_files and file:
                yield f"File: {markdown(file)}"
            for rows in tables:
                yield medium.heading(devices_of(rows[0]), 2)
                yield layout.table(rows, list(rows[0].axes), layout.columns)


class _RowTables:
    """Tables of rows that share their benchmark, devices and axes."""

    def __init__(self, view: View, rule: Rule, medium: Medium) -> None:
        self.display, self.rule, self.medium = view.display, rule, medium
        self.columns = view.columns(rule)

    def table(self, rows: Sequence[Row], axes: Sequence[str], columns: Sequence[Column]) -> str:
        filled = (
            on_decimal_points(column.cells(rows)) if column.align == "right" else column.cells(rows)
            for column in columns
        )
        return pipe_table(
            [*map(markdown, axes), *(column.header for column in columns), "Status"],
            [*["center"] * len(axes), *(column.align for column in columns), "center"],
            [
                [*[markdown(row.axis_labels[name]) for name in axes], *cells, self._status(row)]
                for row, *cells in zip(rows, *filled, strict=True)
            ],
            compact=self.medium.width is not None,
        )

    def fitted(self, rows: Sequence[Row], width: int) -> str:
        """The table gives up detail in the order of `Detail`, and then becomes a list."""
        labels = rows[0].axis_labels
        fixed = [name for name in labels if len({row.axis_labels[name] for row in rows}) == 1]
        tried = None
        for dropped in Detail:
            columns = self._columns_without(dropped)
            above = fixed if dropped >= Detail.FIXED_AXES else []
            if tried == (tried := (columns, above)):
                continue
            axes = [name for name in labels if name not in above]
            head, rule, *body = self.table(rows, axes, columns).split("\n")
            if len(rule) <= width:
                if dropped >= Detail.SENTENCES:
                    body = list(self._with_notes(body, rows))
                return caption(_state(rows[0], above), width) + "\n".join([head, rule, *body])
        return "\n".join(self._with_notes(list(map(self._item, rows)), rows))

    def _status(self, row: Row) -> str:
        return status_cell(self.display.status(row), self.medium.color)

    def _columns_without(self, dropped: Detail) -> list[Column]:
        return [brief for column in self.columns if (brief := column.without(dropped))]

    def _with_notes(self, lines: Sequence[str], rows: Sequence[Row]) -> Iterator[str]:
        """Rows that follow each other with the same note share it."""
        noted = zip(map(self.display.note, rows), lines, strict=True)
        for note, group in groupby(noted, itemgetter(0)):
            members = [line for _, line in group]
            yield from members
            if note:
                title = f"Note on these {len(members):,} rows" if len(members) > 1 else "Note"
                yield self.medium.wrap(f"  - {title}: {note}")

    def _item(self, row: Row) -> str:
        columns = self._columns_without(Detail.SENTENCES)
        cells = labelled([one.header for one in columns], [one.cells([row])[0] for one in columns])
        title = f"{self._status(row)} {_state(row, row.axis_labels)}".rstrip()
        return self.medium.wrap(f"- {title}: {cells}")


def _state(row: Row, axes: Iterable[str]) -> str:
    return markdown(" ".join(f"{name}={row.axis_labels[name]}" for name in axes))


def _not_in_tables(report: Report, view: View) -> Iterator[str]:
    yield view.hidden_note(report.rows)
    if report.unmatched:
        yield "# On one side only"
        yield "\n".join(_unmatched_lines(report.unmatched, has_several_files(report)))
    if report.errors:
        yield "# Not compared"
        yield "\n".join(f"- Error: {markdown(error)}" for error in report.errors)


def _unmatched_lines(entries: Iterable[Unmatched], name_files: bool) -> Iterator[str]:
    """One item for each benchmark and cause. Its states are listed unless all are missing."""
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


def _kernel_section(report: Report, view: View, medium: Medium) -> Iterator[str]:
    """What each traced row launched. Empty if no row has a trace on both sides."""
    from robustcmp.kernels.table import kernel_table  # Most displays do not need it.

    traced = [(row, row.explanation) for row in report.rows if row.explanation and view.shows(row)]
    if traced:
        yield "# Kernels"
    place_of = place_captions(report.rows)
    for row, explanation in traced:
        title = f"{row.benchmark} {axes_caption(row)}".strip()
        yield medium.heading(joined([title, place_of(row)]), 2)
        yield medium.paragraph(explanation.text, f"{status_cell(row.status, medium.color)}: ")
        headers, cells = kernel_table(explanation)
        if cells:
            aligns = ["left", *["right"] * (len(headers) - 1)]
            yield medium.table(headers, aligns, [list(map(markdown, line)) for line in cells])


def _memory_section(rows: Sequence[Row], medium: Medium) -> Iterator[str]:
    """What changed, worst first, and a count of the rest. Empty if no row measures memory."""
    if not (changes := sorted(memory_changes(rows), key=attrgetter("urgency"))):
        return
    yield "# Memory"
    name_files = len({row.file for row in rows}) > 1
    cells = [
        [
            markdown(f"{one.row.file}: " * name_files + one.row.benchmark),
            markdown(axes_caption(one.row)),
            markdown(one.name),
            *metric_cells(one.metric),
            one.status,
        ]
        for one in changes
        if one.status not in _ONLY_COUNTED
    ]
    if cells:
        headers = ["Benchmark", "State", "Metric", "Ref", "Cmp", "Change", "Memory"]
        yield medium.table(headers, [*["left"] * 3, *["right"] * 3, "left"], cells)
    sizes = Counter(one.status for one in changes)
    notes = (
        f"{words}: {units.count(sizes[status], 'measurement')}."
        for status, words in _ONLY_COUNTED.items()
        if sizes[status]
    )
    yield medium.wrap(" ".join(notes))
