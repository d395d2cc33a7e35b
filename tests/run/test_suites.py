"""Many programs under one budget, in one folder and one report."""

import json
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import repositories
from run_folders import COPIES, paired_runs

import robustcmp
from robustcmp import RobustcmpError
from robustcmp.run.program_rows import OpenRow
from robustcmp.run.runner import choose_rows

pytestmark = pytest.mark.usefixtures("in_scratch")

SUITE = shlex.split("run --programs bin/cub.* --ref-dir main --cmp-dir pr --out out")
SHORT_COPY = ["-b", "copy", "-a", "Elements{io}[pow2]=20"]


def install(path, script):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f'#!/bin/sh\nexec {script} "$@"\n')
    Path(path).chmod(0o755)


@pytest.fixture
def suite(replay):
    """One program that is unchanged, and one whose long copy is slower."""
    for path in "main/bin/cub.same", "pr/bin/cub.same", "main/bin/cub.slow":
        install(path, replay())
    install("pr/bin/cub.slow", replay("slow3"))
    Path("main/bin/cub.notes").write_text("not a program")


def verdicts(report):
    return [(row.file, row.status) for row in report.rows]


def test_later_rounds_start_only_programs_with_open_rows(command, suite):
    status, out, err = command(*SUITE, "--fail-on", "slow", "--", *COPIES)
    assert status == 3
    assert "round 2 of at most 20, cub.slow, cmp: 1 of 4 rows open" in err
    assert [len(paired_runs(program=name)) for name in ("cub.same", "cub.slow")] == [1, 2]
    shutil.move("out", "moved")
    assert command("compare", "moved").out == out
    assert verdicts(robustcmp.compare("moved")) == [
        *[("cub.same.json", "SAME")] * 2,
        ("cub.slow.json", "SAME"),
        ("cub.slow.json", "SLOW"),
    ]
    assert "give it alone" in command("compare", "moved", "moved").err


def test_a_new_program_runs_once_and_a_lost_one_not_at_all(suite, replay):
    install("main/bin/cub.gone", "false")
    install("pr/bin/cub.new", replay())
    report = robustcmp.run(
        programs="bin/cub.*", ref_dir="main", cmp_dir="pr", arguments=COPIES, out="out"
    )
    assert [(one.side, one.file) for one in report.unmatched] == [
        ("ref", "cub.gone.json"),
        ("cmp", "cub.new.json"),
    ]
    assert not report.errors
    assert [list(run["seconds"]) for run in paired_runs(program="cub.new")] == [["cmp"]]


def test_a_new_program_that_crashes_is_broken(command, suite, replay, monkeypatch):
    install("pr/bin/cub.new", f'env REPLAY_FAULT="$FAULT" {replay()}')
    monkeypatch.setenv("FAULT", "1:crash")
    status, out, err = command(*SUITE, "--fail-on", "regression", "--", *SHORT_COPY)
    assert (status, out.startswith("Broken")) == (3, True)
    assert "error: cub.new of the cmp side was ended by signal 11" in err
    assert command("compare", "out", "--fail-on", "broken").status == 3
    monkeypatch.delenv("FAULT")
    assert command(*SUITE, "--resume", "--fail-on", "regression", "--", *SHORT_COPY).status == 0


def test_a_file_filter_chooses_the_programs_that_start(command, suite):
    install("pr/bin/cub.slow", "false")
    assert command(*SUITE, "--file", "*.same", "--", *SHORT_COPY).status == 0
    assert verdicts(robustcmp.compare("out")) == [("cub.same.json", "SAME")]


def test_a_renamed_program_meets_its_old_self_on_resuming(command, suite):
    Path("pr/bin/cub.slow").rename("pr/bin/cub.slower")
    command(*SUITE, "--", *SHORT_COPY)
    assert len(robustcmp.compare("out").unmatched) == 2
    command(*SUITE, "--resume", "--rename", "cub.slow=cub.slower", "--", *SHORT_COPY)
    report = robustcmp.compare("out")
    assert (report.rows[1].file, report.unmatched, report.warnings) == ("cub.slower.json", (), ())


@pytest.mark.parametrize(("number", "broken"), [(1, 2), (2, 1)])
def test_a_crash_breaks_the_programs_rows_and_stops_no_other(
    command, suite, replay, monkeypatch, number, broken
):
    install("main/bin/cub.crash", replay())
    install("pr/bin/cub.crash", f'env REPLAY_FAULT="$FAULT" {replay("slow3")}')
    monkeypatch.setenv("FAULT", f"{number}:crash")
    status, _, err = command(*SUITE, "--", *COPIES)
    assert status == 1
    assert "error: cub.crash of the cmp side was ended by signal 11" in err
    report = robustcmp.compare("out")
    assert [row.file for row in report.rows if row.cmp.fault == "threw"] == (
        ["cub.crash.json"] * broken
    )
    assert verdicts(report)[-1] == ("cub.slow.json", "SLOW")
    monkeypatch.delenv("FAULT")
    assert command(*SUITE, "--resume", "--", *COPIES).status == 0
    assert verdicts(robustcmp.compare("out"))[1] == ("cub.crash.json", "SLOW")


def test_a_failure_of_the_reference_side_is_an_error_of_the_report(command, suite):
    install("main/bin/cub.same", "false")
    assert command(*SUITE, "--", *SHORT_COPY).status == 1
    report = robustcmp.compare("out")
    assert verdicts(report) == [("cub.slow.json", "SAME")]
    assert report.errors[0].startswith("cub.same: in round 1, the ref command failed with status 1")


def test_one_budget_covers_the_suite_and_resume_refuses_another_suite(command, suite):
    err = command(*SUITE, "--budget", "1ms", "--", *COPIES).err
    assert "1 row not settled after 1 round, when the budget was spent" in err
    assert "it ran `'bin/cub.*' -b copy" in command(*SUITE, "--resume", "--", *SHORT_COPY).err
    install("pr/bin/cub.new", "false")
    assert "pr/bin/cub.new is new" in command(*SUITE, "--resume", "--", *COPIES).err


def test_each_revision_builds_its_own_suite_and_a_command_launches_it(replay, monkeypatch):
    repositories.git(Path(), "init", "-q", "checkout")
    monkeypatch.chdir("checkout")
    for variant in "base", "slow3":
        Path("source").write_text(f'exec {replay(variant)} "$@"\n')
        repositories.git(Path(), "add", "source")
        repositories.git(Path(), "commit", "-qm", variant)
    report = robustcmp.run(
        "sh",
        programs="build/**/*.py",
        git=("HEAD~", "HEAD"),
        build="mkdir -p build/sub && cp source build/sub/copy.py",
        arguments=COPIES,
        out="../out",
    )
    assert verdicts(report) == [("sub/copy.json", "SAME"), ("sub/copy.json", "SLOW")]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--programs bin/*", 2, "either --ref-dir and --cmp-dir, or --git"),
        ("--command a --ref-dir main", 2, "need --programs"),
        ("--programs bin/* --ref-dir main --cmp-dir rp", 1, "rp: is not a folder"),
        ("--programs /bin/* --ref-dir main --cmp-dir pr", 1, "within each side's folder"),
        ("--programs bin/x* --ref-dir main --cmp-dir pr", 1, "no executable in main matches"),
    ],
)
def test_bad_options(command, suite, arguments, status, message):
    outcome = command("run", "--out", "out", *arguments.split())
    assert (outcome.status, message in outcome.err) == (status, True)


def test_a_manifest_cannot_lead_out_of_its_folder(command, suite):
    command(*SUITE, "--", *SHORT_COPY)
    path = Path("out/manifest.json")
    manifest = json.loads(path.read_text())
    manifest["programs"][0]["name"] = "a/../../../elsewhere"
    path.write_text(json.dumps(manifest))
    with pytest.raises(RobustcmpError, match=r"programs\[0\]\.name is wrong"):
        robustcmp.compare("out")


def test_a_small_budget_goes_to_alarms_and_then_to_the_rows_that_are_cheapest_to_settle():
    def row(title, seconds, rounds, status="AMBG"):
        return OpenRow(None, SimpleNamespace(status=status), title, {}, False, seconds, rounds)

    rows = [row("noisy", 1, 20), row("long", 9, 1), row("quick", 1, 2), row("alarm", 5, 1, "SLOW")]

    def chosen(seconds):
        return [one.title for one in choose_rows(rows, seconds)]

    assert chosen(float("inf")) == ["alarm", "quick", "long", "noisy"]
    assert chosen(7) == ["alarm", "quick"]
    assert chosen(2) == ["quick"]
    assert chosen(0.5) == []


def test_a_program_that_an_interrupted_run_never_reached_is_an_error(command, suite):
    command(*SUITE, "--", *SHORT_COPY)
    path = Path("out/manifest.json")
    manifest = json.loads(path.read_text())
    manifest["programs"][1]["runs"] = []
    path.write_text(json.dumps(manifest))
    status, _, err = command("compare", "out", "--fail-on", "regression")
    assert (status, "cub.slow: has not run yet" in err) == (1, True)


def test_a_stored_folder_of_version_3_opens_and_resumes(command):
    shutil.copytree(Path(__file__).parents[1] / "stored/run-3", "out")
    for path in "main/old.py", "pr/old.py", "pr/new.py":
        install(path, "false")
    report = robustcmp.compare("out")
    assert [(row.file, row.status, row.cmp.runs) for row in report.rows] == [
        ("old.json", "SLOW", 2)
    ]
    assert [(one.side, one.file) for one in report.unmatched] == [("cmp", "new.json")]

    def resume(key):
        suite = {"programs": "*.py", "ref_dir": "main", "cmp_dir": "pr"}
        return robustcmp.run(f"env KEY={key} sh", **suite, out="out", resume=True, trace=False)

    assert resume("sample").rows == report.rows
    with pytest.raises(RobustcmpError, match="had another value"):
        resume("other")
