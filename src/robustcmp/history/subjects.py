"""Which series each recorded name belongs to, after renames, filters and policies."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from robustcmp.compare.pairing import policies
from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.history.gathering import Gathered
from robustcmp.history.recording import PROCESSOR, Name
from robustcmp.history.series.segments import Indices
from robustcmp.history.timeline import Subject
from robustcmp.model.keys import StateKey, axes_text
from robustcmp.model.measurements import BYTES
from robustcmp.model.renames import Renames
from robustcmp.support import units
from robustcmp.support.frozen import FrozenDict


class Member(NamedTuple):
    """A series that is followed."""

    subject: Subject
    name: Name  # its newest
    overrides: policies.Overrides


@dataclass
class Roster:
    rows: Indices  # for each name, its place in `members`; -1 if it is not followed
    members: list[Member] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)  # by row: what it threw most recently
    ignored: int = 0
    warnings: list[str] = field(default_factory=list)


def make_roster(found: Gathered, request: Request) -> Roster:
    used: set[object] = set()
    names = _renamed(found.names, request.renames, used)
    if request.renames:
        _require_apart(found, names)
    if selection := request.selection:
        selection.require_files({name.file for name in names})
        chosen = (name for name in names if selection.accepts_file(name.file))
        catalogue = {(name.benchmark, axis) for name in chosen for axis in (None, *name.axes)}
        selection = selection.among(catalogue)
        selection.require_matches(catalogue)
    states = [name.key for name in names]
    has_processor = {
        key for key, name in zip(states, names, strict=True) if name.quantity == PROCESSOR
    }
    roster, rows = Roster(np.full(len(names), -1)), dict[object, int]()
    never_timed = []

    def is_chosen(name: Name) -> bool:
        return selection.accepts_file(name.file) and selection.accepts(name.benchmark, name.axes)

    # A state that threw names no quantity, so it joins the series of its time afterwards.
    for place in sorted(range(len(names)), key=lambda place: names[place].error is not None):
        name, state = names[place], states[place]
        if name.error is not None:
            if (row := rows.get((state, None), -1)) >= 0:
                roster.rows[place] = row
                roster.errors.setdefault(row, name.error)
            elif (state, None) not in rows and is_chosen(name):
                never_timed.append(name)
            continue
        metric = name.quantity if name.unit == BYTES else None
        timing = _quantity(request.settings.timing, name, state in has_processor)
        if metric is None and name.quantity != timing:
            continue
        if (state, metric) not in rows:
            rows[state, metric] = -1
            if is_chosen(name):
                own = policies.covering(request.policies, name.file, name.benchmark, name.axes)
                used.update(own)
                if (terms := policies.overrides_of(own)).ignore:
                    roster.ignored += 1
                else:
                    rows[state, metric] = len(roster.members)
                    roster.members.append(Member(_subject(name, metric), name, terms))
        roster.rows[place] = rows[state, metric]
    if never_timed:
        first, size = never_timed[0], units.count(len(never_timed), "state")
        example = f"{first.benchmark} {first.state}".rstrip()
        roster.warnings.append(
            f"{size} threw and never had a time, such as {example}: {first.error}"
        )
    roster.warnings += request.renames.idle_warnings(used).values()
    if not selection:
        roster.warnings += policies.idle_warnings(request.policies, used).values()
    return roster


def _quantity(timing: str, name: Name, has_processor: bool) -> str:
    if timing == "cpu" and has_processor:
        return PROCESSOR
    return "cpu" if timing == "gpu" and name.device is None else timing


def _subject(name: Name, metric: str | None) -> Subject:
    return Subject(
        file=name.file,
        benchmark=name.benchmark,
        state=name.state,
        axes=FrozenDict({axis.name: axis.value for axis in name.axes}),
        axis_labels=FrozenDict({axis.name: axis.label for axis in name.axes}),
        occurrence=name.occurrence,
        device=name.device.name if name.device else None,
        metric=metric,
    )


def _renamed(names: list[Name], renames: Renames, used: set[object]) -> list[Name]:
    """A rename applies where the history also holds the new name."""
    if not renames:
        return names
    keys = [StateKey(name.benchmark, name.axes, name.file) for name in names]
    # Each benchmark, with each set of its axes, is held against the whole history by itself.
    layouts = [(key.file, key.benchmark, *(axis.name for axis in key.axes)) for key in keys]
    known = dict(zip(layouts, keys, strict=True))
    translations = {layout: renames.between([key], known.values()) for layout, key in known.items()}
    result = []
    for name, key, layout in zip(names, keys, layouts, strict=True):
        used.update(translations[layout].used, (axis.name for axis in key.axes))
        new = translations[layout](key).without(renames.ignored_axes)
        state = name.state if new.axes == name.axes else axes_text(new.axes)
        file = new.file or name.file
        result.append(name._replace(file=file, benchmark=new.benchmark, axes=new.axes, state=state))
    return result


def _require_apart(found: Gathered, renamed: Sequence[Name]) -> None:
    """Two states of one point must not become one series, where they would pass for reruns."""
    old, new = (
        np.array([keys.setdefault(name.key, len(keys)) for name in names])
        for names, keys in ((found.names, dict[object, int]()), (renamed, {}))
    )
    for reading in found.readings:
        distinct = reading.names[np.unique(old[reading.names], return_index=True)[1]]
        _, firsts, counts = np.unique(new[distinct], return_index=True, return_counts=True)
        if len(firsts) < len(distinct):
            name = renamed[distinct[firsts[counts.argmax()]]]
            raise RobustcmpError(
                f"the renames and ignored axes give several states of {reading.point.label} "
                f"one name: {name.benchmark} {name.state}".rstrip()
            )
