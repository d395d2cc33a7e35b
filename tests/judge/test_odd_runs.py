import pytest
from builders import State, samples, write_result

from robustcmp import calibrate, compare, compare_samples
from robustcmp.compare.calibration.api import learn_profile
from robustcmp.history.loading import load_runs
from robustcmp.judge.noise import DEFAULT_MODEL
from robustcmp.readers.inputs import group_files

TIMES = (20e-6, 100e-6, 500e-6, 2e-3)


def write_runs(folder, name, factors, seed=0):
    """Each run has four kernels, and a CPU time that is too noisy to show an odd run by itself."""
    paths = []
    for number, factor in enumerate(factors):
        draw = seed + number
        states = [State(samples(t * factor, seed=draw, size=100), {"T": t}) for t in TIMES]
        host = samples(1e-4 * factor * (1 + 0.08 * (number % 3)), seed=draw, size=100)
        states.append(State(host, benchmark="host", device=None))
        paths.append(write_result(folder / f"{name}-{number}.json", *states))
    return paths


@pytest.mark.parametrize("change", [1.1, 2])
def test_a_disturbed_run_is_named_and_decides_nothing(tmp_path, change):
    ref = write_runs(tmp_path, "ref", [1, 1, 1.3, 1, 1])
    report = compare(ref, write_runs(tmp_path, "cmp", [change] * 5, seed=9))
    (warning,) = report.warnings
    assert warning.startswith(f"{ref[2]}: seems disturbed") and "+30% in 4 of 5 states" in warning
    assert [(row.ref.odd_runs, row.cmp.odd_runs) for row in report.rows] == [((2,), ())] * 5
    for row, time in zip(report.rows, TIMES, strict=False):
        assert (row.status, row.change) == ("SLOW", pytest.approx(change - 1, abs=0.002))
        assert row.ref.run_times == pytest.approx([time, time, 1.3 * time, time, time], rel=0.002)
        assert f"Left out: an odd reference run, at +30% ({ref[2]})." in row.message


def test_runs_that_agree_raise_no_warning(tmp_path):
    sides = write_runs(tmp_path, "ref", [1] * 5), write_runs(tmp_path, "cmp", [1] * 5, seed=9)
    assert compare(*sides).warnings == ()


def test_a_run_that_is_odd_in_one_row_is_left_out_there():
    ref = [samples(time * 1e-6, seed=seed) for seed, time in enumerate([100, 150, 100])]
    row = compare_samples(ref, [samples(110e-6, seed=seed) for seed in range(3, 6)])
    assert (row.status, row.ref.odd_runs, row.noise_source) == ("SLOW", (1,), "measured")


@pytest.mark.parametrize(
    ("factors", "words"),
    [
        ([1, 1, 1.5, 1, 1, 1], "run-2.json: seems disturbed"),
        ([1.2, 1.2, 1.2, 1, 1, 1], "run-3.json: the times take a step from this run on, in 4"),
        ([1] * 6 + [1.2] * 2, "run-6.json: the times take a step from this run on, in 4"),
    ],
)
def test_calibrating_takes_neither_an_odd_run_nor_a_step_for_noise(tmp_path, factors, words):
    warnings = calibrate(write_runs(tmp_path, "run", factors), tmp_path / "noise.json")
    assert [words in warning for warning in warnings] == [True]
    sides = write_runs(tmp_path, "ref", [1]), write_runs(tmp_path, "cmp", [1.05], seed=9)
    rows = compare(*sides, noise=tmp_path / "noise.json").rows[:4]
    assert {(row.status, row.noise_source) for row in rows} == {("SLOW", "learnt")}


def test_calibrating_and_recording_use_the_noise_model_that_they_are_given(tmp_path):
    runs = write_runs(tmp_path, "ref", [1, 1, 1.3, 1, 1])
    wide = DEFAULT_MODEL._replace(placement=40e-6)
    assert "seems disturbed" in learn_profile(group_files(runs, ()))[1][0]
    assert learn_profile(group_files(runs, ()), wide)[1] == ()
    assert load_runs(runs[:1], model=wide).runs[0].rows[0]["noise"] > 1
