"""The rows of one program, followed from round to round."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from robustcmp.compare.pairing import checks
from robustcmp.compare.pairing.checks import host_warnings
from robustcmp.compare.pairing.states import Pair, Recorded
from robustcmp.compare.pairs import ReportPart, pair_states
from robustcmp.compare.request import Request
from robustcmp.compare.rows import make_row
from robustcmp.compare.sampling import Sampler
from robustcmp.kernels.sidecar import with_trace
from robustcmp.model.keys import StateKey, keys_of
from robustcmp.model.measurements import Measurement, Result, State, is_time, same_model
from robustcmp.model.rows import Row, Status
from robustcmp.readers.registry import read_result
from robustcmp.run.duet import SECONDS_A_STATE, Schedule
from robustcmp.run.experiment import SIDES
from robustcmp.run.manifest import PairedRun, ProgramPair
from robustcmp.run.rounds import RowProgress
from robustcmp.support import units

# Besides its samples, a state takes about this long to set up and warm up. Only the ratios between
# states matter, as the scale comes from how long their program took.
_SETUP_SECONDS = 0.02

_FEWEST_FOR_OUTLIER = 3  # Of two rounds that disagree, neither is the outlier.

# An address finds a state again in a later run of its own side. States with equal keys differ only
# in their order, so an address also holds how many there are, and fails if that number changes.
_Address: TypeAlias = tuple[StateKey, int]


@dataclass(slots=True, eq=False)
class _TrackedRow:
    pair: Pair  # It comes from the first round.
    addresses: Sequence[_Address]  # Each side has one.
    row: Row
    progress: RowProgress | None  # A settled row has None, which frees its samples.

    @property
    def title(self) -> str:
        return f"{self.row.benchmark} {self.row.state}".rstrip()

    @property
    def keys(self) -> dict[str, StateKey]:
        """The state, as each side's program names it."""
        return {side: key.bare() for side, (key, _) in zip(SIDES, self.addresses, strict=True)}

    @property
    def weight(self) -> float:
        """A number that is proportional to the time that measuring the row takes."""
        states = (recorded.state for recorded in (*self.pair.ref, *self.pair.cmp))
        return sum(_SETUP_SECONDS + _sampling_seconds(state) for state in states)


class OpenRow(NamedTuple):
    """A row that another round may settle, and what that is expected to take."""

    pair: ProgramPair
    row: Row
    title: str
    keys: Mapping[str, StateKey]  # Each side's program may name the state differently.
    suits_duet: bool
    seconds: float  # One round takes this long.
    rounds_needed: float


class ProgramRows:
    """The first round says which rows there are; each later one adds to those not yet settled."""

    def __init__(
        self, folder: Path, program: ProgramPair, request: Request, max_rounds: int
    ) -> None:
        self.program = program
        self.rounds = 0
        self._part = ReportPart()  # It holds everything but the rows.
        self._incidents = _Incidents(program)
        self._folder = folder
        self._request = request
        self._max_rounds = max_rounds
        self._tracked: list[_TrackedRow] = []
        self._first: Sequence[Result] = ()
        self._judged = 0  # So many of the program's runs have been judged.
        self._pace = 0.0  # Each unit of a row's weight takes this many seconds.

    @property
    def rows(self) -> list[Row]:
        return [entry.row for entry in self._tracked]

    def given_up(self) -> int:
        return sum(bool(one.progress and one.progress.obstacle) for one in self._tracked)

    def open_rows(self, rows: Sequence[Row]) -> Iterator[OpenRow]:
        """`rows` are this program's own, confirmed or not among all the rows of the run."""
        failures = {run.schedule for run in self.program.runs if run.failure}
        if Schedule.INTERLEAVED in failures:
            return
        for entry, row in zip(self._tracked, rows, strict=True):
            progress = entry.progress
            if not progress or progress.obstacle or (progress.is_repeated_alarm and row.confirmed):
                continue
            is_duet = progress.series.schedule is Schedule.DUET
            yield OpenRow(
                self.program,
                row,
                entry.title,
                entry.keys,
                progress.suits_duet and not failures,
                SECONDS_A_STATE if is_duet else self._pace * entry.weight,
                progress.rounds_needed,
            )

    def unexplained(self, side: str) -> set[StateKey]:
        """The states whose time on a GPU changed, and that have no trace yet."""
        return {
            entry.keys[side]
            for entry in self._tracked
            if entry.row.status in (Status.FAST, Status.SLOW)
            if entry.row.cmp_device is not None and not entry.row.explanation
        }

    def catch_up(self) -> None:
        """Judge the runs that have ended since the last call."""
        for run in self.program.runs[self._judged :]:
            if not run.has_ended:
                return
            if run.is_finished:
                add = self._add_later if self._first else self._add_first
                add(run, [self._read(run, side) for side in SIDES])
            elif run.failure and run.failure.side == "cmp" and run.schedule is Schedule.INTERLEAVED:
                self._add_crash(run, f"the program {run.failure.fault}")
            self._judged += 1

    def outcome(self) -> ReportPart:
        rows, profile = self.rows, self._request.profile
        warnings = [
            *self._incidents.warnings(),
            *self._part.warnings,
            *(profile.gaps(self.program.file, rows) if profile else ()),
        ]
        return replace(self._part, rows=rows, warnings=warnings, errors=[*self._incidents.errors()])

    def _read(self, run: PairedRun, side: str) -> Result:
        return with_trace(read_result(self.program.result_path(self._folder, run, side)))

    def _add_first(self, run: PairedRun, sides: Sequence[Result]) -> None:
        self._first, self.rounds = sides, run.round
        (ref, cmp), request = sides, self._request
        pairs = pair_states(self.program.file, [ref], [cmp], request, self._part)
        self._part.warnings += [
            *checks.revision_warnings(sides),
            *host_warnings([ref], [cmp]),
            *ref.warnings,
            *cmp.warnings,
            *checks.like_warnings(pairs, different_machines=True),  # One machine ran both.
            *checks.sample_warnings(pairs, request.settings.timing),
        ]
        addresses = {id(state): at for side in sides for at, state in _index(side).items()}
        sampler = Sampler(request.settings.timing)
        for pair in pairs:
            recordings = [*pair.ref, *pair.cmp]
            one, other = sampler.measure(recordings)
            prior = request.prior(self.program.file, pair.occurrence, one, other)
            progress = RowProgress(request.under(pair.overrides).settings, prior, self._max_rounds)
            progress.is_threaded = (
                one.state.title in run.threaded or other.state.title in run.threaded
            )
            progress.add(run.round, one, other)
            own = [addresses[id(recorded.state)] for recorded in recordings]
            row = self._row(pair, progress)
            self._tracked.append(
                _TrackedRow(pair, own, row, None if progress.is_settled else progress)
            )
            if run.is_finished:
                self._incidents.note_thrown(run.round, one.state, other.state)
        self._part.warnings += sampler.warnings()
        self._note_pace(run, self._tracked)

    def _add_later(self, run: PairedRun, sides: Sequence[Result]) -> None:
        self.rounds = run.round
        if change := next(filter(None, map(change_of_gpu, self._first, sides)), None):
            self._part.warnings.append(f"{change}; that round is left out")
            return
        indices, asked, present = list(map(_index, sides)), set(run.states), []
        sampler = Sampler(self._request.settings.timing)
        for entry in self._tracked:
            ref, cmp = (index.get(at) for index, at in zip(indices, entry.addresses, strict=True))
            progress, is_asked = entry.progress, entry.title in asked
            if ref and cmp:
                present.append(entry)
                self._incidents.note_thrown(run.round, ref, cmp)
            # A FAST or SLOW that was repeated stays as it is, unless it was run to confirm it.
            if not progress or (progress.is_repeated_alarm and not is_asked):
                continue
            if ref and cmp:
                one, other = sampler.measure(map(Recorded, sides, (ref, cmp)))
                progress.add(run.round, one, other, run.schedule)
                self._refresh(entry)
            elif is_asked:
                self._incidents.note_absent(run.round, entry.title)
                progress.note_absence()
                self._refresh(entry)
        self._part.warnings += [*sides[0].warnings, *sides[1].warnings, *sampler.warnings()]
        self._note_pace(run, present)

    def _add_crash(self, run: PairedRun, error: str) -> None:
        """The states that the compare side was to run count as having thrown the error."""
        if not self._first:
            ref, states = self._read(run, "ref"), []
            for state in ref.states:
                key = self._request.renames.assumed(StateKey.of_state(state))
                states.append(
                    _crashed(state._replace(benchmark=key.benchmark, axes=key.axes), error)
                )
            self._add_first(run, [ref, ref._replace(states=tuple(states))])
        asked = set(run.states)
        for entry in self._tracked:
            if entry.progress and entry.title in asked:
                last = entry.progress.series.cmp[-1]
                crashed = Measurement(_crashed(last.state, error), last.timing, None, last.device)
                entry.progress.note_crash(crashed)
                self._refresh(entry)

    def _note_pace(self, run: PairedRun, entries: Sequence[_TrackedRow]) -> None:
        if entries and run.schedule is Schedule.INTERLEAVED:
            self._pace = run.total_seconds / sum(entry.weight for entry in entries)

    def _refresh(self, entry: _TrackedRow) -> None:
        progress = entry.progress
        assert progress is not None
        entry.row = self._row(entry.pair, progress)
        self._incidents.note_rounds(entry, progress.series.numbers, progress.series.outlier_rounds)
        if progress.is_settled:
            entry.progress = None

    def _row(self, pair: Pair, progress: RowProgress) -> Row:
        series = progress.series
        row = make_row(
            series.ref,
            series.cmp,
            progress.verdict(),
            file=self.program.file,
            occurrence=pair.occurrence,
            sketches=self._request.sketches,
            margin=series.settings.margin,
        )
        return pair.finish(row)


def _index(result: Result) -> dict[_Address, State]:
    keys = keys_of(result.states)
    alike = Counter((key.bare(), key.device) for key in keys)
    return {
        (key, alike[key.bare(), key.device]): state
        for key, state in zip(keys, result.states, strict=True)
    }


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


class _Incidents:
    """What went wrong in the rounds of one program, summed up in a few warnings."""

    def __init__(self, program: ProgramPair) -> None:
        self._program = program
        # Each side's errors go by the state's title.
        self._thrown: dict[str, dict[str, str]] = {side: {} for side in SIDES}
        # It maps a state's title to the first round that lacked it.
        self._absent: dict[str, int] = {}
        self._rounds: dict[object, tuple[Sequence[int], Sequence[int]]] = {}

    def note_thrown(self, number: int, ref: State, cmp: State) -> None:
        for side, state in zip(SIDES, (ref, cmp), strict=True):
            if state.error is not None:
                self._thrown[side].setdefault(state.title, f"in round {number}: {state.error}")

    def note_absent(self, number: int, title: str) -> None:
        self._absent.setdefault(title, number)

    def note_rounds(self, row: object, counted: Sequence[int], outliers: Sequence[int]) -> None:
        """Note the rounds on which a row rests by now, and which of them are outliers."""
        if len(counted) >= _FEWEST_FOR_OUTLIER:
            self._rounds[row] = counted, outliers

    def errors(self) -> Iterator[str]:
        """The reference side's failures, which say nothing of the change and so break no row."""
        for run in self._program.runs:
            if run.failure and run.failure.side == "ref" and run.schedule is Schedule.INTERLEAVED:
                yield self._program.named(self._describe_failure(run))

    def warnings(self) -> Iterator[str]:
        return map(
            self._program.named, (*self._failures(), *self._bad_states(), *self._disturbances())
        )

    def _failures(self) -> Iterator[str]:
        for run in self._program.runs:
            if run.failure and run.schedule is Schedule.DUET:
                yield f"{self._describe_failure(run)}; the rounds were interleaved from then on"
            elif run.failure and run.failure.side == "cmp":
                yield self._describe_failure(run)

    def _describe_failure(self, run: PairedRun) -> str:
        assert run.failure is not None
        side, fault = run.failure.side, run.failure.fault
        log = self._program.result_path(Path(), run, side).with_suffix(".log")
        return f"in round {run.round}, the {side} command {fault}; the run folder has {log}"

    def _bad_states(self) -> Iterator[str]:
        for side, errors in self._thrown.items():
            if errors:
                title, error = next(iter(errors.items()))
                states = units.count(len(errors), "state")
                yield f"the {side} command threw an error in {states}, such as {title} {error}"
        if self._absent:
            title, number = next(iter(self._absent.items()))
            yield (
                f"later rounds lacked {units.count(len(self._absent), 'open state')}, such as "
                f"{title} in round {number}; a state must keep its name from run to run"
            )

    def _disturbances(self) -> Iterator[str]:
        """If a round stands apart in most rows, the round is at fault and not those rows."""
        rows = self._rounds.values()
        for number, count in sorted(Counter(n for _, own in rows for n in own).items()):
            among = sum(number in counted for counted, _ in rows)
            if 2 * count >= among:
                yield (
                    f"round {number} was disturbed: it stands apart from the others in "
                    f"{count:,} of {units.count(among, 'row')}, which leave it out"
                )
