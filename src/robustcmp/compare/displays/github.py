"""A report on GitHub: the rows that a reviewer needs most, and annotations of the worst."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from robustcmp.compare.displays.captions import has_several_files
from robustcmp.compare.displays.cells import metric_cells
from robustcmp.compare.displays.view import DEFAULT_DISPLAY, DISPLAYS, Display, View
from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.findings.finding import GATES, Answer, Kind
from robustcmp.findings.rows import memory_changes, urgency
from robustcmp.model.keys import program_of
from robustcmp.model.naming import SIDE_NAMES, axes_caption, devices_of
from robustcmp.model.rows import Row, Unmatched, change_text, time_text
from robustcmp.output.document import Annotation, Block, Medium
from robustcmp.output.symbols import status_cell
from robustcmp.support import units
from robustcmp.support.escaping import code_cell, code_span, shorten, unlinked

_OPEN_ROWS = 15  # More of one kind would bury what follows.
_LONGEST_CELL = 400  # No name may take the room of many rows.
_HARM, _MORE_HARM, _OTHER_CHANGES, _REST = range(4)  # These are the blocks' ranks.
_CHANGES = {  # These are the kinds that a program's line counts, in its words.
    Kind.BROKEN: "broken",
    Kind.SLOWER: "slower",
    Kind.MEMORY: "with more memory",
    Kind.MISSING: "missing",
    Kind.UNTIMED: "no longer timed",
    Kind.FASTER: "faster",
    Kind.ACCEPTED: "slower but accepted",
    Kind.UNDECIDED: "in need of another look",
}


def github_blocks(report: Report, view: View, medium: Medium) -> Iterator[Block | str]:
    """A comment has only what changed. A summary also has every row in each display, folded."""
    # The changes go by status, which the legacy rule's verdicts would contradict.
    chosen = view._replace(display=DEFAULT_DISPLAY) if view.display.has_legacy_verdicts else view
    tables = _Tables(report, chosen, medium)
    yield from _changes(report, tables)
    if has_several_files(report):
        lines = list(_program_lines(report))
        programs = Block(lines=lines, size=len(lines), noun="program", title="By program")
        yield from programs.split(_OPEN_ROWS, _HARM, _OTHER_CHANGES)
    if not medium.is_comment:
        yield tables.one_sided()
        yield tables.memory("Other changes in memory", "memory change", "accepted", "less")
        for display in sorted(DISPLAYS.values(), key=lambda one: one is not view.display):
            title = f"All rows in the {display.name} display"
            if display.has_legacy_verdicts:
                title = "All rows as the legacy rule judges them"
            yield tables.rows(title, f"{display.name}-display row", report.rows, display)
    elif view.statuses:
        yield tables.rows(f"All {' and '.join(view.statuses)} rows", "row", report.rows)
    yield view.hidden_note(report.rows)


def _changes(report: Report, tables: "_Tables") -> Iterator[Block]:
    def rows(title: str, noun: str, kind: Kind) -> Block:
        return tables.rows(title, noun, report.tally.rows(kind))

    for harm in (
        rows("Broken", "broken row", Kind.BROKEN),
        rows("Regressions", "regression", Kind.SLOWER),
        tables.memory("Memory growth", "memory increase", "more"),
        rows("No longer timed", "untimed row", Kind.UNTIMED),
    ):
        yield from harm.split(_OPEN_ROWS, _HARM, _MORE_HARM)
    for other in (
        rows("Improvements", "improvement", Kind.FASTER),
        rows("Accepted", "accepted row", Kind.ACCEPTED),
        rows("No longer timed, as allowed", "untimed row", Kind.ACCEPTED_LOSS),
        rows("In need of another look", "undecided row", Kind.UNDECIDED),
        tables.memory("Undecided in memory", "undecided measurement", "undecided"),
    ):
        yield from other.split(_OPEN_ROWS, _OTHER_CHANGES, _REST)


def _program_lines(report: Report) -> Iterator[str]:
    """What changed in each program that has any change, the worst first."""
    parts: dict[str | None, list[str]] = {}
    for kind, words in _CHANGES.items():
        by_file: dict[str | None, list[Row | Unmatched]] = {}
        for member in report.tally.members(kind):
            by_file.setdefault(member.file, []).append(member)
        for file, members in sorted(by_file.items(), key=lambda item: -len(item[1])):
            rows = [one for one in members if isinstance(one, Row)]
            is_whole = isinstance(members[0], Unmatched) and members[0].is_program
            part = words if is_whole else f"{len(members):,} {words}"
            if kind in (Kind.SLOWER, Kind.FASTER):
                changes = [row.change or 0 for row in rows]
                part += f" ({units.change_range(min(changes), max(changes))})"
            parts.setdefault(file, []).append(part)
    sizes = Counter(row.file for row in report.rows)
    for file, own in parts.items():
        compared = f"; {units.count(sizes[file], 'row')} compared" if sizes[file] else ""
        name = code_span(shorten(program_of(file or ""), _LONGEST_CELL))
        yield f"- {name}: {', '.join(own)}{compared}"


class _Tables:
    """Folded tables. Their cells are not padded, and their lines are made only as they fit."""

    def __init__(self, report: Report, view: View, medium: Medium) -> None:
        self._report, self._view, self._medium = report, view, medium
        self._memory = sorted(memory_changes(report.rows), key=lambda one: one.urgency)
        self._names: dict[str, Callable[[Row], str]] = {
            "Benchmark": lambda row: report.names.whole((row.file, row.benchmark))
        }
        if any(row.axes or row.occurrence for row in report.rows):
            self._names["State"] = axes_caption
        if len({devices_of(row) for row in report.rows}) > 1:
            self._names["Device"] = devices_of

    def rows(
        self, title: str, noun: str, rows: Iterable[Row], display: Display | None = None
    ) -> Block:
        shown = sorted(filter(self._view.shows, rows), key=urgency)
        view = self._view._replace(display=display or self._view.display)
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

    def memory(self, title: str, noun: str, *statuses: str) -> Block:
        changes = [one for one in self._memory if one.status in statuses]
        cells = (
            [*self._name_cells(one.row), _name(one.name), *metric_cells(one.metric), one.status]
            for one in changes
        )
        numbers = "Ref", "Cmp", "Change"
        headers = [*self._names, "Metric", *numbers, "Memory"]
        return _table(title, noun, len(changes), headers, cells, numbers)

    def one_sided(self) -> Block:
        entries, name = self._report.unmatched, self._report.names.whole
        cells = (
            [
                *map(_name, (name((entry.file, entry.benchmark)), entry.state)),
                SIDE_NAMES[entry.side],
                self._medium.escape(shorten(entry.message, _LONGEST_CELL)),
            ]
            for entry in entries
        )
        headers = ["Benchmark", "State", "Only in", "Why"]
        return _table("On one side only", "one-sided state", len(entries), headers, cells)

    def _name_cells(self, row: Row) -> list[str]:
        return [_name(name(row)) for name in self._names.values()]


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


def annotations(report: Report) -> Iterator[Annotation]:
    """The worst rows first."""
    for title, kind in (
        ("Broken", Kind.BROKEN),
        ("Regression", Kind.SLOWER),
        ("Unconfirmed slowdown", Kind.UNCONFIRMED_SLOWER),
    ):
        gates = [name for name, gate in GATES.items() if kind in gate.kinds]
        # Where nothing stands out, a row's name would accuse an innocent kernel.
        is_chance = report.tally.answer is Answer.NO_CHANGE
        worst = sorted(report.tally.rows(kind), key=urgency)
        for number, row in enumerate(worst, 1):
            yield Annotation(f"{title} {number} of {len(worst)}", _message(row), gates, is_chance)


def _message(row: Row) -> str:
    title = shorten(f"{row.benchmark} {axes_caption(row)}".strip(), 300)
    where = shorten(", ".join(filter(None, (row.file, devices_of(row)))), 300)
    times = f"{time_text(row.ref_time, row.ref)} to {time_text(row.cmp_time, row.cmp)}"
    what = f"{change_text(row)}, {times}" if row.cmp_time else shorten(row.message, 300)
    return f"{title}: {what} ({where})"
