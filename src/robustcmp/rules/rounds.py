"""The rule for rounds: compare within each, judge after each, and correct for doing so."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from robustcmp.model.measurements import Measurement
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status
from robustcmp.model.settings import Settings
from robustcmp.noise.evidence import Evidence, log_time, mean, run_noise
from robustcmp.noise.runs import Basis, Run, basis_of, common_basis, reduce_run
from robustcmp.rules.bootstrap.decide import decide, runs_to_settle, timed_runs, unknown
from robustcmp.rules.verdict import Verdict
from robustcmp.stats.estimate import Estimate, Spread
from robustcmp.stats.sequential import chance_at_look, overall_chance
from robustcmp.support import units

_ALARMS = (Status.FAST, Status.SLOW)
_NOISE_REASONS = (Reason.MAY_BE_NOISE, Reason.MAY_EXCEED_MARGIN)
_PATIENCE = 3  # rounds before a row may be given up
_OUT_OF_REACH = 2  # times the rounds allowed; a forecast is too rough to drop a change for less


@dataclass(slots=True)
class Trial:
    """One row through its rounds. Once it is settled, nothing changes it."""

    settings: Settings
    known: Spread
    ref: list[Measurement] = field(default_factory=list)  # of the rounds that count
    cmp: list[Measurement] = field(default_factory=list)
    is_settled: bool = False
    _verdicts: list[Verdict] = field(default_factory=list)
    _evidence: Evidence | None = None
    _fruitless: int = 0  # rounds in which a side gave too little timing

    def add(self, ref: Measurement, cmp: Measurement) -> None:
        """Take one more round, and look."""
        if self.is_settled:
            return
        quality = _quality(ref, cmp)
        so_far = _quality(self.ref[0], self.cmp[0]) if self.ref else -1
        if quality < so_far or quality == so_far == 0:
            self._fruitless += 1
            return
        if quality > so_far:  # what came before lacked a time or a spread
            self._fruitless += len(self.ref)
            self.ref, self.cmp, self._verdicts, self._evidence = [], [], [], None
        self.ref.append(ref)
        self.cmp.append(cmp)
        if not quality:
            self._verdicts.append(unknown(self.ref, self.cmp))
            # Throttling may pass; a skip or an absent timing will not.
            self.is_settled = not all(timed_runs([run]) or _is_starved(run) for run in (ref, cmp))
            return
        self._evidence = _weigh(*self._reduced(), self.known)
        self._verdicts.append(_look(self._evidence, self.settings))
        *before, status = (verdict.status for verdict in self._verdicts[-2:])
        self.is_settled = status is Status.SAME or (status in _ALARMS and before == [status])

    def obstacle(self, max_rounds: int) -> str | None:
        """Why the rounds that are allowed would not settle the row, if that is plain by now."""
        if self.is_settled:
            return None
        if self._fruitless >= _PATIENCE - 1:
            return "its runs keep giving too little timing"
        evidence, recent = self._evidence, self._verdicts[-_PATIENCE:]
        last = recent[-1]
        if len(recent) < _PATIENCE or last.status is not Status.AMBG:
            return None
        if last.reason not in _NOISE_REASONS:
            persists = all(verdict.reason == last.reason for verdict in recent)
            return "more rounds do not lift the doubt" if persists else None
        assert evidence is not None and last.margin is not None
        if self._is_within_reach(evidence, math.log1p(last.margin), max_rounds):
            return None
        return f"it is too noisy to settle in {max_rounds} rounds"

    def verdict(self, max_rounds: int) -> Verdict:
        verdict = self._verdicts[-1]
        notes = [verdict.message]
        if verdict.status in _ALARMS and not self.is_settled:
            notes.append("No further round has confirmed it.")
        if self._fruitless and self._evidence:
            notes.append(
                f"Left out: {units.count(self._fruitless, 'round')} with too little timing."
            )
        if obstacle := self.obstacle(max_rounds):
            notes.append(f"Given up: {obstacle}.")
        return replace(verdict, message=" ".join(notes))

    def _is_within_reach(self, evidence: Evidence, limit: float, max_rounds: int) -> bool:
        # More rounds like these would also outweigh a noise that was inferred too high.
        squares, freedom = _scatter(evidence.ref, evidence.cmp)
        more = max(0, max_rounds - len(evidence.ref))
        known = self.known.plus(Spread(squares / freedom * more, more))
        ratio = _weigh(evidence.ref, evidence.cmp, evidence.basis, known).ratio
        assert ratio is not None
        as_it_seems, if_unchanged = (
            runs_to_settle(evidence, one, limit, _corrected(self.settings, max_rounds))
            for one in (ratio, ratio._replace(value=0))
        )
        may_alarm = abs(ratio.value) > limit and as_it_seems <= _OUT_OF_REACH * max_rounds
        return may_alarm or if_unchanged <= max_rounds

    def _reduced(self) -> tuple[list[Run], list[Run], Basis]:
        basis, earlier = common_basis([*self.ref, *self.cmp]), self._evidence
        kept = (earlier.ref, earlier.cmp) if earlier and earlier.basis is basis else ((), ())
        ref, cmp = (
            [*done, *(reduce_run(run, basis, self.settings.seed) for run in side[len(done) :])]
            for done, side in zip(kept, (self.ref, self.cmp), strict=True)
        )
        return ref, cmp, basis


def _weigh(ref: Sequence[Run], cmp: Sequence[Run], basis: Basis, known: Spread) -> Evidence:
    """Weigh runs that came in pairs, so that what a round did to both sides cancels."""
    noise = run_noise([ref, cmp], _scatter(ref, cmp).plus(known))
    if noise is None:
        return Evidence(ref, cmp, basis, None, None)
    within = mean([run.error**2 for run in (*ref, *cmp)])
    error = math.sqrt(2 * max(noise.error**2, min(within, 1)) / len(ref))
    ratio = Estimate(log_time(cmp) - log_time(ref), error, noise.freedom)
    return Evidence(ref, cmp, basis, noise.error, ratio)


def _scatter(ref: Sequence[Run], cmp: Sequence[Run]) -> Spread:
    """That of one run, from the differences within rounds; each holds the noise of two."""
    changes = [math.log(b.centre) - math.log(a.centre) for a, b in zip(ref, cmp, strict=True)]
    usual = mean(changes)
    return Spread(math.fsum((one - usual) ** 2 for one in changes) / 2, len(changes) - 1)


def _look(evidence: Evidence, settings: Settings) -> Verdict:
    """The verdict after the latest round. Its interval and p-value hold for all looks together."""
    rounds = len(evidence.ref)
    verdict = decide(evidence, _corrected(settings, rounds))
    if verdict.p_value is None:
        return verdict
    return replace(verdict, p_value=min(1.0, 2 * overall_chance(verdict.p_value / 2, rounds)))


def _corrected(settings: Settings, rounds: int) -> Settings:
    """The levels for one look, such that all looks together keep those of `settings`."""
    alarm = 2 * chance_at_look((1 - settings.confidence) / 2, rounds)
    wrong_same = chance_at_look(1 - settings.same_confidence, rounds)
    confidence, same = (min(1 - chance, math.nextafter(1, 0)) for chance in (alarm, wrong_same))
    return replace(settings, confidence=confidence, same_confidence=same)


def _quality(ref: Measurement, cmp: Measurement) -> int:
    """0 if a side has no time, 1 if one has no spread, else 2."""
    return min(0 if basis is None else 1 + bool(basis) for basis in map(basis_of, (ref, cmp)))


def _is_starved(run: Measurement) -> bool:
    return run.state.skip_reason is None and run.summary is not None and run.summary.size == 0
