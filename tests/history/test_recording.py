"""Which point results go to, and which series: different code or programs are never mixed."""

import json
import os
import shutil
from datetime import UTC, date, datetime, timedelta
from itertools import count
from pathlib import Path

import pytest
from nights import write_night
from other_formats import google_benchmark, pytest_benchmark, pytest_case, repetition, write
from repositories import commit, git

from robustcmp import RobustcmpError, compare, history, record
from robustcmp.history import record_api

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(autouse=True)
def outside_any_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    head = commit(tmp_path / "repository", "one")
    monkeypatch.chdir(tmp_path / "repository")
    return head


def google(path, nanoseconds=100, name="BM_a", **context):
    return write(Path(path), google_benchmark(repetition(name, nanoseconds), **context))


def nvbench(path, time, program="bench"):
    path = write_night(Path(path), [time])
    path.write_text(path.read_text().replace('"bench"', json.dumps(program)))
    return path


def values(store="store"):
    return {one.file: one.values.round(2).tolist() for one in history(store).series}


@pytest.mark.parametrize("key", ["commit", "git_commit", "GIT_COMMIT_HASH"])
def test_the_date_and_the_commit_come_from_the_result(checkout, key):
    result = google("a.json", date="2026-03-14T04:00:00+02:00", **{key: "ABCDEF12"})
    point = record(result, "store").point
    assert (point.label, point.commit) == ("2026-03-14 ABCDEF12", "ABCDEF12")
    assert point.date == datetime(2026, 3, 14, 2, tzinfo=UTC)


def test_an_old_result_is_not_of_a_commit_that_was_made_later(checkout, noon):
    assert record(google("a.json", date="2020-01-01T00:00:05Z"), "store").point.commit is None
    assert record(nvbench("b.json", 1), "store", date="2020-01-02").point.commit is None
    assert record(nvbench("c.json", 2), "store", date=noon.date()).point.commit == checkout


def test_results_of_several_nights_or_commits_give_a_point_each():
    nights = [google(f"{n}.json", 100 + n, date=f"2026-03-0{n}T02:00:00Z") for n in (3, 1, 2)]
    done = record(nights, "store")
    assert [point.label for point in done.points] == ["2026-03-01", "2026-03-02", "2026-03-03"]
    assert (done.point, done.is_new, record(nights, "store").is_new) == (
        done.points[-1],
        True,
        False,
    )
    assert len(record(nights, "one", label="all").points) == 1
    commits = [google(f"{n}.json", 100 + n, commit=f"c0ffee{n}") for n in (2, 1)]
    assert [point.commit for point in record(commits, "other").points] == ["c0ffee2", "c0ffee1"]
    with pytest.raises(RobustcmpError, match=r"2 dates or commits.*leave out the label"):
        record(commits, "other", label="both")


def test_a_suite_that_runs_past_midnight_is_one_point():
    google("night/a.json", date="2026-03-01T23:30:00Z")
    google("night/b.json", date="2026-03-02T01:00:00Z")
    assert [point.label for point in record("night", "store").points] == ["2026-03-01"]


def test_an_edited_checkout_is_marked_and_each_edit_is_a_point(checkout):
    clean = record(nvbench("a.json", 1), "store").point
    Path("file").write_text("an experiment")
    edited = [record(nvbench("a.json", time), "store").point for time in (2, 3)]
    assert (clean.edited, edited[0].label) == (False, f"{clean.label} edited")
    assert [(point.edited, point.commit) for point in edited] == [(True, checkout)] * 2
    assert values() == {"a.json": [1, 2, 3]}
    assert not record(nvbench("a.json", 4), "store", commit=checkout).point.edited


def test_a_result_may_say_that_its_code_was_edited():
    document = pytest_benchmark(pytest_case("test_a", [1.0]), commit="c0ffee1")
    document["commit_info"]["dirty"] = True
    kokkos = google("b.json", GIT_COMMIT_HASH="c0ffee1", GIT_CLEAN_STATUS="DIRTY")
    for result in write(Path("a.json"), document), kokkos:
        assert record(result, "store").point.label.endswith("c0ffee1 edited")


@pytest.mark.parametrize("seconds", [0.001, 0.3, 1, 70, -0.3])
def test_without_a_commit_shards_join_and_further_runs_do_not(monkeypatch, seconds):
    clock = (datetime(2026, 1, 1, 12, tzinfo=UTC) + timedelta(seconds=n * seconds) for n in count())
    monkeypatch.setattr(record_api, "_now", clock.__next__)
    for time in 1, 2, 3:
        for name in "a", "b":
            record(nvbench(f"{name}/{name}.json", time).parent, "store")
    assert values() == {"a.json": [1, 2, 3], "b.json": [1, 2, 3]}
    for time in 1, 2, 9:
        record(nvbench("a.json", time), "dated", date="2026-01-01")
    assert values("dated") == {"a.json": [2]}


def test_commits_of_one_day_keep_the_order_in_which_they_were_recorded():
    for time, name in enumerate(("ffffff1", "aaaaaa2", "cccccc3"), 1):
        record(nvbench("a.json", time), "store", commit=name, date="2026-01-01")
    assert values() == {"a.json": [1, 2, 3]}


def test_a_date_in_the_future_is_refused():
    later = date.today() + timedelta(days=2)
    with pytest.raises(RobustcmpError, match=r"^date must not lie in the future"):
        record(nvbench("a.json", 1), "store", date=later)
    result = google("b.json", date=f"{later}T00:00:00Z")
    with pytest.raises(RobustcmpError, match=r"^b.json: its date must not lie in the future"):
        record(result, "store")
    assert not os.path.exists("store")  # noqa: PTH110
    assert record(result, "store", date="2026-01-01").is_new


@pytest.mark.parametrize("folder", ["run-1", "run-2", "bisect-1"])
def test_a_run_folder_is_refused(folder):
    for call in lambda: record(STORED / folder, "store"), lambda: history(STORED / folder):
        with pytest.raises(RobustcmpError, match="holds both sides of a `robustcmp run`"):
            call()


def test_a_name_must_resolve_and_a_hash_stays_as_it_is_given(tmp_path, monkeypatch):
    result = nvbench(tmp_path / "a.json", 1)
    for name in "HEAD", "main", "v2.4":
        with pytest.raises(RobustcmpError, match=f"a name that git resolves here, not '{name}'"):
            record(result, "store", commit=name)
    assert record(result, "store", commit="c0ff").point.commit == "c0ff"
    head = commit(tmp_path / "repository", "one")
    git(tmp_path / "repository", "tag", "v2.4")
    monkeypatch.chdir(tmp_path / "repository")
    for given, stored in ("v2.4", head), (head[:8], head[:8]), (head.upper(), head.upper()):
        assert record(result, "store", commit=given, label=given).point.commit == stored


@pytest.mark.parametrize("together", [True, False])
def test_programs_of_one_name_keep_their_own_series(together):
    for night in range(2):
        files = [
            nvbench(f"{name}-{night}.json", time, f"/ci/job-{night}/build/{name}/bench")
            for name, time in (("sort", 10 + night), ("scan", 2))
        ]
        for given in [files] if together else files:
            record(given, "store", label=f"n{night}")
    assert values() == {"sort-1.json": [10, 11], "scan-1.json": [2, 2]}


def test_files_of_one_name_from_different_programs_keep_their_own_series():
    for night in range(2):
        files = [
            nvbench(f"{name}/run.json", time + night, name) for name, time in (("a", 1), ("b", 5))
        ]
        record(files, "files", label=f"n{night}")
        record([file.parent for file in files], "folders", label=f"n{night}")
    assert values("files") == {"a": [1, 2], "b": [5, 6]}
    assert values("folders") == {"a/run.json": [1, 2], "b/run.json": [5, 6]}


def test_one_relative_path_in_two_folders_is_two_programs():
    for night in range(2):
        files = [
            nvbench(f"build/{name}/run.json", time + night, "./bench")
            for name, time in (("a", 1), ("b", 5))
        ]
        for file in files:
            file.with_name("bench").touch()
        record(files, "store", label=f"n{night}")
    assert values() == {"a/bench": [1, 2], "b/bench": [5, 6]}


def test_files_of_one_program_that_keep_disagreeing_are_no_repeated_runs():
    for night in range(3):
        for store, times in ("unlike", (1, 2, 10 + night)), ("alike", (1, 1.01, 1.02)):
            names = "min.json", "max.json", "sum.json"
            files = list(map(nvbench, names, times, ["./bench"] * 3))
            record(files, store, label=f"n{night}")
    assert values("unlike") == {"min.json": [1] * 3, "max.json": [2] * 3, "sum.json": [10, 11, 12]}
    assert list(values("alike").values()) == [[1.01] * 3]
    (row,) = compare("unlike", nvbench("max.json", 3, "./bench")).rows
    assert row.change == pytest.approx(0.5, abs=0.01)


def test_one_program_on_several_runners_gives_repeated_runs(tmp_path, monkeypatch):
    for runner, time in enumerate((1, 2, 9)):
        (folder := tmp_path / f"runner-{runner}").mkdir()
        monkeypatch.chdir(folder)
        record(nvbench("a.json", time, str(folder / "build/bench")), "../store", label="night")
    assert values("../store") == {"a.json": [2]}


def test_recordings_of_both_versions_make_one_history():
    shutil.copytree(STORED / "history-v1", "store")
    file = history("store").series[0].file
    record(write_night(Path("night", file), [2e-3]).parent, "store", machine="gpu-7")
    found = history("store")
    assert found.series[0].values.tolist() == pytest.approx([1e-3, 1.5e-3, 2e-3], rel=0.001)
    assert (found.errors, found.warnings) == ((), ())


def test_a_short_test_name_goes_on_in_the_full_name_that_follows_it():
    nights = [
        {"test_x": 1},
        {"a.py::test_x": 50, "b.py::test_x": 1.01},
        {"a.py::test_x": 50, "b.py::test_x": 1.02},
    ]
    for night, times in enumerate(nights):
        entries = (repetition(name, 1e9 * time) for name, time in times.items())
        record(write(Path("a.json"), google_benchmark(*entries)), "store", label=f"n{night}")
    series = {one.benchmark: one.values.tolist() for one in history("store").series}
    assert series.keys() == {"a.py::test_x", "b.py::test_x"}
    assert series["b.py::test_x"] == pytest.approx([1, 1.01, 1.02])


def test_a_recording_that_cannot_be_read_is_not_called_damaged(monkeypatch):
    from robustcmp.history.store import Store

    record(nvbench("a.json", 1), "store")
    store = Store("store")
    (file,) = store.recordings()
    shutil.rmtree("store")
    with pytest.raises(RobustcmpError, match=r"\.parquet: cannot be read: .*No such file"):
        file.read()
