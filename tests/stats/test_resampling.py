import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from robustcmp.stats.samples import SampleBatch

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
    assert SampleBatch([np.array(values)]).interquartile_means()[0] == pytest.approx(expected)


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
    ours = np.concatenate([SampleBatch([values]).resampled_means(seed) for seed in range(64)])
    error = theirs.standard_error
    assert ours.std() == pytest.approx(error, rel=0.08)
    assert ours.mean() == pytest.approx(theirs.bootstrap_distribution.mean(), abs=0.1 * error)
    ends = np.quantile(ours, [0.025, 0.975])
    assert ends == pytest.approx(tuple(theirs.confidence_interval), abs=0.35 * error)


def test_equal_samples_have_no_spread():
    batch = SampleBatch([np.full(50, 4.096e-6)])
    assert (batch.interquartile_means(), batch.drifts()) == (4.096e-6, pytest.approx(0, abs=1e-18))
    assert batch.standard_errors(seed=0) < 1e-18


@given(st.lists(st.integers(5, 300), min_size=2, max_size=9))
def test_no_run_of_a_batch_depends_on_the_others(sizes):
    def statistics(runs):
        batch = SampleBatch(runs)
        return np.array([batch.interquartile_means(), batch.standard_errors(0), batch.drifts()]).T

    runs = [np.random.default_rng(size).normal(1, 0.1, size).cumsum() for size in sizes]
    assert statistics(runs).tolist() == [statistics([run])[0].tolist() for run in runs]


def test_drift_is_the_movement_of_the_level_and_not_the_scatter():
    scatter = np.random.default_rng(0).normal(100, 1, 3200)
    moving = scatter + np.tile(np.repeat([-2, 2], 320), 5)
    spiky = np.where(np.arange(3200) < 100, 1000, scatter)
    drifts = SampleBatch([scatter, moving, spiky]).drifts()
    assert drifts == pytest.approx([0, 2, 0], abs=0.25)
    assert drifts[0] < 0.1
