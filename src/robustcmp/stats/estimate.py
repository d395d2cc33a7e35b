"""An estimate with its error, and the blending of inferred and measured noise."""

import math
from statistics import NormalDist
from typing import NamedTuple



class Estimate(NamedTuple):
    value: float
    error: float
    freedom: float  # degrees of freedom of Student's t; infinite for a normal distribution

    def reach(self, probability: float) -> float:
        """How far the truth stays from the value, on one side, with this probability."""
        if math.isinf(self.freedom):
            return self.error * NormalDist().inv_cdf(probability)
        from scipy.special import stdtrit  # slow to import, and one run a side never needs it

        return self.error * float(stdtrit(self.freedom, probability))

    def half_width(self, confidence: float) -> float:
        return self.reach(min(0.5 + confidence / 2, math.nextafter(1, 0)))

    def p_value(self) -> float:
        """Two-sided, against a true value of zero."""
        score = abs(self.value) / self.error
        if math.isinf(self.freedom):
            return math.erfc(score / math.sqrt(2))
        from scipy.special import stdtr

        return 2 * float(stdtr(self.freedom, -score))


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
    total = weight * inferred + squares
    # An inference that the runs show to be too low must not narrow the interval.
    variance = max(total / (weight + freedom), squares / freedom)
    # Satterthwaite's rule: the more the measured part matters, the nearer to its own freedom.
    measured_share = max(squares / total, freedom / (weight + freedom))
    return variance, freedom / measured_share**2
