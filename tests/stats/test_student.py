import math

import pytest
from scipy import stats

from robustcmp.stats import estimate as student
from robustcmp.stats.estimate import Estimate, median

FREEDOMS = [1, 2, 2.5, 4, 9.3, 40, 1000]


@pytest.mark.parametrize("dof", FREEDOMS)
def test_tails_agree_with_scipy(dof):
    for score in (0, 1e-6, 0.3, 1, 1.7, 1.8, 3, 10, 30, 1e4):
        expected = stats.t.sf(score, dof)
        assert student.upper_tail(score, dof) == pytest.approx(expected, rel=1e-7, abs=1e-300)


@pytest.mark.parametrize("dof", FREEDOMS)
def test_quantiles_agree_with_scipy(dof):
    for probability in (0.5, 0.5001, 0.6, 0.85, 0.995, 1 - 1e-6, 1 - 1e-12):
        expected = stats.t.isf(1 - probability, dof)
        assert student.quantile(probability, dof) == pytest.approx(expected, rel=1e-6, abs=1e-9)


def test_unlimited_freedom_is_normal():
    assert student.quantile(0.995, math.inf) == pytest.approx(stats.norm.ppf(0.995), rel=1e-5)
    assert student.upper_tail(3, math.inf) == pytest.approx(stats.norm.sf(3), rel=1e-4)


@pytest.mark.parametrize("dof", [1, 12, 1e9])
def test_extremes_stay_finite(dof):
    assert 0 <= student.upper_tail(1e300, dof) < 1e-90
    assert 8 < Estimate(0, 1, dof).half_width(math.nextafter(1, 0)) < math.inf


@pytest.mark.parametrize("dof", [2.47, 7.4, 300])
def test_the_interval_ends_where_the_p_value_says(dof):
    end = Estimate(0, 0.01, dof).half_width(0.99)
    assert Estimate(end, 0.01, dof).p_value() == pytest.approx(0.01)
    assert end == pytest.approx(0.01 * stats.t.ppf(0.995, dof), rel=0.025)


def test_the_median():
    assert (median([3, 1, 2]), median([4, 1, 2, 3]), median([7])) == (2, 2.5, 7)
