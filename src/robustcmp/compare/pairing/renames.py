"""Pairing states whose file, benchmark or axes have changed between the sides."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from robustcmp.compare.pairing.filters import texts
from robustcmp.compare.pairing.inputs import FileGroup
from robustcmp.compare.pairing.patterns import MATCHES_NOTHING, program_of
from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import AxisValue, Result, State
from robustcmp.support.frozen import FrozenDict


class Renames(NamedTuple):
    names: Mapping[str, str] = FrozenDict()  # from old to new, be it of a file, benchmark or axis
    ignored_axes: tuple[str, ...] = ()

    @classmethod
    def parse(cls, rename: object, ignore_axes: object) -> "Renames":
        return cls(FrozenDict(_parse_names(rename)), texts("ignore_axes", ignore_axes))

    def __bool__(self) -> bool:
        return bool(self.names or self.ignored_axes)

    def joined(self, later: "Renames") -> "Renames":
        ignored = dict.fromkeys([*self.ignored_axes, *later.ignored_axes])
        return Renames(FrozenDict({**self.names, **later.names}), tuple(ignored))

    def file(self, old: str) -> str:
        """A file's new name. Either name may have been given without its suffix."""
        program = program_of(old)
        new = self.names.get(old, self.names.get(program))
        if new is None:
            return old
        return new + old[len(program) :] if program_of(new) == new else new

    def apply(self, benchmark: str, axes: Sequence[AxisValue]) -> tuple[str, tuple[AxisValue, ...]]:
        """A benchmark and its axes by their new names, where there is no other side to consult."""
        names = self.names
        renamed = (axis._replace(name=names.get(axis.name, axis.name)) for axis in axes)
        return names.get(benchmark, benchmark), tuple(renamed)

    def between(self, old: Collection[str], new: Collection[str]) -> dict[str, str]:
        """The renames from one of `old` to one of `new`, unless `old` has that name as well.

        So a rename may stay in a configuration once both sides have the new name, and it leaves
        alone the benchmarks that still use the old one.
        """
        found = {a: b for a, b in self.names.items() if a in old and b in new}
        while clashes := [a for a, b in found.items() if b in old and b not in found]:
            del found[clashes[0]]
        return found

    def idle_warnings(self, used: Collection[object]) -> Iterator[str]:
        for key, caption in self.captions().items():
            if key not in used:
                why = ": the reference side must have only the old name, and the other side the new"
                yield caption + MATCHES_NOTHING + (why if isinstance(key, tuple) else "")

    def captions(self) -> dict[object, str]:
        """Each rename and each ignored axis, in words."""
        renames = {item: "the rename of {!r} to {!r}".format(*item) for item in self.names.items()}
        axes = {name: f"the ignored axis {name!r}" for name in self.ignored_axes}
        return dict([*renames.items(), *axes.items()])


class Translation(NamedTuple):
    """The renames that apply between the states of two sides."""

    benchmarks: Mapping[str, str]
    axes: Mapping[str, Mapping[str, str]]  # by the benchmark's old name

    @classmethod
    def of(cls, renames: Renames, ref: Sequence[Result], cmp: Sequence[Result]) -> "Translation":
        if not renames.names:
            return NO_TRANSLATION
        old, new = _axis_names(ref), _axis_names(cmp)
        benchmarks = renames.between(old, new)
        axes = {
            name: found
            for name, own in old.items()
            if (found := renames.between(own, new.get(benchmarks.get(name, name), ())))
        }
        return cls(benchmarks, axes)

    def used(self) -> set[tuple[str, str]]:
        return {item for names in (self.benchmarks, *self.axes.values()) for item in names.items()}

    def state(self, old: State) -> State:
        """A state of the reference side, as the compare side would name it."""
        if old.benchmark not in self.benchmarks and old.benchmark not in self.axes:
            return old
        _, axes = Renames(self.axes.get(old.benchmark, {})).apply(old.benchmark, old.axes)
        return replace(old, benchmark=self.benchmarks.get(old.benchmark, old.benchmark), axes=axes)


NO_TRANSLATION = Translation({}, {})


def _axis_names(runs: Sequence[Result]) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for state in (state for run in runs for state in run.states):
        names.setdefault(state.benchmark, set()).update(axis.name for axis in state.axes)
    return names


def _parse_names(given: object) -> dict[str, str]:
    """From a mapping of old names to new ones, or from one or more texts of the form OLD=NEW."""
    specs = [given] if isinstance(given, str) else given or ()
    if isinstance(specs, Mapping):
        items = list(specs.items())
    elif isinstance(specs, Sequence):
        items = [_split(spec) for spec in specs]
    else:
        raise RobustcmpError(f"rename must map old names to new ones, not {given!r}")
    names: dict[str, str] = {}
    for old, new in items:
        if not all(isinstance(name, str) and name for name in (old, new)) or old == new:
            raise RobustcmpError(f"a rename takes two different names, not {old!r} and {new!r}")
        if names.setdefault(old, new) != new:
            raise RobustcmpError(f"{old!r} is renamed twice: to {names[old]!r} and to {new!r}")
    return names


def _split(spec: object) -> tuple[str, str]:
    parts = spec.split("=") if isinstance(spec, str) else ()
    if len(parts) != 2:
        hint = "; names that hold = go in a configuration's [rename] table" if parts[2:] else ""
        raise RobustcmpError(f"a rename is written OLD=NEW, not {spec!r}{hint}")
    return parts[0].strip(), parts[1].strip()


def rename_files(
    groups: Sequence[FileGroup], renames: Renames, used: set[object]
) -> list[FileGroup]:
    """Each renamed file's reference runs go to its new name. `used` gains those renames."""
    old = {group.name: group for group in groups if group.ref}
    new = {program_of(group.name): group.name for group in groups if group.cmp}
    wanted = {name: new.get(program_of(renames.file(name)), name) for name in old}
    changes = Renames({name: other for name, other in wanted.items() if other != name})
    moves = changes.between(old, wanted.values())
    spellings = {spelling for name in moves for spelling in (name, program_of(name))}
    used.update(item for item in renames.names.items() if item[0] in spellings)
    runs = {moves.get(name, name): group.ref for name, group in old.items()}
    moved = (replace(group, ref=runs.get(group.name, ())) for group in groups)
    return [group for group in moved if group.ref or group.cmp]
