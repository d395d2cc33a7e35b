"""The rule for rounds, and its error rates under interim analyses."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from evaluation.accuracy import sequential_errors as simulation
from robustcmp.judge.decide import judge_pairs
from robustcmp.judge.evidence import Prior
from robustcmp.judge.noise import DEFAULT_MODEL
from robustcmp.judge.verdict import MeasuredPair
from robustcmp.model.measurements import Summary
from robustcmp.model.settings import Settings
from robustcmp.run.rounds import RowProgress
from robustcmp.stats.sequential import MAX_ANALYSES, alpha_at_analysis, overall_p_value


def timed(microseconds):
    return simulation.measurement(microseconds * 1e-6, 0.005)


def after(*rounds):
    progress = RowProgress(Settings(), Prior(), 20)
    for number, sides in enumerate(rounds, 1):
        progress.add(
            number, *(timed(side) if isinstance(side, int | float) else side for side in sides)
        )
    return progress


@pytest.mark.parametrize("overall", [0.005, 0.05, 0.15, 0.25])
def test_all_analyses_together_err_as_often_as_was_asked(overall):
    count = np.arange(1, MAX_ANALYSES + 1)
    scores = np.random.default_rng(0).normal(size=(60_000, MAX_ANALYSES)).cumsum(1) / np.sqrt(count)
    bounds = norm.isf([alpha_at_analysis(overall, analysis) for analysis in count])
    error = np.sqrt(overall / len(scores))
    assert (scores > bounds).any(axis=1).mean() == pytest.approx(overall, abs=3 * error)


@given(st.floats(1e-9, 0.5), st.integers(1, MAX_ANALYSES))
def test_the_corrected_p_value_is_the_level_at_which_the_analysis_would_tell(overall, analysis):
    at_analysis = alpha_at_analysis(overall, analysis)
    assert at_analysis < overall
    assert overall_p_value(at_analysis, analysis) == pytest.approx(overall)


@pytest.mark.parametrize(
    ("wrong", "change", "settings", "allowed"),
    [
        # A low confidence and no margin, so that few rows show a rate that is too high.
        (("FAST", "SLOW"), 0, Settings(confidence=0.85, margin=0, margin_time=0), 0.15),
        (("SAME",), 0.02, Settings(), 0.15),
    ],
    ids=["alarm", "wrong-same"],
)
def test_simulated_error_rates_hold_and_need_the_correction(wrong, change, settings, allowed):
    rows = 120
    case = wrong, change, settings, simulation.heavy, rows
    _, ever = simulation.error_rates(*case)
    with simulation.uncorrected():
        _, without = simulation.error_rates(*case)
    assert 0 < ever <= allowed + 2 * np.sqrt(allowed * (1 - allowed) / rows) < without


def test_an_alarm_takes_a_further_round():
    progress = after((100, 110))
    assert (progress.is_repeated_alarm, progress.verdict().status) == (False, "SLOW")
    assert progress.verdict().message.endswith("No further round has confirmed it.")
    progress.add(2, timed(100), timed(110))
    assert (progress.is_repeated_alarm, progress.verdict().status) == (True, "SLOW")
    assert "confirmed" not in progress.verdict().message


def test_an_alarm_that_the_next_round_does_not_repeat_is_withdrawn():
    progress = after((100, 110), (100, 100))
    assert (progress.is_settled, progress.verdict().status) == (False, "AMBG")


@pytest.mark.parametrize("disturbed", [1, 2, 3])
def test_one_disturbed_round_decides_nothing_and_is_named(disturbed):
    progress = after(*[(150 if number == disturbed else 100, 110) for number in (1, 2, 3, 4, 5)])
    verdict = progress.verdict()
    assert (verdict.status, progress.is_repeated_alarm) == ("SLOW", True)
    assert verdict.cmp.time / verdict.ref.time == pytest.approx(1.1)
    assert f"Left out: round {disturbed}, which stands apart at -27%." in verdict.message


def test_different_timers_get_no_verdict_and_no_further_round():
    cupti = replace(timed(100), state=timed(100).state._replace(gpu_timer="cupti"))
    progress = after((100, cupti))
    assert (progress.is_settled, progress.verdict().reason) == (True, "timer_changed")


def test_a_settled_row_ignores_later_rounds():
    assert after((100, 100), (100, 200)).verdict() == after((100, 100)).verdict()


def test_what_a_round_does_to_both_sides_cancels():
    assert after((100, 104), (150, 156)).verdict().status == "SLOW"
    (unpaired,) = judge_pairs(
        [MeasuredPair([timed(100), timed(150)], [timed(104), timed(156)], Settings(), Prior())]
    )
    assert unpaired.status == "AMBG"


def test_the_interval_and_p_value_carry_the_correction():
    corrected = after((100, 101)).verdict()
    (plain,) = judge_pairs([MeasuredPair([timed(100)], [timed(101)], Settings(), Prior())])
    assert corrected.change_low < plain.change_low < plain.change_high < corrected.change_high
    assert corrected.p_value > plain.p_value


@given(st.lists(st.tuples(st.floats(97, 103), st.floats(97, 106)), min_size=1, max_size=6))
def test_swapping_mirrors_and_the_p_value_agrees_with_the_interval(rounds):
    one, other = (after(*ours).verdict() for ours in (rounds, [pair[::-1] for pair in rounds]))
    assert other.status == {"FAST": "SLOW", "SLOW": "FAST"}.get(one.status, one.status)
    assert (one.p_value < 0.01) == (not one.change_low < 0 < one.change_high)


def test_a_noisy_row_is_given_up_but_not_at_once():
    rounds = [(100, 112), (100, 90), (100, 99), (100, 108), (100, 92)] * 2
    assert after(*rounds[:5]).obstacle is None
    assert after(*rounds).verdict().message.endswith("too noisy to settle in 20 rounds.")


def test_a_noisy_row_that_may_be_a_regression_is_not_given_up():
    assert after(*[(100, 122), (100, 100), (100, 109), (100, 118), (100, 96)] * 2).obstacle is None


def test_a_quiet_host_call_is_not_given_up_for_the_noise_that_hosts_usually_have():
    def host(time):
        run = timed(time)
        return replace(run, timing="cpu", state=run.state._replace(device=None))

    progress = RowProgress(Settings(), Prior(), MAX_ANALYSES)
    for number in range(MAX_ANALYSES):
        progress.add(number + 1, host(100), host(100 + 0.1 * (-1) ** number))
        assert progress.obstacle is None
    assert progress.verdict().status == "SAME"


def test_a_doubt_that_persists_ends_the_reruns():
    def at(clock, time):
        run = timed(time)
        return replace(run, state=run.state._replace(clock=clock))

    progress = after(*[(at(2e9, 100), at(1.8e9, 110))] * 6)
    assert progress.verdict().reason == "clock_changed"
    assert progress.obstacle == "more rounds do not lift the doubt"


def test_a_skipped_state_is_not_rerun():
    skipped = replace(timed(1), state=timed(1).state._replace(skip_reason="too big"))
    progress = after((100, skipped))
    assert (progress.is_settled, progress.verdict().status) == (True, "????")


def test_a_throttled_round_is_left_out_and_tried_again():
    starved = replace(timed(1), summary=Summary(0))
    for rounds in [(100, starved), (100, 110)], [(100, 110), (starved, 100)]:
        verdict = after(*rounds, (100, 110)).verdict()
        assert verdict.status == "SLOW"
        assert verdict.message.endswith("Left out: 1 round with too little timing.")
    assert after((100, starved)).obstacle is None
    assert "too little timing" in after(*[(100, starved)] * 3).obstacle


def test_rounds_are_judged_by_the_noise_model_of_the_prior():
    wide = DEFAULT_MODEL._replace(placement=4e-6)
    statuses = []
    for model in DEFAULT_MODEL, wide:
        progress = RowProgress(Settings(), Prior(model=model), 20)
        progress.add(1, timed(100), timed(110))
        statuses.append(progress.verdict().status)
    assert statuses == ["SLOW", "AMBG"]
