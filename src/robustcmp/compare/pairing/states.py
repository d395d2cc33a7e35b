"""Which device and which state meets which, over any number of runs a side."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from robustcmp.compare.pairing.policies import NO_OVERRIDES, Overrides
from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import StateKey, axes_text, keys_of, labels_by_axis, values_by_axis
from robustcmp.model.measurements import AxisValue, Result, State
from robustcmp.model.reasons import Absence
from robustcmp.model.renames import NO_TRANSLATION, Translation
from robustcmp.model.rows import Row


@dataclass(frozen=True, slots=True)
class DeviceChoice:
    """The devices of each side that the user chose, by id."""

    ref: tuple[int, ...] | None = None  # None means every device that the benchmark used.
    cmp: tuple[int, ...] | None = None
    ignore_models: bool = False

    def __post_init__(self) -> None:
        if self.ref is not None and self.cmp is not None and len(self.ref) != len(self.cmp):
            raise RobustcmpError("the reference and compare device lists differ in length")

    @property
    def is_explicit(self) -> bool:
        return self.ref is not None or self.cmp is not None

    def pair(self, ref_used: Sequence[int], cmp_used: Sequence[int]) -> list[tuple[int, int]]:
        """By position; but where one side used only some of the other's devices, by id."""
        ref = ref_used if self.ref is None else self.ref
        cmp = cmp_used if self.cmp is None else self.cmp
        shared = set(ref) & set(cmp)
        if not self.is_explicit and len(shared) == min(len(ref), len(cmp)):
            return [(device, device) for device in cmp if device in shared]
        if self.is_explicit and ref_used and cmp_used and len(ref) != len(cmp):
            raise RobustcmpError(
                f"the device lists differ in length: reference {list(ref)}, compare {list(cmp)}; "
                "give a list for each side"
            )
        return list(zip(ref, cmp, strict=False))


class Recorded(NamedTuple):
    """A state in the run that recorded it."""

    result: Result
    state: State


# It holds one side's states, in the order of their first appearance.
Index: TypeAlias = dict[StateKey, list[Recorded]]


class Pair(NamedTuple):
    """A state that both sides have, with each side's runs of it."""

    occurrence: int
    ref: Sequence[Recorded]
    cmp: Sequence[Recorded]
    ref_only_axes: tuple[AxisValue, ...] = ()  # These are ignored, but the row still shows them.
    overrides: Overrides = NO_OVERRIDES

    @property
    def benchmark(self) -> str:
        return self.cmp[0].state.benchmark

    @property
    def axes(self) -> tuple[AxisValue, ...]:
        return self.cmp[0].state.axes + self.ref_only_axes

    def finish(self, row: Row) -> Row:
        """This pair's judged row, with all its axes and with what policies accept."""
        if self.ref_only_axes:
            row = replace(
                row,
                state=f"{row.state} {axes_text(self.ref_only_axes)}".strip(),
                axes=values_by_axis(self.axes),
                axis_labels=labels_by_axis(self.axes),
            )
        return self.overrides.mark(row)


class Single(NamedTuple):
    """A state without a partner."""

    side: str
    state: State
    lacks: Absence
    message: str
    occurrence: int
    device_name: str | None


def index_states(
    runs: Sequence[Result],
    translation: Translation = NO_TRANSLATION,
    ignored_axes: Collection[str] = (),
) -> Index:
    """Only the keys are translated: each recording stays as its program wrote it."""
    index: Index = {}
    for run in runs:
        # A scheduler may give each run another card, so devices take the first run's ids.
        is_numbered_alike = run.devices is runs[0].devices  # The runs of a table share theirs.
        renamed = {} if is_numbered_alike else dict(DeviceChoice().pair(_used(run), _used(runs[0])))
        keys = list(map(translation, keys_of(run.states)))
        if ignored_axes:
            keys = _merged(keys, ignored_axes)
        for key, state in zip(keys, run.states, strict=True):
            if state.device in renamed and renamed[state.device] != state.device:
                key = replace(key, device=renamed[state.device])
            index.setdefault(key, []).append(Recorded(run, state))
    return index


def _merged(keys: Sequence[StateKey], ignored: Collection[str]) -> list[StateKey]:
    """Without the ignored axes, except where only those tell two states of a run apart."""
    sharers = Counter(key.without(ignored) for key in {key.bare() for key in keys})
    return [
        key.without(ignored) if sharers[key.bare().without(ignored)] == 1 else key for key in keys
    ]


def _used(run: Result) -> list[int]:
    return list(dict.fromkeys(state.device for state in run.states if state.device is not None))


def match_states(
    ref_runs: Sequence[Result],
    cmp_runs: Sequence[Result],
    plan: DeviceChoice,
    translation: Translation = NO_TRANSLATION,
    ignored_axes: Collection[str] = (),
) -> tuple[list[Pair], list[Single]]:
    """The pairs, in the compare side's order, and the states that only one side has."""
    ref = index_states(ref_runs, translation, ignored_axes)
    cmp = index_states(cmp_runs, NO_TRANSLATION, ignored_axes)
    pairs, met_ref, met_cmp = [], set(), set()
    for partner, key in _meetings(ref, cmp, plan, ignored_axes):
        extra: tuple[AxisValue, ...] = ()
        if ignored_axes:
            own = {axis.name for axis in cmp[key][0].state.axes}
            axes = translation(StateKey.of_state(ref[partner][0].state)).axes
            extra = tuple(axis for axis in axes if axis.name not in own)
        pairs.append(Pair(key.occurrence, ref[partner], cmp[key], extra))
        met_ref.add(partner)
        met_cmp.add(key)
    singles = [
        one._replace(state=_translated(one.state, translation))
        for one in _singles("ref", ref, met_ref, cmp if cmp_runs else None, plan.ref)
    ]
    singles += _singles("cmp", cmp, met_cmp, ref if ref_runs else None, plan.cmp)
    return pairs, singles


def _translated(state: State, translation: Translation) -> State:
    key = translation(StateKey.of_state(state))
    return state._replace(benchmark=key.benchmark, axes=key.axes)


def _meetings(
    ref: Index, cmp: Index, plan: DeviceChoice, ignored: Collection[str]
) -> Iterator[tuple[StateKey, StateKey]]:
    """A state that has no ignored axis, or one value of it, meets each value of the other side."""
    ref_devices = _devices_by_benchmark(ref)
    devices: dict[tuple[str, object], list[int | None]] = {}
    for benchmark, used in _devices_by_benchmark(cmp).items():
        devices[benchmark, None] = [None]
        for ref_id, cmp_id in plan.pair(ref_devices.get(benchmark, []), used):
            devices.setdefault((benchmark, cmp_id), []).append(ref_id)
    alike: dict[StateKey, list[StateKey]] = {}
    for key in ref:
        alike.setdefault(key.without(ignored), []).append(key)
    for key, recordings in cmp.items():
        for device in devices.get((key.benchmark, key.device), ()):
            wanted = key if device == key.device else replace(key, device=device)
            partners = alike.get(wanted.without(ignored), [])
            if len(partners) > 1:
                own = dict(StateKey.of_state(recordings[0].state).values)
                partners = [
                    one for one in partners if all(own.get(n, v) == v for n, v in one.values)
                ]
            yield from ((partner, key) for partner in partners)


def _devices_by_benchmark(index: Index) -> dict[str, list[int]]:
    devices: dict[str, list[int]] = {}
    for benchmark, device in dict.fromkeys((key.benchmark, key.device) for key in index):
        devices.setdefault(benchmark, []).extend([device] if isinstance(device, int) else [])
    return devices


def _singles(
    side: str, own: Index, met: set[StateKey], other: Index | None, chosen: Sequence[int] | None
) -> Iterator[Single]:
    """`other` is None if the other side lacks the whole file."""
    if len(met) == len(own):
        return
    other_axes = {key.benchmark: {axis.name for axis in key.axes} for key in other or ()}
    other_states = {replace(key, device=None) for key in other or ()}
    for key, recordings in own.items():
        if key in met or not (chosen is None or key.device is None or key.device in chosen):
            continue
        if key.benchmark not in other_axes:
            lacks = Absence.FILE if other is None else Absence.BENCHMARK
            cause = f"no such {lacks}"
        elif replace(key, device=None) in other_states:
            lacks, cause = Absence.DEVICE, "this state only on another device"
        elif key.bare() in other_states:
            lacks, cause = Absence.REPEAT, "fewer repeats of this state"
        elif unshared := sorted(other_axes[key.benchmark] ^ {axis.name for axis in key.axes}):
            lacks, cause = Absence.AXES, f"other axes ({', '.join(unshared)} added or removed)"
        else:
            lacks, cause = Absence.STATE, "no such state"
        state = min((one.state for one in recordings), key=lambda one: one.skip_reason is not None)
        first = recordings[0]
        device = (
            None if first.state.device is None else first.result.devices.get(first.state.device)
        )
        message = f"the other side has {cause}"
        yield Single(side, state, lacks, message, key.occurrence, state.measured_on(device))
