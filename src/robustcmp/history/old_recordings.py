"""What recordings of version 1 hold otherwise than the same results would be recorded today."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from robustcmp.history import recording
from robustcmp.history.identities import Points
from robustcmp.history.recording import PROCESSOR, SECONDS, Name, parse_items
from robustcmp.model.keys import StateKey, short_name
from robustcmp.model.measurements import THREAD_FACTOR, Result, State


def with_full_test_names(names: list[Name], points: Points) -> list[Name]:
    """Version 1 recorded a pytest test by its short name, as long as no other test had that.

    Such a series goes on in the first full name to follow it; of several, in the nearest in time.
    """
    benchmarks = {(name.file, name.benchmark) for name in names}
    heirs = defaultdict(list)
    for file, full in sorted(benchmarks):
        if short_name(full) != full and (file, short_name(full)) in benchmarks:
            heirs[file, short_name(full)].append(full)
    if not heirs:
        return names
    seen: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)  # A mean at each point.
    for position, point in enumerate(points):
        for one in point:
            for index, mean in zip(one.names.tolist(), one.values.numbers[:, 2], strict=True):
                seen[names[index].file, names[index].benchmark].setdefault(position, mean)
    renamed = {}
    for (file, short), candidates in heirs.items():
        last, mean = max(seen[file, short].items())
        starts = ((*min(seen[file, full].items()), full) for full in candidates)
        ranked = [(start, abs(own - mean), full) for start, own, full in starts if start > last]
        if ranked:
            renamed[file, short] = min(ranked)[2]
    return [
        name._replace(benchmark=renamed.get((name.file, name.benchmark), name.benchmark))
        for name in names
    ]


def with_test_names_of(stored: Sequence[Result], result: Result) -> list[Result]:
    """Version 1 recorded a pytest test by its short name, which one of the result's may have."""
    full_names = {state.benchmark for state in result.states}
    sharers = Counter(map(short_name, full_names))
    full = {short_name(name): name for name in full_names if sharers[short_name(name)] == 1}

    def renamed(state: State) -> State:
        name = full.get(state.benchmark, state.benchmark)
        return state if name == state.benchmark else state._replace(benchmark=name)

    return [run._replace(states=tuple(map(renamed, run.states))) for run in stored]


def multiply_by_threads(names: Sequence[Name], points: Points, later: Sequence[Result]) -> None:
    """Version 1 kept the times that Google Benchmark before 1.9.0 had divided by their threads.

    It did not record the library's version, so the first later run of each state tells.
    """
    recordings = [one for point in points for one in point]
    is_threaded = np.array([any(axis.name == "threads" for axis in one.axes) for one in names])
    old = [one for one in recordings if one.values.version == 1 and is_threaded[one.names].any()]
    if not old:
        return
    keys = [StateKey(name.benchmark, name.axes) for name in names]
    pending = {keys[index] for one in old for index in one.names[is_threaded[one.names]].tolist()}
    factors: dict[StateKey, float] = {}
    for one in (one for one in recordings if one.values.version > 1):
        own = [keys[index] for index in one.names.tolist()]
        if not pending.isdisjoint(own):
            with recording.opened(*one.file) as file:
                options = recording.read_columns(file, ["options"])["options"].to_pylist()
                for key, cell in zip(own, options, strict=True):
                    factors.setdefault(key, float(dict(parse_items(cell)).get(THREAD_FACTOR, 1)))
            pending -= factors.keys()
    for state in (state for result in later for state in result.states):
        key = StateKey(state.benchmark, state.axes)
        factors.setdefault(key, float(dict(state.options).get(THREAD_FACTOR) or 1))
    # The CPU time was divided only where it is that of the whole process.
    by_name = np.array(
        [
            factors.get(key, 1.0)
            if name.unit == SECONDS and (name.quantity != PROCESSOR or "process_time" in name.state)
            else 1.0
            for name, key in zip(names, keys, strict=True)
        ]
    )
    for one in old:
        one.factors = by_name[one.names]
        one.values.numbers[:, :3] *= one.factors[:, None]
