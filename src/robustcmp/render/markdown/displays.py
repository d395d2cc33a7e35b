"""Every display. Other code asks a display's record what it shows, and never compares its name."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from robustcmp.conclusions.outcome import Outcome
from robustcmp.model.options import one_of
from robustcmp.model.rows import Row, Status
from robustcmp.render.markdown import cells, summary
from robustcmp.render.markdown.cells import Column
from robustcmp.rules.registry import Rule


class Display(NamedTuple):
    name: str
    times: Sequence[Column]
    estimate: Sequence[Column] = ()  # what follows the times under a statistical rule
    gap: Sequence[Column] = ()  # and what follows them under any other
    summarise: Callable[[Outcome], str] = summary.summary
    has_legacy_verdicts: bool = False  # in place of those of the report's own rule

    def columns(self, rule: Rule) -> Sequence[Column]:
        """The columns between the axes and Status."""
        return (*self.times, *(self.estimate if rule.is_statistical else self.gap))

    def status(self, row: Row) -> Status:
        return row.legacy_status if self.has_legacy_verdicts else row.status

    def shows(self, row: Row, threshold: float) -> bool:
        """Whether a row changed by the fraction `threshold` or more, or has no change to hide."""
        if self.has_legacy_verdicts:
            change = cells.legacy_change(row)
        else:
            change = None if row.status is Status.UNKNOWN else row.change
        return change is None or abs(change) >= threshold


DEFAULT_DISPLAY = Display("intervals", cells.TIMES_WITH_OFFSETS, [cells.ESTIMATE], [cells.GAP])
LEGACY_DISPLAY = Display(
    "legacy", cells.MEANS, summarise=summary.legacy_summary, has_legacy_verdicts=True
)
DISPLAYS = {
    display.name: display
    for display in (
        DEFAULT_DISPLAY,
        Display(
            "simple",
            cells.TIMES_WITH_SPANS,
            [cells.ESTIMATE_IN_PERCENT, cells.ESTIMATE],
            [cells.CENTRES_IN_PERCENT, cells.GAP],
        ),
        Display(
            "explain",
            cells.TIMES_WITH_ENDS,
            cells.ESTIMATE_EXPLAINED,
            cells.GAP_EXPLAINED,
            summary.summary_with_legend,
        ),
        LEGACY_DISPLAY,
    )
}


def display_named(name: str) -> Display:
    return DISPLAYS[one_of(DISPLAYS).checked("display", name)]
