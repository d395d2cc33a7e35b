"""One row through its rounds: which of them count, the verdict so far, and whether to go on.

The sides are compared within each round. The row is judged after every round, and each of these
interim analyses uses a wider interval, so that all of them together keep the confidence.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from statistics import NormalDist, median
from typing import Self

from robustcmp.judge.decide import Levels, decide, unknown
from robustcmp.judge.evidence import Evidence, Prior, estimate_paired
from robustcmp.judge.runs import Basis, Run, basis_of, common_basis, reduce_run, summarize
from robustcmp.judge.verdict import Verdict, timer_verdict
from robustcmp.model.measurements import Measurement, RunSummary
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status
from robustcmp.model.settings import Settings
from robustcmp.run import duet
from robustcmp.run.duet import Schedule
from robustcmp.stats.estimate import Spread
from robustcmp.stats.sequential import alpha_at_analysis, overall_p_value
from robustcmp.support import units

_ALARMS = (Status.FAST, Status.SLOW)
_NOISE_REASONS = (Reason.MAY_BE_NOISE, Reason.MAY_EXCEED_MARGIN)
_NORMAL = NormalDist()

_FEWEST_TO_GIVE_UP = 6  # Fewer rounds say too little about their own scatter.
_OPTIMISTIC_Z = 1.3  # One outcome in ten is favourable by this many standard errors.
_MOST_USELESS_ROUNDS = 2
_FEWEST_DUETS = 2  # One duet cannot show whether sharing a core worked on this host.
_CONTRADICTION = 1.5  # Duets may differ from interleaved rounds by this many standard errors.


@dataclass(slots=True)
class RoundSeries:
    """The rounds of one schedule."""

    settings: Settings
    prior: Prior
    schedule: Schedule
    numbers: list[int] = field(default_factory=list)  # These are the numbers of the rounds.
    ref: list[Measurement] = field(default_factory=list)
    cmp: list[Measurement] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)  # Each round adds one.
    evidence: Evidence | None = None
    _summaries: tuple[list[RunSummary], list[RunSummary]] = field(default_factory=lambda: ([], []))

    @property
    def outlier_rounds(self) -> list[int]:
        """The rounds that lie so far from the others that the estimate leaves them out."""
        return (
            [self.numbers[index] for index in self.evidence.ref.outliers] if self.evidence else []
        )

    @property
    def changes(self) -> list[float]:
        """The log ratio within each round, in which what the round did to both sides cancels."""
        assert self.evidence is not None
        return _changes(self.evidence.ref.runs, self.evidence.cmp.runs)

    def emptied(self) -> Self:
        return type(self)(self.settings, self.prior, self.schedule)

    def add(self, number: int, ref: Measurement, cmp: Measurement) -> None:
        self._append(number, ref, cmp)
        self.evidence = self._estimate(*self._reduced())
        analyses = len(self.numbers)
        verdict = decide(self.evidence, self.settings, levels_at_analysis(self.settings, analyses))
        if verdict.p_value is not None:
            overall = 2 * overall_p_value(verdict.p_value / 2, analyses)
            verdict = verdict._replace(p_value=min(1.0, overall))
        self.verdicts.append(verdict)

    def add_untimed(self, number: int, ref: Measurement, cmp: Measurement) -> None:
        """Take a round that gave no two times that can be compared."""
        self._append(number, ref, cmp)
        self.verdicts.append(timer_verdict([ref], [cmp]) or unknown(*self._summaries))

    def _append(self, number: int, ref: Measurement, cmp: Measurement) -> None:
        self.numbers.append(number)
        self.ref.append(ref)
        self.cmp.append(cmp)
        for side, run in zip(self._summaries, (ref, cmp), strict=True):
            side.append(summarize(run, self.settings.seed))

    def _reduced(self) -> tuple[list[Run], list[Run], Basis]:
        basis = common_basis(chain(*self._summaries))
        ref, cmp = ([reduce_run(run, basis) for run in side] for side in self._summaries)
        return ref, cmp, basis

    def _estimate(self, ref: list[Run], cmp: list[Run], basis: Basis) -> Evidence:
        noise_left = duet.NOISE_LEFT if self.schedule is Schedule.DUET else 1.0
        return estimate_paired(ref, cmp, basis, self.prior, noise_left)


def levels_at_analysis(settings: Settings, analysis: int) -> Levels:
    """The confidences for one interim analysis, such that all together keep those of `settings`."""
    alarm = 2 * alpha_at_analysis((1 - settings.confidence) / 2, analysis)
    wrong_same = alpha_at_analysis(1 - settings.same_confidence, analysis)
    confidence, same = (min(1 - chance, math.nextafter(1, 0)) for chance in (alarm, wrong_same))
    return Levels(confidence, same)


def _changes(ref: Sequence[Run], cmp: Sequence[Run]) -> list[float]:
    return [math.log(b.centre) - math.log(a.centre) for a, b in zip(ref, cmp, strict=True)]


def _rounds_needed(series: RoundSeries, max_rounds: int) -> float:
    """How many more rounds would give a verdict, if the noise stayed as it seems."""
    assert series.evidence is not None and series.evidence.ratio is not None
    ratio, done = series.evidence.ratio, len(series.numbers)
    levels, limit = levels_at_analysis(series.settings, done + 1), _log_margin(series)
    size = abs(ratio.value)
    # An estimate that is no larger than its error probably stands for no change at all.
    to_same = ratio.one_sided_width(levels.same_confidence) / max(
        limit - max(0, size - ratio.error), 1e-9
    )
    to_alarm = ratio.half_width(levels.confidence) / size if size > limit else math.inf
    return min(max(done * min(to_same, to_alarm) ** 2 - done, 1), max_rounds)


def _is_hopeless(series: RoundSeries, max_rounds: int) -> bool:
    """Whether even a lucky rest of the rounds would give no verdict.

    Only the scatter of the rounds themselves counts here. The noise model may be far too
    pessimistic about one row, and a row that is dropped for that can never prove it wrong.
    """
    changes = series.changes
    done = len(changes)
    if not _FEWEST_TO_GIVE_UP <= done < max_rounds:
        return False
    centre = median(changes)
    scatter = median(abs(change - centre) for change in changes) / _NORMAL.inv_cdf(0.75)
    # The estimate may still move this far by the last round.
    drift = _OPTIMISTIC_Z * scatter * math.sqrt(1 / done - 1 / max_rounds)
    error = scatter * math.exp(-_OPTIMISTIC_Z / math.sqrt(2 * done)) / math.sqrt(max_rounds)
    levels, limit = levels_at_analysis(series.settings, max_rounds), _log_margin(series)
    nearest, furthest = max(0, abs(centre) - drift), abs(centre) + drift
    may_be_same = nearest + error * _NORMAL.inv_cdf(levels.same_confidence) <= limit
    may_alarm = furthest > max(limit, -error * _NORMAL.inv_cdf((1 - levels.confidence) / 2))
    return not (may_be_same or may_alarm)


def _log_margin(series: RoundSeries) -> float:
    return math.log1p(series.verdicts[-1].margin or 0)


class RowProgress:
    """A row's rounds. Interleaved rounds and duets differ in noise, so each has its own series."""

    def __init__(self, settings: Settings, prior: Prior, max_rounds: int) -> None:
        self.is_settled = False  # Once it is, nothing changes the row.
        self.is_threaded = False  # One side with several threads is enough.
        self._max_rounds = max_rounds
        self._interleaved = RoundSeries(settings, prior, Schedule.INTERLEAVED)
        self._duets = RoundSeries(settings, prior._replace(known=Spread()), Schedule.DUET)
        self._untimed_rounds = 0
        self._absent_rounds = 0
        self._distorted_duets = 0

    @property
    def series(self) -> RoundSeries:
        """The rounds that the verdict rests on."""
        duets = self._duets.numbers
        if len(duets) >= _FEWEST_DUETS and self.suits_duet:
            return max(self._duets, self._interleaved, key=lambda series: series.numbers[-1])
        return self._interleaved

    @property
    def is_alarm(self) -> bool:
        return self.series.verdicts[-1].status in _ALARMS

    @property
    def is_repeated_alarm(self) -> bool:
        statuses = [verdict.status for verdict in self.series.verdicts[-2:]]
        return self.is_alarm and statuses == [statuses[0]] * 2

    @property
    def suits_duet(self) -> bool:
        is_distorted = self._distorted_duets >= max(_MOST_USELESS_ROUNDS, len(self._duets.numbers))
        if self.is_threaded or is_distorted:
            return False
        last = self._interleaved.ref[-1], self._interleaved.cmp[-1]
        return not self._duets_contradict and duet.suits_duet(*last)

    @property
    def _duets_contradict(self) -> bool:
        """One core hides a change in threads that were not seen, such as those of a server.

        The test is a loose one, since a false alarm costs little: the next rounds are interleaved,
        and the duets count again once those agree with them.
        """
        alone, shared = (
            one.evidence and one.evidence.ratio for one in (self._interleaved, self._duets)
        )
        if not alone or not shared:
            return False
        noise = _CONTRADICTION * math.hypot(alone.error, shared.error)
        return abs(alone.value - shared.value) > max(noise, _log_margin(self._interleaved))

    @property
    def rounds_needed(self) -> float:
        """How many more rounds the row is expected to take."""
        series = self.series
        if self.is_alarm or series.verdicts[-1].reason not in _NOISE_REASONS:
            return 1
        if series is self._interleaved and self._duets.numbers and self.suits_duet:
            # The noise of interleaved rounds says little about that of the duets that have begun.
            series = self._duets
            if series.verdicts[-1].reason not in _NOISE_REASONS:
                return 1
        return _rounds_needed(series, self._max_rounds)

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
        last, recent = series.verdicts[-1], series.verdicts[-_FEWEST_TO_GIVE_UP:]
        if len(recent) < _FEWEST_TO_GIVE_UP or last.status is not Status.AMBG:
            return None
        if last.reason not in _NOISE_REASONS:
            persists = all(verdict.reason == last.reason for verdict in recent)
            return "more rounds do not lift the doubt" if persists else None
        if _is_hopeless(series, self._max_rounds):
            return f"it is too noisy to settle in {self._max_rounds} rounds"
        return None

    def add(
        self,
        number: int,
        ref: Measurement,
        cmp: Measurement,
        schedule: Schedule = Schedule.INTERLEAVED,
    ) -> None:
        """Take one more round, and judge the row again."""
        if self.is_settled:
            return
        if schedule is Schedule.DUET:
            self._add_duet(number, ref, cmp)
        elif number not in self._duets.numbers:
            self._add_interleaved(number, ref, cmp)
        self.is_settled |= self.series.verdicts[-1].status is Status.SAME

    def note_absence(self) -> None:
        """A round was run for this row, but did not hold it."""
        self._absent_rounds += 1

    def note_crash(self, crashed: Measurement) -> None:
        """The compare side's program crashed, which outweighs whatever it measured before."""
        before = self.series
        self._interleaved, self._duets = self._interleaved.emptied(), self._duets.emptied()
        self._interleaved.add_untimed(before.numbers[-1], before.ref[-1], crashed)
        self.is_settled = True

    def verdict(self) -> Verdict:
        series = self.series
        verdict = series.verdicts[-1]
        notes = [verdict.message]
        if series.schedule is Schedule.DUET:
            rounds = units.count(len(series.numbers), "round")
            notes.append(f"Measured with both sides at once on one core, in {rounds}.")
        elif self.is_threaded:
            notes.append("Measured in interleaved rounds, as it uses several threads.")
        elif self._duets_contradict:
            notes.append("Measured in interleaved rounds, as sharing one core gave another change.")
        elif self._distorted_duets >= _MOST_USELESS_ROUNDS:
            notes.append("Measured in interleaved rounds, as sharing a core distorted its samples.")
        for number in series.outlier_rounds:
            change = units.percent(math.expm1(series.changes[series.numbers.index(number)]), "+.0f")
            notes.append(f"Left out: round {number}, which stands apart at {change}.")
        if self.is_alarm and series.evidence and not self.is_repeated_alarm:
            notes.append("No further round has confirmed it.")
        if self._untimed_rounds and series.evidence:
            rounds = units.count(self._untimed_rounds, "round")
            notes.append(f"Left out: {rounds} with too little timing.")
        if obstacle := self.obstacle:
            notes.append(f"Given up: {obstacle}.")
        return verdict._replace(message=" ".join(notes), schedule=series.schedule.value)

    def _add_duet(self, number: int, ref: Measurement, cmp: Measurement) -> None:
        if not self.suits_duet:
            return
        clean_ref = duet.without_preempted(ref, self._interleaved.ref[-1])
        clean_cmp = duet.without_preempted(cmp, self._interleaved.cmp[-1])
        if clean_ref and clean_cmp:
            self._duets.add(number, clean_ref, clean_cmp)
        else:
            self._distorted_duets += 1

    def _add_interleaved(self, number: int, ref: Measurement, cmp: Measurement) -> None:
        series, quality = self._interleaved, _quality(ref, cmp)
        so_far = _quality(series.ref[0], series.cmp[0]) if series.numbers else -1
        if quality < so_far or quality == so_far == 0:
            self._untimed_rounds += 1
            return
        if quality > so_far:  # The earlier rounds lacked a time or a spread.
            self._untimed_rounds += len(series.numbers)
            series = self._interleaved = series.emptied()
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
