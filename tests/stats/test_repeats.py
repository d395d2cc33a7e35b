import pytest
from scipy import stats

from robustcmp.stats.estimate import Spread
from robustcmp.stats.repeats import LEAST_NOISE, Noise, blend, find_step, robust_mean

HOST = Noise(0.03, 2.5)
KERNEL = Noise(0.002, 10)


def scatter(deviation, dof):
    return Spread(deviation**2 * dof, dof)


def test_either_kind_of_knowledge_stands_alone():
    assert blend(HOST, Spread()) == HOST
    assert blend(None, scatter(0.05, 3)) == pytest.approx((0.05, 3))
    assert blend(None, Spread()) is None


def test_runs_that_bear_out_the_inference_lighten_its_tails():
    assert blend(HOST, scatter(0.03, 8)) == pytest.approx((0.03, 10))


def test_one_more_run_never_makes_a_kernel_less_certain():
    assert blend(KERNEL, scatter(0.002, 1)) == pytest.approx(KERNEL)


@pytest.mark.parametrize("dof", [2, 8, 40])
def test_runs_overrule_an_inference_that_is_too_low(dof):
    noise = blend(KERNEL, scatter(0.1, dof))
    assert noise.scale**2 > 0.1**2 * dof / stats.chi2.ppf(0.99, dof)
    assert noise.dof == pytest.approx(dof, abs=0.05)


def test_many_runs_that_agree_overrule_an_inference_that_is_too_high():
    assert 0.002 < blend(HOST, scatter(0.002, 8)).scale < 0.003


def test_two_runs_that_agree_do_not():
    assert blend(HOST, scatter(0.002, 1)).scale > 0.025


def test_runs_that_agree_exactly_leave_some_doubt():
    assert blend(HOST, Spread(0, 8)).scale == blend(None, Spread(0, 8)).scale == LEAST_NOISE


@pytest.mark.parametrize(
    ("values", "outliers"),
    [
        ([0.1, -0.27, 0.1], (1,)),
        ([0.1, 0.101, 0.099, 0.5, 0.1], (3,)),
        ([0.5, 0.1, 0.101, 0.099, 0.1, -0.4, 0.1, 0.1], (0, 5)),
    ],
)
def test_odd_values_are_named_and_decide_nothing(values, outliers):
    found = robust_mean(values, KERNEL)
    assert (found.outliers, found.estimate.value) == (outliers, pytest.approx(0.1))
    assert found.estimate.half_width(0.99) < 0.03


def test_an_odd_value_does_not_bring_back_an_inference_that_the_others_overruled():
    found = robust_mean([0.055, 0.047, 0.049, 0.44, 0.049, 0.049, 0.049], HOST)
    assert found.outliers == (3,)
    assert found.estimate.half_width(0.999) < found.estimate.value


@pytest.mark.parametrize(
    "values",
    [[0.1, 0.5], [0, 0, 0, 0.5, 0.5], [0, 0.1, 0.2, 0.3, 0.5], [0, 0, 0, 0, 0.015]],
    ids=["two", "two levels", "scattered", "near"],
)
def test_noise_is_not_odd(values):
    found = robust_mean(values, KERNEL)
    assert (found.outliers, found.estimate.value) == ((), pytest.approx(sum(values) / len(values)))


def test_noise_that_a_profile_knows_is_not_odd():
    assert robust_mean([0, 0, 0.1], KERNEL, scatter(0.05, 9)).outliers == ()


@pytest.mark.parametrize(
    ("values", "index"),
    [
        ([0, 0.001, 0.1, 0.102], 2),
        ([0, 0, 0.4, 0.001, 0, -0.1, -0.1, -0.101], 5),
        ([0, 0, 0.4, 0.04, 0.04], None),
        ([0, 0, 0, 0, 0.3], None),
        ([0, 0.1, 0, 0.1, 0, 0.1], None),
        ([0, 0, 0.01, 0.01], None),
    ],
    ids=["step", "step and odd run", "odd run", "last run", "two modes", "small"],
)
def test_a_step_is_told_from_noise_and_from_an_odd_run(values, index):
    assert find_step(values, KERNEL.scale) == index
