"""`--rule nvbench` and the legacy command, beside cuda-bench 0.3.0 in its own environment."""

import json
import os
import re
import subprocess
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from builders import H100, State, samples, write_result
from generated import write_pair

from robustcmp.cli import compare_legacy, compare_robust
from robustcmp.model.reasons import REASONS

PRESETS = ("default", "strict", "permissive")
# Between them, every preset's verdicts and reasons, and every display's cells.
VARIANTS = [
    *(["--preset", preset, "--display", "explain"] for preset in PRESETS),
    ["--display", "simple", "--threshold-diff", "0.1"],
    [],
]
OURS = {"robust": compare_robust, "legacy": compare_legacy}


@pytest.fixture(scope="session")
def oracle():
    """Run many calls in one process of cuda-bench's Python."""
    if not (python := os.environ.get("ROBUSTCMP_ORACLE")):
        pytest.skip("ROBUSTCMP_ORACLE is not set; scripts/test sets it")

    def run(calls):
        command = [python, "-I", Path(__file__).with_name("oracle.py")]
        done = subprocess.run(command, input=json.dumps(calls), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def both(oracle, capsys, monkeypatch):
    """Their (status, output) and ours, for each call."""
    monkeypatch.setenv("ROBUSTCMP_RULE", "nvbench")

    def run(*calls):
        texts = [[*map(str, call), "--no-color"] for call in calls]
        for (tool, *arguments), theirs in zip(texts, oracle(texts), strict=True):
            yield theirs, (OURS[tool](arguments), capsys.readouterr().out)

    return run


def comparable(text):
    """Each line, as its cells if it is in a table; without what docs/migrating.md lists."""
    lines = []
    for line in text[text.index("# ") :].splitlines():
        if line.startswith("|-"):
            continue
        if line.startswith("|"):
            line = re.sub(r"\[[^]]*]", lambda found: found[0].replace("|", "/"), line)
            lines.append([cell.strip() for cell in line.split("|")[1:-1]])
        else:
            lines.append(re.sub(r"^( {6}- \w+: \d+) \(.+\)$", r"\1", line))
    return lines


def assert_agree(outcomes):
    """Return the rows that were compared."""
    rows = []
    for (their_status, theirs), (our_status, ours) in outcomes:
        assert comparable(ours) == comparable(theirs)
        assert our_status == their_status
        rows += [line for line in comparable(ours) if isinstance(line, list)]
    return [row for row in rows if row[-1] != "Status"]


def gpu_benchmarks(path):
    """A CPU-only benchmark stops the incumbent, so name the others."""
    benchmarks = json.loads(path.read_text())["benchmarks"]
    return [word for entry in benchmarks if entry["devices"] for word in ("-b", entry["name"])]


def test_the_recordings(both, recordings):
    calls = []
    for suite in sorted(recordings.glob("*/*")):
        ref = suite / "base-00/run.json"
        chosen = gpu_benchmarks(ref)
        for cmp in sorted(suite.glob("*-01/run.json")):
            calls += [["robust", ref, cmp, *chosen, *variant] for variant in VARIANTS[:3]]
            calls.append(["legacy", ref, cmp, *chosen])
        calls += [["robust", ref, cmp, *chosen, *variant] for variant in VARIANTS[3:]]
    assert len(assert_agree(both(*calls))) > 2000


def test_the_public_pairs(both, public):
    reruns = [public / f"a6000-reruns/copy1d_run{number}.json" for number in (1, 2)]
    two_gpus = [public / f"two-gpus-2022/{side}.json" for side in ("ref", "cmp")]
    calls = [["robust", *pair, *variant] for pair in (reruns, two_gpus) for variant in VARIANTS]
    assert len(assert_agree(both(*calls, ["legacy", *reruns]))) > 400


def test_legacy_lists_once_what_the_incumbent_lists_under_every_device(both, public):
    (outcome,) = both(["legacy", *(public / f"two-gpus-2022/{s}.json" for s in ("ref", "cmp"))])
    theirs, ours = (
        Counter(tuple(line) for line in comparable(text) if isinstance(line, list))
        for _, text in outcome
    )
    assert ours.total() > 88
    assert theirs == {row: count * (1 if "Status" in row else 2) for row, count in ours.items()}


def test_generated_cases_reach_every_reason(both, tmp_path):
    pair = write_pair(tmp_path)
    config = tmp_path / "config.toml"
    config.write_text(
        'version = 1\n[preset]\nname = "strict"\n[clear_gap]\nrelative = 0\n'
        "[same]\noverlap_fraction = 0\n[bulk.rare_support]\nsample_fraction = 0\n"
    )
    variants = [*VARIANTS, ["--config", config, "--preset", "permissive", "--display", "explain"]]
    rows = assert_agree(both(*(["robust", *pair, *variant] for variant in variants)))
    assert {reason.short for reason in REASONS.values() if reason.short} <= {
        row[-3] for row in rows
    }


def test_legacy_on_generated_cases(both, tmp_path):
    cases = [
        (time, spread, factor)
        for time in (4e-6, 1.5e-3, 2.5)
        for spread in (0.001, 0.03)
        for factor in (0.4, 0.99, 1, 1.02, 3)
    ]
    paths = []
    for side in 0, 1:
        states = [
            State(samples(time * factor**side, spread=spread, seed=side), {"N": number})
            for number, (time, spread, factor) in enumerate(cases)
        ]
        states += [State([2.0**-10] * 8, {"N": 98}), State(axes={"N": 99}, skip="no")]
        states += [State(axes={"N": 3}, benchmark="other")]
        paths.append(write_result(tmp_path / f"{side}.json", *states))
    options = [], ["--threshold-diff", "0.05"], ["-b", "other", "-b", "bench", "-a", "N=[3,4]"]
    rows = assert_agree(both(*(["legacy", paths[0], *option, paths[1]] for option in options)))
    assert {row[-1][2:] for row in rows} == {"FAST", "SLOW", "SAME", "????"}


@pytest.fixture
def two_devices(tmp_path):
    return [
        write_result(
            tmp_path / f"{side}.json",
            *(
                State(samples(1e-4 * (1 + device + side), seed=side), axes, name, device)
                for name in ("copy", "sort")
                for device in (0, 1)
                for axes in (
                    {"T": kind, "Elements": 1 << power, "Share": 0.1}
                    for kind in ("I32", "F64")
                    for power in (20, 24, 24)
                )
            ),
            devices=(H100, H100 | {"id": 1}),
        )
        for side in (0, 1)
    ]


def test_filters_and_device_lists(both, two_devices):
    options = [
        "-a T=I32",
        "-a Elements[pow2]=[20,24] -b sort -a T=F64",
        "-b copy -a T=I32 -b copy -a Elements=1048576 -b sort",
        "--reference-devices 0 --compare-devices 1",
        "--reference-devices=1,0 --compare-devices=all",
        "--reference-devices 0,0 --compare-devices 0,1",
        "--reference-devices 1 --compare-devices 1 --ignore-devices --threshold-diff 60",
    ]
    assert assert_agree(both(*(["robust", *two_devices, *text.split()] for text in options)))


def test_the_bulk_script(both, two_devices):
    call = ["robust", *two_devices, "--threshold-diff", "60", "--bulk-debug-python", "stdout"]
    (outcome,) = both(call)
    theirs, ours = spaces = {}, {}
    for (_, text), space in zip(outcome, spaces, strict=True):
        exec(text[text.index("# NVB-BULK-BEGIN") :], space)
    assert len(ours["bulk_rows"]) == 12
    for their_row, our_row in zip(theirs["bulk_rows"], ours["bulk_rows"], strict=True):
        their_row["axis_values"][2]["value"] = "0.10000000000000001"  # as NVBench writes it
        their_row["reason_message"] = our_row["reason_message"]
        their_row["fractional_difference"] = pytest.approx(their_row["fractional_difference"])
        assert our_row == their_row
        their_data, our_data = (space["load_bulk_data"](our_row) for space in spaces)
        assert {k: list(v) for k, v in our_data.items()} == {
            k: list(v) for k, v in their_data.items()
        }


def test_their_dumps_are_part_of_ours_and_load_unchanged(both, command, tmp_path):
    calls = (["robust", "--dump-config", "--preset", preset] for preset in PRESETS)
    for (_, theirs), (_, ours) in both(*calls):
        assert tomllib.loads(theirs).items() <= tomllib.loads(ours).items()
        (tmp_path / "theirs.toml").write_text(theirs)
        assert command("compare", "--config", tmp_path / "theirs.toml", "--dump-config").out == ours


def test_every_option_is_accepted(oracle, capsys):
    for tool, (_, text) in zip(OURS, oracle([[tool, "--help"] for tool in OURS]), strict=True):
        OURS[tool](["--help"])
        theirs, ours = (
            set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", words))
            for words in (text, capsys.readouterr().out)
        )
        assert "--plot" in theirs
        assert theirs <= ours
