import numpy as np
import pytest
from scipy import stats

from robustcmp.rank.standings import Scores, compare_with_the_best, critical_value


@pytest.mark.parametrize(("rivals", "dof", "tabled"), [(5, 10, 2.56), (9, 20, 2.60), (2, 5, 2.44)])
def test_critical_values_are_those_of_dunnetts_table(rivals, dof, tabled):
    assert critical_value(0.05, rivals, dof) == pytest.approx(tabled, abs=0.01)


@pytest.mark.parametrize("dof", [2.5, 8, 300])
def test_one_rival_takes_students_t(dof):
    assert critical_value(0.001, 1, dof) == pytest.approx(stats.t.isf(0.001, dof), rel=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_the_intervals_are_those_of_all_pairs(seed):
    random = np.random.default_rng(seed)
    scores = Scores(random.normal(0, 0.03, (30, 1)), random.uniform(0.002, 0.02, 30) ** 2, 8)
    found = compare_with_the_best(scores, 0.01)
    gaps = found.scores[:, None] - found.scores
    widths = found.critical * np.hypot(found.errors[:, None], found.errors)
    np.fill_diagonal(widths, 0)
    assert found.low == pytest.approx((gaps - widths).max(axis=1))
    assert found.high == pytest.approx((gaps + widths)[:, found.tied].max(axis=1).clip(0))


@pytest.mark.parametrize("noise", [0.01, 0.04])
def test_the_set_holds_the_best_also_if_the_runs_are_noisier_than_they_suggest(noise):
    random, misses = np.random.default_rng(0), 0
    for _ in range(400):
        values = random.normal(0, noise, (20, 4)) + random.normal(0, 0.1, 4)
        misses += not compare_with_the_best(Scores(values, np.full(20, 1e-4), 8), 0.05).tied[0]
    assert misses <= 0.07 * 400


@pytest.mark.parametrize(("candidates", "runs"), [(2, 5), (4, 3)])
def test_few_runs_overrule_a_suggested_noise_that_is_far_too_low(candidates, runs):
    tables = np.random.default_rng(0).normal(0, 0.05, (400, candidates, runs))
    found = (Scores(one, np.full(candidates, 0.005**2), 8) for one in tables)
    assert sum(not compare_with_the_best(one, 0.05).tied[0] for one in found) <= 0.07 * 400


def test_one_disturbed_run_does_not_put_the_best_out():
    values = (
        np.random.default_rng(0).normal(0, 0.005, (40, 5)) + 0.03 * (np.arange(40) > 0)[:, None]
    )
    values[0, 2] += 0.3
    assert compare_with_the_best(Scores(values, np.full(40, 0.005**2), 8), 0.01).tied[0]
