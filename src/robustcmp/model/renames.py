"""Recognising a state after its file, its benchmark or one of its axes has got a new name."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import StateKey, full_name, program_of, short_name
from robustcmp.model.options import texts
from robustcmp.support.frozen import FrozenDict

_Place: TypeAlias = tuple[str | None, str]  # It names a file, and a benchmark in that file.


@dataclass(frozen=True, slots=True)
class Translation:
    """The renames that apply to one set of states. Calling it gives a key its new names."""

    files: Mapping[str, str] = FrozenDict()
    benchmarks: Mapping[_Place, str] = FrozenDict()  # The keys here and in `axes` are old names.
    axes: Mapping[_Place, Mapping[str, str]] = FrozenDict()
    used: frozenset[tuple[str, str]] = frozenset()  # These of the user's renames matched something.

    def __call__(self, key: StateKey) -> StateKey:
        if not (self.files or self.benchmarks or self.axes):
            return key
        place = key.file, key.benchmark
        names = self.axes.get(place, {})
        return replace(
            key,
            file=key.file and self.files.get(key.file, key.file),
            benchmark=self.benchmarks.get(place, key.benchmark),
            axes=tuple(axis._replace(name=names.get(axis.name, axis.name)) for axis in key.axes),
        )


NO_TRANSLATION = Translation()


class Renames(NamedTuple):
    """What the user said of names: `--rename` and `--ignore-axis`."""

    # It maps the old name of a file, a benchmark or an axis to the new one.
    names: Mapping[str, str] = FrozenDict()
    ignored_axes: tuple[str, ...] = ()

    @classmethod
    def parse(cls, rename: object, ignore_axes: object) -> Self:
        return cls(FrozenDict(_parse_names(rename)), texts("ignore_axes", ignore_axes))

    def __bool__(self) -> bool:
        return bool(self.names or self.ignored_axes)

    def joined(self, later: "Renames") -> "Renames":
        ignored = dict.fromkeys([*self.ignored_axes, *later.ignored_axes])
        return Renames(FrozenDict({**self.names, **later.names}), tuple(ignored))

    def between(self, old: Iterable[StateKey], new: Iterable[StateKey]) -> Translation:
        """The renames that lead from the states of one side or point to those of a later one.

        A rename applies where `old` has the old name and not the new one, and `new` has the new
        one. So it may stay in a configuration once both sides have the new name, and it leaves
        alone the benchmarks that still use the old one.
        """
        before, after = _axis_names(old), _axis_names(new)
        files = self.between_files([*filter(None, before)], [*filter(None, after)])
        benchmarks: dict[_Place, str] = {}
        axes, used = {}, set(files.used)
        for file, own in before.items():
            theirs = after.get(file and files.files.get(file, file), {})
            moved = self._between_benchmarks(own, theirs, used)
            benchmarks |= {(file, name): other for name, other in moved.items()}
            for name, axis_names in own.items():
                found = _applicable(self.names, axis_names, theirs.get(moved.get(name, name), ()))
                if found:
                    axes[file, name] = found
                    used.update(found.items())
        return Translation(files.files, benchmarks, axes, frozenset(used))

    def _between_benchmarks(
        self, old: Collection[str], new: Collection[str], used: set[tuple[str, str]]
    ) -> dict[str, str]:
        """A rename may give a pytest test by its short name.

        A test whose file or class has changed needs none, if it is the only one of its name among
        those that just one side has. pytest's root folder alone can make that difference.
        """
        come = [name for name in new if name not in old]
        given, wanted = {}, {}
        for name in old:
            key = name if name in self.names else short_name(name)
            if key in self.names:
                given[name] = key, self.names[key]
                other = full_name(self.names[key], new) or full_name(self.names[key], come)
            else:
                other = None if name in new else full_name(key, come)
            if other:
                wanted[name] = other
        takers = Counter(other for name, other in wanted.items() if name != other)
        moved = _applicable({a: b for a, b in wanted.items() if takers[b] == 1}, old, new)
        used.update(given[name] for name in moved if name in given)
        return moved

    def between_files(self, old: Collection[str], new: Collection[str]) -> Translation:
        """The same for files that are not read yet. Either name may be given without its suffix.

        A file whose suffix alone has changed, as from CSV to Parquet, needs no rename.
        """
        known = {program_of(file): file for file in new}
        stems = Counter(map(program_of, old))
        given, wanted = {}, {}
        for file in old:
            name = file if file in self.names else program_of(file)
            if name in self.names and (other := known.get(program_of(self.names[name]))):
                given[file], wanted[file] = (name, self.names[name]), other
            elif file not in new and stems[name] == 1 and name in known:
                wanted[file] = known[name]
        moved = _applicable(wanted, old, new)
        return Translation(moved, used=frozenset(given[file] for file in moved if file in given))

    def assumed(self, key: StateKey) -> StateKey:
        """The key as the other side would name it, where that side left no result to consult."""
        place = key.file, key.benchmark
        benchmark = self.names.get(key.benchmark, key.benchmark)
        return Translation({}, {place: benchmark}, {place: self.names})(key)

    def idle_warnings(self, used: Collection[object]) -> dict[str, str]:
        """A warning for each rename and ignored axis that was not used, by its caption."""
        why = ": the reference side must have only the old name, and the other side the new"
        return {
            caption: f"{caption} matches nothing{why if isinstance(key, tuple) else ''}"
            for key, caption in self.captions().items()
            if key not in used
        }

    def captions(self) -> dict[object, str]:
        """Each rename and each ignored axis, in words."""
        renames = {item: "the rename of {!r} to {!r}".format(*item) for item in self.names.items()}
        axes = {name: f"the ignored axis {name!r}" for name in self.ignored_axes}
        return dict([*renames.items(), *axes.items()])


def _applicable(
    names: Mapping[str, str], old: Collection[str], new: Collection[str]
) -> dict[str, str]:
    found = {a: b for a, b in names.items() if a != b and a in old and b in new}
    # A name that `old` has as well is free only if it is renamed too, as in a swap.
    while clashes := [a for a, b in found.items() if b in old and b not in found]:
        del found[clashes[0]]
    return found


def _axis_names(keys: Iterable[StateKey]) -> dict[str | None, dict[str, set[str]]]:
    """By file and by benchmark."""
    names: dict[str | None, dict[str, set[str]]] = {}
    for key in keys:
        own = names.setdefault(key.file, {}).setdefault(key.benchmark, set())
        own.update(axis.name for axis in key.axes)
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
        advice = "; names that hold = go in a configuration's [rename] table" if parts[2:] else ""
        raise RobustcmpError(f"a rename is written OLD=NEW, not {spec!r}{advice}")
    return parts[0].strip(), parts[1].strip()
