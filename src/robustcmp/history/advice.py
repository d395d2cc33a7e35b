"""The commands that a history prints, so that each regression can be bisected or accepted."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from robustcmp.compare.request import Request
from robustcmp.findings.finding import Finding
from robustcmp.findings.names import Place
from robustcmp.history.lookup import short_commit
from robustcmp.model.keys import NamesAState
from robustcmp.model.points import Point
from robustcmp.support.files import PathLike

_LIST_MARKS = frozenset(",[]:")  # An axis filter cannot list a value that holds one of these.


@dataclass(frozen=True)
class Advice:
    """What the commands need to know of the call that made the history."""

    store: str | None = None
    stored: Sequence[Point] = ()  # A note can name these, which are the history's first points.
    places: frozenset[Place] = frozenset()  # These are all that the store has, chosen or not.
    is_filtered: bool = False
    options: tuple[str, ...] = ()  # With these, `bisect` pairs and judges as the history did.

    def bisect(self, good: str | None, bad: str | None, filters: Iterable[str]) -> str | None:
        if not good or not bad or good == bad:
            return None
        commits = shlex.join(map(short_commit, (good, bad)))
        command = f'robustcmp bisect {commits} --build "$BUILD" --command "$PROGRAM" --out hunt'
        return f"{command} {shlex.join([*filters, *self.options])}"

    def accept(self, point: int, filters: Iterable[str] = ()) -> str | None:
        """The command that accepts all that the filters choose, up to this point."""
        if self.store is None or point >= len(self.stored):
            return None
        label, options = self.stored[point].label, shlex.join(["--accept", *filters])
        names = shlex.join([self.store, label])
        if label.startswith("-") or self.store.startswith("-"):
            return f'robustcmp note {options} -- {names} "Why"'
        return f'robustcmp note {names} "Why" {options}'

    def accept_state(self, point: int, state: NamesAState) -> str | None:
        files = self._file_filters([(state.file, state.benchmark)])
        return self.accept(point, [*files, *state_filters(state)])

    def accept_finding(self, finding: Finding[Any]) -> str | None:
        """The finding's members are regressions."""
        # A condition need not rule out the states that filters hid, but a note must.
        axes = finding.members[0].axes if self.is_filtered else finding.condition
        filters = list(_axis_filters({axis: _labels(finding.members, axis) for axis in axes}))
        names = dict.fromkeys(benchmark for _, benchmark in finding.benchmarks)
        scopes = [word for name in names for word in option("-b", name)]
        if len(names) == 1:
            filters = scopes + filters
        elif not self.places <= set(finding.benchmarks):
            filters += scopes  # An axis filter that followed a -b would narrow that one alone.
        point = max(one.point for one in finding.members)
        return self.accept(point, self._file_filters(finding.benchmarks) + filters)

    def accept_all(self, regressions: Iterable[Any]) -> str | None:
        """A history that filters narrowed has none, as it would accept what was not shown."""
        point = max((one.point for one in regressions), default=None)
        return None if point is None or self.is_filtered else self.accept(point)

    def _file_filters(self, chosen: Sequence[Place]) -> list[str]:
        """None are needed unless another file has a benchmark of one of these names."""
        names = {benchmark for _, benchmark in chosen}
        if {place for place in self.places if place[1] in names} <= set(chosen):
            return []
        files = dict.fromkeys(file for file, _ in chosen if file)
        return [word for file in files for word in option("--file", file)]


def judging_options(request: Request, config: PathLike | None) -> tuple[str, ...]:
    """The options that decide what counts as one state, and as a change."""
    words = [] if config is None else option("--config", str(config))
    for old, new in request.renames.names.items():
        if "=" not in old + new:  # Any other can only have come from the configuration.
            words += option("--rename", f"{old}={new}")
    for axis in request.renames.ignored_axes:
        words += option("--ignore-axis", axis)
    settings = request.settings
    values = {
        "timing": settings.timing,
        "margin": f"{100 * settings.margin:.10g}%",
        "margin_time": f"{1e6 * settings.margin_time:.10g}us",
    }
    for name, value in values.items():
        if name in request.given:
            words += option(f"--{name.replace('_', '-')}", value)
    return tuple(words)


def state_filters(state: NamesAState) -> list[str]:
    labels = {axis: [label] for axis, label in state.axis_labels.items()}
    return [*option("-b", state.benchmark), *_axis_filters(labels)]


def _labels(states: Iterable[NamesAState], axis: str) -> list[str]:
    return list(dict.fromkeys(state.axis_labels.get(axis, "") for state in states))


def _axis_filters(labels: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """An axis whose values no filter can spell is left free."""
    for axis, own in labels.items():
        if "=" in axis or not all(label and label == label.strip() for label in own):
            continue
        if len(own) == 1:
            yield from option("-a", f"{axis}={own[0]}")
        elif _LIST_MARKS.isdisjoint("".join(own)):
            yield from option("-a", f"{axis}=[{','.join(own)}]")


def option(flag: str, value: str) -> list[str]:
    """A value that starts with a dash would pass for an option, unless it is joined to its flag."""
    if not value.startswith("-"):
        return [flag, value]
    return [f"{flag}={value}" if flag.startswith("--") else flag + value]
