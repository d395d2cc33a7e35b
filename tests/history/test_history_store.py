"""`robustcmp.record`, and the files that it leaves."""

import json
import random
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pandas
import pyarrow.parquet
import pytest
from nights import flat, make_store, write_night
from repositories import commit, git

from robustcmp import RobustcmpError, history, record

SAMPLE = Path(__file__).parents[1] / "stored" / "history-v1"


@pytest.fixture
def result(tmp_path):
    return write_night(tmp_path / "night/run.json", [1e-3, 2e-3], sidecars=True)


def contents(store):
    return {path.name: path.read_bytes() for path in store.iterdir()}


def test_the_sample_of_version_1_opens_whole():
    found = history(SAMPLE)
    assert (found.errors, found.warnings) == ((), ())
    assert [(point.label, point.machine) for point in found.points] == [
        ("first", "gpu-7"),
        ("second", "gpu-7"),
    ]
    assert found.points[1].date == datetime(2026, 3, 15, 2, tzinfo=UTC)
    assert found.points[1].commit == "c0ffee02"
    values = {series.title: series.values.tolist() for series in found.series}
    assert values == {
        "sum N=0": pytest.approx([1e-3, 1.5e-3], rel=0.001),
        "sum N=0 peak_memory_usage": [1024, 2048],
        "sum N=1": pytest.approx([2e-3, float("nan")], rel=0.001, nan_ok=True),
        "sum N=1 peak_memory_usage": pytest.approx([4096, float("nan")], nan_ok=True),
    }
    assert [broken.message for broken in found.broken] == ["out of memory"]


def test_the_samples_of_version_2_and_of_a_note_open_whole():
    found = history(SAMPLE.with_name("history-v2"))
    assert (found.errors, found.warnings) == ((), ())
    assert [(point.label, point.edited) for point in found.points] == [
        ("2026-03-14 c0ffee01", False),
        ("2026-03-15 c0ffee02 edited", True),
    ]
    values = {series.file: series.values.tolist() for series in found.series}
    assert values == {
        "sort.json": pytest.approx([1e-3, 1.5e-3], rel=0.01),
        "scan.json": pytest.approx([2e-3, 2e-3], rel=0.01),
    }
    (note,) = found.notes
    assert (note.point, note.text, note.accepts) == (1, "bounds checks", True)
    assert [found.series[index].file for index in note.series] == ["sort.json"]


def test_defaults_come_from_the_checkout_and_the_clock(tmp_path, result, monkeypatch, noon):
    head = commit(tmp_path / "repository", "one")
    monkeypatch.chdir(tmp_path / "repository")
    point = record(result, tmp_path / "store").point
    assert (point.commit, point.label) == (head, f"{point.date:%Y-%m-%d} {head[:10]}")
    assert point.date == noon
    assert record(result, tmp_path / "store", commit="main", label="x").point.commit == head


def test_recording_the_same_results_again_changes_nothing(tmp_path, result):
    store = tmp_path / "store"
    for options in {}, {"label": "a"}, {"date": "2026-01-01"}:
        assert record(result, store, **options).is_new
        before = contents(store)
        assert not record(result, store, **options).is_new
        assert contents(store) == before


def test_points_are_in_order_of_date_and_time(tmp_path, result):
    dates = {"c": "2026-01-02", "a": "2026-01-02T00:30+01:00", "b": "2026-01-01T23:45Z"}
    for label, date in dates.items():
        record(result, tmp_path / "store", label=label, date=date)
    assert [point.label for point in history(tmp_path / "store").points] == ["a", "b", "c"]


def test_recordings_of_one_point_are_shards_or_repeated_runs(tmp_path):
    store = tmp_path / "store"
    runs = [
        write_night(tmp_path / f"{n}/a.json", [time]).parent for n, time in enumerate((1, 2, 9))
    ]
    shard = write_night(tmp_path / "shard/b.json", [5]).parent
    for results in runs[0], runs[1:], shard, [runs[2], shard]:
        record(results, store, label="night")
    found = history(store)
    assert len(found.points) == 1
    values = {series.file: series.values[0] for series in found.series}
    assert values == pytest.approx({"a.json": 2, "b.json": 5}, rel=0.001)
    record(shard, store, label="night", machine="other")
    assert len(history(store).points) == 2


def test_single_files_meet_by_their_program_whatever_their_names(tmp_path):
    for night in range(2):
        paths = []
        for program, time in ("min", 1), ("max", 2):
            paths.append(write_night(tmp_path / f"{program}-{night}.json", [time]))
            paths[-1].write_text(paths[-1].read_text().replace('"bench"', f'"bin/{program}"'))
        record(paths, tmp_path / "store", date=f"2026-01-0{night + 1}")
    values = {one.file: one.values.round().tolist() for one in history(tmp_path / "store").series}
    assert values == {"min-1.json": [1, 1], "max-1.json": [2, 2]}


def test_two_branches_of_a_store_merge_without_conflict(tmp_path, result):
    repository = tmp_path / "repository"
    commit(repository, "start")
    for branch in "a", "b":
        git(repository, "switch", "-c", branch, "main")
        record(result, repository / "perf", label="shared")
        record(result, repository / "perf", label=branch)
        git(repository, "add", ".")
        git(repository, "commit", "-m", branch)
    git(repository, "merge", "--no-edit", "a")
    assert {point.label for point in history(repository / "perf").points} == {"shared", "a", "b"}


def test_duckdb_and_pandas_read_a_store_as_it_is(tmp_path):
    store = make_store(tmp_path, times := flat(nights=3), each=lambda n: {"sidecars": n > 0})
    (store / ".robustcmp-0.tmp").write_text("a draft that a killed job left")
    query = f"select value from '{store}/*.parquet' where quantity = 'gpu' order by state, date"
    assert [row[0] for row in duckdb.sql(query).fetchall()] == pytest.approx(times.ravel(), 1e-3)
    frame = pandas.read_parquet(store)
    assert (len(frame), len(frame["deciles"].iloc[-2])) == (24, 11)


def test_a_damaged_file_is_named_and_stops_no_other(tmp_path):
    store = make_store(tmp_path, flat(nights=3))
    expected = history(store).to_json()
    victim, rng = sorted(store.iterdir())[1], random.Random(0)
    whole = victim.read_bytes()
    flipped = [bytearray(whole) for _ in range(15)]
    for content in flipped:
        content[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
    for content in b"", whole[:-9], b"version https://git-lfs", *flipped:
        victim.write_bytes(content)
        found = history(store)
        if found.to_json() != expected:
            (problem,) = found.errors + found.warnings
            assert problem.startswith(f"{victim}: ")
            assert [point.label for point in found.points] == ["n0", "n2"]
    victim.write_bytes(whole[:-9])
    make_store(tmp_path, flat(nights=3))
    assert history(store).to_json() == expected


def test_a_newer_version_asks_for_an_upgrade(tmp_path, result):
    path = record(result, tmp_path / "store").location
    about = json.dumps({"format": "robustcmp-history", "version": 3})
    table = pyarrow.parquet.read_table(path).replace_schema_metadata({"robustcmp": about})
    pyarrow.parquet.write_table(table, path)
    with pytest.raises(RobustcmpError, match=r"version 3, .* upgrade it"):
        history(tmp_path / "store")


def test_a_bad_result_is_named_and_the_others_are_recorded(tmp_path, result):
    result.with_name("crashed.json").write_text('{"meta": ')
    done = record(result.parent, tmp_path / "store")
    assert (done.states, ["crashed.json" in error for error in done.errors]) == (2, [True])


@pytest.mark.parametrize(
    "options", [{"label": ""}, {"machine": " "}, {"date": "03/04/2026"}, {"commit": "--all"}]
)
def test_bad_options_write_nothing(tmp_path, result, options):
    with pytest.raises(RobustcmpError, match=f"{next(iter(options))} must"):
        record(result, tmp_path / "store", **options)
    assert not (tmp_path / "store").exists()


def test_a_password_in_a_uri_is_never_shown():
    with pytest.raises(RobustcmpError, match=r"^nowhere://team/perf: cannot be opened") as caught:
        history("nowhere://me:secret@team/perf?token=secret")
    assert "secret" not in str(caught.value)


KILLED_AT_EVERY_STEP = """
import itertools, os, signal, sys
from robustcmp import record

def kill_at(step):
    steps = itertools.count()
    def watch(frame, event, function):
        name = function.__name__ if event == "c_call" else None
        if name in ("open", "write", "replace", "unlink") and next(steps) == step:
            if name == "write":
                function(frame.f_locals["data"][:1000])
                function.__self__.flush()
            os.kill(os.getpid(), signal.SIGKILL)
    return watch

record(sys.argv[1], sys.argv[2], label="first", commit="c0ffee0")
for step in itertools.count():
    if not (child := os.fork()):
        sys.setprofile(kill_at(step))
        record(sys.argv[1], sys.argv[2], label=f"killed {step}", commit="c0ffee0")
        os._exit(0)
    print(status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    if status >= 0:
        break
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_killing_record_at_any_step_leaves_a_store_that_opens(tmp_path, result):
    store = tmp_path / "store"
    script = [sys.executable, "-c", KILLED_AT_EVERY_STEP, result, store]
    *killed, last = map(int, subprocess.check_output(script, timeout=100).split())
    assert (set(killed), last) == ({-signal.SIGKILL}, 0)
    assert 1000 in [path.stat().st_size for path in store.glob(".*")]
    found = history(store)
    assert (found.errors, found.warnings, found.points[0].label) == ((), (), "first")
    assert 2 < len(found.points) < len(killed)
    assert all(series.values.min() > 0 for series in found.series)
