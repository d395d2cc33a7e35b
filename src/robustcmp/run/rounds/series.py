"""Rounds of one kind, weighed as pairs and judged after each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Self

from robustcmp.judge.advice import Levels
from robustcmp.judge.decide import decide, unknown
from robustcmp.judge.evidence import Evidence, Prior, estimate_paired
from robustcmp.judge.runs import Basis, Run, common_basis, reduce_run, summarize
from robustcmp.judge.verdict import Verdict, timer_verdict
from robustcmp.model.measurements import Measurement
from robustcmp.model.settings import Settings
from robustcmp.model.summaries import RunSummary
from robustcmp.run.rounds import duet
from robustcmp.run.rounds.schedule import Schedule
from robustcmp.stats.sequential import alpha_at_analysis, overall_p_value


@dataclass(slots=True)
class Series:
    settings: Settings
    prior: Prior
    schedule: Schedule
    numbers: list[int] = field(default_factory=list)  # of the rounds
    ref: list[Measurement] = field(default_factory=list)
    cmp: list[Measurement] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)  # one after each round
    evidence: Evidence | None = None
    _summaries: tuple[list[RunSummary], list[RunSummary]] = field(default_factory=lambda: ([], []))

    @property
    def odd_rounds(self) -> list[int]:
        """Those that lie so far from the others that the estimate leaves them out."""
        return (
            [self.numbers[place] for place in self.evidence.ref.outliers] if self.evidence else []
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
        self.evidence = self._weigh(*self._reduced())
        looks = len(self.numbers)
        verdict = decide(self.evidence, self.settings, levels_at_look(self.settings, looks))
        if verdict.p_value is not None:
            overall = 2 * overall_p_value(verdict.p_value / 2, looks)
            verdict = replace(verdict, p_value=min(1.0, overall))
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

    def _weigh(self, ref: list[Run], cmp: list[Run], basis: Basis) -> Evidence:
        is_duet = self.schedule is Schedule.DUET
        inferred = duet.expected_noise(ref, cmp, self.prior.model) if is_duet else None
        return estimate_paired(ref, cmp, basis, self.prior, inferred)


def levels_at_look(settings: Settings, look: int) -> Levels:
    """The confidences for one look, such that all looks together keep those of `settings`."""
    alarm = 2 * alpha_at_analysis((1 - settings.confidence) / 2, look)
    wrong_same = alpha_at_analysis(1 - settings.same_confidence, look)
    confidence, same = (min(1 - chance, math.nextafter(1, 0)) for chance in (alarm, wrong_same))
    return Levels(confidence, same)


def _changes(ref: Sequence[Run], cmp: Sequence[Run]) -> list[float]:
    return [math.log(b.centre) - math.log(a.centre) for a, b in zip(ref, cmp, strict=True)]
