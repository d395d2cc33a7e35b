"""Two sides within one result: two values of an axis, or two benchmarks."""

from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import NamedTuple

from robustcmp.compare.pairing.filters import AxisFilter, Catalogue, require_axes, suggest
from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import full_name
from robustcmp.model.measurements import AxisValue, Result, State

_BENCHMARK = "benchmark"  # It stands for the benchmark's name, unless an axis is called so.


class Across(NamedTuple):
    ref: AxisFilter
    cmp: AxisFilter

    @classmethod
    def parse(cls, spec: str) -> "Across":
        name, _, text = spec.partition("=")
        text = text.strip()
        is_list = text.startswith("[") and text.endswith("]")
        values = [value.strip() for value in _split(text[1:-1] if is_list else text)]
        if len(values) != 2 or not all(values) or values[0] == values[1]:
            raise RobustcmpError(
                "across takes an axis and two values, as Impl=a,b, or two benchmarks, "
                f"as benchmark=a,b; not {spec!r}"
            )
        return cls(*(AxisFilter.parse(f"{name}={value}")._replace(ranges=()) for value in values))

    def split(self, runs: Sequence[Result]) -> tuple[list[Result], list[Result]]:
        axes = {axis for run in runs for state in run.states for axis in state.axes}
        if self._is_of_benchmarks(axes):
            known = {state.benchmark for run in runs for state in run.states}
            ref, cmp = self._benchmarks(known)
            return [_benchmark(run, ref, cmp) for run in runs], [
                _benchmark(run, cmp, cmp) for run in runs
            ]
        if any(self.ref.accepts(axis) and self.cmp.accepts(axis) for axis in axes):
            raise RobustcmpError(f"{self.ref.spec!r} and {self.cmp.spec!r} are the same value")
        return [_narrow(run, self.ref) for run in runs], [_narrow(run, self.cmp) for run in runs]

    def require_matches(self, catalogue: Catalogue) -> None:
        axes = {axis for _, axis in catalogue if axis}
        if not self._is_of_benchmarks(axes):
            require_axes(self, axes)
            return
        known = {benchmark for benchmark, _ in catalogue}
        for name in self._benchmarks(known):
            if name not in known:
                raise RobustcmpError(f"no benchmark is named {name!r}{suggest(name, known)}")

    def _is_of_benchmarks(self, axes: set[AxisValue]) -> bool:
        return self.ref.name == _BENCHMARK and all(axis.name != _BENCHMARK for axis in axes)

    def _benchmarks(self, known: Collection[str]) -> list[str]:
        names = (side.spec.partition("=")[2] for side in self)
        return [full_name(name, known) or name for name in names]


def _split(text: str) -> list[str]:
    """At its one comma; or else at those outside brackets, which `pair<a,b>` needs."""
    if text.count(",") < 2:
        return text.split(",")
    depths = accumulate((char in "<([{") - (char in ">)]}") for char in text)
    cuts = [at for at, depth in enumerate(depths) if text[at] == "," and not depth]
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, None], strict=True)]


def _benchmark(run: Result, name: str, shown_as: str) -> Result:
    chosen = (state for state in run.states if state.benchmark == name)
    return run._replace(states=tuple(state._replace(benchmark=shown_as) for state in chosen))


def _narrow(run: Result, wanted: AxisFilter) -> Result:
    def others(state: State) -> tuple[AxisValue, ...]:
        return tuple(axis for axis in state.axes if axis.name != wanted.name)

    chosen = [state for state in run.states if any(map(wanted.accepts, state.axes))]
    return run._replace(states=tuple(state._replace(axes=others(state)) for state in chosen))
