"""The identity of a state: what stays the same from run to run, and from side to side."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Protocol, Self

from robustcmp.model.measurements import AxisValue, Result, Scalar, State
from robustcmp.model.rows import Row
from robustcmp.support.frozen import FrozenDict

_RESULT_SUFFIX = re.compile(r"(?i)\.(json|csv|tsv|parquet)(\.gz)?$")


class NamesAState(Protocol):
    """A public record that spells its state out in fields, as a row or a series does."""

    @property
    def file(self) -> str | None: ...
    @property
    def benchmark(self) -> str: ...
    @property
    def axes(self) -> Mapping[str, Scalar]: ...
    @property
    def axis_labels(self) -> Mapping[str, str]: ...
    @property
    def occurrence(self) -> int: ...


@dataclass(frozen=True, slots=True)
class StateKey:
    """Identifies, renames and titles a state.

    Two keys are equal whatever the order and the labels of their axes, and 8, 8.0 and "8" are one
    value. A part that does not matter to a lookup is left at its default on both keys.
    """

    benchmark: str
    axes: tuple[AxisValue, ...] = field(default=(), compare=False)
    file: str | None = None
    # Within a run this is the device's id, and across machines its model's name.
    device: int | str | None = None
    occurrence: int = 0  # It numbers the states of a run that are otherwise equal, from 0.
    values: frozenset[tuple[str, Scalar]] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", frozenset(map(_named_value, self.axes)))

    @classmethod
    def of(cls, record: NamesAState, device: int | str | None = None) -> Self:
        labels = record.axis_labels
        axes = (AxisValue(name, value, labels[name]) for name, value in record.axes.items())
        return cls(record.benchmark, tuple(axes), record.file, device, record.occurrence)

    @classmethod
    def of_row(cls, row: Row) -> Self:
        """The row's state, as the compare side knows it."""
        return cls.of(row, row.cmp_device)

    @classmethod
    def of_state(cls, state: State) -> Self:
        """The benchmark and the axes alone. `keys_of` also tells devices and repeats apart."""
        return cls(state.benchmark, state.axes)

    def bare(self) -> "StateKey":
        """The benchmark and the axes alone, which is all that a program can be asked to run."""
        return StateKey(self.benchmark, self.axes)

    def without(self, names: Collection[str]) -> "StateKey":
        """This key without the axes of these names."""
        if not names:
            return self
        axes = tuple(axis for axis in self.axes if axis.name not in names)
        return StateKey(self.benchmark, axes, self.file, self.device, self.occurrence)

    @property
    def caption(self) -> str:
        """What tells the state from the others of its benchmark, as `T=I32 N=2^20 #2`."""
        repeat = f" #{self.occurrence + 1}" if self.occurrence else ""
        return (axes_text(self.axes) + repeat).lstrip()

    @property
    def title(self) -> str:
        """The benchmark and the caption. Like the caption, it is not escaped."""
        return f"{self.benchmark} {self.caption}".strip()


def keys_of(states: Iterable[State], file: str | None = None) -> list[StateKey]:
    """A distinct key for each state of one run, in their order."""
    seen: dict[StateKey, int] = {}
    keys = []
    for state in states:
        key = StateKey(state.benchmark, state.axes, file, state.device)
        earlier = seen.get(key, 0)
        seen[key] = earlier + 1
        keys.append(
            StateKey(key.benchmark, key.axes, file, key.device, earlier) if earlier else key
        )
    return keys


def keys_in(runs: Iterable[Result]) -> Iterator[StateKey]:
    """The benchmark and the axes of every state of these runs."""
    return (StateKey.of_state(state) for run in runs for state in run.states)


def axes_text(axes: Iterable[AxisValue]) -> str:
    return " ".join(f"{axis.name}={axis.label}" for axis in axes)


def values_by_axis(axes: Sequence[AxisValue]) -> FrozenDict[str, Scalar]:
    return _shared_dict(tuple([axis.name for axis in axes]), *[axis.value for axis in axes])


def labels_by_axis(axes: Sequence[AxisValue]) -> FrozenDict[str, str]:
    return _shared_dict(tuple([axis.name for axis in axes]), *[axis.label for axis in axes])


@lru_cache(maxsize=4096, typed=True)
def _shared_dict(names: tuple[str, ...], *values: Scalar) -> FrozenDict[str, Any]:
    """The programs of a suite repeat their axes, which would take a fifth of each row's memory."""
    return FrozenDict(zip(names, values, strict=True))


def short_name(benchmark: str) -> str:
    """A pytest test without its file and class. Any other name stays, such as one from C++."""
    return benchmark.rpartition("::")[2] if ".py::" in benchmark else benchmark


def program_of(file: str) -> str:
    """A result's path without its suffix."""
    return _RESULT_SUFFIX.sub("", file)


def full_name(name: str, benchmarks: Collection[str]) -> str | None:
    """The one of these benchmarks that a name, which may be a short one, stands for."""
    if name in benchmarks:
        return name
    found = [one for one in benchmarks if one.endswith(name) and short_name(one) == name]
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=4096)
def _named_value(axis: AxisValue) -> tuple[str, Scalar]:
    """Text that is a number's usual spelling counts as that number; version "1.10" is not 1.1."""
    if isinstance(axis.value, str):
        for kind in int, float:
            try:
                number = kind(axis.value)
            except ValueError:
                continue
            if str(number) == axis.value != "nan":
                return axis.name, number
    return axis.name, axis.value
