"""A project's own terms for some of its states: another margin, or a known slowdown."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from robustcmp.compare.pairing.axes import AxisFilter, passes
from robustcmp.compare.pairing.patterns import matches_file, matches_name
from robustcmp.model.measurements import AxisValue
from robustcmp.model.reasons import Reason
from robustcmp.model.renames import MATCHES_NOTHING
from robustcmp.model.rows import Metric, Row, Status
from robustcmp.model.settings import Settings
from robustcmp.support.frozen import FrozenDict


class Terms(NamedTuple):
    """What policies set for a state. None leaves a thing as it is."""

    margin: float | None = None
    margin_time: float | None = None
    ignore: bool | None = None
    accept: float | None = None  # the greatest slowdown, or growth of memory, that trips no gate
    reason: str | None = None

    def settings(self, common: Settings) -> Settings:
        """The settings by which such a state is judged."""
        if self.margin is None and self.margin_time is None:
            return common
        return replace(
            common,
            margin=common.margin if self.margin is None else self.margin,
            margin_time=common.margin_time if self.margin_time is None else self.margin_time,
        )

    def accepts(self, change: float | None) -> bool:
        # A change is a quotient, so exactly 8% more memory may come out a little above 0.08.
        return change is not None and 0 < round(change, 12) <= (self.accept or 0)

    def mark(self, row: Row) -> Row:
        """A judged row, with what these terms accept of it."""
        if not self.accept:
            return row if self.reason is None else replace(row, policy_reason=self.reason)
        accepted, message = _looks_slower(row) and self.accepts(row.change), row.message
        if row.status is Status.SLOW and not accepted:
            message += f" That is more than the {self.accept * 100:g}% which a policy accepts."
        metrics = FrozenDict((name, self._mark_metric(one)) for name, one in row.metrics.items())
        return replace(
            row, accepted=accepted, policy_reason=self.reason, message=message, metrics=metrics
        )

    def _mark_metric(self, metric: Metric) -> Metric:
        return replace(metric, accepted=metric.status == "more" and self.accepts(metric.change))


NO_TERMS = Terms()


def _looks_slower(row: Row) -> bool:
    """A known slowdown is the same on a day when noise leaves it undecided. A new tail is not."""
    if row.status is not Status.AMBG:
        return row.status is Status.SLOW
    is_beyond = row.change is not None and row.margin is not None and row.change > row.margin
    return is_beyond and row.shape is None and row.reason != Reason.SHAPE_CHANGED


class Policy(NamedTuple):
    """One [[policy]] table. A state must match any file, any benchmark and every axis filter."""

    files: tuple[str, ...] = ()
    benchmarks: tuple[str, ...] = ()
    axes: tuple[AxisFilter, ...] = ()
    terms: Terms = NO_TERMS

    def covers_file(self, file: str) -> bool:
        return not self.files or any(matches_file(pattern, file) for pattern in self.files)

    def covers(self, file: str, benchmark: str, axes: Sequence[AxisValue]) -> bool:
        return (
            (not self.benchmarks or any(matches_name(one, benchmark) for one in self.benchmarks))
            and passes(self.axes, axes)
            and self.covers_file(file)
        )

    @property
    def caption(self) -> str:
        named = (f"{key} {', '.join(map(repr, own))}" for key, own in self._choices().items())
        return f"the policy for {' and '.join(named) or 'every state'}"

    def table(self) -> dict[str, object]:
        """As a configuration and a run folder hold it."""
        terms = {key: value for key, value in self.terms._asdict().items() if value is not None}
        if (accept := self.terms.accept or 0) >= 1:
            terms["accept"] = f"{accept * 100:.15g}%"
        choices = self._choices().items()
        return {key: own[0] if len(own) == 1 else own for key, own in choices} | terms

    def _choices(self) -> dict[str, tuple[str, ...]]:
        specs = tuple(one.spec for one in self.axes)
        parts = {"file": self.files, "benchmark": self.benchmarks, "axes": specs}
        return {key: own for key, own in parts.items() if own}


def covering(
    policies: Sequence[Policy], file: str, benchmark: str, axes: Sequence[AxisValue]
) -> list[Policy]:
    return [policy for policy in policies if policy.covers(file, benchmark, axes)]


def terms_of(policies: Sequence[Policy]) -> Terms:
    """Each key from the last of these policies that sets it."""
    terms = NO_TERMS
    for policy in policies:
        own = {key: value for key, value in policy.terms._asdict().items() if value is not None}
        if "accept" in own:  # another table's reason is not that of this slowdown
            own.setdefault("reason", None)
        elif terms.accept:
            own.pop("reason", None)
        terms = terms._replace(**own)
    return terms


def idle_warnings(policies: Sequence[Policy], used: Collection[object]) -> Iterator[str]:
    for policy in policies:
        if policy not in used:
            yield policy.caption + MATCHES_NOTHING
