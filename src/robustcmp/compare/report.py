"""The one object that every display, export and gate reads."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from robustcmp.compare.rules import rule_of
from robustcmp.errors import RobustcmpError
from robustcmp.findings.confirmation import confirm
from robustcmp.findings.finding import Finding, Kind, Tally
from robustcmp.findings.headline import Headline
from robustcmp.findings.names import Names
from robustcmp.findings.rows import NEED_CONFIRMATION, tally_rows
from robustcmp.findings.typical import TypicalChange, is_typical, typical_change
from robustcmp.model.rows import Row, Status, Unmatched
from robustcmp.model.settings import Settings
from robustcmp.support import units
from robustcmp.support.frozen import FrozenDict

if TYPE_CHECKING:
    import pandas
    import pyarrow


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """The judged rows of a comparison, and what follows from them. It cannot be changed."""

    rows: tuple[Row, ...]
    unmatched: tuple[Unmatched, ...] = ()
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()  # These files of a folder could not be compared.
    settings: Settings = field(default_factory=Settings)
    label: str | None = None  # This is the user's name for the comparison.
    ignored: int = 0  # Policies left out this many rows.
    # The policies, renames and ignored axes that took effect, in words.
    applied: tuple[str, ...] = field(default=(), compare=False)
    # Those that matched nothing, each with its warning. They may take effect in another shard.
    unused: FrozenDict[str, str] = field(default=FrozenDict(), compare=False)
    # The files or folders that were given. Equal results from other places give an equal report.
    ref_paths: tuple[str, ...] = field(default=(), compare=False)
    cmp_paths: tuple[str, ...] = field(default=(), compare=False)
    # For each side that is a store, a sentence on which of its points was taken.
    store_points: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        # What is confirmed depends on all the rows, so it changes as reports merge or are filtered.
        object.__setattr__(self, "rows", confirm(self.rows))

    @property
    def counts(self) -> Mapping[str, int]:
        """The number of rows with each of the five statuses."""
        found = Counter(row.status for row in self.rows)
        return FrozenDict((status.value, found[status]) for status in Status)

    @cached_property
    def typical_change(self) -> TypicalChange | None:
        """The change of the whole, weighted by precision, with its interval from low to high."""
        return typical_change(self.rows)

    @property
    def geometric_mean_change(self) -> float | None:
        """The unweighted cmp / ref - 1, over the rows that have both times."""
        logs = [
            math.log(row.cmp_time) - math.log(row.ref_time)
            for row in self.rows
            if row.ref_time and row.cmp_time and row.status is not Status.UNKNOWN
            if not row.is_bounded
        ]
        return math.expm1(math.fsum(logs) / len(logs)) if logs else None

    @property
    def confirmed_slow(self) -> tuple[Row, ...]:
        """The SLOW rows that are confirmed, and that no policy accepts."""
        slower = set(map(id, self.tally.members(Kind.SLOWER)))
        return tuple(row for row in self.rows if row.confirmed and id(row) in slower)

    @property
    def answer(self) -> str:
        """The headline's first words, such as "Slower" or "No change found"."""
        return self.tally.answer.value

    @cached_property
    def headline(self) -> str:
        """One sentence that a reviewer can act on."""
        overall = ""
        if (typical := self.typical_change) and is_typical(typical.change, self.rows):
            overall = f"typical change {units.change_with_interval(*typical)}"
        elif not typical and (mean := self.geometric_mean_change) is not None:
            overall = f"geometric mean change {units.change_in_words(mean)}"
        return Headline(self.tally, self.rows, self.names).text(self.ignored, overall)

    @property
    def findings(self) -> tuple[Finding[Any], ...]:
        """What changed, grouped by program, benchmark and axes; the worst first."""
        return self.tally.listed

    @cached_property
    def tally(self) -> Tally[Any]:
        """Every finding, also those that are only counted."""
        can_confirm = rule_of(self.settings).is_statistical
        return tally_rows(
            self.rows, self.unmatched, self.errors, self.names, can_confirm=can_confirm
        )

    @cached_property
    def names(self) -> Names:
        return Names(
            [(one.file, one.benchmark) for own in (self.rows, self.unmatched) for one in own]
        )

    def tripped(self, gates: Collection[str]) -> dict[str, int]:
        """Each of these gates that trips, with the number of rows behind it."""
        for gate in NEED_CONFIRMATION:
            if gate in gates and not rule_of(self.settings).is_statistical:
                raise RobustcmpError(f"--fail-on {gate} needs a report of the bootstrap rule")
        return self.tally.tripped(gates)

    # Displays and stored forms read a report, so these methods import them only when called.

    def render(
        self, display: str = "intervals", *, color: bool = False, threshold: float = 0.0
    ) -> str:
        """GitHub Markdown that also lines up in a terminal.

        `display` is intervals, simple, explain or legacy. Rows that changed by less than the
        fraction `threshold` are hidden, and still counted.
        """
        from robustcmp.compare.document import render

        return "".join(render(self, display, color=color, threshold=threshold))

    def to_json(self) -> str:
        """Strict JSON, in the versioned format that `load_report` reads."""
        from robustcmp.compare.stored.report import to_json

        return to_json(self)

    def to_arrow(self) -> "pyarrow.Table":
        """One record a row, in the versioned schema of CSV and Parquet reports."""
        from robustcmp.compare.stored.parquet import to_arrow

        return to_arrow(self)

    def to_pandas(self, *, axes: Literal["json", "columns"] = "json") -> "pandas.DataFrame":
        """The same table as `to_arrow`; with `axes="columns"`, each axis has a typed column."""
        from robustcmp.compare.stored.parquet import to_pandas

        return to_pandas(self, axes)

    def _repr_html_(self) -> str:
        from robustcmp.compare.displays.notebook import notebook_table

        return notebook_table(self)

    def __repr__(self) -> str:
        return f"<Report: {self.headline}>"
