"""What further rounds are likely to do for a row that noise keeps open."""

import math
from statistics import NormalDist, median

from robustcmp.run.rounds.series import Series, levels_at_look

FEWEST_TO_GIVE_UP = 6  # fewer rounds say too little about their own scatter
_LUCK = 1.3  # in standard errors: an outcome that is this favourable comes one time in ten
_NORMAL = NormalDist()


def rounds_needed(series: Series, max_rounds: int) -> float:
    """How many more rounds would give a verdict, if the noise stayed as it seems."""
    assert series.evidence is not None and series.evidence.ratio is not None
    ratio, done = series.evidence.ratio, len(series.numbers)
    levels, limit = levels_at_look(series.settings, done + 1), _limit(series)
    size = abs(ratio.value)
    # An estimate that is no larger than its error probably stands for no change at all.
    to_same = ratio.one_sided_width(levels.same_confidence) / max(
        limit - max(0, size - ratio.error), 1e-9
    )
    to_alarm = ratio.half_width(levels.confidence) / size if size > limit else math.inf
    return min(max(done * min(to_same, to_alarm) ** 2 - done, 1), max_rounds)


def is_hopeless(series: Series, max_rounds: int) -> bool:
    """Whether even a lucky rest of the rounds would give no verdict.

    Only the scatter of the rounds themselves counts here. The noise model may be far too
    pessimistic about one row, and a row that is dropped for that can never prove it wrong.
    """
    changes = series.changes
    done = len(changes)
    if not FEWEST_TO_GIVE_UP <= done < max_rounds:
        return False
    centre = median(changes)
    scatter = median(abs(change - centre) for change in changes) / _NORMAL.inv_cdf(0.75)
    drift = _LUCK * scatter * math.sqrt(1 / done - 1 / max_rounds)  # of the estimate, by the end
    error = scatter * math.exp(-_LUCK / math.sqrt(2 * done)) / math.sqrt(max_rounds)
    levels, limit = levels_at_look(series.settings, max_rounds), _limit(series)
    nearest, furthest = max(0, abs(centre) - drift), abs(centre) + drift
    may_be_same = nearest + error * _NORMAL.inv_cdf(levels.same_confidence) <= limit
    may_alarm = furthest > max(limit, -error * _NORMAL.inv_cdf((1 - levels.confidence) / 2))
    return not (may_be_same or may_alarm)


def _limit(series: Series) -> float:
    return math.log1p(series.verdicts[-1].margin or 0)
