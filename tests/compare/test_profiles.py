import json
from pathlib import Path

import pytest
from builders import H100, State, samples, write_result

from robustcmp import RobustcmpError, calibrate, compare

NOISY = (100, 106, 95, 103, 97, 108, 94, 101)
STORED = Path(__file__).parents[1] / "stored" / "noise-v1.json"


def write_run(path, time, seed=0, **options):
    states = [State(samples(time * 1e-6, seed=seed), {"N": 1})]
    return write_result(path, *states, State(samples(time * 1e-6), {"N": 2 + seed}), **options)


@pytest.fixture
def pair(tmp_path):
    return write_run(tmp_path / "ref.json", 100, 20), write_run(tmp_path / "cmp.json", 105, 20)


@pytest.fixture
def profile(tmp_path, command):
    runs = [write_run(tmp_path / f"{n}/run.json", time, n) for n, time in enumerate(NOISY)]
    assert command("calibrate", *runs, "--output", tmp_path / "noise.json").status == 0
    return tmp_path / "noise.json"


def test_a_profile_prevents_a_false_alarm_and_unknown_states_fall_back(pair, profile, command):
    plain, informed = compare(*pair), compare(*pair, noise=profile)
    assert [row.status for row in plain.rows] == ["SLOW", "SLOW"]
    assert [row.status for row in informed.rows] == ["AMBG", "SLOW"]
    assert informed.rows[1] == plain.rows[1]
    assert "the noise profile lacks 1 state, such as bench Device=0 N=22" in informed.warnings[0]
    assert informed.settings != plain.settings
    assert "(classified as SAME): 0" in command("compare", *pair, "--noise", profile).out


def test_a_profile_settles_a_host_timing_that_is_steady(tmp_path):
    def run(name, time):
        return write_result(tmp_path / f"{name}.json", State(samples(time, seed=name), device=None))

    calibrate([run(n, 100e-6 + n * 1e-8) for n in range(20)], tmp_path / "noise.json")
    pair = run(50, 100e-6), run(51, 115e-6)
    assert compare(*pair).rows[0].status == "AMBG"
    assert compare(*pair, noise=tmp_path / "noise.json").rows[0].status == "SLOW"


def test_a_version_1_profile_opens(pair):
    assert [row.status for row in compare(*pair, noise=STORED).rows] == ["AMBG", "SLOW"]


@pytest.mark.parametrize("spell", [str, float])
def test_a_profile_saved_again_with_other_numbers_means_the_same(pair, profile, spell):
    clean = compare(*pair, noise=profile)
    document = json.loads(profile.read_text(), parse_int=spell, parse_float=spell)
    profile.write_text(json.dumps(document), encoding="utf-16")
    assert compare(*pair, noise=profile) == clean


def test_files_of_a_folder_keep_their_own_noise(tmp_path):
    for number, time in enumerate(NOISY):
        write_run(tmp_path / f"{number}/noisy.json", time, number)
        write_run(tmp_path / f"{number}/steady.json", 100, number)
    for side, time in ("ref", 100), ("cmp", 105):
        for name in ("noisy", "steady"):
            write_run(tmp_path / side / f"{name}.json", time)
    calibrate([tmp_path / str(number) for number in range(len(NOISY))], tmp_path / "noise.json")
    report = compare(tmp_path / "ref", tmp_path / "cmp", axes="N=1", noise=tmp_path / "noise.json")
    assert {row.file: row.status for row in report.rows} == {
        "noisy.json": "AMBG",
        "steady.json": "SLOW",
    }


def test_another_program_with_the_same_names_falls_back(tmp_path):
    for number, time in enumerate(NOISY):
        write_run(tmp_path / f"{number}/noisy.json", time, number)
    calibrate([tmp_path / str(number) for number in range(len(NOISY))], tmp_path / "noise.json")
    pair = write_run(tmp_path / "ref/other.json", 100), write_run(tmp_path / "cmp/other.json", 105)
    folders = [path.parent for path in pair]
    assert compare(*folders, noise=tmp_path / "noise.json").rows[0].status == "SLOW"
    assert compare(*pair, noise=tmp_path / "noise.json").rows[0].status == "AMBG"


def test_another_gpu_model_is_refused(tmp_path, profile):
    other = {"devices": [H100 | {"name": "NVIDIA H200", "global_memory_bus_width": 6016}]}
    pair = write_run(tmp_path / "a.json", 100, **other), write_run(tmp_path / "b.json", 99, **other)
    with pytest.raises(RobustcmpError, match="another GPU model"):
        compare(*pair, noise=profile)
    with pytest.raises(RobustcmpError, match="different GPU models"):
        calibrate([pair[0], tmp_path / "1/run.json"], tmp_path / "mixed.json")


def test_one_run_twice_is_not_enough_and_the_older_profile_stays(pair, profile, command):
    before = profile.read_bytes()
    outcome = command("calibrate", pair[0], pair[0], "--output", profile)
    assert (outcome.status, profile.read_bytes()) == (1, before)
    assert "two or more different runs" in outcome.err


def test_a_profile_never_overwrites_a_run(pair):
    with pytest.raises(RobustcmpError, match="one of the runs"):
        calibrate(pair, pair[1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "version 99"),
        ({"format": "other"}, "is not a robustcmp noise profile"),
        ({"states": [{"noise": "x"}]}, "damaged"),
        ({"devices": None}, "damaged"),
        ({"devices": [{"name": None, "properties": {}}]}, r"devices\[0\].name is wrong.*`null`"),
    ],
)
def test_a_bad_profile_is_named(pair, profile, change, message):
    profile.write_text(json.dumps(json.loads(profile.read_text()) | change))
    with pytest.raises(RobustcmpError, match=message):
        compare(*pair, noise=profile)
