"""From results to a table of log times, by candidate, run and state."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from robustcmp.compare.pairing.filters import Catalogue, catalogue_of, suggest
from robustcmp.compare.pairing.policies import covering, overrides_of
from robustcmp.compare.pairing.states import Recorded
from robustcmp.compare.request import Request
from robustcmp.compare.sampling import Sampler
from robustcmp.errors import RobustcmpError
from robustcmp.judge.decide import why_untimed
from robustcmp.judge.evidence import run_noise
from robustcmp.judge.noise import NoiseModel
from robustcmp.judge.runs import basis_of, common_basis, reduce_run, summarize_all
from robustcmp.model.keys import StateKey, program_of
from robustcmp.model.measurements import AxisValue, Floats, Result, State
from robustcmp.model.summaries import RunSummary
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


class Exclusion(NamedTuple):
    reason: str  # broken or incomplete
    message: str


class TimingTable(NamedTuple):
    """The candidates that timed every state, and those that are listed apart."""

    names: list[str]
    states: list[StateKey]
    titles: list[str]
    weights: Floats  # They add up to 1.
    logs: Floats  # Each candidate's mean log time in each state.
    scores: Scores
    excluded: dict[str, Exclusion]
    warnings: list[str]


def timings_of(
    result: Result, file: str | None, name: str | None, across: Sequence[str], request: Request
) -> ResultTimings:
    """The states that the request chooses. They are `name`'s, unless `across` names them."""
    recorded = [StateKey.of_state(state) for state in result.states]
    keys = list(map(request.renames.assumed, recorded)) if request.renames.names else recorded
    catalogue = catalogue_of(keys) if request.selection else set()
    selection, file_name = request.selection.among(catalogue), file or result.path.name
    devices = sorted({state.device for state in result.states if state.device is not None})
    named_axes, program = {*across, *request.renames.ignored_axes}, program_of(file_name)
    chosen, states, seen, unnamed = [], [], Counter[tuple[str, StateKey]](), 0
    for state, key, as_recorded in zip(result.states, keys, recorded, strict=True):
        policies = covering(request.policies, file_name, key.benchmark, key.axes)
        if not selection.accepts(key.benchmark, key.axes) or overrides_of(policies).ignore:
            continue
        parts = {FILE: program, BENCHMARK: key.benchmark}
        if DEVICE in across:
            parts[DEVICE] = _device_name(result, state.device, len(devices))
        parts |= {axis.name: f"{axis.name}={axis.label}" for axis in key.axes}
        if not parts.keys() >= set(across):
            unnamed += 1
            continue
        candidate = name or " ".join([parts[one] for one in across])
        # Devices meet by position, so that candidates may come from different GPUs or from none.
        position = devices.index(state.device) if state.device in devices else 0
        own = StateKey(
            "" if BENCHMARK in across else key.benchmark,
            tuple([axis for axis in key.axes if axis.name not in named_axes]),
            None if FILE in across else file,
            0 if DEVICE in across else position,
        )
        repeats = seen[candidate, own]
        seen[candidate, own] = repeats + 1
        chosen.append(
            (candidate, replace(own, occurrence=repeats) if repeats else own, as_recorded)
        )
        states.append(state)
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
    return ResultTimings(timings, warnings + sampler.warnings(), catalogue)


def _device_name(result: Result, device: int | None, among: int) -> str:
    if device is None:
        return "CPU"
    return (f"[{device}] " if among > 1 else "") + result.devices[device].name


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
    broken: dict[str, str] = field(default_factory=dict)  # Each candidate's first failure.
    _timed: dict[StateKey, dict[str, dict[int, RunSummary]]] = field(default_factory=dict)
    _untimed: dict[StateKey, dict[str, str]] = field(default_factory=dict)
    _names: dict[str, None] = field(default_factory=dict)

    def add(self, found: ResultTimings, run: int) -> None:
        """Results with the same `run` were measured side by side, as in one pass or round."""
        self.warnings += found.warnings
        self.catalogue |= found.catalogue
        for candidate, state, _, summary, error in found.timings:
            self._names[candidate] = None
            runs = self._timed.setdefault(state, {})
            if basis_of(summary) is not None:
                runs.setdefault(candidate, {})[run] = summary
            elif error:
                self.broken.setdefault(candidate, f"throws in {state.title}: {error}")
            else:
                self._untimed.setdefault(state, {})[candidate] = why_untimed(summary)

    def table(self, weight_axes: Sequence[str], baseline: str | None) -> TimingTable:
        states = self._required_states(baseline)
        excluded = {name: Exclusion("broken", message) for name, message in self.broken.items()}
        for state in states:
            for name in sorted(self._names.keys() - self._timed[state].keys() - excluded.keys()):
                cause = self._untimed.get(state, {}).get(name, "its result lacks it")
                excluded[name] = Exclusion("incomplete", f"has no time in {state.title}: {cause}")
        names = [name for name in self._names if name not in excluded]
        if not names or not states:
            raise RobustcmpError(f"nothing to rank: {next(self._causes(excluded))}")
        weights = _weights(states, weight_axes)
        logs, scores = self._scores(names, states, weights)
        warnings = list(self.warnings)
        if rest := [state for state, runs in self._timed.items() if runs and state not in states]:
            warnings.append(
                f"left out {units.count(len(rest), 'state')} that not every candidate has, "
                f"such as {rest[0].title}"
            )
        keys = list(states)
        return TimingTable(names, keys, _titles(keys), weights, logs, scores, excluded, warnings)

    def names(self) -> list[str]:
        return list({**self._names, **self.broken})

    def _required_states(self, baseline: str | None) -> dict[StateKey, None]:
        """Those that the baseline timed, or that half of the candidates tried.

        So a candidate can neither win by leaving out a state, nor by bringing one of its own.
        """
        timed = {state: runs for state, runs in self._timed.items() if runs}
        sound = self._names.keys() - self.broken.keys()
        required = {
            state: None
            for state, runs in timed.items()
            if baseline in runs
            or 2 * len({*runs, *self._untimed.get(state, ()), *self.broken}) >= len(self.names())
        }
        if any(all(name in timed[state] for state in required) for name in sound):
            return required
        return {state: None for state, runs in timed.items() if runs.keys() >= sound}

    def _causes(self, excluded: dict[str, Exclusion]) -> Iterator[str]:
        yield from (f"{name} {one.message}" for name, one in excluded.items())
        if any(self._timed.values()):
            yield "the candidates have no state in common"
        yield from (cause for causes in self._untimed.values() for cause in causes.values())
        yield from self.warnings
        yield "no state passes the filters and policies"

    def _scores(
        self, names: Sequence[str], states: dict[StateKey, None], weights: Floats
    ) -> tuple[Floats, Scores]:
        cells, summaries, centres = [], [], []
        for column, state in enumerate(states):
            runs = [
                (row, run, summary)
                for row, name in enumerate(names)
                for run, summary in self._timed[state][name].items()
            ]
            basis = common_basis(summary for *_, summary in runs)
            cells += [(row, run, column) for row, run, _ in runs]
            summaries += [summary for *_, summary in runs]
            centres += [reduce_run(summary, basis).centre for *_, summary in runs]
        rows, run_numbers, columns = np.array(cells).T

        def mean_by_state(values: Floats) -> Floats:
            cell = rows * len(states) + columns
            return (np.bincount(cell, values) / np.bincount(cell)).reshape(len(names), -1)

        # A state that one run lacks counts at its mean there, which leaves the score as it is.
        values = np.log(centres)
        logs = mean_by_state(values)
        scores = np.full((len(names), run_numbers.max() + 1), np.nan)
        scores[rows, run_numbers] = (logs @ weights)[rows]
        np.add.at(scores, (rows, run_numbers), (values - logs[rows, columns]) * weights[columns])

        noise = run_noise(summaries, self.model)
        if np.isnan(noise.dof).any():
            return logs, Scores(scores, np.ones(len(names)), 0)
        own, shared = (np.sqrt(mean_by_state(part**2)) * weights for part in noise[:2])
        # Each program is a process of its own, whose shared error moves only its own states.
        files = np.unique([state.file or "" for state in states], return_inverse=True)[1]
        by_process = shared @ np.eye(files.max() + 1)[files]
        variances = (own**2).sum(axis=1) + (by_process**2).sum(axis=1)
        parts = (noise.scale * weights[columns]) ** 2
        return logs, Scores(scores, variances, float(parts.sum() / (parts / noise.dof).sum()))


def _weights(states: dict[StateKey, None], axes: Sequence[str]) -> Floats:
    """A state counts by the rank of its value: the third smallest counts three times."""
    weights = np.ones(len(states))
    for name in axes:
        values = [next((one for one in key.axes if one.name == name), None) for key in states]
        ranks = _ranks(name, set(filter(None, values)), states)
        weights *= [ranks[one] if one else (1 + max(ranks.values())) / 2 for one in values]
    return weights / float(weights.sum())


def _ranks(name: str, values: set[AxisValue], states: dict[StateKey, None]) -> dict[AxisValue, int]:
    if not values:
        names = {axis.name for key in states for axis in key.axes}
        raise RobustcmpError(f"no axis to weight is named {name!r}{suggest(name, names)}")
    if any(isinstance(one.value, str) for one in values):
        raise RobustcmpError(f"axis {name!r} holds text, so it has no larger values to favour")
    rising = sorted({one.value for one in values})
    return {one: 1 + rising.index(one.value) for one in values}


def _titles(states: Sequence[StateKey]) -> list[str]:
    """Each state by what tells it from the others. A lone state keeps its whole title."""
    if len(states) == 1:
        return [states[0].title or "the time"]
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
    """By its whole name; else by a name's last part, or by its axis values without the names."""
    if wanted is None or wanted in names:
        return wanted
    words, path = set(wanted.replace(",", " ").split()), program_of(wanted.rstrip("/"))
    found = [
        name
        for name in names
        if f"/{path}".endswith(f"/{name}")
        or name.endswith((f".{path}", f"/{path}"))
        or words in ({*name.split()}, {word.rpartition("=")[2] for word in name.split()})
    ]
    if len(found) > 1:
        raise RobustcmpError(f"the baseline {wanted!r} could be {found[0]!r} or {found[1]!r}")
    if not found:
        raise RobustcmpError(f"no candidate is named {wanted!r}{suggest(wanted, names)}")
    return found[0]
