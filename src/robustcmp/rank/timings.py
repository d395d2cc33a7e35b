"""From results to a table of log times, by candidate, run and state."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from robustcmp.compare.pairing.filters import Catalogue, catalogue_of, suggest
from robustcmp.compare.pairing.policies import covering, overrides_of
from robustcmp.compare.pairing.states import Recorded
from robustcmp.compare.request import Request
from robustcmp.compare.sampling import Sampler
from robustcmp.errors import RobustcmpError
from robustcmp.judge.decide import why_untimed
from robustcmp.judge.noise import NoiseModel
from robustcmp.judge.runs import basis_of, summarize_all
from robustcmp.model.keys import StateKey, program_of
from robustcmp.model.measurements import Floats, Result, RunSummary, State
from robustcmp.rank.scores import score_runs, state_weights
from robustcmp.rank.standings import Scores
from robustcmp.support import units

FILE, BENCHMARK, DEVICE = "file", "benchmark", "device"  # `across` takes these beside axes.
_STATES_AT_ONCE = 128


class StateTiming(NamedTuple):
    """One state of one candidate in one result."""

    candidate: str
    state: StateKey  # It lacks whatever names the candidate.
    recorded_as: StateKey  # By this key its program can be asked to run it again.
    summary: RunSummary
    error: str | None  # What the benchmark threw.


class ResultTimings(NamedTuple):
    timings: list[StateTiming]
    warnings: list[str]
    catalogue: Catalogue
    owner: str | None  # The candidate that the whole result belongs to, if there is one.


@dataclass(frozen=True, slots=True)
class Excluded:
    """A candidate that is listed apart, since it has no time in some state."""

    name: str
    reason: str  # broken or incomplete
    message: str


class TimingTable(NamedTuple):
    """The candidates that timed every state, and those that are listed apart."""

    names: list[str]
    titles: list[str]
    weights: Floats  # They add up to 1.
    logs: Floats  # Each candidate's mean log time in each state.
    scores: Scores
    excluded: dict[str, Excluded]
    warnings: list[str]


def timings_of(
    result: Result, file: str | None, name: str | None, across: Sequence[str], request: Request
) -> ResultTimings:
    """The states that the request chooses. They are `name`'s, unless `across` names them."""
    recorded = [StateKey.of_state(state) for state in result.states]
    keys = list(map(request.renames.assumed, recorded)) if request.renames.names else recorded
    catalogue = catalogue_of(keys) if request.selection else set()
    selection, file_name = request.selection.among(catalogue), file or result.path.name
    program, has_devices = program_of(file_name), len({one.device for one in result.states}) > 1
    candidates, indices, unnamed = [], [], 0
    for index, (state, key) in enumerate(zip(result.states, keys, strict=True)):
        policies = covering(request.policies, file_name, key.benchmark, key.axes)
        if not selection.accepts(key.benchmark, key.axes) or overrides_of(policies).ignore:
            continue
        parts = {FILE: program, BENCHMARK: key.benchmark}
        if DEVICE in across:
            parts[DEVICE] = _device_name(result, state.device, with_id=has_devices)
        parts |= {axis.name: f"{axis.name}={axis.label}" for axis in key.axes}
        if all(one in parts for one in across):
            candidates.append(name or " ".join([parts[one] for one in across]))
            indices.append(index)
        else:
            unnamed += 1
    states = [result.states[index] for index in indices]
    named_axes = {*across, *request.renames.ignored_axes}
    positions = _device_positions(result, candidates, states)
    chosen, seen = [], Counter[tuple[str, StateKey]]()
    for candidate, index, position in zip(candidates, indices, positions, strict=True):
        own = StateKey(
            "" if BENCHMARK in across else keys[index].benchmark,
            tuple([axis for axis in keys[index].axes if axis.name not in named_axes]),
            None if FILE in across else file,
            position,
        )
        repeats = seen[candidate, own]
        seen[candidate, own] = repeats + 1
        own = replace(own, occurrence=repeats) if repeats else own
        chosen.append((candidate, own, recorded[index]))
    sampler, warnings = Sampler(request.settings.timing), list(result.warnings)
    summaries = _summaries(result, states, sampler, request.settings.seed)
    timings = [
        StateTiming(*names, summary, state.error)
        for names, summary, state in zip(chosen, summaries, states, strict=True)
    ]
    if unnamed:
        axes = {axis.name for key in keys for axis in key.axes} | {FILE, BENCHMARK, DEVICE}
        if absent := [one for one in across if one not in axes]:
            cause = f"no axis is named {absent[0]!r}{suggest(absent[0], axes)}"
        else:
            cause = f"they lack one of {', '.join(across)}"
        warnings.append(f"{result.path}: left out {units.count(unnamed, 'state')}, as {cause}")
    owner = program if list(across) == [FILE] else name
    return ResultTimings(timings, warnings + sampler.warnings(), catalogue, owner)


def _device_name(result: Result, device: int | None, *, with_id: bool) -> str:
    if device is None:
        return "CPU"
    name = result.devices[device].name
    # An id is told only where it is needed, since it may differ from one run to the next.
    with_id = with_id and sum(one.name == name for one in result.devices.values()) > 1
    return f"[{device}] {name}" if with_id else name


def _device_positions(
    result: Result, candidates: Sequence[str], states: Sequence[State]
) -> list[int]:
    """Each state's device, counted among those of its candidate in the order of their names.

    Devices meet by that position, so candidates may come from different GPUs or from none.
    """
    used: dict[str, set[int]] = defaultdict(set)
    for candidate, state in zip(candidates, states, strict=True):
        if state.device is not None:
            used[candidate].add(state.device)
    order = sorted(result.devices, key=lambda device: (result.devices[device].name, device))
    own = {name: [one for one in order if one in devices] for name, devices in used.items()}
    return [
        0 if state.device is None else own[candidate].index(state.device)
        for candidate, state in zip(candidates, states, strict=True)
    ]


def _summaries(
    result: Result, states: Sequence[State], sampler: Sampler, seed: int
) -> Iterator[RunSummary]:
    """Without their samples, which no score needs, and which could fill the memory."""
    for start in range(0, len(states), _STATES_AT_ONCE):
        some = [Recorded(result, state) for state in states[start : start + _STATES_AT_ONCE]]
        for one in summarize_all(sampler.measure(some), seed):
            yield one._replace(sampled=one.sampled and one.sampled._replace(ordered=None))


@dataclass
class Timings:
    """All that has been measured so far."""

    model: NoiseModel
    warnings: list[str] = field(default_factory=list)
    catalogue: Catalogue = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)  # Why a candidate's program failed.
    _timed: dict[StateKey, dict[str, dict[int, RunSummary]]] = field(default_factory=dict)
    _thrown: dict[StateKey, dict[str, str]] = field(default_factory=dict)
    _untimed: dict[StateKey, dict[str, str]] = field(default_factory=dict)
    _names: dict[str, None] = field(default_factory=dict)
    _runs: dict[Hashable, int] = field(default_factory=dict)

    def add(self, found: ResultTimings, run: Hashable) -> None:
        """Results with the same `run` were measured side by side, as in one pass or round."""
        self.warnings += found.warnings
        self.catalogue |= found.catalogue
        number = self._runs.setdefault(run, len(self._runs))
        if found.owner:
            self._names[found.owner] = None
        for candidate, state, _, summary, error in found.timings:
            self._names[candidate] = None
            runs = self._timed.setdefault(state, {})
            if basis_of(summary) is not None:
                runs.setdefault(candidate, {})[number] = summary
            elif error:
                self._thrown.setdefault(state, {})[candidate] = error
            else:
                self._untimed.setdefault(state, {})[candidate] = why_untimed(summary)

    def names(self) -> list[str]:
        return list({**self._names, **self.failures})

    def table(self, weight_axes: Sequence[str], baseline: str | None) -> TimingTable:
        excluded, warnings = self._broken()
        states = self._required_states(baseline, excluded.keys())
        for state in states:
            for name in sorted(self._names.keys() - self._timed[state].keys() - excluded.keys()):
                cause = self._untimed.get(state, {}).get(name, "its result lacks it")
                message = f"has no time in {_whole_title(state)}: {cause}"
                excluded[name] = Excluded(name, "incomplete", message)
        names = [name for name in self._names if name not in excluded]
        if not names or not states:
            raise RobustcmpError(f"nothing to rank: {next(self._causes(excluded))}")
        if rest := [key for key, runs in self._timed.items() if runs and key not in states]:
            warnings.append(
                f"left out {units.count(len(rest), 'state')} that not every candidate has, "
                f"such as {_whole_title(rest[0])}"
            )
        keys = list(states)
        weights = state_weights(keys, weight_axes)
        runs = [[self._timed[state][name] for name in names] for state in keys]
        logs, scores, outliers = score_runs(runs, keys, weights, self.model)
        if outliers.any():
            warnings.append(
                f"left out {units.count(int(outliers.sum()), 'run')} far from the other runs of "
                f"the same candidate, such as one of {names[outliers.any(axis=1).argmax()]}"
            )
        warnings = self.warnings + warnings
        return TimingTable(names, _titles(keys), weights, logs, scores, excluded, warnings)

    def _broken(self) -> tuple[dict[str, Excluded], list[str]]:
        """Those that failed or threw, and a warning for each state that is itself at fault."""
        messages, warnings = dict(self.failures), []
        for state, errors in self._thrown.items():
            title = _whole_title(state)
            if not self._timed[state] and 2 * len(errors) > len(self._names):
                first = next(iter(errors.values()))
                warnings.append(f"left out {title}, in which no candidate has a time: {first}")
                continue
            for name, error in errors.items():
                messages.setdefault(name, f"throws in {title}: {error}")
        return {name: Excluded(name, "broken", text) for name, text in messages.items()}, warnings

    def _required_states(self, baseline: str | None, broken: Set[str]) -> dict[StateKey, None]:
        """Those that half of the candidates tried, or that the baseline and a rival timed.

        So a candidate can neither win by leaving out a state, nor by bringing one of its own.
        If none has all of those, the states that they share have to do.
        """
        timed = {state: runs for state, runs in self._timed.items() if runs}
        sound = {name for runs in timed.values() for name in runs} - broken
        required = {
            state: None
            for state, runs in timed.items()
            if (baseline in runs and len(runs) > 1)
            or 2 * len(sound & {*runs, *self._untimed.get(state, ())}) >= len(sound)
        }
        if any(all(name in timed[state] for state in required) for name in sound):
            return required
        return {state: None for state, runs in timed.items() if runs.keys() >= sound}

    def _causes(self, excluded: dict[str, Excluded]) -> Iterator[str]:
        if any(runs.keys() - excluded.keys() for runs in self._timed.values()):
            examples = {min(runs): state for state, runs in self._timed.items() if runs}
            has = [f"{name} has {_whole_title(state)}" for name, state in examples.items()]
            yield (
                f"the candidates have no state in common ({' and '.join(has[:2])}); "
                "name what differs with --across, or leave it out with --ignore-axis"
            )
        yield from (f"{one.name} {one.message}" for one in excluded.values())
        for causes in (*self._thrown.values(), *self._untimed.values()):
            yield from causes.values()
        yield from self.warnings
        yield "no state passes the filters and policies"


def _whole_title(state: StateKey) -> str:
    title = state.title or "the only state"
    return f"{title} of {state.file}" if state.file else title


def _titles(states: Sequence[StateKey]) -> list[str]:
    """Each state by what tells it from the others. A lone state keeps its whole title."""
    if len(states) == 1:
        return [_whole_title(states[0])]
    common = frozenset.intersection(*(state.values for state in states))
    varies = [len({getattr(one, part) for one in states}) > 1 for part in (FILE, BENCHMARK, DEVICE)]
    titles = []
    for state in states:
        parts = program_of(state.file or ""), state.benchmark, f"Device={state.device}"
        words = [part for part, is_needed in zip(parts, varies, strict=True) if is_needed]
        caption = state.without({name for name, _ in common}).caption
        titles.append(" ".join([*words, caption]).strip() or state.title)
    return titles


def find_baseline(wanted: str | None, names: Sequence[str]) -> str | None:
    """By its whole name; else by a name's last part, or by its axis values in their order."""
    if wanted is None or wanted in names:
        return wanted
    values, path = wanted.replace(",", " ").split(), program_of(wanted.rstrip("/"))
    found = [
        name
        for name in names
        if name.partition("=")[2] == wanted
        or f"/{path}".endswith(f"/{name}")
        or name.endswith((f".{path}", f"/{path}"))
        or set(values) == set(name.split())
        or values == [word.rpartition("=")[2] for word in name.split()]
    ]
    if len(found) > 1:
        raise RobustcmpError(f"the baseline {wanted!r} could be {found[0]!r} or {found[1]!r}")
    if not found:
        raise RobustcmpError(f"no candidate is named {wanted!r}{suggest(wanted, names)}")
    return found[0]
