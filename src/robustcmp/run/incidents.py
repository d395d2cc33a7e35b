"""What went wrong in the rounds of one program, summed up in a few warnings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from robustcmp.model.measurements import State
from robustcmp.run.records import SIDES, PairedRun, Program
from robustcmp.run.rounds.schedule import Schedule
from robustcmp.support import units

_FEWEST_FOR_ODD = 3  # of two rounds that disagree, neither is the odd one


class Incidents:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._thrown: dict[str, dict[str, str]] = {side: {} for side in SIDES}  # by state's title
        self._absent: dict[str, int] = {}  # the first round that lacked each state, by its title
        self._rounds: dict[object, tuple[Sequence[int], Sequence[int]]] = {}

    def note_thrown(self, number: int, ref: State, cmp: State) -> None:
        for side, state in zip(SIDES, (ref, cmp), strict=True):
            if state.error is not None:
                self._thrown[side].setdefault(state.title, f"in round {number}: {state.error}")

    def note_absent(self, number: int, title: str) -> None:
        self._absent.setdefault(title, number)

    def note_rounds(self, row: object, counted: Sequence[int], odd: Sequence[int]) -> None:
        """The rounds on which a row rests by now, and those that stand apart from the rest."""
        if len(counted) >= _FEWEST_FOR_ODD:
            self._rounds[row] = counted, odd

    def errors(self) -> Iterator[str]:
        """Failures of the reference side. They say nothing of the change, so they break no row."""
        for run in self._program.runs:
            if run.failure and run.failure.side == "ref" and run.schedule is Schedule.IN_TURN:
                yield self._named(self._describe_failure(run))

    def warnings(self) -> Iterator[str]:
        return map(self._named, (*self._failures(), *self._bad_states(), *self._disturbances()))

    def _named(self, message: str) -> str:
        return f"{self._program.name}: {message}" if self._program.name else message

    def _failures(self) -> Iterator[str]:
        for run in self._program.runs:
            if run.failure and run.schedule is Schedule.DUET:
                yield f"{self._describe_failure(run)}; the sides ran in turn from then on"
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
        for number, count in sorted(Counter(n for _, odd in rows for n in odd).items()):
            among = sum(number in counted for counted, _ in rows)
            if 2 * count >= among:
                yield (
                    f"round {number} was disturbed: it stands apart from the others in "
                    f"{count:,} of {units.count(among, 'row')}, which leave it out"
                )
