"""Change points in tables of log values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustcmp.history.changepoints import fit_levels
from robustcmp.stats.arrays import row_medians

RISK = 1e-4


def noise(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(0, 0.01, (rows, columns))


def steps(table, keep=lambda point: True):
    """The columns at which each row changes."""
    found = [[] for _ in table]
    for point in filter(keep, fit_levels(table, RISK).change_points):
        found[point.row].append(point.column)
    return found


def is_abrupt(point):
    return not point.is_gradual


def correlated(table, r):
    for column in range(1, table.shape[1]):
        table[:, column] = r * table[:, column - 1] + (1 - r**2) ** 0.5 * table[:, column]
    return table


def test_any_number_of_steps_is_found_exactly():
    table = noise(20, 200)
    for column, size in (10, 0.1), (15, -0.1), (90, 0.3), (150, -0.15), (198, 0.12):
        table[:, column:] += size
    assert steps(table, is_abrupt) == [[10, 15, 90, 150, 198]] * 20


@pytest.mark.parametrize(
    "table",
    [
        noise(100, 200),
        correlated(noise(100, 200), 0.8),
        np.random.default_rng(0).standard_t(3, (100, 200)) * 0.01,
        noise(100, 200) + 0.3 * (np.random.default_rng(1).random((100, 200)) < 0.05),
        noise(100, 200) + 0.3 * (np.random.default_rng(1).random((100, 200)) < 0.3),
        noise(100, 200) * np.where(np.arange(200) // 40 % 2, 20, 1),
        np.zeros((3, 200)),
    ],
    ids=["normal", "correlated", "heavy tails", "spikes", "two modes", "noisy months", "exact"],
)
def test_noise_alone_moves_no_level_by_the_margin(table):
    assert np.ptp(fit_levels(table, RISK).levels, axis=1).max() < 0.02


def test_a_noisy_month_hides_no_later_step():
    table = noise(10, 74) * np.where(np.arange(74) < 40, 15, 0.3)
    table[:, 70:] += 0.1
    assert steps(table) == [[70]] * 10


def test_a_small_step_is_found_once_it_has_lasted():
    table = noise(20, 300)
    table[:, 150:] += 0.015
    assert all(len(own) == 1 and abs(own[0] - 150) < 15 for own in steps(table))


def test_states_that_were_just_added_hide_no_step_of_the_others():
    table = noise(25, 30)
    table[:, 15:] += 0.08
    table[5:, :-1] = np.nan
    assert steps(table) == [[15]] * 5 + [[]] * 20


def test_a_lone_value_is_a_level_only_if_it_is_the_newest():
    assert steps(noise(30, 30) + np.eye(30)) == [[]] * 29 + [[29]]


@pytest.mark.parametrize(("spike", "found"), [(0.1, [29]), (0.4, [])])
def test_past_spikes_explain_a_jump_of_their_size(spike, found):
    table = noise(5, 30)
    table[:, 12] += spike
    table[:, 29] += 0.5
    assert steps(table) == [found] * 5


def test_a_jump_is_not_explained_by_its_own_beginning():
    table = noise(5, 30) / 3
    table[:, 28:] += 0.3, 0.4
    assert steps(table) == [[28]] * 5


@pytest.mark.parametrize("newest", [-1, -0.3, -0.1, 0, 0.1, 1])
def test_the_newest_value_rewrites_no_earlier_step(newest):
    table = noise(10, 25) / 3
    for column in 8, 14, 21:
        table[:, column:] += 0.1
    table[:, -1] += newest
    assert [own[:3] for own in steps(table, is_abrupt)] == [[8, 14, 21]] * 10


def test_a_staircase_is_steps_and_a_ramp_is_gradual():
    stairs = noise(10, 60) + 0.08 * (np.arange(60) // 12)
    assert steps(stairs, is_abrupt) == [[12, 24, 36, 48]] * 10
    ramp = noise(10, 80) + 0.003 * np.arange(80)
    levels = fit_levels(ramp, RISK).levels
    assert np.mean(levels[:, -1] - levels[:, 0]) == pytest.approx(0.237, rel=0.1)
    assert sum(map(len, steps(ramp, is_abrupt))) < sum(map(len, steps(ramp))) / 3


def test_a_step_within_a_drift_is_still_a_step():
    table = noise(10, 80) + 0.003 * np.arange(80)
    table[:, 40:] += 0.2
    assert all(40 in own for own in steps(table, is_abrupt))


def test_the_noise_is_local_and_holds_no_step():
    table = noise(50, 200) * np.where(np.arange(200) < 100, 5, 1)
    table[:, 150:] += 0.5
    found = np.median(fit_levels(table, RISK).noise, axis=0)
    assert found[[40, 150]] == pytest.approx([0.05, 0.01], rel=0.1)


@given(st.integers(1, 40), st.integers(0, 1000), st.sampled_from([0, 0.3, 0.9]))
def test_any_gaps_and_sizes_give_a_finite_fit(columns, seed, gaps):
    rng = np.random.default_rng(seed)
    table = rng.standard_cauchy((6, columns)).clip(-60, 60).round(rng.integers(3))
    table[:, 1:][rng.random((6, columns - 1)) < gaps] = np.nan
    table = rng.permuted(table, axis=1)
    fit = fit_levels(table, RISK)
    for part in fit[:3]:
        assert (np.isfinite(part) == np.isfinite(table)).all()
    for point in fit.change_points:
        assert point.start <= point.since < point.column <= point.by <= point.end
    assert row_medians(table) == pytest.approx(np.nanmedian(table, axis=1))


def test_a_row_is_fitted_alike_whichever_others_are_wanted():
    table = correlated(noise(1500, 200), 0.5)
    table[::3, 120:] += 0.04
    is_wanted = np.arange(len(table)) % 7 == 3
    whole, part = fit_levels(table, RISK), fit_levels(table, RISK, is_wanted=is_wanted)
    assert np.isnan(part.levels).all(axis=1).sum() > 500
    np.testing.assert_allclose(part.levels[is_wanted], whole.levels[is_wanted], atol=1e-9)
    np.testing.assert_allclose(part.counts[is_wanted], whole.counts[is_wanted])
