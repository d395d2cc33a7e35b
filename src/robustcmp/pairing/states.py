"""Which state meets which, over any number of runs a side."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import AxisValue, Result, Scalar, State
from robustcmp.model.reasons import Absence
from robustcmp.pairing.devices import DevicePlan
from robustcmp.pairing.filters import AxisFilter


class StateKey(NamedTuple):
    benchmark: str
    device: int | None
    axes: frozenset[tuple[str, Scalar]]
    occurrence: int


class Recorded(NamedTuple):
    """A state in the run that recorded it."""

    result: Result
    state: State


class Index(dict[StateKey, list[Recorded]]):
    """One side's states with their recordings, in the order of first appearance."""

    has_runs = False


class Pair(NamedTuple):
    occurrence: int
    ref: Sequence[Recorded]
    cmp: Sequence[Recorded]


class Single(NamedTuple):
    """A state without a partner."""

    side: str
    state: State
    lacks: Absence
    message: str


@dataclass(frozen=True, slots=True)
class Across:
    """Two values of one axis, as the two sides."""

    ref: AxisFilter
    cmp: AxisFilter

    @classmethod
    def parse(cls, spec: str) -> Self:
        name, _, text = spec.partition("=")
        text = text.strip()
        is_list = text.startswith("[") and text.endswith("]")
        values = [value.strip() for value in (text[1:-1] if is_list else text).split(",")]
        if len(values) != 2 or not all(values) or values[0] == values[1]:
            raise RobustcmpError(f"across takes an axis and two values, as Impl=a,b; not {spec!r}")
        return cls(*(AxisFilter.parse(f"{name}={value}") for value in values))

    def split(self, runs: Sequence[Result]) -> tuple[list[Result], list[Result]]:
        for axis in {axis for run in runs for state in run.states for axis in state.axes}:
            if self.ref.accepts(axis) and self.cmp.accepts(axis):
                raise RobustcmpError(f"{self.ref.spec!r} and {self.cmp.spec!r} are the same value")
        return [_narrow(run, self.ref) for run in runs], [_narrow(run, self.cmp) for run in runs]


def _narrow(run: Result, wanted: AxisFilter) -> Result:
    def others(state: State) -> tuple[AxisValue, ...]:
        return tuple(axis for axis in state.axes if axis.name != wanted.name)

    chosen = [state for state in run.states if any(map(wanted.accepts, state.axes))]
    return replace(run, states=tuple(replace(state, axes=others(state)) for state in chosen))


def index_states(runs: Sequence[Result]) -> Index:
    index = Index()
    index.has_runs = bool(runs)
    for run in runs:
        # A scheduler may hand each run another card: devices take the first run's ids.
        renamed = {} if run is runs[0] else dict(DevicePlan().pair(_used(run), _used(runs[0])))
        seen: Counter[StateKey] = Counter()
        for state in run.states:
            device = None if state.device is None else renamed.get(state.device, state.device)
            key = StateKey(state.benchmark, device, frozenset([a[:2] for a in state.axes]), 0)
            repeat = key._replace(occurrence=seen[key]) if key in seen else key
            seen[key] += 1
            index.setdefault(repeat, []).append(Recorded(run, state))
    return index


def _used(run: Result) -> list[int]:
    return list(dict.fromkeys(state.device for state in run.states if state.device is not None))


def match_states(ref: Index, cmp: Index, plan: DevicePlan) -> tuple[list[Pair], list[Single]]:
    """The pairs, in the compare side's order, and the states that only one side has."""
    ref_devices, cmp_devices = _devices_by_benchmark(ref), _devices_by_benchmark(cmp)
    partners: dict[tuple[str, int | None], list[int | None]] = {}
    for benchmark, used in cmp_devices.items():
        partners[benchmark, None] = [None]
        for ref_id, cmp_id in plan.pair(ref_devices.get(benchmark, []), used):
            partners.setdefault((benchmark, cmp_id), []).append(ref_id)
    pairs, met_ref, met_cmp = [], set(), set()
    for key, recordings in cmp.items():
        for device in partners.get((key.benchmark, key.device), ()):
            partner = StateKey(key.benchmark, device, key.axes, key.occurrence)
            if partner in ref:
                pairs.append(Pair(key.occurrence, ref[partner], recordings))
                met_ref.add(partner)
                met_cmp.add(key)
    singles = [*_singles("ref", ref, met_ref, cmp, plan.ref)]
    singles += _singles("cmp", cmp, met_cmp, ref, plan.cmp)
    return pairs, singles


def _devices_by_benchmark(index: Index) -> dict[str, list[int]]:
    devices: dict[str, list[int]] = {}
    for benchmark, device in dict.fromkeys(key[:2] for key in index):
        devices.setdefault(benchmark, []).extend([] if device is None else [device])
    return devices


def _singles(
    side: str, own: Index, met: set[StateKey], other: Index, chosen: Sequence[int] | None
) -> Iterator[Single]:
    if len(met) == len(own):
        return
    other_axes = {key.benchmark: {name for name, _ in key.axes} for key in other}
    other_states = {key._replace(device=None) for key in other}
    for key, recordings in own.items():
        if key in met or not (chosen is None or key.device is None or key.device in chosen):
            continue
        if key.benchmark not in other_axes:
            lacks = Absence.BENCHMARK if other.has_runs else Absence.FILE
            cause = f"no such {lacks}"
        elif key._replace(device=None) in other_states:
            lacks, cause = Absence.DEVICE, "this state only on another device"
        elif key._replace(device=None, occurrence=0) in other_states:
            lacks, cause = Absence.REPEAT, "fewer repeats of this state"
        elif odd := sorted(other_axes[key.benchmark] ^ {name for name, _ in key.axes}):
            lacks, cause = Absence.AXES, f"other axes ({', '.join(odd)} added or removed)"
        else:
            lacks, cause = Absence.STATE, "no such state"
        yield Single(side, recordings[0].state, lacks, f"the other side has {cause}")
