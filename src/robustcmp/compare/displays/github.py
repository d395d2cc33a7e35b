"""A report on GitHub: the rows that a reviewer needs most, and annotations of the worst."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from robustcmp.compare.displays.captions import has_several_files
from robustcmp.compare.displays.cells import change_with_interval, metric_change
from robustcmp.compare.displays.view import DEFAULT_DISPLAY, DISPLAYS, View
from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.findings.finding import GATES, Kind
from robustcmp.findings.rows import MemoryChange, memory_of, urgency
from robustcmp.model.naming import SIDE_NAMES, axes_caption, devices_of
from robustcmp.model.rows import Row
from robustcmp.output.document import Annotation, Block, Medium
from robustcmp.output.symbols import status_cell
from robustcmp.support import units
from robustcmp.support.escaping import code_cell, shorten, unlinked
from robustcmp.support.units import amount

_OPEN_ROWS = 15  # More of one kind would bury what follows.
_LONGEST_CELL = 400  # No name may take the room of many rows.
_HARM, _MORE_HARM, _IMPROVEMENTS, _REST = range(4)  # These are the blocks' ranks.


def github_blocks(report: Report, view: View, medium: Medium) -> Iterator[Block | str]:
    if view.display.has_legacy_verdicts:  # Blocks go by status, which those would contradict.
        view = view._replace(display=DEFAULT_DISPLAY)
    tables = _Tables(report, view, medium)
    rows, memory, members = tables.rows, tables.memory, report.tally.rows
    for harm in (
        rows("Broken", "broken row", members(Kind.BROKEN)),
        rows("Regressions", "regression", members(Kind.SLOWER)),
        memory("Memory growth", "memory increase", Kind.MEMORY),
        rows("No longer timed", "untimed row", members(Kind.UNTIMED)),
    ):
        yield from harm.split(_OPEN_ROWS, _HARM, _MORE_HARM)
    gains = rows("Improvements", "improvement", members(Kind.FASTER))
    yield from gains.split(_OPEN_ROWS, _IMPROVEMENTS, _REST)

    unconfirmed = members(Kind.UNCONFIRMED_SLOWER, Kind.UNCONFIRMED_FASTER)
    yield rows("Unconfirmed", "unconfirmed row", unconfirmed)
    yield rows("Accepted", "accepted row", members(Kind.ACCEPTED, Kind.ACCEPTED_UNCONFIRMED))
    yield rows("Undecided", "undecided row", members(Kind.AMBIGUOUS))
    yield rows("No longer timed, as allowed", "untimed row", members(Kind.ACCEPTED_LOSS))
    yield tables.one_sided()
    others = Kind.ACCEPTED_MEMORY, Kind.AMBIGUOUS_MEMORY, Kind.LESS_MEMORY
    yield memory("Other changes in memory", "memory change", *others)
    yield rows("Not timed", "untimed row", members(Kind.MEMORY_ONLY, Kind.NEVER_TIMED))
    yield rows("Unchanged", "unchanged row", members(Kind.SAME))
    for other in (other for other in DISPLAYS.values() if other is not view.display):
        how = (
            "as the legacy rule judges them"
            if other.has_legacy_verdicts
            else f"in the {other.name} display"
        )
        yield rows(f"All rows {how}", f"{other.name}-display row", report.rows, View(other))
    yield view.hidden_note(report.rows)


class _Tables:
    """Folded tables. Their cells are not padded, and their lines are made only as they fit."""

    def __init__(self, report: Report, view: View, medium: Medium) -> None:
        self._report, self._view, self._medium = report, view, medium
        self._names: dict[str, Callable[[Row], str]] = {"Benchmark": lambda row: row.benchmark}
        if any(row.axes or row.occurrence for row in report.rows):
            self._names["State"] = axes_caption
        if has_several_files(report):
            self._names["File"] = lambda row: row.file or ""
        if len({devices_of(row) for row in report.rows}) > 1:
            self._names["Device"] = devices_of

    def rows(self, title: str, noun: str, rows: Iterable[Row], view: View | None = None) -> Block:
        shown = sorted(filter(self._view.shows, rows), key=urgency)
        view = view or self._view
        columns = view.columns(rule_of(self._report.settings))

        def cells(row: Row) -> list[str]:
            row = replace(
                row,
                message=shorten(row.message, _LONGEST_CELL),
                reason=shorten(row.reason, _LONGEST_CELL),
                remedy=row.remedy and shorten(row.remedy, _LONGEST_CELL),
            )
            return [
                *self._name_cells(row),
                *(unlinked(column.cells([row])[0].strip()) for column in columns),
                status_cell(view.display.status(row), color=False),
            ]

        headers = [*self._names, *(unlinked(column.header) for column in columns), "Status"]
        right = [column.header for column in columns if column.align == "right"]
        return _table(title, noun, len(shown), headers, map(cells, shown), right)

    def memory(self, title: str, noun: str, *kinds: Kind) -> Block:
        changes = memory_of(self._report.tally, *kinds)
        cells = (
            [
                *self._name_cells(row),
                _name(name),
                *(amount(value, metric.unit) for value in (metric.ref, metric.cmp)),
                metric_change(metric),
                "accepted" if metric.accepted else self._prose(metric.status or ""),
            ]
            for row, name, metric in sorted(changes, key=_growth, reverse=True)
        )
        numbers = "Ref", "Cmp", "Change"
        headers = [*self._names, "Metric", *numbers, "Memory"]
        return _table(title, noun, len(changes), headers, cells, numbers)

    def one_sided(self) -> Block:
        entries, name_files = self._report.unmatched, "File" in self._names
        cells = (
            [
                *map(_name, (entry.benchmark, entry.state, *[entry.file or ""] * name_files)),
                SIDE_NAMES[entry.side],
                self._prose(entry.message),
            ]
            for entry in entries
        )
        headers = ["Benchmark", "State", *["File"] * name_files, "Only in", "Why"]
        return _table("On one side only", "one-sided state", len(entries), headers, cells)

    def _name_cells(self, row: Row) -> list[str]:
        return [_name(name(row)) for name in self._names.values()]

    def _prose(self, text: str) -> str:
        return self._medium.escape(shorten(text, _LONGEST_CELL))


def _table(
    title: str,
    noun: str,
    size: int,
    headers: Sequence[str],
    cells: Iterable[Sequence[str]],
    right_aligned: Sequence[str] = (),
) -> Block:
    rules = ["--:" if header in right_aligned else ":--" for header in headers]
    header, lines = f"{_line(headers)}\n{_line(rules)}", map(_line, cells)
    return Block(
        lines=lines, size=size, noun=noun, header=header, title=title, rank=_REST, folded=True
    )


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _name(text: str) -> str:
    return code_cell(shorten(text, _LONGEST_CELL))


def _growth(change: MemoryChange) -> float:
    return float("inf") if change.metric.change is None else change.metric.change


def annotations(report: Report) -> Iterator[Annotation]:
    """The worst rows first."""
    for title, kind in (
        ("Broken", Kind.BROKEN),
        ("Regression", Kind.SLOWER),
        ("Unconfirmed slowdown", Kind.UNCONFIRMED_SLOWER),
    ):
        gates = [name for name, gate in GATES.items() if kind in gate.kinds]
        worst = sorted(report.tally.rows(kind), key=urgency)
        for number, row in enumerate(worst, 1):
            yield Annotation(f"{title} {number} of {len(worst)}", _message(row), gates)


def _message(row: Row) -> str:
    title = shorten(f"{row.benchmark} {axes_caption(row)}".strip(), 300)
    where = shorten(", ".join(filter(None, (row.file, devices_of(row)))), 300)
    times = f"{units.duration(row.ref_time)} to {units.duration(row.cmp_time)}"
    what = f"{change_with_interval(row)}, {times}" if row.cmp_time else shorten(row.message, 300)
    return f"{title}: {what} ({where})"
