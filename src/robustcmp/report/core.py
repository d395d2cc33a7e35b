"""The one object that every display, export and gate reads."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from robustcmp.rows import FrozenDict, Row, Status, Unmatched
from robustcmp.settings import Settings

if TYPE_CHECKING:
    import pandas
    import pyarrow

FAMILY_ALARM_RATE = 0.01  # the chance that `confirmed_slow` names any row of unchanged code


@dataclass(frozen=True, kw_only=True)
class Report:
    """The outcome of a comparison. It cannot be changed."""

    rows: tuple[Row, ...]
    unmatched: tuple[Unmatched, ...] = ()
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()  # files in a folder that could not be compared
    settings: Settings = field(default_factory=Settings)
    label: str | None = None  # the user's name for this comparison

    @property
    def counts(self) -> Mapping[str, int]:
        """The number of rows with each of the five statuses."""
        found = Counter(row.status for row in self.rows)
        return FrozenDict((status.value, found[status]) for status in Status)

    @property
    def geometric_mean_change(self) -> float | None:
        """The typical cmp / ref - 1, over the rows that have both times."""
        logs = [
            math.log(row.cmp_time) - math.log(row.ref_time)
            for row in self.rows
            if row.ref_time and row.cmp_time and row.status is not Status.UNKNOWN
        ]
        return math.expm1(math.fsum(logs) / len(logs)) if logs else None

    @property
    def confirmed_slow(self) -> tuple[Row, ...]:
        """The SLOW rows that stand after Bonferroni's correction for the number of rows."""
        judged = sum(row.status is not Status.UNKNOWN for row in self.rows)
        return tuple(
            row
            for row in self.rows
            if row.status is Status.SLOW
            and row.p_value is not None
            and row.p_value / 2 <= FAMILY_ALARM_RATE / judged
        )

    @property
    def headline(self) -> str:
        """One sentence that a reviewer can act on."""
        from robustcmp.report.headline import headline

        return headline(self)

    def render(
        self, display: str = "intervals", *, color: bool = False, threshold: float = 0.0
    ) -> str:
        """GitHub Markdown that also lines up in a terminal.

        `display` is intervals, simple, explain or legacy. Rows that changed by less than the
        fraction `threshold` are hidden, and still counted.
        """
        from robustcmp.report.markdown import render

        return "".join(render(self, display, color=color, threshold=threshold))

    def to_json(self) -> str:
        """Strict JSON, in the versioned format that `load_report` reads."""
        from robustcmp.report.saved import to_json

        return to_json(self)

    def to_arrow(self) -> "pyarrow.Table":
        """One record a row, in the versioned schema of CSV and Parquet reports."""
        from robustcmp.report.parquet import to_arrow

        return to_arrow(self)

    def to_pandas(self) -> "pandas.DataFrame":
        """The same table as `to_arrow`."""
        frame: pandas.DataFrame = self.to_arrow().to_pandas()
        return frame

    def _repr_html_(self) -> str:
        from robustcmp.report.notebook import notebook_table

        return notebook_table(self)

    def __repr__(self) -> str:
        return f"<Report: {self.headline}>"
