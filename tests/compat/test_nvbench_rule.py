"""Where `--rule nvbench` goes beyond its model; test_parity.py holds the two side by side."""

import json

import numpy as np
import pytest
from builders import State, samples, write_result
from generated import write_pair

import robustcmp

DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:100]),
    "nan": lambda path: np.full(400, np.nan, "<f4").tofile(path),
    "stale": lambda path: (np.fromfile(path, "<f4") / 2).tofile(path),
}


@pytest.fixture
def pair(examples):
    return examples / "ref", examples / "cmp"


@pytest.mark.parametrize(
    ("rule", "folder"), [("nvbench", "bin"), ("nvbench", "freqs-bin"), ("bootstrap", "bin")]
)
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_sidecar_warns_and_the_summaries_judge(tmp_path, rule, folder, damage):
    ref, cmp = (
        write_result(
            tmp_path / f"{side}.json",
            *(State(samples(1e-4 * f**side, seed=side), {"F": f}) for f in (2.0, 0.5, 1.0)),
        )
        for side in (0, 1)
    )
    for path in (tmp_path / f"1.json-{folder}").iterdir():
        DAMAGE[damage](path)
    report = robustcmp.compare(ref, cmp, rule=rule)
    assert [row.status for row in report.rows] == ["SLOW", "FAST", "SAME"]
    (warning,) = report.warnings
    assert "sidecar" in warning


def test_the_variable_chooses_the_rule(command, pair, monkeypatch):
    default, chosen = command("compare", *pair), command("compare", *pair, "--rule", "nvbench")
    monkeypatch.setenv("ROBUSTCMP_RULE", "nvbench")
    assert command("compare", *pair) == chosen != default
    assert chosen.out.startswith("# copy\n")


@pytest.mark.parametrize(
    "option",
    ["margin=2%", "margin-time=1us", "confidence=95", "same-confidence=90", "seed=0", "noise=x"],
)
def test_an_option_of_the_default_rule_is_warned_of(command, pair, option):
    status, out, err = command("compare", *pair, "--rule", "nvbench", f"--{option}")
    assert (status, out) == command("compare", *pair, "--rule", "nvbench")[:2]
    assert f"the nvbench rule does not use {option.split('=')[0].replace('-', '_')};" in err


def test_what_it_cannot_do_is_refused(command, pair):
    ref, cmp = pair
    for options in (
        [ref, cmp, "--fail-on", "confirmed-slow"],
        [ref, "--cmp-runs", ref, cmp],
        [ref, cmp, "--across", "Elements{io}=2^22,2^24"],
    ):
        status, out, err = command("compare", *options, "--rule", "nvbench")
        assert (status, out) == (1, "")
        assert "needs the bootstrap rule" in err


def test_a_cpu_only_benchmark_stops_nothing(tmp_path):
    ref, cmp = (
        write_result(tmp_path / f"{n}.json", State(samples(n * 1e-4), device=None)) for n in (1, 2)
    )
    reasons = [robustcmp.compare(ref, one, rule="nvbench").rows[0].reason for one in (ref, cmp)]
    assert reasons == ["bulk_time_same_without_cycles", "missing_clock_rate"]


def test_swapping_the_sides_swaps_fast_and_slow_and_every_row_can_be_saved(tmp_path):
    ref, cmp = write_pair(tmp_path, size=120)
    report, swapped = (robustcmp.compare(*p, rule="nvbench") for p in ((ref, cmp), (cmp, ref)))
    opposite = {"FAST": "SLOW", "SLOW": "FAST"}
    assert [(opposite.get(row.status, row.status), row.reason) for row in report.rows] == [
        (row.status, row.reason) for row in swapped.rows
    ]
    assert json.loads(report.to_json())["counts"] == report.counts
    assert all(report.counts.values())
