import numpy as np
import pytest
from builders import State, samples, write_result

from robustcmp.compare.comparison import compare_inputs
from robustcmp.compare.request import Request
from robustcmp.judge.evidence import run_noise
from robustcmp.judge.noise import DEFAULT_MODEL, Features, columns
from robustcmp.model.measurements import RunSummary, Summary

US = 1e-6


def run(centre, fastest, slowest, spread, asymmetry, drift, overhead, jitter_share):
    """The times are microseconds, and are those of real runs."""
    times = centre, fastest, slowest, spread / 25, spread, asymmetry, drift
    return Features(*(time * US for time in times), 1, 0, overhead * US, jitter_share, 0, 0, 0)


KERNEL = run(18.3, 18, 18.7, 0.22, 0.01, 0, 29, 0.1)
SORT = run(54.5, 53, 56, 1.1, 0.03, 0, 72, 0.3)
LAUNCHES = run(206.8, 206.2, 207.4, 0.45, 0.01, 0, 389, 0.03)
FILTER = run(33.7, 31.5, 41, 1.74, 0.35, 0.25, 20, 0.85)
TRANSFER = run(5.5, 4.6, 12.5, 6.9, 1, 0, 31, 0.7)


def scale(*runs):
    light, heavy, _ = DEFAULT_MODEL.variance(columns(runs))
    return np.sqrt(light + heavy)


def shifts(ref, cmp):
    return DEFAULT_MODEL.shifts(columns([ref]), columns([cmp]))


@pytest.mark.parametrize(
    ("features", "measured"), [(KERNEL, 0.08), (SORT, 0.9), (LAUNCHES, 6.6), (FILTER, 0.3)]
)
def test_the_noise_is_about_what_repeated_runs_measure(features, measured):
    assert 0.5 < scale(features) * features.centre / (measured * US) < 1.6


def test_tails_are_heavier_where_the_host_takes_part():
    cpu = FILTER._replace(gpu=0, host_share=1, overhead=0)
    light, heavy, _ = DEFAULT_MODEL.variance(columns([cpu, FILTER, KERNEL]))
    on_host, synchronising, kernel = DEFAULT_MODEL.dof(light, heavy)
    assert on_host < synchronising < 4 < 7 < kernel


@pytest.mark.parametrize("features", [KERNEL, SORT, FILTER, TRANSFER])
@pytest.mark.parametrize("name", ["overhead", "interquartile_range", "centre"])
def test_the_noise_varies_smoothly(features, name):
    values = getattr(features, name) * np.geomspace(0.5, 10, 500)
    scales = scale(*(features._replace(**{name: value}) for value in values))
    assert np.abs(np.diff(np.log(scales))).max() < 0.06


def test_more_overhead_than_launches_can_have_is_other_work():
    assert scale(KERNEL._replace(overhead=330 * US)) < 0.015 < 0.025 < scale(LAUNCHES)


@pytest.mark.parametrize("overhead", [0, 5 * US])
def test_without_a_true_overhead_several_launches_are_not_ruled_out(overhead):
    one_launch = SORT._replace(overhead=27 * US)
    assert scale(SORT._replace(overhead=overhead)) > 1.5 * scale(one_launch)


def test_a_slower_host_widens_an_operation_but_not_a_kernel():
    assert shifts(FILTER, FILTER._replace(overhead=23 * US)).host > 4 * scale(FILTER)
    on_fast_host = KERNEL._replace(overhead=20 * US)
    assert shifts(on_fast_host, on_fast_host._replace(overhead=23 * US)).host < scale(KERNEL) / 10


def test_samples_that_change_modes_are_noise_and_a_shift_of_all_is_not():
    def moved(change):
        times = TRANSFER.centre, TRANSFER.fastest, TRANSFER.slowest
        return Features(*map(change, times), *TRANSFER[3:])

    assert shifts(TRANSFER, TRANSFER._replace(centre=8 * US)).mode > 0.15
    assert shifts(TRANSFER, moved(lambda time: 1.5 * time)).mode == pytest.approx(0)
    assert shifts(TRANSFER, moved(lambda time: time + 3 * US)).mode == pytest.approx(0)


def test_a_mode_that_only_one_side_has_is_little_noise():
    assert shifts(KERNEL, KERNEL._replace(centre=36 * US, slowest=37 * US)).mode < 0.05


def test_a_run_needs_no_file_to_tell_its_noise():
    stated = Summary(size=400, mean=33 * US, stdev=0.2 * US)
    runs = [RunSummary("gpu", one, overhead=28 * US) for one in (None, stated, Summary(1, 1.0))]
    noise = run_noise(runs)
    assert np.isnan(noise.scale).tolist() == [True, False, True]
    assert 0.003 < noise.scale[1] < 0.008
    assert 0 < noise.shared[1] < noise.scale[1]
    assert run_noise([]).scale.size == 0


def test_another_model_can_be_passed_in(tmp_path):
    ref, cmp = (write_result(tmp_path / f"{t}.json", State(samples(t * US))) for t in (100, 104))
    models = DEFAULT_MODEL, DEFAULT_MODEL._replace(placement=0.1 * US)
    reports = (compare_inputs([ref], [cmp], Request(noise_model=model)) for model in models)
    assert [report.rows[0].status for report in reports] == ["SLOW", "AMBG"]
