import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from robustcmp.stats.estimate import Estimate, Spread, blend
from robustcmp.stats.resample import interquartile_mean, resample_centres, resample_runs

SHAPES = {
    "normal": lambda rng, size: rng.normal(100, 2, size),
    "skewed": lambda rng, size: 100 + rng.exponential(5, size),
    "bimodal": lambda rng, size: rng.normal(100, 0.5, size) + 10 * (rng.random(size) < 0.4),
    "quantised": lambda rng, size: 1.024 * np.round(rng.normal(100, 0.7, size) / 1.024),
}


@given(st.lists(st.floats(1, 1e3), min_size=1, max_size=40))
def test_the_centre_is_the_mean_of_the_middle_half(values):
    # Four copies of each value make the quartiles fall between samples.
    expected = stats.trim_mean(np.repeat(values, 4), 0.25)
    assert interquartile_mean(np.sort(values)) == pytest.approx(expected)


@pytest.mark.parametrize("size", [40, 400])
@pytest.mark.parametrize("shape", SHAPES)
def test_replicates_agree_with_scipy(shape, size):
    values = np.sort(SHAPES[shape](np.random.default_rng(1), size))
    theirs = stats.bootstrap(
        (values,),
        lambda resample, axis: stats.trim_mean(resample, 0.25, axis=axis),
        n_resamples=4000,
        method="percentile",
        random_state=0,
    )
    ours = np.concatenate([resample_centres(values, seed) for seed in range(32)])
    error = theirs.standard_error
    assert ours.std() == pytest.approx(error, rel=0.08)
    assert ours.mean() == pytest.approx(theirs.bootstrap_distribution.mean(), abs=0.1 * error)
    ends = np.quantile(ours, [0.025, 0.975])
    assert ends == pytest.approx(tuple(theirs.confidence_interval), abs=0.35 * error)


def test_equal_samples_have_no_spread():
    assert np.all(resample_centres(np.full(50, 4.096e-6), seed=0) == 4.096e-6)


def test_resampling_runs_has_the_variance_of_both_levels():
    rng = np.random.default_rng(0)
    runs = [rng.normal(centre, 0.5, 256) for centre in (0, 1, 2, 5)]
    expected = (np.var([run.mean() for run in runs]) + np.mean([run.var() for run in runs])) / 4
    assert resample_runs(runs, seed=0).var() == pytest.approx(expected, rel=0.06)
    assert np.array_equal(resample_runs(runs, seed=0), resample_runs(runs[::-1], seed=0))


@pytest.mark.parametrize("freedom", [2, 7.5, np.inf])
def test_quantiles_and_p_values_agree_with_scipy(freedom):
    estimate = Estimate(0.03, 0.01, freedom)
    assert estimate.half_width(0.99) == pytest.approx(0.01 * stats.t.ppf(0.995, freedom))
    assert estimate.p_value() == pytest.approx(2 * stats.t.sf(3, freedom))


def test_measured_spread_overrules_an_inference_that_is_too_low():
    variance, freedom = blend(1e-6, Spread(8.0, 8), weight=6)
    assert (variance, freedom) == pytest.approx((1.0, 8), rel=1e-4)


def test_runs_that_agree_by_chance_are_tempered_by_the_inference():
    variance, _ = blend(1.0, Spread(0.4, 2), weight=6)
    assert variance == pytest.approx(0.8)


def test_many_runs_that_agree_overrule_an_inference_that_is_too_high():
    variance, _ = blend(1.0, Spread(0.008, 8), weight=6)
    assert variance == pytest.approx(0.008 / stats.chi2.ppf(0.01, 8))
