"""What a reader asked to see of a report. It changes no count and no gate."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from robustcmp.compare.displays.cells import Column, metric_column
from robustcmp.compare.displays.registry import DEFAULT_DISPLAY, Display
from robustcmp.compare.rules import Rule
from robustcmp.model.naming import devices_of
from robustcmp.model.rows import Row, Status
from robustcmp.support import units


class Section(NamedTuple):
    """The shown rows of one benchmark, table by table."""

    file: str | None
    benchmark: str
    tables: list[list[Row]]


class View(NamedTuple):
    display: Display = DEFAULT_DISPLAY
    threshold: float = 0.0  # rows that changed by less are hidden
    statuses: tuple[Status, ...] = ()  # if there are any, rows with another status are hidden
    metrics: tuple[str, ...] = ()  # shown beside the time

    def shows(self, row: Row) -> bool:
        if self.statuses and self.display.status(row) not in self.statuses:
            return False
        return self.display.shows(row, self.threshold)

    def columns(self, rule: Rule) -> Sequence[Column]:
        """The columns between the axes and Status."""
        return (*self.display.columns(rule), *map(metric_column, self.metrics))

    def arrange(self, rows: Iterable[Row]) -> Iterator[Section]:
        """Every benchmark, with a table for each pair of devices that has a row to show."""
        for (file, benchmark), members in groupby(rows, lambda row: (row.file, row.benchmark)):
            tables: dict[tuple[str, tuple[str, ...]], list[Row]] = {}
            for row in filter(self.shows, members):
                tables.setdefault((devices_of(row), tuple(row.axes)), []).append(row)
            yield Section(file, benchmark, list(tables.values()))

    def hidden_note(self, rows: Sequence[Row]) -> str:
        """A sentence on the rows that are not shown; empty if all are."""
        if not (self.threshold or self.statuses):
            return ""
        hidden = len(rows) - sum(map(self.shows, rows))
        causes = []
        if self.threshold:
            causes.append(f"changed by less than {units.percent(self.threshold, 'g')}")
        if self.statuses:
            causes.append(f"{'is' if hidden == 1 else 'are'} not {' or '.join(self.statuses)}")
        return f"Hidden: {units.count(hidden, 'row')} that {' or '.join(causes)}." if hidden else ""
