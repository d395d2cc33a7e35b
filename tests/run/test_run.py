"""`robustcmp run`, with recordings replayed behind NVBench's command line."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from run_folders import COPIES, paired_runs, statuses

import robustcmp
from robustcmp import RobustcmpError

TESTS = Path(__file__).parents[1]
CHATTER = "while :; do echo still here; sleep 0.02; done"

pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.fixture(scope="module")
def whole_suite(replay, tmp_path_factory):
    out = tmp_path_factory.mktemp("whole")
    return out, robustcmp.run(
        replay(), replay("base", "--first", "8"), out=out, max_rounds=4, duet=False
    )


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def hung_processes(log):
    found = log.exists() and re.search(r"processes (\d+) (\d+)", log.read_text())
    return found and found.groups()


def have_ended(processes):
    def is_running(number):
        try:
            return Path(f"/proc/{number}/stat").read_text().rpartition(") ")[2][0] != "Z"
        except OSError:
            return False

    return not any(map(is_running, processes))


def test_unchanged_kernels_settle_and_noisy_rows_stay_open(whole_suite):
    _, report = whole_suite
    hosts = ("transfer", "thrust_reduce_sync", "api_latency")
    kernels = [row for row in report.rows if row.benchmark not in hosts and row.status != "????"]
    assert not any(row.status in ("FAST", "SLOW") for row in report.rows)
    assert sum(row.status == "SAME" for row in kernels) >= 0.9 * len(kernels)
    assert any(row.status == "AMBG" and row.cmp.runs == 4 for row in report.rows)
    assert "not settled after 4 rounds, the most allowed" in report.warnings[-1]


def test_later_rounds_run_the_open_rows_alone_and_in_balanced_order(whole_suite):
    out, report = whole_suite
    for number, one in enumerate(paired_runs(out), 1):
        assert list(one["seconds"]) == (["ref", "cmp"] if number % 2 else ["cmp", "ref"])
        sides = [out / f"round-{number:02}/{side}.json" for side in ("ref", "cmp")]
        ran = robustcmp.compare(*sides)
        assert not ran.unmatched
        assert {(row.benchmark, row.state) for row in ran.rows} == {
            (row.benchmark, row.state) for row in report.rows if row.cmp.runs >= number
        }


def test_a_moved_folder_gives_the_same_report(whole_suite):
    out, report = whole_suite
    shutil.copytree(out, "moved")
    assert robustcmp.compare("moved").to_json() == report.to_json()


def test_the_command_shows_progress_and_gates(command, slower):
    status, out, err = command(*slower, "--fail-on", "slow", "--html", "out/r.html", "--", *COPIES)
    assert status == 3
    assert re.search(r"round 2 of at most 20, cmp: 1 of 2 rows open, up to \d+:\d\d left", err)
    assert statuses() == [("SAME", 1), ("SLOW", 2)]
    assert command("compare", "out").out == out
    assert Path("out/r.html").exists()


def test_the_folder_keeps_the_runs_own_options(command, slower, recordings):
    runs = sorted(recordings.glob("h100-1/suite_a/base-0[0-3]/run.json"))
    assert command("calibrate", *runs, "-o", "noise.json").status == 0
    options = ["--margin", "9%", "--noise", "noise.json", "-b", "copy", "-a", "Elements{io}=2^26"]
    _, out, _ = command(*slower, *options, "--format", "json", "--", *COPIES)
    Path("noise.json").unlink()
    assert command("compare", "out", "--format", "json").out == out
    assert statuses() == [("SAME", 1)]
    (row,) = robustcmp.compare("out", margin=0.02).rows  # the default, but now asked for
    assert row.status == "SLOW"
    assert len(robustcmp.compare("out", benchmarks="copy").rows) == 2


@pytest.mark.parametrize(
    ("terms", "expected", "accepted"),
    [
        ("margin = 0.09", [("SAME", 1), ("SAME", 1)], 0),
        ("ignore = true", [("SAME", 1)], 0),
        ("accept = 0.08", [("SAME", 1), ("SLOW", 2)], 1),
    ],
)
def test_a_policy_applies_in_rounds_and_stays_with_the_folder(
    command, slower, terms, expected, accepted
):
    policy = f'[[policy]]\naxes = ["Elements{{io}}=2^26"]\nreason = "known"\n{terms}'
    Path("config.toml").write_text(f"version = 1\n{policy}\n")
    options = ["--config", "config.toml", "--fail-on", "slow"]
    assert command(*slower, *options, "--", *COPIES).status == 0
    assert statuses() == expected
    assert len(paired_runs()) == expected[-1][1]
    assert sum(row.accepted for row in robustcmp.compare("out").rows) == accepted


def test_each_side_is_narrowed_by_its_own_names(replay, recordings):
    for number in "00", "01":
        folder = shutil.copytree(recordings / f"h100-1/suite_a/slow3-{number}", f"new-{number}")
        path = Path(folder, "run.json")
        path.write_text(path.read_text().replace('"copy"', '"move"').replace("Elements{io}", "N"))
    cmp = [*shlex.split(replay())[:3], "new-*/run.json", "-b", "move", "-a", "N[pow2]=[20,26]"]
    names = {"copy": "move", "Elements{io}": "N"}
    report = robustcmp.run(
        f"{replay()} {shlex.join(COPIES)}", cmp, out="out", rename=names, trace=False
    )
    assert (statuses(), report.warnings) == ([("SAME", 1), ("SLOW", 2)], ())
    commands = paired_runs()[1]["commands"]
    assert [commands[side][-1] for side in ("ref", "cmp")] == [
        "Elements{io}[pow2]=[26]",
        "N[pow2]=[26]",
    ]


def test_a_settled_row_stays_as_it_was_when_it_is_rerun_with_open_ones(replay):
    def wrapped(variant):  # the -b is out of reach, so every round runs both states
        return ["sh", "-c", f'exec {replay(variant)} {shlex.join(COPIES)} "$@"', "sh"]

    report = robustcmp.run(wrapped("base"), wrapped("slow3"), out="out")
    assert statuses() == [("SAME", 1), ("SLOW", 2)]
    assert "every round ran in full" in report.warnings[0]


def test_states_that_look_alike_keep_their_own_rows(replay):
    twice = "-b copy -a Elements{io}[pow2]=[26,20] -b copy -a Elements{io}[pow2]=26"
    report = robustcmp.run(replay(), replay("slow3"), out="out", arguments=twice)
    assert [row.occurrence for row in report.rows] == [0, 0, 1]
    assert statuses() == [("SLOW", 2), ("SAME", 1), ("SLOW", 2)]


@pytest.mark.parametrize(
    ("limit", "cause", "more"),
    [
        (["--max-rounds", "1"], "the most allowed", ["--max-rounds", "5"]),
        (["--budget", "1ms"], "when the budget was spent", []),
    ],
)
def test_a_limit_stops_the_run_and_resume_goes_on(command, slower, limit, cause, more):
    status, _, err = command(*slower, *limit, "--", *COPIES)
    assert status == 0
    assert f"1 row not settled after 1 round, {cause}" in err
    assert command(*slower, "--resume", *more, "--", *COPIES).status == 0
    assert statuses() == [("SAME", 1), ("SLOW", 2)]


def test_the_budget_ends_a_program_that_overruns_it(command, slower, monkeypatch):
    command(*slower, "--max-rounds", "1", "--", *COPIES)
    monkeypatch.setenv("REPLAY_FAULT", "2:hang")
    limits = ["--max-rounds", "2", "--budget", "1ms"]
    status, _, err = command(*slower, "--resume", *limits, "--", *COPIES)
    assert (status, "when the budget was spent" in err) == (0, True)
    assert Path("out/round-02/cmp.log").exists()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("fail", "failed with status 7"),
        ("crash", "was ended by signal 11"),
        ("nothing", "wrote no result"),
        ("cut", "wrote no usable result"),
    ],
)
def test_a_failing_program_loses_no_finished_run(command, slower, monkeypatch, fault, cause):
    monkeypatch.setenv("REPLAY_FAULT", f"2ref:{fault}")
    status, out, err = command(*slower, "--", *COPIES)
    assert (status, out) == (1, "")
    assert f"error: the ref command {cause}" in err
    assert err.endswith(f"out/round-02/ref.log ends:\n  | about to {fault}\n")
    assert statuses() == [("SAME", 1), ("SLOW", 1)]
    monkeypatch.delenv("REPLAY_FAULT")
    status, _, err = command(*slower, "--resume", "--", *COPIES)
    assert (status, re.findall(r"round (\d) of at most 20, (...)", err)) == (0, [("2", "ref")])
    assert fault in Path("out/round-02/unfinished-1/ref.log").read_text()


@pytest.mark.parametrize(("number", "status"), [(1, "????"), (2, "SLOW")])
def test_a_benchmark_that_throws_is_named(command, slower, monkeypatch, number, status):
    monkeypatch.setenv("REPLAY_FAULT", f"{number}cmp:throw")
    err = command(*slower, "--", *COPIES).err
    report = robustcmp.compare("out")
    assert report.rows[1].status == status
    assert report.warnings == (
        "the cmp command threw an error in 1 state, such as copy Device=0 Elements{io}=2^26 "
        f"in round {number}: out of bounds",
    )
    assert f"warning: {report.warnings[0]}" in err
    assert not robustcmp.compare("out", axes="Elements{io}=2^20").warnings


def test_states_that_the_noise_profile_lacks_are_named(command, slower, examples):
    runs = examples / "ref/run.json", examples / "cmp/run.json"
    assert command("calibrate", *runs, "-o", "noise.json").status == 0
    err = command(*slower, "--noise", "noise.json", "--max-rounds", "1", "--", *COPIES).err
    assert "profile lacks 1 state, such as copy Device=0 Elements{io}=2^20;" in err


@pytest.fixture
def hurry_after(monkeypatch):
    """Time stands still for the watchdog until a log holds this text, and then races."""

    def install(log, text):
        now = 0.0

        def monotonic():
            nonlocal now
            now += 100 * (Path(log).exists() and text in Path(log).read_text())
            return now

        monkeypatch.setattr(
            "robustcmp.support.process.time", SimpleNamespace(sleep=time.sleep, monotonic=monotonic)
        )

    return install


@pytest.mark.parametrize("launcher", ["", "timeout 100 "])
def test_a_hung_program_is_ended_with_its_children(replay, hurry_after, launcher):
    hurry_after("out/round-01/ref.log", "processes")
    with pytest.raises(RobustcmpError, match=r"(?s)ref command hangs.*about to hang"):
        robustcmp.run(launcher + replay("base", "--fault", "1:hang"), out="out", hang_after=50)
    wait_for(lambda: have_ended(hung_processes(Path("out/round-01/ref.log"))))


def test_a_stuck_program_that_keeps_printing_is_ended(hurry_after):
    hurry_after("out/round-01/ref.log", "still here")
    with pytest.raises(RobustcmpError, match=r"(?s)ref command hangs: it wrote no.*still here"):
        robustcmp.run(["sh", "-c", CHATTER], out="out", hang_after=50)


def test_a_crash_of_the_compare_side_is_reported_as_broken_rows(command, slower, monkeypatch):
    monkeypatch.setenv("REPLAY_FAULT", "1cmp:crash")
    status, out, err = command(*slower, "--format", "json", "--", *COPIES)
    assert (status, "the cmp command was ended by signal 11" in err) == (1, True)
    assert [row["cmp"]["fault"] for row in json.loads(out)["rows"]] == ["threw"] * 2
    status, out, _ = command(*slower, "--resume", "--fail-on", "broken", "--", *COPIES)
    assert (status, out.startswith("Broken")) == (3, True)


@pytest.mark.parametrize("fault", ["vanish", "rename"])
def test_a_state_that_later_rounds_lack_is_named_and_dropped(command, slower, monkeypatch, fault):
    monkeypatch.setenv("REPLAY_FAULT", f"[2-9]cmp:{fault}")
    err = command(*slower, "--", *COPIES).err
    assert "lacked 1 open state, such as copy Device=0 Elements{io}=2^26 in round 2" in err
    assert len(paired_runs()) == 3
    assert "Given up: later rounds lack this state" in robustcmp.compare("out").rows[1].message


def test_a_disturbed_round_is_named_and_hides_no_regression(command, slower, monkeypatch):
    monkeypatch.setenv("REPLAY_FAULT", "2ref:disturb")
    status, _, err = command(*slower, "--fail-on", "regression", "--", *COPIES)
    assert (status, "warning: round 2 was disturbed" in err) == (3, True)
    assert robustcmp.compare("out").rows[1].change == pytest.approx(0.03, abs=0.005)


def test_a_round_on_another_gpu_model_is_refused(command, slower, monkeypatch):
    monkeypatch.setenv("REPLAY_FAULT", "2:move")
    status, _, err = command(*slower, "--", *COPIES)
    assert (status, "ran on NVIDIA A100, but round 1 on" in err) == (1, True)
    monkeypatch.delenv("REPLAY_FAULT")
    assert command(*slower, "--resume", "--", *COPIES).status == 0
    assert statuses() == [("SAME", 1), ("SLOW", 2)]


def test_a_stored_round_from_another_gpu_model_is_left_out():
    shutil.copytree(TESTS / "stored/run-1", "out")
    for path in Path("out/round-02").glob("*.json"):
        result = json.loads(path.read_text())
        result["devices"][0]["name"] = "NVIDIA A100"
        path.write_text(json.dumps(result))
    assert statuses() == [("SLOW", 1)]
    assert robustcmp.compare("out").warnings[0].endswith("that round is left out")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_run_leaves_no_child_and_resumes(command, slower, ending):
    process = subprocess.Popen(
        [sys.executable, "-m", "robustcmp", *slower, "--", *COPIES],
        env=os.environ | {"REPLAY_FAULT": "2ref:hang"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        log = Path("out/round-02/ref.log")
        children = wait_for(lambda: hung_processes(log) or process.poll() is not None)
        assert process.poll() is None
        assert "another run is using it" in command(*slower, "--resume", "--", *COPIES).err
    finally:
        process.send_signal(ending)
    assert process.wait() == {signal.SIGINT: 130, signal.SIGKILL: -9}[ending]
    wait_for(lambda: have_ended(children))
    assert command(*slower, "--resume", "--", *COPIES).err.count("robustcmp: run:") == 1
    assert statuses() == [("SAME", 1), ("SLOW", 2)]


def test_a_run_is_never_overwritten_or_mixed_with_another(replay):
    program = Path("bench")
    program.write_text(f'#!/bin/sh\nexec {replay()} "$@"\n')
    program.chmod(0o755)

    def refusal(arguments=COPIES, resume=True):
        with pytest.raises(RobustcmpError) as caught:
            robustcmp.run(program, arguments=arguments, out="out", resume=resume)
        return str(caught.value)

    robustcmp.run(program, arguments=COPIES, out="out", resume=True)
    before = Path("out/manifest.json").read_text()
    assert "add --resume" in refusal(resume=False)
    assert "the ref command was `./bench -b copy -a" in refusal(["-b", "scan"])
    program.write_text(program.read_text() + "# rebuilt\n")
    assert "./bench has changed" in refusal()
    assert Path("out/manifest.json").read_text() == before


def test_a_program_that_is_rebuilt_meanwhile_stops_the_run(replay):
    program = Path("bench")
    program.write_text(f'#!/bin/sh\necho "# rebuilt" >> "$0"\nexec {replay()} "$@"\n')
    program.chmod(0o755)
    with pytest.raises(RobustcmpError, match="was changed during the run"):
        robustcmp.run(program, arguments=COPIES, out="out")


def test_a_mistyped_command_can_be_mended_in_the_same_folder(command, slower):
    status, _, err = command(*slower, "--cmp-command", "biuld/bench", "--", *COPIES)
    assert status == 1
    assert "the cmp command cannot be started: biuld/bench: No such file" in err
    assert command(*slower, "--", *COPIES).status == 0


@pytest.mark.parametrize("typo", ["-b cpoy", "-a Elements{io}=3", "--reference-devices 7"])
def test_a_mistyped_option_is_not_kept_in_the_folder(command, slower, typo):
    def attempt(*options):
        return command(*slower, "--resume", "--max-rounds", "1", *options, "--", *COPIES).status

    assert attempt(*typo.split()) == 1
    assert len(statuses()) == 2
    assert attempt("-a", "Elements{io}=2^26") == 0
    assert attempt(*typo.split()) == 1
    assert statuses() == [("SLOW", 1)]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--ref-command a", 2, "give --ref-command and --cmp-command"),
        ("--command a --build make", 2, "--build needs --git"),
        ("--command a -o out/manifest.json", 2, "would overwrite the run"),
        ("--command a -o out/x/../manifest.json", 2, "would overwrite the run"),
        ("--command a --html out/round-01/ref.log", 2, "would overwrite the run"),
        ("--command a --budget 10", 2, "a time with its unit"),
        ("--command a --max-rounds 51", 1, "1 to 50"),
        ("--command a --rule nvbench", 1, "robustcmp run"),
        ("--command ''", 1, "a command is empty"),
        ("""--command "a 'b" """, 1, "No closing quotation"),
        ("--command 'cd a && b'", 1, "no shell reads a command"),
        ("--command 'SCALE=2 a'", 1, "env NAME=VALUE"),
        ("--command a -- --json x", 1, "leave out --json"),
    ],
)
def test_bad_options(command, arguments, status, message):
    outcome = command("run", "--out", "out", *shlex.split(arguments))
    assert outcome.status == status
    assert message in outcome.err


def test_a_folder_of_other_results_is_refused():
    Path("reduce.json").write_text("{}")
    with pytest.raises(RobustcmpError, match=r"holds reduce\.json, but no run"):
        robustcmp.run("true", out=".")


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], text=True)


@pytest.fixture
def checkout(replay, monkeypatch):
    """Two commits, each with the source of a program in bench/, and an uncommitted edit."""
    git("init", "-q", "checkout")
    Path("checkout/bench").mkdir()
    monkeypatch.chdir("checkout/bench")
    for variant in "base", "slow3":
        Path("source").write_text(f'#!/bin/sh\nexec {replay(variant)} "$@"\n')
        git("add", "source")
        git("commit", "-qm", variant)
    Path("source").write_text("unfinished work")

    def picture():
        listings = ("status", "-sb", "-uno"), ("worktree", "list"), ("reflog",), ("diff",)
        return [git(*listing) for listing in listings], sorted(Path().iterdir())

    before = picture()
    yield
    assert picture() == before


def test_git_builds_each_revision_apart_from_the_checkout(command, checkout, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_INDEX_FILE", str(Path("../.git/index").resolve()))  # as in a hook
    build = "cp source program && chmod +x program"
    start = ["run", "--build", build, "--command", "./program", "--out", tmp_path / "out"]
    status, _, err = command(*start, "--git", "HEAD~", "HEAD", "--", *COPIES)
    assert (status, "uncommitted changes" in err) == (0, True)
    assert statuses(tmp_path / "out") == [("SAME", 1), ("SLOW", 2)]
    assert not list(tmp_path.glob("out/worktree-*"))
    err = command(*start, "--resume", "--git", "HEAD", "HEAD", "--", *COPIES).err
    assert "cannot be resumed, as it measured the commits" in err


def test_git_warns_of_a_program_that_is_the_checkouts_own(checkout, tmp_path, replay):
    program = Path("../bench.sh").resolve()
    program.write_text(f'#!/bin/sh\nexec {replay()} "$@"\n')
    program.chmod(0o755)
    report = robustcmp.run(program, arguments=COPIES, git=("HEAD~", "HEAD"), out=tmp_path / "out")
    assert report.warnings[0].startswith(f"{program} is your checkout's file")


def test_resuming_a_finished_run_removes_the_worktrees_that_a_kill_left(checkout, tmp_path):
    options = {"arguments": COPIES, "git": ("HEAD~", "HEAD"), "out": tmp_path / "out"}
    report = robustcmp.run("sh source", **options)
    git("worktree", "add", "-q", "--detach", tmp_path / "out/worktree-ref")
    assert robustcmp.run("sh source", resume=True, **options) == report
    assert not list(tmp_path.glob("out/worktree-*"))


def test_git_faults_are_named(checkout, tmp_path):
    with pytest.raises(RobustcmpError, match="holds only what git tracks and --build makes"):
        robustcmp.run("build/bench", git=("HEAD~", "HEAD"), out=tmp_path / "out")
    with pytest.raises(RobustcmpError, match="git knows no commit 'mian'"):
        robustcmp.run("a", git=("mian", "HEAD"), out=tmp_path / "out")
    with pytest.raises(RobustcmpError, match=r"(?s)ref build failed with status 2.*no compiler"):
        build = "echo no compiler; exit 2"
        robustcmp.run("a", git=("HEAD~", "HEAD"), build=build, out=tmp_path / "out")


def test_a_stuck_build_is_ended(checkout, tmp_path, hurry_after):
    hurry_after(tmp_path / "out/build-ref.log", "still here")
    options = {"git": ("HEAD~", "HEAD"), "out": tmp_path / "out", "hang_after": 50}
    with pytest.raises(RobustcmpError, match="ref build hangs: it wrote no file"):
        robustcmp.run("a", build=CHATTER, **options)


def test_one_commit_on_both_sides_gets_a_warning(checkout, tmp_path):
    options = {"arguments": COPIES, "max_rounds": 1, "out": tmp_path / "out"}
    report = robustcmp.run("sh source", git=("HEAD", "HEAD"), **options)
    assert any(warning.endswith("is compared with itself") for warning in report.warnings)


def test_a_folder_of_version_1_resumes(command, slower):
    command(*slower, "--max-rounds", "1", "--", *COPIES)
    path, sample = Path("out/manifest.json"), TESTS / "stored/run-1/manifest.json"
    new, old = json.loads(path.read_text()), json.loads(sample.read_text())
    old["recipe"] = {key: new["recipe"][key] for key in old["recipe"]}
    old["rounds"] = [{key: run[key] for key in old["rounds"][0]} for run in paired_runs()]
    old["settings"]["margin"] = 0.02
    path.write_text(json.dumps(old))
    assert command(*slower, "--resume", "--", *COPIES).status == 0
    assert statuses() == [("SAME", 1), ("SLOW", 2)]
    assert json.loads(path.read_text())["version"] == 3


def test_a_stored_folder_of_version_1_opens():
    report = robustcmp.compare(TESTS / "stored/run-1")
    assert [(row.file, row.status, row.cmp.runs) for row in report.rows] == [
        ("view.json", "SLOW", 2)
    ]
    assert report.settings.margin == 0.01


def test_a_stored_folder_of_version_2_opens():
    report = robustcmp.compare(TESTS / "stored/run-2")
    assert [(row.file, row.status, row.schedule, row.cmp.runs) for row in report.rows] == [
        ("calls.json", "SAME", "duet", 2)
    ]
    assert [(one.side, one.file) for one in report.unmatched] == [("ref", "gone.json")]
    assert report.settings.margin == 0.03


def test_rounds_allow_for_two_cards_when_told_so(replay):
    robustcmp.run(replay(), replay("slow3"), arguments=COPIES, out="out")
    _, one_card = robustcmp.compare("out").rows
    _, two_cards = robustcmp.compare("out", different_machines=True).rows
    assert (one_card.status, two_cards.status) == ("SLOW", "AMBG")
    assert two_cards.change == one_card.change and two_cards.change_low < 0 < one_card.change_low
    assert "two machines differ" in two_cards.message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "upgrade it"),
        ({"rounds": []}, "holds no finished round"),
        ({"rounds": [{}]}, "is a damaged run folder"),
        ({"max_rounds": 0}, "is a damaged run folder"),
        ({"filters": None}, "is a damaged run folder"),
        ({"recipe": {"commands": None}}, "is a damaged run folder"),
    ],
)
def test_a_folder_that_cannot_be_judged_says_why(change, message):
    path = Path(shutil.copytree(TESTS / "stored/run-1", "out"), "manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(RobustcmpError, match=message):
        robustcmp.compare("out")
