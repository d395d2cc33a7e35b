"""[[policy]] tables, which give some states another margin, or accept a known slowdown."""

from argparse import ArgumentTypeError
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from robustcmp.compare.pairing.filters import (
    AxisFilter,
    matches_benchmark,
    matches_file,
    parse_filters,
    passes,
    suggest,
)
from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import AxisValue
from robustcmp.model.options import MARGIN_SHARE, SECONDS, SWITCH, Domain, texts
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Metric, Row, Status
from robustcmp.model.settings import Settings
from robustcmp.support import quantities
from robustcmp.support.frozen import FrozenDict

_FILTERS = ("file", "benchmark", "axes")
_OVERRIDES = {
    "margin": MARGIN_SHARE,
    "margin_time": SECONDS,
    "ignore": SWITCH,
    "accept": MARGIN_SHARE,
    "reason": Domain("text", lambda value: isinstance(value, str), str),
}


class Overrides(NamedTuple):
    """What policies set for a state. None leaves a thing as it is."""

    margin: float | None = None
    margin_time: float | None = None
    ignore: bool | None = None
    accept: float | None = None  # A slowdown or a growth of memory up to this trips no gate.
    reason: str | None = None

    def settings(self, common: Settings) -> Settings:
        """The settings by which such a state is judged."""
        if self.margin is None and self.margin_time is None:
            return common
        return replace(
            common,
            margin=common.margin if self.margin is None else self.margin,
            margin_time=common.margin_time if self.margin_time is None else self.margin_time,
            margin_time_is_explicit=common.margin_time_is_explicit or self.margin_time is not None,
        )

    def accepts(self, change: float | None) -> bool:
        # A change is a quotient, so exactly 8% more memory may come out a little above 0.08.
        return change is not None and 0 < round(change, 12) <= (self.accept or 0)

    def mark(self, row: Row) -> Row:
        """The judged row, marked as accepted where the policy allows for its change."""
        if not self.accept:
            return row if self.reason is None else replace(row, policy_reason=self.reason)
        accepted, message = _seems_slower(row) and self.accepts(row.change), row.message
        if row.status is Status.SLOW and not accepted:
            message += f" That is more than the {self.accept * 100:g}% which a policy accepts."
        metrics = FrozenDict((name, self._mark_metric(one)) for name, one in row.metrics.items())
        return replace(
            row,
            accept=self.accept,
            accepted=accepted,
            policy_reason=self.reason,
            message=message,
            metrics=metrics,
        )

    def _mark_metric(self, metric: Metric) -> Metric:
        return replace(metric, accepted=metric.status == "more" and self.accepts(metric.change))


NO_OVERRIDES = Overrides()


def _seems_slower(row: Row) -> bool:
    """An accepted slowdown stays accepted when noise leaves it undecided; a new tail does not."""
    if row.status is not Status.AMBG:
        return row.status is Status.SLOW
    is_beyond = row.change is not None and row.margin is not None and row.change > row.margin
    return is_beyond and row.shape is None and row.reason != Reason.SHAPE_CHANGED


class Policy(NamedTuple):
    """One [[policy]] table. A state must match any file, any benchmark and every axis filter."""

    files: tuple[str, ...] = ()
    benchmarks: tuple[str, ...] = ()
    axes: tuple[AxisFilter, ...] = ()
    overrides: Overrides = NO_OVERRIDES

    def covers_file(self, file: str) -> bool:
        return not self.files or any(matches_file(pattern, file) for pattern in self.files)

    def covers(self, file: str, benchmark: str, axes: Sequence[AxisValue]) -> bool:
        return (
            (
                not self.benchmarks
                or any(matches_benchmark(one, benchmark) for one in self.benchmarks)
            )
            and passes(self.axes, axes)
            and self.covers_file(file)
        )

    @property
    def caption(self) -> str:
        named = (f"{key} {', '.join(map(repr, own))}" for key, own in self._filters().items())
        return f"the policy for {' and '.join(named) or 'every state'}"

    def table(self) -> dict[str, object]:
        """As a configuration and a run folder hold it."""
        overrides = {
            key: value for key, value in self.overrides._asdict().items() if value is not None
        }
        if (accept := self.overrides.accept or 0) >= 1:
            overrides["accept"] = f"{accept * 100:.15g}%"
        filters = self._filters().items()
        return {key: own[0] if len(own) == 1 else own for key, own in filters} | overrides

    def _filters(self) -> dict[str, tuple[str, ...]]:
        specs = tuple(one.spec for one in self.axes)
        parts = {"file": self.files, "benchmark": self.benchmarks, "axes": specs}
        return {key: own for key, own in parts.items() if own}


def covering(
    policies: Sequence[Policy], file: str, benchmark: str, axes: Sequence[AxisValue]
) -> list[Policy]:
    return [policy for policy in policies if policy.covers(file, benchmark, axes)]


def overrides_of(policies: Sequence[Policy]) -> Overrides:
    """Each key from the last of these policies that sets it."""
    overrides = NO_OVERRIDES
    for policy in policies:
        own = {key: value for key, value in policy.overrides._asdict().items() if value is not None}
        if "accept" in own:  # A reason belongs to the table that accepts the slowdown.
            own.setdefault("reason", None)
        elif overrides.accept:
            own.pop("reason", None)
        overrides = overrides._replace(**own)
    return overrides


def idle_warnings(policies: Sequence[Policy], used: Collection[object]) -> dict[str, str]:
    """A warning for each policy that was not used, by its caption."""
    return {one.caption: f"{one.caption} matches nothing" for one in policies if one not in used}


def to_policies(tables: object) -> tuple[Policy, ...]:
    if tables is None:
        return ()
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise RobustcmpError("each policy is a table under [[policy]], with double brackets")
    policies = []
    for number, table in enumerate(tables, 1):
        try:
            policies.append(_policy(table))
        except RobustcmpError as error:
            raise RobustcmpError(f"policy {number}: {error}") from None
    return tuple(policies)


def _policy(table: dict[str, Any]) -> Policy:
    for key, value in table.items():
        if key not in (known := (*_FILTERS, *_OVERRIDES)):
            raise RobustcmpError(f"has the unknown key {key!r}{suggest(key, known)}")
        if value in ([], {}):  # An empty filter would choose every state.
            raise RobustcmpError(f"{key} is empty")
    overrides = {key: _override(key, value) for key, value in table.items() if key in _OVERRIDES}
    if not overrides.keys() - {"reason"}:
        raise RobustcmpError("sets none of margin, margin_time, ignore and accept")
    return Policy(
        texts("file", table.get("file")),
        texts("benchmark", table.get("benchmark")),
        parse_filters(_axis_specs(table.get("axes"))),
        Overrides(**overrides),
    )


def _override(key: str, value: object) -> Any:
    if key != "accept":
        return _OVERRIDES[key].checked(key, value)
    # A bare 8 more likely means 8% than 800%, yet memory may well be allowed to double.
    try:
        if isinstance(value, str) and value.strip().endswith("%"):
            return round(quantities.percent(value), 12)
        return _OVERRIDES[key].checked(key, value)
    except (ArgumentTypeError, RobustcmpError):
        raise RobustcmpError(
            f'accept must be a fraction below 1, such as 0.08, or a text such as "150%", '
            f"not {value!r}"
        ) from None


def _axis_specs(axes: object) -> tuple[str, ...]:
    """Filters as -a takes them; or a table from each axis to its value, values or range."""
    if not isinstance(axes, dict):
        return texts("axes", axes)
    specs = []
    for name, wanted in axes.items():
        values = wanted if isinstance(wanted, list) else [wanted]
        if not all(isinstance(value, str | int | float) for value in values):
            raise RobustcmpError(f"axes.{name} must be a value or a list of values, not {wanted!r}")
        text = ",".join(
            str(value).lower() if isinstance(value, bool) else str(value) for value in values
        )
        specs.append(f"{name}=[{text}]" if len(values) != 1 else f"{name}={text}")
    return tuple(specs)
