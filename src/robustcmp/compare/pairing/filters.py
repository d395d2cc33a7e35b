"""Choosing states by file, benchmark and axis value, as users type them."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple, Self, TypeAlias

from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import StateKey, program_of, short_name
from robustcmp.model.measurements import AxisValue
from robustcmp.model.options import texts

Benchmarks: TypeAlias = str | Sequence[str | tuple[str, Sequence[str]]]
# It pairs the name of each benchmark with each of its axis values.
Catalogue: TypeAlias = set[tuple[str, AxisValue | None]]


_FORMS = "NAME=VALUE, NAME=[A,B] or NAME=LOW..HIGH"
_MAX_STEPS = 1000


class AxisFilter(NamedTuple):
    spec: str
    name: str
    values: tuple[str, ...]
    ranges: tuple[tuple[float, float], ...] = ()  # Both ends belong to a range.

    @classmethod
    def parse(cls, spec: str) -> "AxisFilter":
        """Read N=V, N=[A,B], N=LOW..HIGH or NVBench's N=[LOW:HIGH:STEP]; N[pow2] has exponents."""
        name, _, text = (part.strip() for part in spec.partition("="))
        is_list = text.startswith("[") and text.endswith("]")
        items = [item.strip() for item in (text[1:-1].split(",") if is_list else [text])]
        values = [value for item in items if item for value in _steps(item, is_list)]
        if name.endswith("[pow2]"):
            name = name.removesuffix("[pow2]").strip()
            if not all(re.fullmatch(r"\d+|\d*\s*\.\.\s*\d*", value) for value in values):
                raise RobustcmpError(f"axis filter {spec!r}: [pow2] takes whole exponents")
            values = [re.sub(r"\d+", r"2^\g<0>", value) for value in values]
        if not name or not values:
            raise RobustcmpError(f"axis filter {spec!r} is not {_FORMS}")
        ranges = tuple(filter(None, map(_range, values)))
        if is_list:  # A string axis may hold this very text, as the shape [2,3] or the ratio 1:4.
            values += [*(item for item in items if ":" in item), text]
        return cls(spec, name, tuple(values), ranges)

    def accepts(self, axis: AxisValue) -> bool:
        if axis.name != self.name:
            return False
        if any(_spells(text, axis) for text in self.values):
            return True
        # The label counts too, as a table rounds a float and a string axis may hold numbers.
        numbers = (n for n in (axis.value, _number(axis.label)) if isinstance(n, int | float))
        return any(low <= number <= high for number in numbers for low, high in self.ranges)


def parse_filters(specs: str | Sequence[str]) -> tuple[AxisFilter, ...]:
    return tuple(map(AxisFilter.parse, [specs] if isinstance(specs, str) else specs or ()))


def catalogue_of(keys: Iterable[StateKey]) -> Catalogue:
    return {(key.benchmark, axis) for key in keys for axis in (None, *key.axes)}


def passes(filters: Iterable[AxisFilter], axes: Sequence[AxisValue]) -> bool:
    return all(any(map(one.accepts, axes)) for one in filters)


def _spells(text: str, axis: AxisValue) -> bool:
    """Whether `text` is a way to type this axis value."""
    if text == axis.label or isinstance(axis.value, str):
        return text == axis.label
    return axis.value == _number(text)


class Scope(NamedTuple):
    benchmark: str
    axes: tuple[AxisFilter, ...]


class Selection(NamedTuple):
    """A state must pass every common axis filter and, if there are scopes, any one of them."""

    scopes: tuple[Scope, ...] = ()
    axes: tuple[AxisFilter, ...] = ()
    files: tuple[str, ...] = ()
    literal: frozenset[str] = frozenset()  # These names of scopes are not read as globs.

    @classmethod
    def parse(
        cls,
        benchmarks: Benchmarks = (),
        axes: str | Sequence[str] = (),
        files: str | Sequence[str] = (),
    ) -> Self:
        entries = [benchmarks] if isinstance(benchmarks, str) else benchmarks or ()
        named = [(entry, ()) if isinstance(entry, str) else entry for entry in entries]
        scopes = tuple(Scope(name, parse_filters(specs)) for name, specs in named)
        return cls(scopes, parse_filters(axes), texts("files", files))

    def __bool__(self) -> bool:
        return bool(self.scopes or self.axes or self.files)

    def accepts(self, benchmark: str, axes: Sequence[AxisValue]) -> bool:
        return passes(self.axes, axes) and (
            not self.scopes
            or any(self._names(name, benchmark) and passes(own, axes) for name, own in self.scopes)
        )

    def accepts_file(self, file: str) -> bool:
        return not self.files or any(matches_file(pattern, file) for pattern in self.files)

    def among(self, catalogue: Catalogue) -> Self:
        """This selection, where a scope that is a benchmark's exact name is no longer a glob."""
        benchmarks = {short_name(benchmark) for benchmark, _ in catalogue}
        exact = {
            name
            for name, _ in self.scopes
            if name in benchmarks
            and any(other != name and self._names(name, other) for other in benchmarks)
        }
        return self._replace(literal=self.literal | exact) if exact else self

    def require_files(self, files: Collection[str]) -> None:
        for pattern in self.files:
            if not any(matches_file(pattern, file) for file in files):
                raise RobustcmpError(f"no file matches {pattern!r}{suggest(pattern, files)}")

    def require_matches(self, catalogue: Catalogue) -> None:
        """Refuse a filter that matches nothing: it is most likely a typing error."""
        axes_of: dict[str, list[AxisValue]] = {}
        for benchmark, axis in catalogue:
            axes_of.setdefault(benchmark, []).extend([axis] if axis else [])
        chosen: set[str] = set()
        for name, filters in self.scopes:
            if not (found := [other for other in axes_of if self._names(name, other)]):
                raise RobustcmpError(f"no benchmark is named {name!r}{suggest(name, axes_of)}")
            require_axes(filters, [axis for other in found for axis in axes_of[other]])
            chosen.update(found)
        require_axes(self.axes, [axis for name in chosen or axes_of for axis in axes_of[name]])

    def _names(self, scope: str, benchmark: str) -> bool:
        is_literal = scope in self.literal
        return scope == short_name(benchmark) if is_literal else matches_benchmark(scope, benchmark)


def matches_benchmark(pattern: str, benchmark: str) -> bool:
    """A pattern is held against a pytest test's file and class only if it has a `::` or a `/`."""
    return matches_name(pattern, benchmark if re.search("::|/", pattern) else short_name(benchmark))


def matches_name(pattern: str, name: str) -> bool:
    """A name may itself hold a glob's characters, as `sort[int]` does."""
    return name == pattern or fnmatchcase(name, pattern)


def matches_file(pattern: str, file: str) -> bool:
    """By its path or its base name, with or without the suffix; or by a folder that holds it."""
    pattern = pattern.removeprefix("./").rstrip("/")
    paths = (file, program_of(file))
    names = (*paths, *(path.rpartition("/")[2] for path in paths))
    return any(matches_name(pattern, name) for name in names) or fnmatchcase(file, f"{pattern}/*")


def likeness(one: str, other: str) -> float:
    from difflib import SequenceMatcher  # Only a name that matches nothing needs it.

    return SequenceMatcher(None, one.lower()[:200], other.lower()[:200]).ratio()


def suggest(wanted: str, names: Collection[str]) -> str:
    """The end of a message, with the name that is most like `wanted`."""
    nearest = max(sorted(names), key=lambda name: likeness(wanted, name), default=None)
    return "" if nearest is None else f"; did you mean {nearest!r}?"


def require_axes(filters: Iterable[AxisFilter], axes: Collection[AxisValue]) -> None:
    """Refuse a filter that none of these values passes."""
    for one in filters:
        values = {axis for axis in axes if axis.name == one.name}
        if not values:
            suggestion = suggest(one.name, {axis.name for axis in axes})
            if one.name.endswith(("<", ">")) and suggestion:
                suggestion += " A range is written LOW..HIGH, LOW.. or ..HIGH"
            raise RobustcmpError(
                f"{one.spec!r} matches nothing: no axis is named {one.name!r}{suggestion}"
            )
        if not any(map(one.accepts, values)):
            raise RobustcmpError(
                f"{one.spec!r} matches no value of axis {one.name!r}{_value_advice(one, values)}"
            )


def _value_advice(wanted: AxisFilter, values: Collection[AxisValue]) -> str:
    numbers = sorted((value, label) for _, value, label in values if not isinstance(value, str))
    if any(low > high for low, high in wanted.ranges):
        return "; a range starts with its lower end"
    if numbers and wanted.ranges:
        return f", which runs from {numbers[0][1]} to {numbers[-1][1]}"
    text = wanted.values[0]
    if numbers and (number := _number(text)) is not None:
        return suggest(text, [min((abs(value - number), label) for value, label in numbers)[1]])
    return suggest(text, [axis.label for axis in values])


def _steps(item: str, is_bracketed: bool) -> list[str]:
    """NVBench's [LOW:HIGH] as a range, and its [LOW:HIGH:STEP] as the values on the way."""
    parts = item.split(":") if is_bracketed else [item]
    if len(parts) == 2 and _range("..".join(parts)):
        return ["..".join(parts)]
    numbers = [number for part in parts if (number := _number(part.strip())) is not None]
    if len(parts) == len(numbers) == 3:
        low, high, step = numbers
        if step > 0 and 0 <= (count := (high - low) / step) < _MAX_STEPS:
            return [str(round(low + k * step, 12)) for k in range(int(count + 1e-9) + 1)]
    return [item]


def _range(text: str) -> tuple[float, float] | None:
    ends = [end.strip() for end in text.split("..")]
    if len(ends) != 2 or not any(ends) or "..." in text:
        return None
    low = _number(ends[0]) if ends[0] else -math.inf
    high = _number(ends[1]) if ends[1] else math.inf
    return None if low is None or high is None else (low, high)


@lru_cache(maxsize=1024)
def _number(text: str) -> int | float | None:
    if power := re.fullmatch(r"2\^(\d{1,3})", text):
        return 1 << int(power[1])
    try:
        return int(text) if re.fullmatch(r"[-+]?\d{1,19}", text) else float(text)
    except ValueError:
        return None
