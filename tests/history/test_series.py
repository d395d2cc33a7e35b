"""Change points in tables of log values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustcmp.history.series.levels import find_levels
from robustcmp.history.series.tables import excursions, machine_offsets, row_medians

RISK = 1e-4


def noise(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(0, 0.01, (rows, columns))


def steps(table):
    """The columns at which each row steps."""
    fit = find_levels(table, RISK).fit
    found = [[] for _ in table]
    for cut in fit.cuts[fit.series.inner(fit.cuts)]:
        found[fit.series.rows[cut]].append(int(fit.series.times[cut]))
    return found


def correlated(table, r):
    for column in range(1, table.shape[1]):
        table[:, column] = r * table[:, column - 1] + (1 - r**2) ** 0.5 * table[:, column]
    return table


def test_any_number_of_steps_is_found_exactly():
    table = noise(20, 200)
    for column, size in (10, 0.1), (15, -0.1), (90, 0.3), (150, -0.15), (198, 0.12):
        table[:, column:] += size
    assert steps(table) == [[10, 15, 90, 150, 198]] * 20


@pytest.mark.parametrize(
    "table",
    [
        noise(100, 200),
        correlated(noise(100, 200), 0.8),
        np.random.default_rng(0).standard_t(3, (100, 200)) * 0.01,
        noise(100, 200) + 0.3 * (np.random.default_rng(1).random((100, 200)) < 0.05),
        noise(100, 200) + 0.3 * (np.random.default_rng(1).random((100, 200)) < 0.3),
        np.zeros((3, 200)),
    ],
    ids=["normal", "correlated", "heavy tails", "spikes", "two modes", "exact"],
)
def test_noise_alone_is_neither_cut_nor_sloped(table):
    fit = find_levels(table, RISK).fit
    assert len(fit.slopes) == len(table)
    assert not fit.slopes.any()


def test_states_that_were_just_added_hide_no_step_of_the_others():
    table = noise(25, 30)
    table[:, 15:] += 0.08
    table[5:, :-1] = np.nan
    assert steps(table) == [[15]] * 5 + [[]] * 20


def test_a_lone_value_is_no_level_wherever_it_lies():
    assert steps(noise(30, 30) + np.eye(30)) == [[]] * 30


def test_an_ordinary_value_between_two_spikes_does_not_join_them():
    table = noise(5, 30)
    table[:, [27, 29]] += 0.5
    assert steps(table) == [[]] * 5


def test_a_drift_is_a_slope_and_a_step_within_it_is_still_a_step():
    table = noise(10, 80) + 0.003 * np.arange(80)
    assert find_levels(table, RISK).fit.slopes == pytest.approx([0.003] * 10, rel=0.1)
    table[:, 40:] += 0.2
    assert steps(table) == [[40]] * 10


def test_the_noise_is_that_about_the_levels():
    table = correlated(noise(50, 300), 0.5)
    table[:, 100:] += 0.5
    found = find_levels(table, RISK).noise
    assert np.median(found.deviation) == pytest.approx(0.01, rel=0.1)
    assert np.median(found.correlation) == pytest.approx(0.5, abs=0.1)


def test_a_doubtful_step_goes_where_the_others_step():
    table = noise(60, 60)
    table[:, 30:] += 0.025
    found = [own for own in steps(table) if own]
    alone = [own for row in table for own in steps(row[None]) if own]
    assert found.count([30]) / len(found) > 0.9 > alone.count([30]) / len(alone)


@given(st.integers(1, 40), st.integers(0, 1000), st.sampled_from([0, 0.3, 0.9]))
def test_any_gaps_and_sizes_give_a_finite_fit(columns, seed, gaps):
    rng = np.random.default_rng(seed)
    table = rng.standard_cauchy((6, columns)).clip(-60, 60).round(rng.integers(3))
    table[:, 1:][rng.random((6, columns - 1)) < gaps] = np.nan
    levels = find_levels(rng.permuted(table, axis=1), RISK)
    assert len(levels.fit.fitted) == (~np.isnan(table)).sum()
    assert np.isfinite([*levels.fit.fitted, *np.ravel(levels.noise)]).all()
    assert (np.diff(levels.fit.cuts) > 0).all()
    assert row_medians(table) == pytest.approx(np.nanmedian(table, axis=1))


def test_only_what_comes_back_is_an_excursion():
    table = noise(1, 30)
    table[0, [5, 12, 13, 29]] += 0.3
    table[0, 20:] += 0.3
    assert np.flatnonzero(excursions(table, np.array([0.05]))).tolist() == [5, 12, 13]


def test_offsets_are_known_only_between_machines_that_take_turns():
    machines = np.array([0, 1, 0] * 8 + [2] * 6)
    table = noise(3, 30) / 10 + np.array([0, 0.1, 0.2])[machines]
    table[:, 10:] += 0.5
    offsets, pools = machine_offsets(table, machines)
    assert offsets == pytest.approx(np.array([[0, 0.1, 0]] * 3), abs=0.003)
    assert pools.tolist() == [0, 0, 2]
