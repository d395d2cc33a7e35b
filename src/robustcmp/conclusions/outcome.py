"""The one object that every display, export and gate reads."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from robustcmp.conclusions.headline import headline
from robustcmp.model.rows import Row, Status, Unmatched
from robustcmp.model.settings import Settings
from robustcmp.support.frozen import FrozenDict

FAMILY_ALARM_RATE = 0.01  # the chance that `confirmed_slow` names any row of unchanged code


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The judged rows of a comparison, and what follows from them."""

    rows: tuple[Row, ...]
    unmatched: tuple[Unmatched, ...] = ()
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()  # files in a folder that could not be compared
    settings: Settings = field(default_factory=Settings)
    label: str | None = None  # the user's name for this comparison
    ignored: int = 0  # rows that a policy left out
    # The files or folders that were given. Equal results from other places give an equal outcome.
    ref_paths: tuple[str, ...] = field(default=(), compare=False)
    cmp_paths: tuple[str, ...] = field(default=(), compare=False)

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
        return headline(self.rows, self.unmatched, self.errors, self.geometric_mean_change)
