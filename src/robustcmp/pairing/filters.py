"""Choosing states by benchmark and axis value."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self, TypeAlias

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import AxisValue

Benchmarks: TypeAlias = str | Sequence[str | tuple[str, Sequence[str]]]
Catalogue: TypeAlias = set[tuple[str, AxisValue | None]]  # benchmark names and their axis values


@dataclass(frozen=True, slots=True)
class AxisFilter:
    spec: str
    name: str
    values: tuple[str, ...]

    @classmethod
    def parse(cls, spec: str) -> Self:
        """Read NAME=VALUE, NAME=[A,B], NAME=2^20 or NAME[pow2]=20."""
        name, _, text = (part.strip() for part in spec.partition("="))
        is_list = text.startswith("[") and text.endswith("]")
        values = [value.strip() for value in (text[1:-1].split(",") if is_list else [text])]
        values = [value for value in values if value]
        if name.endswith("[pow2]"):
            name = name.removesuffix("[pow2]").strip()
            if not all(value.isdecimal() for value in values):
                raise RobustcmpError(f"axis filter {spec!r}: [pow2] takes whole exponents")
            values = [f"2^{value}" for value in values]
        if not name or not values:
            raise RobustcmpError(f"axis filter {spec!r} is not NAME=VALUE or NAME=[A,B]")
        # A string axis may hold the bracketed text itself, as a shape does.
        return cls(spec, name, (*values, text) if is_list else tuple(values))

    def accepts(self, axis: AxisValue) -> bool:
        return axis.name == self.name and any(spells(text, axis) for text in self.values)


def spells(text: str, axis: AxisValue) -> bool:
    """Whether `text` is a way to type this axis value."""
    if text == axis.label or isinstance(axis.value, str):
        return text == axis.label
    return axis.value == _number(text)


@lru_cache(maxsize=1024)
def _number(text: str) -> int | float | None:
    if power := re.fullmatch(r"2\^(\d{1,3})", text):
        return 1 << int(power[1])
    try:
        return int(text) if re.fullmatch(r"[-+]?\d{1,19}", text) else float(text)
    except ValueError:
        return None


class Scope(NamedTuple):
    benchmark: str
    axes: tuple[AxisFilter, ...]


@dataclass(frozen=True, slots=True)
class Selection:
    """A state must pass every common axis filter and, if there are scopes, any one of them."""

    scopes: tuple[Scope, ...] = ()
    axes: tuple[AxisFilter, ...] = ()

    @classmethod
    def parse(cls, benchmarks: Benchmarks = (), axes: str | Sequence[str] = ()) -> Self:
        entries = [benchmarks] if isinstance(benchmarks, str) else benchmarks or ()
        named = [(entry, ()) if isinstance(entry, str) else entry for entry in entries]
        return cls(tuple(Scope(name, _parse_all(specs)) for name, specs in named), _parse_all(axes))

    def __bool__(self) -> bool:
        return bool(self.scopes or self.axes)

    def accepts(self, benchmark: str, axes: Sequence[AxisValue]) -> bool:
        def passes(filters: Sequence[AxisFilter]) -> bool:
            return all(any(map(one.accepts, axes)) for one in filters)

        in_scope = (name == benchmark and passes(filters) for name, filters in self.scopes)
        return passes(self.axes) and (not self.scopes or any(in_scope))

    def require_matches(self, catalogue: Catalogue) -> None:
        """Refuse a filter that matches nothing: it is most likely a slip."""
        axes_of: dict[str, list[AxisValue]] = {}
        for benchmark, axis in catalogue:
            axes_of.setdefault(benchmark, []).extend([axis] if axis else [])
        for name, filters in self.scopes:
            if name not in axes_of:
                raise RobustcmpError(f"no benchmark is named {name!r}{suggest(name, axes_of)}")
            require_axes(filters, axes_of[name])
        chosen = {scope.benchmark for scope in self.scopes} or axes_of
        require_axes(self.axes, [axis for name in chosen for axis in axes_of[name]])


def require_axes(filters: Iterable[AxisFilter], axes: Collection[AxisValue]) -> None:
    for one in filters:
        values = {axis for axis in axes if axis.name == one.name}
        if not values:
            hint = suggest(one.name, {axis.name for axis in axes})
            raise RobustcmpError(
                f"{one.spec!r} matches nothing: no axis is named {one.name!r}{hint}"
            )
        if not any(map(one.accepts, values)):
            hint = suggest(one.values[0], _nearest_labels(one.values[0], values))
            raise RobustcmpError(f"{one.spec!r} matches no value of axis {one.name!r}{hint}")


def _nearest_labels(text: str, values: Collection[AxisValue]) -> list[str]:
    """The label of the nearest number; or all labels, where numbers do not apply."""
    wanted = _number(text)
    gaps = [
        (abs(value - wanted), label)
        for _, value, label in values
        if wanted is not None and not isinstance(value, str)
    ]
    return [min(gaps)[1]] if gaps else [axis.label for axis in values]


def suggest(wanted: str, names: Collection[str]) -> str:
    import difflib  # only an error needs it

    def distance(name: str) -> tuple[float, str]:
        return -difflib.SequenceMatcher(None, wanted.lower(), name.lower()[:200]).ratio(), name

    return f"; did you mean {min(names, key=distance)!r}?" if names else ""


def _parse_all(specs: str | Sequence[str]) -> tuple[AxisFilter, ...]:
    return tuple(map(AxisFilter.parse, [specs] if isinstance(specs, str) else specs or ()))
