import json
import shutil

import pytest
from builders import H100, State, samples, write_result

from robustcmp import compare


def edited(path, seed, argv=(), time=100e-6, devices=(H100,), **fields):
    write_result(path, State(samples(time, seed=seed)), devices=devices)
    document = json.loads(path.read_text())
    document["meta"]["argv"] += argv
    document["benchmarks"][0]["states"][0].update(fields)
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["--cold-warmup-runs", "500"], "--cold-warmup-runs 1 against 500"),
        (["--stopping-criterion", "entropy"], "--stopping-criterion stdrel against entropy"),
        (["--throttle-threshold", "90"], "--throttle-threshold 75 against 90"),
        (["--disable-blocking-kernel"], "--disable-blocking-kernel off against on"),
    ],
)
def test_an_option_that_changes_times_is_named(tmp_path, argv, words):
    (warning,) = compare(
        edited(tmp_path / "a.json", 0), edited(tmp_path / "b.json", 1, argv)
    ).warnings
    assert warning.endswith(words)


def test_other_options_and_a_default_that_is_spelled_out_pass(tmp_path):
    argv = ["--timeout", "3", "--throttle-threshold", "75.0"]
    assert (
        compare(edited(tmp_path / "a.json", 0), edited(tmp_path / "b.json", 1, argv)).warnings == ()
    )


def test_one_run_on_both_sides_is_named(tmp_path):
    ref = edited(tmp_path / "a" / "run.json", 0)
    assert "is the same file on both sides" in compare(ref, ref).warnings[0]
    copy = shutil.copytree(ref.parent, tmp_path / "b") / ref.name
    assert f"is the same run as {ref}" in compare(ref, copy).warnings[0]


@pytest.mark.parametrize("rule", ["bootstrap", "nvbench"])
@pytest.mark.parametrize("before", [{}, {"gpu_timer": "cuda_events"}])
def test_there_is_no_verdict_across_timers(tmp_path, rule, before):
    ref = edited(tmp_path / "a.json", 0, **before)
    report = compare(ref, edited(tmp_path / "b.json", 1, time=80e-6, gpu_timer="cupti"), rule=rule)
    assert [(row.status, row.reason, row.change) for row in report.rows] == [
        ("????", "timer_changed", None)
    ]
    assert "cuda_events against cupti" in report.warnings[0]
    named = edited(tmp_path / "c.json", 1, gpu_timer="cuda_events")
    assert compare(ref, named, rule=rule).counts["SAME"] == 1


def test_two_machines_are_suggested_and_allowed_for(tmp_path):
    other = H100 | {"global_memory_size": H100["global_memory_size"] - 2**21}
    ref = edited(tmp_path / "a.json", 0)
    cmp = edited(tmp_path / "b.json", 1, time=103e-6, devices=[other])
    plain, told = compare(ref, cmp), compare(ref, cmp, different_machines=True)
    assert [report.rows[0].status for report in (plain, told)] == ["SLOW", "AMBG"]
    assert ["--different-machines" in "".join(r.warnings) for r in (plain, told)] == [True, False]
    assert told.rows[0].remedy == "both sides on one machine"
    slower = edited(tmp_path / "c.json", 1, time=125e-6)
    assert compare(ref, slower, different_machines=True).rows[0].status == "SLOW"


def test_no_number_of_runs_shrinks_the_difference_between_machines(tmp_path, command):
    sides = [
        [edited(tmp_path / f"{time}-{seed}.json", seed, time=time * 1e-6) for seed in range(6)]
        for time in (100, 103)
    ]
    assert compare(*sides, different_machines=True).rows[0].status == "AMBG"
    pair = sides[0][0], sides[1][0]
    assert command("compare", *pair, "--fail-on", "slow").status != 0
    assert command("compare", *pair, "--fail-on", "slow", "--different-machines").status == 0
