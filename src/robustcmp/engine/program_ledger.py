"""The rows of one program, followed from round to round."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from robustcmp.engine.groups import PartialOutcome, catalogue_of, pair_states
from robustcmp.engine.incidents import Incidents
from robustcmp.engine.sampling import Sampler
from robustcmp.model.measurements import Coordinates, Measurement, Result, State, is_time
from robustcmp.model.rows import Row
from robustcmp.pairing import checks
from robustcmp.pairing.devices import same_model
from robustcmp.pairing.states import Pair
from robustcmp.readers.registry import read_result
from robustcmp.rules.request import Request, known_spread
from robustcmp.rules.rounds.duet import SECONDS_A_STATE
from robustcmp.rules.rounds.progress import RowProgress
from robustcmp.rules.rounds.schedule import Schedule
from robustcmp.rules.rows import make_row
from robustcmp.stored.runs import SIDES, PairedRun, Program

# Besides its samples, a state takes about this long to set up and warm up. It only weighs states
# against each other, as the scale comes from how long their program took.
_SETUP_SECONDS = 0.02


class _Key(NamedTuple):
    coordinates: Coordinates
    ref_device: int | None
    cmp_device: int | None
    occurrence: int

    @classmethod
    def of(cls, pair: Pair) -> "_Key":
        ref, cmp = pair.ref[0].state, pair.cmp[0].state
        return cls(cmp.coordinates, ref.device, cmp.device, pair.occurrence)


@dataclass(slots=True)
class _Entry:
    title: str
    coordinates: dict[str, Coordinates]  # by side, as that side's program names the state
    weight: float  # in proportion to the time that measuring it takes
    row: Row
    progress: RowProgress | None  # a settled row lets go of its samples


class OpenRow(NamedTuple):
    """A row that another round may settle, and what that is expected to take."""

    program: Program
    title: str
    coordinates: Mapping[str, Coordinates]
    is_alarm: bool
    suits_duet: bool
    seconds: float  # for one round
    rounds_needed: float


class ProgramLedger:
    """The first round says which rows there are; each later one adds to those not yet settled."""

    def __init__(self, folder: Path, program: Program, request: Request, max_rounds: int) -> None:
        self.program = program
        self.rounds = 0
        self._part = PartialOutcome()  # all but the rows
        self._incidents = Incidents(program)
        self._folder = folder
        self._request = request
        self._max_rounds = max_rounds
        self._entries: dict[_Key, _Entry] = {}
        self._first: Sequence[Result] = ()
        self._judged = 0  # how many of the program's runs
        self._pace = 0.0  # seconds for each unit of an entry's weight

    @property
    def rows(self) -> list[Row]:
        return [entry.row for entry in self._entries.values()]

    @property
    def has_failed(self) -> bool:
        runs = self.program.runs
        return any(run.failure and run.schedule is Schedule.IN_TURN for run in runs)

    def given_up(self) -> int:
        return sum(bool(one.progress and one.progress.obstacle) for one in self._entries.values())

    def open_rows(self, confirmed: Sequence[bool]) -> Iterator[tuple[Row, OpenRow]]:
        """`confirmed` says of each of `rows` whether it stands among all the rows of the run."""
        if self.has_failed:
            return
        duet_failed = any(run.failure for run in self.program.runs)
        for entry, is_confirmed in zip(self._entries.values(), confirmed, strict=True):
            progress = entry.progress
            if not progress or progress.obstacle or (progress.is_repeated_alarm and is_confirmed):
                continue
            is_duet = progress.series.schedule is Schedule.DUET
            yield (
                entry.row,
                OpenRow(
                    self.program,
                    entry.title,
                    entry.coordinates,
                    progress.is_alarm,
                    progress.suits_duet and not duet_failed,
                    SECONDS_A_STATE if is_duet else self._pace * entry.weight,
                    progress.rounds_needed,
                ),
            )

    def catch_up(self) -> None:
        """Judge the runs that have ended since the last call."""
        for run in self.program.runs[self._judged :]:
            if not run.has_ended:
                return
            if run.is_finished:
                self._add(run, [self._read(run, side) for side in SIDES])
            elif run.failure and run.failure.side == "cmp" and run.schedule is Schedule.IN_TURN:
                self._add_crash(run, f"the program {run.failure.fault}")
            self._judged += 1

    def outcome(self) -> PartialOutcome:
        rows, profile = self.rows, self._request.profile
        warnings = [
            *self._incidents.warnings(),
            *self._part.warnings,
            *(profile.gaps(self.program.file, rows) if profile else ()),
        ]
        return replace(self._part, rows=rows, warnings=warnings, errors=[*self._incidents.errors()])

    def _read(self, run: PairedRun, side: str) -> Result:
        return read_result(self.program.result_path(self._folder, run, side))

    def _add(self, run: PairedRun, sides: Sequence[Result]) -> None:
        self.rounds = run.round
        is_first = not self._first
        if is_first:
            self._first = sides
            self._part.catalogue = catalogue_of(sides)
        for side, first in zip(sides, self._first, strict=True):
            if change := change_of_gpu(first, side):
                self._part.warnings.append(f"{change}; that round is left out")
                return
        pairs, sampler = self._pair(sides, is_first), Sampler(self._request.settings.timing)
        if is_first:
            for key, pair in pairs.items():
                self._entries[key] = self._new_entry(key, sampler.measure([*pair.ref, *pair.cmp]))
        else:
            self._add_later(run, pairs, self._muddled(sides), sampler)
        self._part.warnings += sampler.warnings()
        for pair in pairs.values() if run.is_finished else ():
            for name, recorded in zip(SIDES, (*pair.ref, *pair.cmp), strict=True):
                self._incidents.note_thrown(run.round, name, recorded.state)
        weights = [self._entries[key].weight for key in pairs.keys() & self._entries.keys()]
        if run.schedule is Schedule.IN_TURN and weights:
            self._pace = run.total_seconds / math.fsum(weights)

    def _add_later(
        self,
        run: PairedRun,
        pairs: Mapping[_Key, Pair],
        muddled: set[Coordinates],
        sampler: Sampler,
    ) -> None:
        asked = set(run.states)
        for key, entry in self._entries.items():
            progress, is_asked = entry.progress, entry.title in asked
            # A FAST or SLOW that was repeated stays as it is, unless it was run to confirm it.
            if not progress or (progress.is_repeated_alarm and not is_asked):
                continue
            if key in pairs and muddled.isdisjoint(entry.coordinates.values()):
                ref, cmp = sampler.measure([*pairs[key].ref, *pairs[key].cmp])
                progress.add(run.round, ref, cmp, run.schedule)
                self._refresh(key)
            elif is_asked:
                self._incidents.note_absent(run.round, entry.title)
                progress.note_absence()
                self._refresh(key)

    def _pair(self, sides: Sequence[Result], is_first: bool) -> dict[_Key, Pair]:
        # A few states say less about the host than the whole program did.
        ref, cmp = (
            replace(side, usual_overhead=first.usual_overhead)
            for side, first in zip(sides, self._first, strict=True)
        )
        found = self._part if is_first else PartialOutcome()
        pairs = pair_states(self.program.file, [ref], [cmp], self._request, found)
        self._part.warnings += [
            *checks.revision_warnings(sides),
            *ref.warnings,
            *cmp.warnings,
            *checks.sample_warnings(pairs, self._request.settings.timing),
        ]
        return {_Key.of(pair): pair for pair in pairs}

    def _add_crash(self, run: PairedRun, error: str) -> None:
        """The states that the compare side was to run count as having thrown the error."""
        if not self._first:
            ref = self._read(run, "ref")
            states = tuple(_crashed(state, error) for state in ref.states)
            self._add(run, [ref, replace(ref, states=states)])
        for key, entry in self._entries.items():
            if entry.progress and entry.title in run.states:
                last = entry.progress.series.cmp[-1]
                crashed = Measurement(_crashed(last.state, error), last.timing, None, last.device)
                entry.progress.note_crash(crashed)
                self._refresh(key)

    def _new_entry(self, key: _Key, sides: Sequence[Measurement]) -> _Entry:
        ref, cmp = sides
        known = known_spread(self.program.file, key.occurrence, ref, cmp, self._request)
        progress = RowProgress(self._request.settings, known, self._max_rounds)
        progress.add(1, ref, cmp)
        return _Entry(
            cmp.state.title,
            {"ref": ref.state.coordinates, "cmp": cmp.state.coordinates},
            sum(_SETUP_SECONDS + _sampling_seconds(side.state) for side in sides),
            self._row(key, progress),
            None if progress.is_settled else progress,
        )

    def _refresh(self, key: _Key) -> None:
        entry = self._entries[key]
        assert entry.progress is not None
        entry.row = self._row(key, entry.progress)
        series = entry.progress.series
        self._incidents.note_rounds(key, series.numbers, series.odd_rounds)
        if entry.progress.is_settled:
            entry.progress = None

    def _row(self, key: _Key, progress: RowProgress) -> Row:
        return make_row(
            progress.series.ref,
            progress.series.cmp,
            progress.verdict(),
            file=self.program.file,
            occurrence=key.occurrence,
            margin=progress.series.settings.margin,
            sketches=self._request.sketches,
        )

    def _muddled(self, sides: Sequence[Result]) -> set[Coordinates]:
        """States that look alike are told apart by their order, so all of them must have run."""
        muddled: set[Coordinates] = set()
        for side, first in zip(sides, self._first, strict=True):
            now, then = (Counter(one.coordinates for one in run.states) for run in (side, first))
            muddled.update(place for place, count in now.items() if count < then[place])
        return muddled


def change_of_gpu(first: Result, later: Result) -> str | None:
    """Say so if a later run used a GPU model that the first did not."""
    known = [first.devices[device] for device in _devices_used(first)]
    for device in map(later.devices.__getitem__, _devices_used(later)):
        if known and not any(same_model(device, one) for one in known):
            return f"{later.path}: ran on {device.name}, but round 1 on {known[0].name}"
    return None


def _devices_used(result: Result) -> list[int]:
    return sorted({state.device for state in result.states if state.device is not None})


def _crashed(state: State, error: str) -> State:
    if state.skip_reason is not None:
        return state
    return State(state.benchmark, state.name, state.device, state.axes, error, error)


def _sampling_seconds(state: State) -> float:
    summary = state.cpu or state.gpu
    return (summary.size or 0) * summary.mean if summary and is_time(summary.mean) else 0.0
