import numpy as np
import pytest
from builders import State, samples, write_result

from robustcmp.compare.comparison import compare_inputs
from robustcmp.compare.request import Request
from robustcmp.judge.noise import DEFAULT_MODEL, Features, Sources

US = 1e-6


def hints(centre, fastest, slowest, spread, asymmetry, drift, overhead, jitter_share):
    """The times are microseconds, and are those of real runs."""
    times = centre, fastest, slowest, spread / 25, spread, asymmetry, drift, overhead
    return Features(*(time * US for time in times), uses_gpu=True, jitter_share=jitter_share)


KERNEL = hints(18.3, 18, 18.7, 0.22, 0.01, 0, 29, 0.1)
SORT = hints(54.5, 53, 56, 1.1, 0.03, 0, 72, 0.3)
FILTER = hints(33.7, 31.5, 41, 1.74, 0.35, 0.25, 20, 0.85)
TRANSFER = hints(5.5, 4.6, 12.5, 6.9, 1, 0, 31, 0.7)


def noise(ref, cmp=None):
    return DEFAULT_MODEL.noise(DEFAULT_MODEL.pair_squares(ref, cmp or ref))


def sizes(ref, cmp):
    return Sources(*np.sqrt(DEFAULT_MODEL.pair_squares(ref, cmp)))


@pytest.mark.parametrize(("run", "measured"), [(KERNEL, 0.06), (SORT, 0.9), (FILTER, 0.38)])
def test_the_noise_is_about_what_repeated_runs_measure(run, measured):
    assert 0.4 < noise(run).scale / 2**0.5 * run.centre / (measured * US) < 1.2


def test_tails_are_heavier_where_the_host_takes_part():
    cpu = Features(100 * US, 98 * US, 110 * US, cpu_share=1)
    assert noise(cpu).dof < noise(FILTER).dof < 4 < 7 < noise(KERNEL).dof


@pytest.mark.parametrize("run", [KERNEL, SORT, FILTER, TRANSFER])
@pytest.mark.parametrize("name", ["overhead", "interquartile_range", "asymmetry"])
def test_the_noise_varies_smoothly(run, name):
    values = getattr(run, name) * np.geomspace(0.1, 10, 500)
    scales = [noise(run._replace(**{name: value})).scale for value in values]
    assert np.abs(np.diff(np.log(scales))).max() < 0.06


def test_overhead_that_the_samples_do_not_bear_out_is_no_launches():
    assert noise(KERNEL._replace(overhead=330 * US)).scale < 0.02


def test_an_overhead_from_the_old_timer_rules_out_no_launches():
    assert noise(SORT._replace(overhead=5 * US)).scale >= noise(SORT).scale


def test_a_slower_host_widens_an_operation_but_not_a_kernel():
    assert noise(FILTER, FILTER._replace(overhead=23 * US)).scale > 4 * noise(FILTER).scale
    on_fast_host = KERNEL._replace(overhead=20 * US)
    shifted = noise(on_fast_host, on_fast_host._replace(overhead=23 * US))
    assert shifted.scale == pytest.approx(noise(on_fast_host).scale, rel=0.01)


def test_samples_that_change_modes_are_noise_and_a_shift_of_all_is_not():
    def moved(change):
        times = TRANSFER.centre, TRANSFER.fastest, TRANSFER.slowest
        return Features(*map(change, times), *TRANSFER[3:])

    assert sizes(TRANSFER, TRANSFER._replace(centre=8 * US)).mode_shift > 0.2
    assert sizes(TRANSFER, moved(lambda time: 1.5 * time)).mode_shift == pytest.approx(0)
    assert sizes(TRANSFER, moved(lambda time: time + 3 * US)).mode_shift == pytest.approx(0)


def test_a_mode_that_only_one_side_has_is_little_noise():
    mostly_slow = KERNEL._replace(centre=36 * US, slowest=37 * US)
    assert sizes(KERNEL, mostly_slow).mode_shift < 0.15


def test_another_model_can_be_passed_in(tmp_path):
    ref, cmp = (write_result(tmp_path / f"{t}.json", State(samples(t * US))) for t in (100, 104))
    wide = DEFAULT_MODEL._replace(weights=DEFAULT_MODEL.weights._replace(clock=0.02))
    outcomes = (compare_inputs([ref], [cmp], Request(noise_model=m)) for m in (DEFAULT_MODEL, wide))
    assert [outcome.rows[0].status for outcome in outcomes] == ["SLOW", "AMBG"]
