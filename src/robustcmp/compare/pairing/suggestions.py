"""The options that would pair states which are on one side only."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeAlias

from robustcmp.compare.pairing.filters import likeness
from robustcmp.compare.pairing.states import DeviceChoice, Single, match_states
from robustcmp.model.keys import StateKey, keys_in, program_of
from robustcmp.model.measurements import Result, State
from robustcmp.model.reasons import Absence
from robustcmp.model.renames import Renames
from robustcmp.model.rows import Unmatched
from robustcmp.support import units

# It counts the rows that each set of options would add.
Suggestions: TypeAlias = Counter[tuple[str, ...]]
_Contents: TypeAlias = Mapping[str, Collection[object]]

_MOST_NAMES = 50  # Each old name is compared with every new one, so only this many are tried.
_MOST_SHOWN = 8
# Two benchmarks that share no state pass for one if their names are this similar.
_LIKE_ENOUGH = 0.6


def for_states(
    singles: Sequence[Single],
    wanted: Collection[str],
    paired: Collection[str],
    run: Result,
    ignored: Sequence[str],
) -> Suggestions:
    """For the `wanted` benchmarks of one file. Those in `paired` have a state on both sides.

    `run` is any of the file's results.
    """
    sides: dict[str, dict[str, list[State]]] = {"ref": {}, "cmp": {}}
    for side, state, lacks, *_ in singles:
        is_apart = lacks is Absence.STATE and state.benchmark not in paired
        if is_apart or lacks in (Absence.BENCHMARK, Absence.AXES):
            sides[side].setdefault(state.benchmark, []).append(state)
    ref, cmp = sides.values()
    gone, come = (
        {
            name: {StateKey.of_state(state).values for state in own[name]}
            for name in own
            if name not in other
        }
        for own, other in ((ref, cmp), (cmp, ref))
    )
    benchmarks = {name: name for name in ref if name in cmp} | _successors(gone, come, _LIKE_ENOUGH)
    found: Suggestions = Counter()
    for old, new in benchmarks.items():
        if old not in wanted and new not in wanted:
            continue
        names, unshared = _axis_changes(ref[old], cmp[new], ignored)
        if new not in paired:
            unshared += _side_labels(ref[old], cmp[new], ignored)
        names |= {old: new} if old != new else {}
        runs = [run._replace(states=tuple(ref[old]))], [run._replace(states=tuple(cmp[new]))]
        translation = Renames(names).between(*map(keys_in, runs))
        pairs, _ = match_states(*runs, DeviceChoice(), translation, [*ignored, *unshared])
        options = [*_renames(names), *(f"--ignore-axis {shlex.quote(name)}" for name in unshared)]
        if pairs and options:
            found[tuple(options)] += len(pairs)
    return found


def for_files(unmatched: Iterable[Unmatched]) -> Suggestions:
    sides: dict[str, dict[str, set[object]]] = {"ref": {}, "cmp": {}}
    for one in unmatched:
        if one.lacks is Absence.FILE and one.file:
            sides[one.side].setdefault(program_of(one.file), set()).add((one.benchmark, one.state))
    ref, cmp = sides.values()
    moves = _successors(ref, cmp).items()
    return Counter({tuple(_renames({old: new})): len(ref[old] & cmp[new]) for old, new in moves})


def renames_between(gone: Sequence[StateKey], come: Sequence[StateKey]) -> dict[StateKey, str]:
    """For each state that is gone, the options that would make it one of those that came."""
    sides: list[dict[tuple[str, str], list[StateKey]]] = [{}, {}]
    for side, keys in zip(sides, (gone, come), strict=True):
        for key in keys:
            side.setdefault((program_of(key.file or ""), key.benchmark), []).append(key)
    old, new = sides
    found: dict[StateKey, str] = {}
    for file, benchmark in islice(old, _MOST_NAMES):
        keys = old[file, benchmark]
        names, unshared = dict[str, str](), list[str]()
        if (file, benchmark) in new:
            names, unshared = _axis_changes(keys, new[file, benchmark], ())
        else:
            # Either its benchmark or its file has a new name.
            others = {
                place: {key.values for key in own}
                for place, own in new.items()
                if place not in old and (place[0] == file or place[1] == benchmark)
            }
            for part, name in enumerate((file, benchmark)):
                own = {place[part]: held for place, held in others.items() if place[part] != name}
                names = (
                    _successors({name: {key.values for key in keys}}, own, _LIKE_ENOUGH) or names
                )
        options = [*_renames(names), *(f"--ignore-axis {shlex.quote(name)}" for name in unshared)]
        found |= dict.fromkeys(keys if options else (), " ".join(options))
    return found


def sentence(found: Suggestions) -> str:
    shown = found.most_common(_MOST_SHOWN)
    options = " ".join(dict.fromkeys(option for own, _ in shown for option in own))
    states = units.count(sum(rows for _, rows in shown), "one-sided state")
    more = "; there are more such changes" if len(found) > len(shown) else ""
    return f"`{options}` would pair {states}{more}"


def _axis_changes(
    ref: Sequence[State | StateKey], cmp: Sequence[State | StateKey], ignored: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """The axes that seem renamed, and the others that only one side has."""
    values = _axis_values(ref, ignored), _axis_values(cmp, ignored)
    gone, come = (
        {name: held for name, held in own.items() if name not in other}
        for own, other in (values, values[::-1])
    )
    names = _successors(gone, come)
    return names, [name for name in (*gone, *come) if name not in (*names, *names.values())]


def _side_labels(ref: Sequence[State], cmp: Sequence[State], ignored: Collection[str]) -> list[str]:
    """The axes that only tell the sides apart, as a table's column of hosts or versions does."""
    old, new = _axis_values(ref, ignored), _axis_values(cmp, ignored)
    constant = [name for name in old if len(old[name]) == len(new.get(name, ())) == 1]
    return [name for name in constant if old[name] != new[name]]


def _axis_values(
    states: Sequence[State | StateKey], ignored: Collection[str]
) -> dict[str, set[object]]:
    values: dict[str, set[object]] = {}
    for axis in (axis for state in states for axis in state.axes if axis.name not in ignored):
        values.setdefault(axis.name, set()).add(axis.value)
    return values


def _successors(gone: _Contents, come: _Contents, like_enough: float = 2) -> dict[str, str]:
    """Old names with new ones, the likeliest first: by shared content, and by spelling."""
    candidates = []
    for old in islice(gone, _MOST_NAMES):
        own = set(gone[old])
        shares = {
            new: len(own.intersection(held)) / len(own.union(held)) for new, held in come.items()
        }
        for new in sorted(shares, key=lambda name: -shares[name])[:_MOST_NAMES]:
            if (like := likeness(old, new)) >= like_enough or shares[new]:
                candidates.append((-shares[new] - like, old, new))
    found: dict[str, str] = {}
    for _, old, new in sorted(candidates):
        if old not in found and new not in found.values():
            found[old] = new
    return found


def _renames(names: Mapping[str, str]) -> Iterator[str]:
    return (f"--rename {shlex.quote(f'{old}={new}')}" for old, new in names.items())
