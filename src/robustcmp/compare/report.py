"""An outcome with the methods that show and export it."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Literal

from robustcmp.compare.displays.layout import render
from robustcmp.compare.outcome import Outcome

if TYPE_CHECKING:
    import pandas
    import pyarrow


@dataclass(frozen=True, kw_only=True, repr=False)
class Report(Outcome):
    """The outcome of a comparison. It cannot be changed."""

    def render(
        self, display: str = "intervals", *, color: bool = False, threshold: float = 0.0
    ) -> str:
        """GitHub Markdown that also lines up in a terminal.

        `display` is intervals, simple, explain or legacy. Rows that changed by less than the
        fraction `threshold` are hidden, and still counted.
        """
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
        from robustcmp.compare.stored.frame import to_pandas

        return to_pandas(self, axes)

    def _repr_html_(self) -> str:
        from robustcmp.compare.displays.notebook import notebook_table

        return notebook_table(self)

    def __repr__(self) -> str:
        return f"<Report: {self.headline}>"


def as_report(outcome: Outcome) -> Report:
    return Report(**{part.name: getattr(outcome, part.name) for part in fields(outcome)})
