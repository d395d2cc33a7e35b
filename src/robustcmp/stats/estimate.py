"""An estimate with its error, and the blending of inferred and measured noise."""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

_CEILING_CONFIDENCE = 0.99


class Estimate(NamedTuple):
    value: float
    error: float
    freedom: float  # degrees of freedom of Student's t; infinite for a normal distribution

    def reach(self, probability: float) -> float:
        """How far the truth stays from the value, on one side, with this probability."""
        return self.error * _quantile(probability, self.freedom)

    def half_width(self, confidence: float) -> float:
        return self.reach(min(0.5 + confidence / 2, math.nextafter(1, 0)))

    def p_value(self) -> float:
        """Two-sided, against a true value of zero."""
        score = abs(self.value) / self.error
        if math.isinf(self.freedom):
            return math.erfc(score / math.sqrt(2))
        from scipy.special import stdtr

        return 2 * float(stdtr(self.freedom, -score))


@lru_cache(maxsize=16)
def _quantile(probability: float, freedom: float) -> float:
    if math.isinf(freedom):
        return NormalDist().inv_cdf(probability)
    from scipy.special import stdtrit  # slow to import, and one run a side never needs it

    return float(stdtrit(freedom, probability))


class Spread(NamedTuple):
    """Measured scatter among runs: a sum of squared deviations, with its degrees of freedom."""

    squares: float = 0.0
    freedom: int = 0

    def plus(self, other: "Spread") -> "Spread":
        return Spread(self.squares + other.squares, self.freedom + other.freedom)


def blend(inferred: float | None, measured: Spread, weight: float) -> tuple[float, float] | None:
    """The variance of one run and its degrees of freedom; None if there is nothing to go on.

    The inferred variance counts for as much as `weight` measured degrees of freedom.
    """
    squares, freedom = measured
    if inferred is None:
        return (squares / freedom, freedom) if freedom else None
    if not freedom:
        return inferred, math.inf
    from scipy.special import chdtri

    total = weight * inferred + squares
    # The runs overrule an inference that they show to be too low, or clearly too high.
    ceiling = squares / float(chdtri(freedom, _CEILING_CONFIDENCE))
    variance = max(min(total / (weight + freedom), ceiling), squares / freedom)
    # Satterthwaite's rule: the more the measured part matters, the nearer to its own freedom.
    measured_share = max(squares / total, freedom / (weight + freedom))
    return variance, freedom / measured_share**2
