"""One row through its rounds: which of them count, and whether another would help."""

import math
from dataclasses import replace

from robustcmp.judge.evidence import Prior
from robustcmp.judge.runs import basis_of, summarize
from robustcmp.judge.verdict import Verdict, timer_verdict
from robustcmp.model.measurements import Measurement
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status
from robustcmp.model.settings import Settings
from robustcmp.run.rounds import duet, forecast
from robustcmp.run.rounds.schedule import Schedule
from robustcmp.run.rounds.series import Series
from robustcmp.stats.estimate import Spread
from robustcmp.support import units

_ALARMS = (Status.FAST, Status.SLOW)
_NOISE_REASONS = (Reason.MAY_BE_NOISE, Reason.MAY_EXCEED_MARGIN)
_MOST_USELESS_ROUNDS = 2
_FEWEST_DUETS = 2  # one duet cannot show whether sharing a core worked on this host


class RowProgress:
    """Rounds in turn and duets have different noise, so each kind has a series of its own."""

    def __init__(self, settings: Settings, prior: Prior, max_rounds: int) -> None:
        self.is_settled = False  # from then on, nothing changes the row
        self._max_rounds = max_rounds
        self._in_turn = Series(settings, prior, Schedule.IN_TURN)
        self._duets = Series(settings, prior._replace(known=Spread()), Schedule.DUET)
        self._untimed_rounds = 0
        self._absent_rounds = 0
        self._distorted_duets = 0

    @property
    def series(self) -> Series:
        """The rounds that the verdict rests on."""
        duets = self._duets.numbers
        if len(duets) >= _FEWEST_DUETS and self.suits_duet:
            return max(self._duets, self._in_turn, key=lambda series: series.numbers[-1])
        return self._in_turn

    @property
    def is_alarm(self) -> bool:
        return self.series.verdicts[-1].status in _ALARMS

    @property
    def is_repeated_alarm(self) -> bool:
        statuses = [verdict.status for verdict in self.series.verdicts[-2:]]
        return self.is_alarm and statuses == [statuses[0]] * 2

    @property
    def suits_duet(self) -> bool:
        if self._distorted_duets >= max(_MOST_USELESS_ROUNDS, len(self._duets.numbers)):
            return False
        return duet.suits_duet(self._in_turn.ref[-1], self._in_turn.cmp[-1])

    @property
    def rounds_needed(self) -> float:
        """How many more rounds the row is expected to take."""
        series = self.series
        if self.is_alarm or series.verdicts[-1].reason not in _NOISE_REASONS:
            return 1
        if series is self._in_turn and self._duets.numbers and self.suits_duet:
            # The noise of rounds in turn says little about that of the duets that have begun.
            series = self._duets
            if series.verdicts[-1].reason not in _NOISE_REASONS:
                return 1
        return forecast.rounds_needed(series, self._max_rounds)

    @property
    def obstacle(self) -> str | None:
        """Why the rounds that are allowed would not settle the row, if that is plain by now."""
        if self.is_settled:
            return None
        if self._absent_rounds >= _MOST_USELESS_ROUNDS:
            return "later rounds lack this state"
        if self._untimed_rounds >= _MOST_USELESS_ROUNDS:
            return "its runs keep giving too little timing"
        series = self.series
        last, recent = series.verdicts[-1], series.verdicts[-forecast.FEWEST_TO_GIVE_UP :]
        if len(recent) < forecast.FEWEST_TO_GIVE_UP or last.status is not Status.AMBG:
            return None
        if last.reason not in _NOISE_REASONS:
            persists = all(verdict.reason == last.reason for verdict in recent)
            return "more rounds do not lift the doubt" if persists else None
        if forecast.is_hopeless(series, self._max_rounds):
            return f"it is too noisy to settle in {self._max_rounds} rounds"
        return None

    def add(
        self, number: int, ref: Measurement, cmp: Measurement, schedule: Schedule = Schedule.IN_TURN
    ) -> None:
        """Take one more round, and judge the row again."""
        if self.is_settled:
            return
        if schedule is Schedule.DUET:
            self._add_duet(number, ref, cmp)
        elif number not in self._duets.numbers:
            self._add_in_turn(number, ref, cmp)
        self.is_settled |= self.series.verdicts[-1].status is Status.SAME

    def note_absence(self) -> None:
        """A round was run for this row, but did not hold it."""
        self._absent_rounds += 1

    def note_crash(self, crashed: Measurement) -> None:
        """The compare side's program crashed, which outweighs whatever it measured before."""
        before = self.series
        self._in_turn, self._duets = self._in_turn.emptied(), self._duets.emptied()
        self._in_turn.add_untimed(before.numbers[-1], before.ref[-1], crashed)
        self.is_settled = True

    def verdict(self) -> Verdict:
        series = self.series
        verdict = series.verdicts[-1]
        notes = [verdict.message]
        if series.schedule is Schedule.DUET:
            rounds = units.count(len(series.numbers), "round")
            notes.append(f"Measured with both sides at once on one core, in {rounds}.")
        elif self._distorted_duets >= _MOST_USELESS_ROUNDS:
            notes.append("Measured in turn, as sharing a core distorted its samples.")
        for number in series.odd_rounds:
            change = units.percent(math.expm1(series.changes[series.numbers.index(number)]), "+.0f")
            notes.append(f"Left out: round {number}, which stands apart at {change}.")
        if self.is_alarm and not self.is_repeated_alarm:
            notes.append("No further round has confirmed it.")
        if self._untimed_rounds and series.evidence:
            rounds = units.count(self._untimed_rounds, "round")
            notes.append(f"Left out: {rounds} with too little timing.")
        if obstacle := self.obstacle:
            notes.append(f"Given up: {obstacle}.")
        return replace(verdict, message=" ".join(notes), schedule=series.schedule.value)

    def _add_duet(self, number: int, ref: Measurement, cmp: Measurement) -> None:
        if not self.suits_duet:
            return
        clean_ref = duet.without_preempted(ref, self._in_turn.ref[-1])
        clean_cmp = duet.without_preempted(cmp, self._in_turn.cmp[-1])
        if clean_ref and clean_cmp:
            self._duets.add(number, clean_ref, clean_cmp)
        else:
            self._distorted_duets += 1

    def _add_in_turn(self, number: int, ref: Measurement, cmp: Measurement) -> None:
        series, quality = self._in_turn, _quality(ref, cmp)
        so_far = _quality(series.ref[0], series.cmp[0]) if series.numbers else -1
        if quality < so_far or quality == so_far == 0:
            self._untimed_rounds += 1
            return
        if quality > so_far:  # the rounds before this one lacked a time or a spread
            self._untimed_rounds += len(series.numbers)
            series = self._in_turn = series.emptied()
        if quality:
            series.add(number, ref, cmp)
            return
        series.add_untimed(number, ref, cmp)
        # Throttling may pass, but a skip, an absent timing or a change of timer will not.
        untimed = [run for run in (ref, cmp) if basis_of(summarize(run)) is None]
        self.is_settled = not untimed or not all(map(_is_throttled, untimed))


def _quality(ref: Measurement, cmp: Measurement) -> int:
    """0 if the sides have no times that can be compared, 1 if one has no spread, else 2."""
    if timer_verdict([ref], [cmp]):
        return 0
    bases = (basis_of(summarize(run)) for run in (ref, cmp))
    return min(0 if basis is None else 1 + bool(basis) for basis in bases)


def _is_throttled(run: Measurement) -> bool:
    return run.state.skip_reason is None and run.summary is not None and run.summary.size == 0
