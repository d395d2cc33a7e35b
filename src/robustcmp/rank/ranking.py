"""A ranking: the candidates in order, which of them may be the best, and its stored form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from robustcmp._version import __version__
from robustcmp.model.settings import Settings
from robustcmp.output.document import Medium
from robustcmp.rank.standings import Standings, critical_value
from robustcmp.rank.timings import Excluded, TimingTable
from robustcmp.support import units
from robustcmp.support.escaping import shorten
from robustcmp.support.formats import Format, to_plain

if TYPE_CHECKING:
    import pandas

RANKING: Format[None] = Format("robustcmp-ranking", 1, "ranking")

_MOST_NAMED = 4
_LONGEST_NAME = 80
_NOTEBOOK_CANDIDATES = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """Times are seconds, and changes are fractions. None stands where there is no baseline."""

    name: str
    change: float  # Its score over the leader's, less 1.
    change_low: float  # These two bound its change from the true best.
    change_high: float
    tied: bool  # It may be the best.
    time: float  # The weighted geometric mean of `times`.
    times: tuple[float, ...]  # One for each of the ranking's states.
    runs: int
    baseline_change: float | None = None
    beats_baseline: bool | None = None  # It is ahead beyond both chance and the margin.
    worst_state: str | None = None  # The state in which it fares worst against the baseline.
    worst_change: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Gain:
    """A race's winner against one rival, from runs that had no part in choosing it."""

    name: str
    against: str
    change: float  # It is negative if the winner is faster.
    change_low: float
    change_high: float
    runs: int


@dataclass(frozen=True, kw_only=True, repr=False)
class Ranking:
    """What `rank` found. It cannot be changed."""

    candidates: tuple[Candidate, ...]  # The best comes first.
    excluded: tuple[Excluded, ...]
    states: tuple[str, ...]
    weights: tuple[float, ...]  # Each state's share of a score.
    baseline: str | None
    beats_baseline: bool | None  # Whether any candidate does.
    gain: Gain | None = None
    confidence: float
    margin: float
    warnings: tuple[str, ...] = field(default=(), compare=False)
    errors: tuple[str, ...] = field(default=(), compare=False)

    @property
    def tied(self) -> tuple[Candidate, ...]:
        """The candidates that may be the best."""
        return tuple(one for one in self.candidates if one.tied)

    @property
    def answer(self) -> str:
        return "Best" if len(self.tied) == 1 else "Tied"

    @property
    def headline(self) -> str:
        names = [shorten(one.name, _LONGEST_NAME) for one in self.tied[: _MOST_NAMED + 1]]
        among = units.count(len(self.candidates), "candidate")
        if len(names) == 1:
            clauses = [f"{names[0]}, of {among}"]
        else:
            if len(self.tied) > len(names):
                names[-1] = f"{len(self.tied) - _MOST_NAMED:,} more"
            listed = f"{', '.join(names[:-1])} and {names[-1]}"
            clauses = [f"{len(self.tied):,} of {among} may be the best ({listed})"]
        if self.baseline:
            clauses.append(self._baseline_clause(self.baseline))
        if self.excluded:
            clauses.append(f"{len(self.excluded):,} more could not be ranked")
        return f"{self.answer}: {'; '.join(clauses)}."

    def _baseline_clause(self, baseline: str) -> str:
        name = shorten(baseline, _LONGEST_NAME)
        if self.beats_baseline is None:
            return f"the baseline {name} has no rank"
        if not self.beats_baseline:
            return f"nothing clearly beats the baseline {name}"
        first = next(one for one in self.candidates if one.beats_baseline)
        gain = self.gain
        fresh = gain and (gain.name, gain.against) == (first.name, baseline) and gain.change
        change = units.change_in_words(fresh or first.baseline_change or 0)
        if (first.worst_change or 0) > self.margin:
            worst = units.change_in_words(first.worst_change or 0)
            change += f", but {worst} at {shorten(first.worst_state or '', _LONGEST_NAME)}"
        subject = "it" if self.tied == (first,) else shorten(first.name, _LONGEST_NAME)
        return f"{subject} clearly beats the baseline {name} ({change})"

    def render(self) -> str:
        """GitHub Markdown that also lines up in a terminal."""
        from robustcmp.rank.document import document_of

        return "".join(document_of(self).render(Medium()))

    def to_json(self) -> str:
        """Strict JSON, as `robustcmp rank --format json` writes it."""
        head = {"robustcmp_version": __version__, "answer": self.answer, "headline": self.headline}
        return RANKING.to_json(head | to_plain(self))

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each candidate, the best first."""
        import pandas

        return pandas.DataFrame(to_plain(self.candidates))

    def _repr_markdown_(self) -> str:
        from robustcmp.rank.document import brief

        return brief(self, _NOTEBOOK_CANDIDATES)

    def __repr__(self) -> str:
        return f"<Ranking: {self.headline}>"


def make_ranking(
    table: TimingTable,
    standings: Standings,
    baseline: str | None,
    settings: Settings,
    *,
    gain: Gain | None = None,
    warnings: Sequence[str] = (),
    errors: Sequence[str] = (),
) -> Ranking:
    titles = table.titles
    base = table.names.index(baseline) if baseline in table.names else None
    runs = (~np.isnan(table.scores.values)).sum(axis=1).tolist()
    changes = np.expm1([standings.behind, standings.low, standings.high]).T.tolist()
    # The scores are free of what each run did to all its candidates, and so are the states' times.
    logs = table.logs + (standings.scores - table.logs @ table.weights)[:, None]
    times, tied = np.exp(logs).tolist(), standings.tied.tolist()
    beats = None if base is None else _beat_baseline(table.names, base, standings, gain, settings)

    def candidate(index: int) -> Candidate:
        against = worst = worst_change = None
        if base is not None:
            against = math.expm1(standings.scores[index] - standings.scores[base])
            if index != base:
                gaps = logs[index] - logs[base]
                worst, worst_change = titles[gaps.argmax()], math.expm1(gaps.max())
        return Candidate(
            name=table.names[index],
            change=changes[index][0],
            change_low=changes[index][1],
            change_high=changes[index][2],
            tied=tied[index],
            time=math.exp(standings.scores[index]),
            times=tuple(times[index]),
            runs=runs[index],
            baseline_change=against,
            beats_baseline=None if beats is None else bool(beats[index]),
            worst_state=worst,
            worst_change=worst_change,
        )

    return Ranking(
        candidates=tuple(map(candidate, standings.scores.argsort(kind="stable").tolist())),
        excluded=tuple(table.excluded.values()),
        states=tuple(titles),
        weights=tuple(table.weights.tolist()),
        baseline=baseline,
        beats_baseline=None if beats is None else bool(beats.any()),
        gain=gain,
        confidence=settings.confidence,
        margin=settings.margin,
        warnings=tuple(dict.fromkeys([*warnings, *table.warnings])),
        errors=tuple(errors),
    )


def _beat_baseline(
    names: Sequence[str], base: int, standings: Standings, gain: Gain | None, settings: Settings
) -> NDArray[np.bool_]:
    """Like FAST, this takes a two-sided interval that excludes zero, and more than the margin."""
    least = math.log1p(settings.margin)
    critical = critical_value((1 - settings.confidence) / 2, len(names) - 1, standings.dof)
    chance = critical * np.hypot(standings.errors[base], standings.errors)
    beats: NDArray[np.bool_] = standings.scores[base] - standings.scores > chance.clip(least)
    # Fresh runs have the last word. If the winner fails in them, no other's claim stands either.
    if gain and gain.against == names[base]:
        beats[names.index(gain.name)] = True
        beats &= gain.change_high < 0 and -math.log1p(gain.change) > least
    return beats
