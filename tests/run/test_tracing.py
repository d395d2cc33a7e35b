"""`run` and `bisect` trace their changed rows, here with a stand-in for the probe."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from repositories import commit, git
from run_folders import COPIES

import robustcmp

pytestmark = pytest.mark.usefixtures("in_scratch")

KERNELS = Path(__file__).parents[1] / "kernels"


@pytest.fixture
def traceable(recordings, tmp_path, monkeypatch):
    """Gives a program that replays a variant. The slower one's kernels have more registers."""
    monkeypatch.setenv("ROBUSTCMP_PROBE", __file__)

    def program(variant):
        lines = (KERNELS / "probe-output/launches/events.jsonl").read_text().splitlines()
        events = [json.loads(line) for line in lines]
        for event in events:
            if "registers" in event:
                event["registers"] = 32 if variant == "base" else 40
        path = tmp_path / f"{variant}.jsonl"
        path.write_text("".join(f"{json.dumps(event)}\n" for event in events))
        pattern = recordings / f"h100-1/suite_a/{variant}-*/run.json"
        return shlex.join(map(str, [sys.executable, "-S", KERNELS / "standin.py", path, pattern]))

    return program


def test_only_changed_rows_are_traced_and_no_time_comes_from_that(command, traceable):
    start = ["run", "--ref-command", traceable("base"), "--cmp-command", traceable("slow3")]
    command(*start, "--out", "out", "--no-trace", "--", *COPIES)
    before = robustcmp.compare("out")
    assert not list(Path("out").rglob("*-trace"))

    status, out, err = command(*start, "--out", "out", "--resume", "--trace", "--", *COPIES)

    assert (status, "tracing 1 changed state, cmp" in err, "warning" in err) == (0, True, False)
    assert "32 → 40 registers" in out
    same, slow = robustcmp.compare("out").rows
    assert same.explanation is None and slow.explanation
    assert (slow.cmp, slow.change) == (before.rows[1].cmp, before.rows[1].change)
    assert "tracing" not in command(*start, "--out", "out", "--resume", "--", *COPIES).err


@pytest.mark.parametrize("probe", ["missing.so", __file__], ids=["no probe", "program fails"])
def test_a_suite_that_cannot_be_traced_says_so_once(command, replay, monkeypatch, probe):
    monkeypatch.setenv("ROBUSTCMP_PROBE", probe)
    for folder, variant in ("main", "base"), ("pr", "slow3"):
        Path(folder).mkdir()
        for name in "ab":
            Path(folder, f"{name}.py").write_text(f'exec {replay(variant)} "$@"\n')
    suite = shlex.split("run --command sh --programs *.py --ref-dir main --cmp-dir pr --out out")
    status, out, err = command(*suite, "--", *COPIES)
    assert (status, out.startswith("Slower"), err.count("cannot be traced")) == (0, True, 1)


@pytest.mark.parametrize("probe", [__file__, "missing.so"], ids=["probe", "no probe"])
def test_bisect_says_how_its_culprit_changed_the_kernel(traceable, tmp_path, monkeypatch, probe):
    folder = tmp_path / "project"
    for variant in "base", "slow3":
        commit(folder, f'exec {traceable(variant)} "$@"')
    monkeypatch.chdir(folder)
    monkeypatch.setenv("ROBUSTCMP_PROBE", probe)

    found = robustcmp.bisect("HEAD~", "HEAD", "sh file", arguments=COPIES, out=tmp_path / "out")

    assert [one.commit for one in found.culprits] == [git(folder, "rev-parse", "HEAD")]
    is_explained = probe == __file__
    assert ("32 → 40 registers" in found.render()) == is_explained
    assert sum("cannot be traced" in one for one in found.warnings) == (not is_explained)
