"""`robustcmp note`, and the files that it leaves."""

import json
import shutil
from pathlib import Path

import duckdb
import pandas
import pytest
from nights import flat, make_store, write_night
from repositories import commit, git

from robustcmp import RobustcmpError, history, note, record
from robustcmp.history.gathering import gather
from robustcmp.model.measurements import AxisValue


@pytest.fixture
def store(tmp_path):
    return make_store(tmp_path, flat(nights=4), machines=["a", "b", "a", "b"])


@pytest.mark.parametrize("point", ["n2", "c0ffee02", "C0FFEE02" + "0" * 32, "2026-01-03"])
def test_a_point_is_given_by_its_label_its_commit_or_its_day(store, point):
    assert note(store, point, "driver 580").point.label == "n2"
    assert [(one.label, one.text, one.accept) for one in gather([store]).notes] == [
        ("n2", "driver 580", False)
    ]


def test_git_names_a_commit_and_one_between_two_nights_gets_its_neighbours(tmp_path, monkeypatch):
    commits = [commit(tmp_path / "repository", str(number)) for number in range(3)]
    monkeypatch.chdir(tmp_path / "repository")
    for night, own in enumerate((commits[0], commits[2], commits[2])):
        record(write_night(Path("a.json"), [1 + night]), "perf", label=f"n{night}", commit=own)
    assert note("perf", "HEAD", "first of two").point.label == "n1"
    with pytest.raises(RobustcmpError, match="comes after 'n0', and the next is 'n1'"):
        note("perf", commits[1], "between")


def test_filters_choose_the_series(store, command):
    done = command("note", store, "n1", "checks", "--accept", "-b", "s*", "-a", "N=1..2")
    assert (done.status, done.err) == (0, "")
    assert done.out.startswith("Accepted the changes of 2 states up to n1, in ")
    (stored,) = gather([store]).notes
    covered = [stored.covers("run.json", "sum", [AxisValue("N", n, str(n))]) for n in range(4)]
    assert (stored.accept, covered) == (True, [False, True, True, False])


@pytest.mark.parametrize(
    ("point", "text", "options", "cause"),
    [
        ("n9", "x", {}, "no point with the label, commit or day 'n9'; its points go from 'n0'"),
        ("c0ffee", "x", {}, "starts both"),
        ("", "x", {}, "point must be text"),
        ("n1", " ", {}, "text must be text"),
        ("n1", "x" * 1001, {}, "at most 1,000 characters"),
        ("n1", "x", {"benchmarks": "sun"}, "no benchmark is named 'sun'; did you mean 'sum'"),
        ("n1", "x", {"files": "other.json"}, "no file matches"),
        ("n1", "x", {"machine": "c"}, "no point of the machine 'c'; it has b, a"),
        ("n1", "x", {"machine": "a"}, "no point with the label"),
        ("n1", "x", {"accept": "no"}, "accept must be True or False"),
    ],
)
def test_a_slip_writes_nothing(store, point, text, options, cause):
    with pytest.raises(RobustcmpError, match=cause):
        note(store, point, text, **options)
    assert not (store / "_notes").exists()


def test_notes_of_two_branches_merge_and_a_repeated_one_counts_once(store):
    commit(store.parent / "repository", "start")
    perf = shutil.copytree(store, store.parent / "repository/perf")
    git(perf, "add", ".")
    git(perf, "commit", "-m", "nights")
    for branch, label in ("x", "n3"), ("y", "n1"):
        git(perf, "switch", "-c", branch, "main")
        assert [note(perf, "n2", "both").is_new for _ in range(2)] == [True, False]
        note(perf, label, branch)
        git(perf, "add", ".")
        git(perf, "commit", "-m", branch)
    git(perf, "merge", "--no-edit", "x")
    assert [one.text for one in gather([perf]).notes] == ["y", "both", "x"]


def test_other_readers_of_a_store_pass_over_its_notes(store):
    note(store, "n1", "driver 580")
    assert len(pandas.read_parquet(store)) == len(duckdb.sql(f"from '{store}/*.parquet'")) == 32


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_note_that_was_edited_on_windows_still_counts(store, encoding):
    path = Path(note(store, "n1", "before").location)
    path.write_text(path.read_text().replace("before", "µs"), encoding, newline="\r\n")
    assert [one.text for one in gather([store]).notes] == ["µs"]


def test_a_bad_note_is_named_and_stops_no_other(store):
    note(store, "n0", "sound")
    path = Path(note(store, "n1", "x").location)
    sound = json.loads(path.read_text())
    for content, cause in (
        ("{", "is a damaged note"),
        ("[" * 100_000, "is a damaged note"),
        (json.dumps(sound | {"axes": ["N"]}), "is a damaged note"),
        (json.dumps(sound | {"accept": "yes"}), "is a damaged note: accept is wrong"),
        (json.dumps(sound | {"version": 2}), "upgrade it"),
        (json.dumps(sound | {"label": "gone"}), "is a note on 'gone', which the store lacks"),
    ):
        path.write_text(content)
        found = history(store)
        (problem,) = found.errors + found.warnings
        assert problem.startswith(f"{path}: ") and cause in problem
        assert [one.text for one in gather([store]).notes] == ["sound"]
