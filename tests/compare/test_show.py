import re

import numpy as np
from builders import State, samples, write_result


def cells(text):
    header, _, row = (line for line in text.splitlines() if line.startswith("|"))
    return {a.strip(): b.strip() for a, b in zip(header.split("|"), row.split("|"), strict=True)}


def test_rates_follow_from_the_declared_work(tmp_path, command):
    state = State(np.full(100, 100e-6), {"Elements": 1 << 20}, elements=2000, bytes=167_616_000)
    found = cells(command("show", write_result(tmp_path / "run.json", state)).out)
    assert re.fullmatch(r"100\.000 us ± 1\.\d%", found.pop("Time"))
    assert found == {
        "": "",
        "Elements": "2^20",
        "Per Element": "50.0 ns",
        "Throughput": "20.0 M/s",
        "Bandwidth": "1.68 TB/s",
        "Of Peak": "50.0%",
        "Clock": "1980 MHz",
        "Samples": "100",
    }


def test_few_samples_and_a_low_clock_are_noted(tmp_path, command):
    path = write_result(tmp_path / "run.json", State(samples(size=8), clock=1.485e9))
    assert cells(command("show", path).out)["Notes"] == (
        "only 8 samples; throttled or locked to 75% of the default clock"
    )


def test_a_skip_reason_stays_text(tmp_path, command):
    path = write_result(tmp_path / "run.json", State(skip="a|b\n<i>"))
    assert r"skipped: a\|b\\n\<i>" in command("show", path).out


def test_repeated_runs_pool_their_samples(tmp_path, command):
    runs = [write_result(tmp_path / f"{n}.json", State(samples(seed=n))) for n in range(3)]
    assert cells(command("show", *runs).out)["Samples"] == "1200"


def test_a_bad_file_in_a_folder_stops_no_other(tmp_path, command):
    write_result(tmp_path / "good.json", State())
    (tmp_path / "empty.json").touch()
    outcome = command("show", tmp_path)
    assert (outcome.status, "# bench" in outcome.out) == (1, True)
    assert "empty.json: is empty" in outcome.err


def test_a_filter_that_matches_nothing_suggests_a_name(examples, command):
    outcome = command("show", examples / "ref", "-b", "reduce")
    assert (outcome.status, outcome.out) == (1, "")
    assert "did you mean 'reduce_sum'" in outcome.err
