"""Which verdicts stand after correcting for the number of rows."""

from dataclasses import replace

import numpy as np
import pytest
from reports import row, saved
from scipy.stats import norm, t

from robustcmp import Report, Status, load_report
from robustcmp.findings.confirmation import FAMILY_ALARM_RATE, confirm

STEADY = [row(benchmark="steady", index=index) for index in range(100)]


def flags(*rows):
    """Among 100 rows, one alone needs a two-sided p-value of 0.0002."""
    return [each.confirmed for each in confirm([*rows, *STEADY][:100])[: len(rows)]]


def slow(p_value, **fields):
    return row(Status.SLOW, p_value=p_value, **fields)


@pytest.mark.parametrize("status", [Status.SLOW, Status.FAST])
def test_one_row_needs_bonferronis_level(status):
    assert flags(row(status, p_value=0.00019)) == [True]
    assert flags(row(status, p_value=0.00021)) == [False]


def test_only_a_verdict_can_be_confirmed():
    assert flags(row(Status.AMBG, p_value=0.0), row(p_value=0.0), slow(None)) == [False] * 3


def test_rows_of_one_benchmark_that_move_together_confirm_one_another():
    assert flags(*[slow(0.0009)] * 5) == [True] * 5
    assert flags(*[slow(0.0009)] * 4) == [False] * 4


@pytest.mark.parametrize("other", [{"benchmark": "b"}, {"file": "b"}, {"status": Status.FAST}])
def test_other_benchmarks_and_directions_lend_no_evidence(other):
    assert flags(*[slow(0.0009)] * 4, replace(slow(0.0009), **other)) == [False] * 5


def test_a_benchmark_that_changed_needs_less_of_its_other_rows():
    rows = slow(1e-9), slow(0.003), slow(0.009), *[row()] * 7
    assert flags(*rows)[:3] == [True, True, False]


def test_merged_shards_are_confirmed_as_one_report(tmp_path):
    small, large = Report(rows=(slow(0.005),)), Report(rows=tuple(STEADY))
    merged = load_report(saved(small, tmp_path / "a.json"), saved(large, tmp_path / "b.json"))
    assert (small.answer, len(small.confirmed_slow)) == ("Slower", 1)
    assert (merged.answer, merged.confirmed_slow) == ("Undecided", ())
    assert merged.rows[-1].detectable_change >= small.rows[0].detectable_change


def test_benchmarks_of_one_row_that_all_move_confirm_one_another():
    assert flags(*[slow(0.009, benchmark=f"b{n}") for n in range(50)]) == [True] * 50
    assert flags(*[slow(0.009, benchmark=f"b{n}") for n in range(40)]) == [False] * 40


@pytest.mark.parametrize(("error", "dof"), [(0.002, 5), (0.02, 5), (0.03, 40)])
def test_a_detectable_change_is_confirmed_four_times_in_five(error, dof):
    size = confirm([row(error=error, dof=dof), *STEADY[1:]])[0].detectable_change
    scores = np.log1p(size) / error + t.ppf(np.linspace(0.005, 0.995, 100), dof)
    trials = [
        row(Status.SLOW if np.expm1(score * error) > 0.02 else Status.AMBG, p_value=p_value)
        for score, p_value in zip(scores, 2 * t.sf(scores, dof), strict=True)
    ]
    assert sum(flags(trial)[0] for trial in trials) == 80


@pytest.mark.parametrize("correlation", [0, 0.5, 0.99])
def test_the_alarm_rate_holds_however_the_rows_of_a_run_err_together(correlation):
    rng, trials = np.random.default_rng(0), 8_000
    common, own = rng.normal(size=(trials, 1)), rng.normal(size=(trials, 20))
    p_values = 2 * norm.sf(correlation**0.5 * common + (1 - correlation) ** 0.5 * own)
    same, alarms = row(), 0
    for trial in p_values[(p_values < 0.01).any(axis=1)]:
        rows = [slow(p_value) if p_value < 0.01 else same for p_value in trial]
        alarms += any(each.confirmed for each in confirm(rows))
    assert 0.3 * FAMILY_ALARM_RATE < alarms / trials < 1.3 * FAMILY_ALARM_RATE
