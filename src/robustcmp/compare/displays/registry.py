"""Every display. Other code asks a display's record what it shows, and never compares its name."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from robustcmp.compare.displays import cells, summary
from robustcmp.compare.displays.cells import Column
from robustcmp.compare.report import Report
from robustcmp.compare.rules import Rule
from robustcmp.model.options import one_of
from robustcmp.model.rows import Row, Status
from robustcmp.support.units import TimeUnit, nvbench_time_unit, time_unit


class Display(NamedTuple):
    name: str
    times: Callable[[TimeUnit], Sequence[Column]]
    estimate: Sequence[Column] = ()  # what follows the times under a statistical rule
    gap: Sequence[Column] = ()  # and what follows them under any other
    summarise: Callable[[Report], str] = summary.summary
    has_legacy_verdicts: bool = False  # in place of those of the report's own rule
    note: Callable[[Row], str] = cells.short_note  # goes under a row that has no room for it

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
    "legacy", lambda _: cells.MEANS, summarise=summary.legacy_summary, has_legacy_verdicts=True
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
            summary.summary_with_legend,
            note=cells.full_note,
        ),
        LEGACY_DISPLAY,
    )
}


def display_named(name: str) -> Display:
    return DISPLAYS[one_of(DISPLAYS).checked("display", name)]
