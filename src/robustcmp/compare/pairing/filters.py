"""Choosing states by file, benchmark and axis value."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

from robustcmp.compare.pairing.axes import AxisFilter, parse_filters, passes, require_axes
from robustcmp.compare.pairing.patterns import matches_file, matches_name, suggest
from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import AxisValue
from robustcmp.model.options import texts

Benchmarks: TypeAlias = str | Sequence[str | tuple[str, Sequence[str]]]
Catalogue: TypeAlias = set[tuple[str, AxisValue | None]]  # benchmark names and their axis values


class Scope(NamedTuple):
    benchmark: str
    axes: tuple[AxisFilter, ...]


@dataclass(frozen=True, slots=True)
class Selection:
    """A state must pass every common axis filter and, if there are scopes, any one of them."""

    scopes: tuple[Scope, ...] = ()
    axes: tuple[AxisFilter, ...] = ()
    files: tuple[str, ...] = ()
    literal: frozenset[str] = frozenset()  # the scopes that are not to be read as globs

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
        """A scope that is the exact name of one of these benchmarks chooses no other."""
        benchmarks = {benchmark for benchmark, _ in catalogue}
        exact = {
            name
            for name, _ in self.scopes
            if name in benchmarks
            and any(other != name and self._names(name, other) for other in benchmarks)
        }
        return replace(self, literal=self.literal | exact) if exact else self

    def require_files(self, files: Collection[str]) -> None:
        for pattern in self.files:
            if not any(matches_file(pattern, file) for file in files):
                raise RobustcmpError(f"no file matches {pattern!r}{suggest(pattern, files)}")

    def require_matches(self, catalogue: Catalogue) -> None:
        """Refuse a filter that matches nothing: it is most likely a slip."""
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
        return scope == benchmark if scope in self.literal else matches_name(scope, benchmark)
