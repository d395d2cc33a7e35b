"""`robustcmp bisect` in real repositories, whose program copies the result that its build chose."""

import json
import shutil
from inspect import signature
from pathlib import Path

import pytest
from builders import State, samples, write_result
from reports import HOSTILE, Page
from repositories import commit, git

import robustcmp
from robustcmp import RobustcmpError
from robustcmp.bisect.commits import first_parents, likely_reverts
from robustcmp.bisect.document import document_of
from robustcmp.output.document import Medium

# The program's last argument is the result's path. The first word of a commit names its result.
PROGRAM = 'for last; do :; done; exec cp "results/$(cat built).json" "$last"\n'
BUILD = "! grep broken file && cut -d' ' -f1 file > built"
SEARCH = ("--build", BUILD, "--command", "sh bench.sh", "--out", "search")
TIMES = {
    "fast": (100e-6, 200e-6),
    "slow": (110e-6, 200e-6),
    "slower": (110e-6, 240e-6),
    "quick": (90e-6, 200e-6),
    "mixed": (90e-6, 240e-6),
}


def make_history(folder, *subjects):
    """The hashes of one commit for each subject, which is also the content of its `file`."""
    git(folder, "init", "-b", "main")
    (folder / "bench.sh").write_text(PROGRAM)
    for name, times in TIMES.items():
        states = (
            State(samples(time), benchmark=benchmark)
            for benchmark, time in zip(("sum", "scan"), times, strict=True)
        )
        write_result(folder / f"results/{name}.json", *states, sidecars=False)
    return [commit(folder, subject) for subject in subjects]


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *subjects: make_history(tmp_path, *subjects)


def bisect(good, bad, **options):
    return robustcmp.bisect(
        good, bad, "sh bench.sh", **{"build": BUILD, "out": "search", **options}
    )


def test_the_command_names_the_commit_past_those_that_do_not_build_or_run(history, command):
    subjects = "fast 0", "crash 1", "fast 2", "slow broken", "fast 4", "slow 5", "slow 6"
    commits = history(*subjects)
    config = Path(".git/config").read_bytes()

    status, out, err = command("bisect", commits[0], "main", *SEARCH, "--format", "json")

    found = json.loads(out)
    (culprit,) = found["culprits"]
    assert (status, culprit["commit"], culprit["subject"]) == (0, commits[5], "slow 5")
    (finding,) = culprit["findings"]
    assert finding["kind"] == "slower" and "sum" in finding["text"]
    assert [culprit["rows"][at]["change"] for at in finding["rows"]] == [pytest.approx(0.1)]
    assert [one["commit"] for one in found["skipped"]] == [commits[1], commits[3]]
    assert "build" in found["skipped"][1]["reason"] and f"skipping {commits[3][:12]}" in err
    assert [row.status for row in robustcmp.compare(culprit["folder"]).rows] == ["SLOW", "SAME"]
    assert Path(".git/config").read_bytes() == config
    assert len(git(".", "worktree", "list").splitlines()) == 1

    status, out, err = command("bisect", commits[0], "main", *SEARCH, "--resume")
    assert out.startswith(f"Found 1 culprit: {commits[5][:12]} (slow 5).")
    assert "building" not in err and "round" not in err


def test_two_culprits_are_found_with_incremental_builds(history, tmp_path):
    commits = history("fast 0", "slow 1", "slow 2", "slower 3")
    log = tmp_path / "fresh-builds"
    found = bisect(commits[0], "HEAD", build=f"test -e built || echo >> {log}; {BUILD}")
    assert [(one.commit, [row.benchmark for row in one.rows]) for one in found.culprits] == [
        (commits[1], ["sum"]),
        (commits[3], ["scan"]),
    ]
    assert log.read_text().count("\n") == 2 < found.builds


def test_a_renamed_benchmark_is_followed_to_before_its_renaming(history):
    commits = history("fast 0", "slow 1", "slow 2")
    result = Path("results/slow.json")
    result.write_text(result.read_text().replace('"sum"', '"total"'))
    commit(Path.cwd(), "slow renamed")
    (culprit,) = bisect(commits[0], "HEAD", rename="sum=total").culprits
    assert (culprit.commit, [row.benchmark for row in culprit.rows]) == (commits[1], ["total"])


def test_the_function_takes_the_options_of_run():
    own, of_run = (set(signature(one).parameters) for one in (robustcmp.bisect, robustcmp.run))
    of_two_sides = {"ref_command", "cmp_command", "ref_dir", "cmp_dir", "different_machines"}
    assert of_run - own == {"git", *of_two_sides}


@pytest.mark.parametrize(("name", "start"), [("bisect-1", ""), ("bisect-2", "env KEY=sample")])
def test_a_stored_search_resumes_without_building(tmp_path, monkeypatch, name, start):
    stored = Path(__file__).parents[1] / "stored"
    git(tmp_path, "clone", stored / "bisect-1.bundle", "clone")
    monkeypatch.chdir(tmp_path / "clone")
    out = shutil.copytree(stored / name, "search")
    found = robustcmp.bisect(
        "HEAD~3", "HEAD", f"{start} sh bench.sh", build=BUILD, out=out, resume=True
    )
    assert [one.subject for one in (*found.culprits, *found.skipped)] == ["slow 3", "fast broken"]
    assert found.builds == json.loads((stored / name / "bisect.json").read_text())["builds"]


def test_no_commit_is_named_if_the_ends_agree(history):
    commits = history("fast 0", "slow 1", "fast 2")
    found = bisect(commits[0], "HEAD")
    assert (found.culprits, found.ranges, found.builds) == ((), (), 2)
    assert found.headline.startswith("No commit named: no time clearly changed")
    assert document_of(found).tone == "AMBG"


def test_a_broken_commit_beside_the_change_leaves_a_range(history):
    commits = history("fast 0", "slow broken", "slow 2")
    found = bisect(commits[0], "HEAD")
    (within,) = found.ranges
    assert ([one.commit for one in within.commits], within.cause) == (commits[1:], "skipped")
    assert not found.culprits
    assert f"Within {commits[0][:12]}..{commits[2][:12]}, 2 commits" in found.render()
    assert max(map(len, "".join(document_of(found).render(Medium(40))).splitlines())) <= 40


def test_a_search_out_of_budget_resumes_with_its_options(history):
    commits = history("fast 0", "slow 1", "slower 2")
    first = bisect(commits[0], "HEAD", budget=1e-6, margin=0.15)
    assert not first.is_finished and "the budget ran out" in first.headline
    with pytest.raises(RobustcmpError, match="holds a search; add --resume"):
        bisect(commits[0], "HEAD")
    with pytest.raises(RobustcmpError, match=f"as it searched from {commits[0][:12]}"):
        bisect(commits[1], "HEAD", resume=True)

    found = bisect(commits[0], "HEAD", resume=True)

    assert found.is_finished and [one.commit for one in found.culprits] == [commits[2]]


def test_an_end_that_does_not_build_is_an_error_that_can_be_mended(history, command):
    commits = history("fast 0", "fast 1", "slow broken")
    status, out, err = command("bisect", commits[0], "HEAD", *SEARCH)
    assert (status, out) == (1, "")
    assert f"the build of {commits[2][:12]} failed with status 1" in err
    assert "  | slow broken" in err
    assert command("bisect", commits[0], "HEAD~", *SEARCH).status == 0


def test_a_failure_of_the_kept_build_blames_no_commit(history, tmp_path):
    commits = history("fast 0", "fast 1", "slow 2")
    build = f"{BUILD}; ! grep 'fast 1' file || rm ../worktree-a/built"
    with pytest.raises(RobustcmpError, match="the ref command failed"):
        bisect(commits[0], "HEAD", build=build)
    assert json.loads((tmp_path / "search/bisect.json").read_text())["skipped"] == {}


def test_a_subject_stays_text_in_the_summary(history, command, monkeypatch, tmp_path):
    subject = "slow " + " ".join(HOSTILE[5:9])
    commits = history("fast 0", subject)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary.md"))

    assert command("bisect", commits[0], "HEAD", *SEARCH, "--github-summary").status == 0

    page = Page(summary.read_text())
    assert "</details><script>" in page.text and "table" in page.tags
    assert not {"script", "img", "a"} & set(page.tags)


def test_only_first_parents_are_searched(history):
    root, main = history("fast 0", "fast 1")
    git(".", "checkout", "-b", "side", root)
    git(".", "commit", "--allow-empty", "-m", "aside")
    git(".", "checkout", "main")
    git(".", "merge", "side", "-m", "merge")

    commits, warnings = first_parents(root, "main")
    assert [(one.subject, one.is_merge) for one in commits] == [
        ("fast 0", False),
        ("fast 1", False),
        ("merge", True),
    ]
    assert not warnings
    commits, warnings = first_parents("main^1", "main^2")
    assert [one.subject for one in commits] == ["fast 0", "aside"]
    assert "is on another branch" in warnings[0]
    with pytest.raises(RobustcmpError, match="are the same commit"):
        first_parents("HEAD~", main)
    with pytest.raises(RobustcmpError, match="give the older commit first"):
        first_parents("main", root)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--out", "search"), "give --command or --programs"),
        ((*SEARCH, "-o", "search/bisect.json"), "would overwrite the search"),
        ((*SEARCH, "--out", "results"), "but no search; choose a new folder"),
        ((*SEARCH, "--rule", "legacy"), "robustcmp bisect"),
    ],
)
def test_bad_usage_builds_nothing(history, command, arguments, message):
    history("fast 0", "slow 1")
    status, _, err = command("bisect", "HEAD~", "HEAD", *arguments)
    assert status and message in err and "building" not in err


def test_the_values_of_variables_stay_out_of_the_folder(history, command):
    commits = history("fast 0", "fast broken", "slow 2")
    secret = "hunter2-t0ken"
    options = ["--build", f"set -x; TOKEN={secret}; {BUILD}", "--out", "search", "--resume"]

    def search(key):
        return command(
            "bisect", commits[0], "HEAD", "--command", f"env K={key} sh bench.sh", *options
        )

    status, out, err = search(secret)
    written = [path.read_text() for path in Path("search").rglob("*") if path.is_file()]
    assert (status, secret in "".join([out, err, *written])) == (0, False)
    assert "had another value" in search("other").err
    assert search(secret).status == 0


def edit(subject, **files):
    for name, content in files.items():
        Path(name).write_text(content)
    git(".", "add", *files)
    git(".", "commit", "-m", subject)


def test_a_reverted_commit_is_not_named(history):
    (start,) = history("fast")
    for number in range(1, 10):
        if number == 5:
            git(".", "revert", "--no-edit", "HEAD~2")
        else:
            edit(f"c{number}", **{"file": "slow"} if number in (2, 8) else {"notes": f"{number}"})

    found = bisect(start, "HEAD")

    assert ([one.subject for one in found.culprits], found.ranges) == (["c8"], ())
    assert "(c2), and went with" in found.warnings[-1]


def test_only_commits_that_take_a_change_back_are_checked(history):
    (start,) = history("fast")
    edit("1", kernel="int block = 256;\nint items = 4;\n", table="\0one")
    edit("2", kernel="int block = 128;\nint items = 4;\nvoid helper();\n")
    edit("3", kernel="int block = 128;\nint items = 8;\nvoid helper();\n")
    edit("4", table="\0two")
    edit("5", kernel="int block = 256;\nint items = 8;\nvoid helper();\n", notes="And more.")
    edit("6", table="\0one")
    edit("7", notes="Done.")
    commits, _ = first_parents(start, "HEAD")
    found = [likely_reverts(commits, after - 1, after) for after in (2, 3, 4)]
    assert found == [[5], [], [6]]


def test_a_commit_that_made_things_faster_is_listed_but_not_blamed(history):
    commits = history("slower 0", "fast 1", "slow 2")
    found = bisect(commits[0], "HEAD~", out="only")
    assert found.headline == f"Found 1 speedup: {commits[1][:12]} (fast 1)."
    assert "culprit" not in found.render()

    commits += [commit(Path.cwd(), subject) for subject in ("fast 3", "quick 4", "mixed 5")]
    found = bisect(commits[3], "HEAD")
    assert [one.is_speedup for one in found.culprits] == [True, False]
    assert found.headline == (
        f"Found 1 culprit: {commits[5][:12]} (mixed 5); and 1 speedup: {commits[4][:12]} (quick 4)."
    )


@pytest.mark.parametrize("where", ["build", "program"])
def test_resume_tries_a_skipped_commit_again(history, tmp_path, where):
    commits = history("fast 0", "slow 1", "slow 2")
    (full := tmp_path / "disk-is-full").touch()
    failure = "exit 1" if where == "build" else "echo nothing > built"
    build = f"{BUILD}; if test -e {full} && grep 'slow 1' file; then {failure}; fi"
    assert len(bisect(commits[0], "HEAD", build=build).skipped) == 1
    again = bisect(commits[0], "HEAD", build=build, resume=True)
    assert (len(again.skipped), len(again.ranges)) == (1, 1)
    full.unlink()

    found = bisect(commits[0], "HEAD", build=build, resume=True)

    assert ([one.commit for one in found.culprits], found.skipped) == ([commits[1]], ())


def test_a_commit_whose_loss_other_code_mended_is_not_named(history):
    (start,) = history("fast")
    for number in range(1, 10):
        name = f"c{number}"
        edit(name, **{name: {2: "slow", 5: "fast", 8: "slow"}.get(number, "")})

    found = bisect(start, "HEAD", build="grep -h . file c? | tail -1 > built")

    assert ([one.subject for one in found.culprits], found.ranges) == (["c8"], ())
