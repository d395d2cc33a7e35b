"""action.yml, run as GitHub's runner would run it, and the manual's recipe for CCCL."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml
from repositories import commit, git

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
(STEP,) = ACTION["runs"]["steps"]


@pytest.fixture(scope="module")
def runner_temp(tmp_path_factory):
    return tmp_path_factory.mktemp("runner temp")


@pytest.fixture
def action(runner_temp, tmp_path):
    def run(**given):
        inputs = {name: entry["default"] for name, entry in ACTION["inputs"].items()}
        inputs |= {"python": sys.executable} | given
        environment = os.environ | {
            name: inputs[re.fullmatch(r"\${{ inputs\.(\S+) }}", expression)[1]]
            for name, expression in STEP["env"].items()
        }
        environment |= {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(tmp_path / "outputs"),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
            "RUNNER_TEMP": str(runner_temp),
            # pip really builds and installs the package, but borrows all else from the tests.
            "PYTHONPATH": sysconfig.get_path("purelib"),
            **dict.fromkeys(("PIP_NO_INDEX", "PIP_NO_DEPS", "PIP_IGNORE_INSTALLED"), "1"),
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one in reverse
        }
        shell = [STEP["shell"], "--noprofile", "--norc", "-eo", "pipefail", "-c", STEP["run"]]
        return subprocess.run(shell, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def test_the_action_installs_compares_and_gates(action, examples, tmp_path, runner_temp):
    ref, cmp = "-main $(touch hacked)", 'pr"; touch hacked; "'
    shutil.copytree(examples / "ref", tmp_path / ref)
    shutil.copytree(examples / "cmp", tmp_path / cmp)
    for module in "venv", "pip", "robustcmp":  # as a pull request could add them
        (tmp_path / f"{module}.py").write_text("open('hacked', 'w')")
    further = "-b copy \\\n --label 'a `touch hacked` *'\n-o report.json"
    done = action(ref=ref, cmp=cmp, args=further, **{"fail-on": "missing, slow"})
    assert done.returncode == 3, done.stderr
    assert "::error title=Regression 1 of 1::copy" in done.stderr
    assert not (tmp_path / "hacked").exists()
    assert json.loads((tmp_path / "report.json").read_text())["label"] == "a `touch hacked` *"
    assert "Regressions (1)" in (tmp_path / "summary").read_text()
    assert list(runner_temp.glob("*/lib/*/site-packages/robustcmp/__init__.py"))
    outputs = dict(line.split("=") for line in (tmp_path / "outputs").read_text().split())
    assert (outputs["slow"], outputs["fast"]) == ("1", "1")
    assert {name: entry["value"] for name, entry in ACTION["outputs"].items()} == {
        name: f"${{{{ steps.{STEP['id']}.outputs.{name} }}}}" for name in (*outputs, "new")
    }


def test_without_gates_a_regression_passes_and_args_can_name_the_sides(action, examples):
    done = action(args=f"--ref-runs '{examples}/ref' --cmp-runs '{examples}/cmp'")
    assert done.returncode == 0, done.stderr
    assert "# Summary" in done.stdout


def test_the_action_records_and_follows_a_history(action, examples, tmp_path):
    shutil.copytree(examples / "history", tmp_path / "my store")
    done = action(command="record", results=f"{examples}/ref", store="my store", args="--label a")
    assert done.stdout.startswith("Recorded"), done.stderr
    done = action(command="history", store="my store", **{"fail-on": "regression"})
    assert done.returncode == 3, done.stderr
    assert "over 25 points" in (tmp_path / "summary").read_text()
    assert "missing=10" in (tmp_path / "outputs").read_text().split()
    assert "`ref` does not apply to `history`" in action(command="history", ref="a").stderr


def test_the_action_adds_a_note(action, examples, tmp_path):
    shutil.copytree(examples / "history", tmp_path / "perf")
    inputs = {"command": "note", "store": "perf", "point": "2026-03-17", "text": "-O3"}
    done = action(**inputs, accept="true", args="-b transpose")
    assert done.stdout.startswith("Accepted"), done.stderr
    (note,) = (json.loads(path.read_text()) for path in tmp_path.glob("perf/_notes/*"))
    assert (note["text"], note["accept"], note["benchmarks"]) == ("-O3", True, [["transpose", []]])
    assert "`accept` must be" in action(**inputs, accept="yes").stderr


def test_the_example_workflow_records_only_the_default_branch_and_fails_on_what_is_new():
    job = yaml.safe_load((ROOT / "examples/history.yml").read_text())["jobs"]["nightly"]
    assert "github.event.repository.default_branch" in job["if"]
    gates = [step["with"].get("fail-on") for step in job["steps"] if "with" in step]
    assert list(filter(None, gates)) == ["new"]


def test_the_example_workflow_keeps_its_store_in_a_branch(tmp_path):
    steps = yaml.safe_load((ROOT / "examples/history.yml").read_text())["jobs"]["nightly"]["steps"]
    scripts = {step.get("id"): step.get("run") for step in steps}
    commit(tmp_path / "origin", "code")

    def step(name, job):
        shell = ["bash", "-eo", "pipefail", "-c", scripts[name]]
        subprocess.run(shell, cwd=tmp_path / job, check=True, capture_output=True)

    # The jobs overlap, both on the night that makes the branch and on a later one.
    for jobs in "ab", "cd":
        for job in jobs:
            git(tmp_path, "clone", "origin", job)
            step("fetch", job)
            (tmp_path / job / f"perf/{job}.parquet").write_text(job)
        for job in jobs:
            step("push", job)
    stored = git(tmp_path / "origin", "ls-tree", "--name-only", "benchmark-history")
    assert stored.split() == [f"{job}.parquet" for job in "abcd"]


PULL_REQUESTS = yaml.safe_load((ROOT / "examples/workflow.yml").read_text())


def test_the_example_keeps_forks_and_the_right_to_write_off_its_own_runner():
    assert PULL_REQUESTS["permissions"] == {}
    (job,) = (job for job in PULL_REQUESTS["jobs"].values() if job["runs-on"] == "self-hosted")
    assert job["if"] == "github.event.pull_request.head.repo.full_name == github.repository"
    assert job["permissions"] == {"contents": "read"}


@pytest.mark.parametrize(("label", "options"), [("", []), ("yes", ["--allow-missing=*"])])
def test_the_example_lets_a_label_excuse_a_removed_benchmark(tmp_path, label, options):
    (step,) = (one for one in PULL_REQUESTS["jobs"]["compare"]["steps"] if "id" in one)
    stand_in = tmp_path / "robustcmp/bin/robustcmp"
    stand_in.parent.mkdir(parents=True)
    stand_in.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    stand_in.chmod(0o755)
    environment = os.environ | {"RUNNER_TEMP": str(tmp_path), "REMOVES": label}
    words = subprocess.check_output(["bash", "-ec", step["run"]], env=environment, text=True)
    assert words.partition("regression\n")[2].partition("--github-summary")[0].split() == options


def test_an_open_quote_is_a_clear_error(action):
    done = action(args="--label 'open")
    assert done.returncode == 1
    assert done.stderr.startswith("::error title=robustcmp::The input `args` cannot be split")


def test_no_expression_is_pasted_into_the_script():
    assert "${{" not in STEP["run"]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (["scripts/nvbench_compare_robust.py", "--no-color", "--display", "explain"], "Reason"),
        (["scripts/nvbench_compare.py", "--no-color"], "%Diff"),
    ],
)
def test_the_stand_in_for_python_takes_cccls_calls(examples, tmp_path, call, expected):
    manual = (ROOT / "docs/github.md").read_text(encoding="utf-8")
    stand_in = tmp_path / "cccl-compare"
    stand_in.write_text(re.search("<<'END'\n(.*?)^END", manual, re.DOTALL | re.MULTILINE)[1])
    stand_in.chmod(0o755)
    for tool in "nvbench-compare-robust", "nvbench-compare-legacy":
        (tmp_path / tool).symlink_to(Path(sysconfig.get_path("scripts"), tool))
    sides = examples / "ref/run.json", examples / "cmp/run.json"
    output = subprocess.run([stand_in, *call, *sides], capture_output=True, text=True).stdout
    assert expected in output
    assert "\n# Summary\n" in output
