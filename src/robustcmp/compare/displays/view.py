"""The four displays, and what a reader asked to see of a report."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from robustcmp.compare.displays import cells
from robustcmp.compare.displays.cells import Column, metric_column
from robustcmp.compare.report import Report
from robustcmp.compare.rules import Rule, rule_of
from robustcmp.model.naming import devices_of
from robustcmp.model.options import one_of
from robustcmp.model.reasons import REASONS, Reason
from robustcmp.model.rows import Row, Status
from robustcmp.support import units
from robustcmp.support.escaping import markdown
from robustcmp.support.units import TimeUnit, nvbench_time_unit, time_unit


def summary(report: Report, legend: Sequence[str] = ()) -> str:
    """The `# Summary` section, whose lines scripts parse."""
    counts = report.counts
    undecided = [row for row in report.rows if row.status is Status.AMBG]
    meanings = {
        row.reason: REASONS[row.reason].meaning if row.reason in REASONS else markdown(row.message)
        for row in reversed(undecided)
    }
    reasons = [
        f"      - {markdown(code)}: {size} ({meanings[code]})"
        for code, size in Counter(row.reason for row in undecided).most_common()
    ]
    return "\n".join([
        "# Summary\n",
        f"- Total Matches: {len(report.rows)}",
        f"  - Unchanged   (classified as SAME): {counts[Status.SAME]}",
        f"  - Improvement (clear timing gap, %Diff < 0): {counts[Status.FAST]}",
        f"  - Regression  (clear timing gap, %Diff > 0): {counts[Status.SLOW]}",
        f"  - Ambiguous (comparison requires more evidence): {counts[Status.AMBG]}",
        *(["    - Reasons:", *reasons] if reasons else []),
        *legend,
        f"  - Unknown     (input data unavailable or unusable): {counts[Status.UNKNOWN]}",
    ])  # fmt: skip


def summary_with_legend(report: Report) -> str:
    """For tables that abbreviate their reasons, which those of a statistical rule do not."""
    codes = () if rule_of(report.settings).is_statistical else {row.reason for row in report.rows}
    entries = sorted((one.short, one.value) for one in Reason if one in codes and one.short)
    text = "; ".join(
        f"{short} = {code}" for short, code in entries if short != code.replace("_", "-")
    )
    return summary(report, [f"  - Reason legend: {text}"] if text else [])


def legacy_summary(report: Report) -> str:
    counts = Counter(row.legacy_status for row in report.rows)
    return "\n".join([
        "# Summary\n",
        f"- Total Matches: {len(report.rows)}",
        f"  - Pass    (diff <= min_noise): {counts[Status.SAME]}",
        f"  - Unknown (infinite noise):    {counts[Status.UNKNOWN]}",
        f"  - Failure (diff > min_noise):  {counts[Status.FAST] + counts[Status.SLOW]}",
    ])  # fmt: skip


class Display(NamedTuple):
    """Other code asks a display what it shows, and never compares its name."""

    name: str
    times: Callable[[TimeUnit], Sequence[Column]]
    estimate: Sequence[Column] = ()  # These follow the times under a statistical rule.
    gap: Sequence[Column] = ()  # These follow the times under any other rule.
    summarise: Callable[[Report], str] = summary
    has_legacy_verdicts: bool = False  # They replace the verdicts of the report's own rule.
    note: Callable[[Row], str] = cells.short_note  # It goes under a row that has no room for it.
    shows_kernels: bool = False

    def columns(self, rule: Rule) -> Sequence[Column]:
        """The columns between the axes and Status."""
        if rule.is_statistical:
            return (*self.times(time_unit), *self.estimate)
        return (*self.times(nvbench_time_unit), *self.gap)

    def status(self, row: Row) -> Status:
        return row.legacy_status if self.has_legacy_verdicts else row.status

    def shows(self, row: Row, threshold: float) -> bool:
        """Whether a row changed by the fraction `threshold` or more, or has no change to hide."""
        if self.has_legacy_verdicts:
            change = cells.legacy_change(row)
        else:
            change = None if row.status is Status.UNKNOWN else row.change
        return change is None or abs(change) >= threshold


DEFAULT_DISPLAY = Display("intervals", cells.times_with_offsets, [cells.ESTIMATE], [cells.GAP])
LEGACY_DISPLAY = Display(
    "legacy", lambda _: cells.MEANS, summarise=legacy_summary, has_legacy_verdicts=True
)
DISPLAYS = {
    display.name: display
    for display in (
        DEFAULT_DISPLAY,
        Display(
            "simple",
            cells.times_with_spans,
            [cells.ESTIMATE_IN_PERCENT, cells.ESTIMATE],
            [cells.CENTRES_IN_PERCENT, cells.GAP],
        ),
        Display(
            "explain",
            cells.times_with_ends,
            cells.ESTIMATE_EXPLAINED,
            cells.GAP_EXPLAINED,
            summary_with_legend,
            note=cells.full_note,
            shows_kernels=True,
        ),
        LEGACY_DISPLAY,
    )
}


def display_named(name: str) -> Display:
    return DISPLAYS[one_of(DISPLAYS).checked("display", name)]


class BenchmarkTables(NamedTuple):
    """The shown rows of one benchmark, table by table."""

    file: str | None
    benchmark: str
    tables: list[list[Row]]


class View(NamedTuple):
    """The rows and columns that are shown. It changes no count and no gate."""

    display: Display = DEFAULT_DISPLAY
    threshold: float = 0.0  # Rows that changed by less are hidden.
    statuses: tuple[Status, ...] = ()  # If there are any, rows with another status are hidden.
    metrics: tuple[str, ...] = ()  # These are shown beside the time.

    def shows(self, row: Row) -> bool:
        if self.statuses and self.display.status(row) not in self.statuses:
            return False
        return self.display.shows(row, self.threshold)

    def columns(self, rule: Rule) -> Sequence[Column]:
        """The columns between the axes and Status."""
        return (*self.display.columns(rule), *map(metric_column, self.metrics))

    def arrange(self, rows: Iterable[Row]) -> Iterator[BenchmarkTables]:
        """Every benchmark, with a table for each pair of devices that has a row to show."""
        for (file, benchmark), members in groupby(rows, lambda row: (row.file, row.benchmark)):
            tables: dict[tuple[str, tuple[str, ...]], list[Row]] = {}
            for row in filter(self.shows, members):
                tables.setdefault((devices_of(row), tuple(row.axes)), []).append(row)
            yield BenchmarkTables(file, benchmark, list(tables.values()))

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
