"""pytest-benchmark's results, with and without their rounds."""

import json
import os
import subprocess
import sys

import pytest
from other_formats import pytest_benchmark, pytest_case, write

from robustcmp import calibrate, compare, load_results
from robustcmp.readers.drivers import driver_of
from robustcmp.readers.registry import read_result

TESTS = """
import pytest

@pytest.mark.parametrize("rows", [1000, -1])
@pytest.mark.parametrize("dtype", ["int64"])
@pytest.mark.parametrize("reduce", [sum, lambda values: 0], ids=["sum", "no-op"])
def test_join(benchmark, dtype, rows, reduce):
    benchmark.extra_info.update(peak_bytes=rows + 1, note="text")
    benchmark.pedantic(reduce, (range(rows),), rounds=20, iterations=2)
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """One run, saved both with its rounds and without."""
    folder = tmp_path_factory.mktemp("pytest")
    (folder / "test_join.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", "--benchmark-save=a"]
    words = driver_of(command).with_result(command, folder / "full.json")
    # pytest-benchmark turns itself off where it finds the variables of a parallel run.
    alone = {name: value for name, value in os.environ.items() if "XDIST" not in name}
    subprocess.run(words, cwd=folder, env=alone, check=True, capture_output=True)
    return {"full": folder / "full.json", "saved": next(folder.glob(".benchmarks/*/*.json"))}


@pytest.mark.parametrize("kind", ["full", "saved"])
def test_real_results_agree_with_their_statistics(recorded, kind):
    own = [one["stats"] for one in json.loads(recorded[kind].read_text())["benchmarks"]]
    states = read_result(recorded[kind]).states
    assert all((state.times is not None) == (kind == "full") for state in states)
    for state, stats in zip(states, own, strict=True):
        found = state.cpu.size, state.cpu.mean, state.cpu.stdev, state.cpu.median
        assert found == pytest.approx([stats[k] for k in ("rounds", "mean", "stddev", "median")])


def test_real_parameters_become_axes_and_objects_go_by_their_ids(recorded):
    table = load_results(recorded["full"])
    assert table[["benchmark", "reduce", "dtype", "rows", "peak_bytes"]].values.tolist() == [
        ["test_join.py::test_join", reduce, "int64", rows, rows + 1]
        for reduce in ("sum", "no-op")
        for rows in (1000, -1)
    ]


def read(tmp_path, *cases, **more):
    return read_result(write(tmp_path / "run.json", pytest_benchmark(*cases, **more)))


def test_an_old_file_without_parameters_is_split_at_the_dashes(tmp_path):
    (state,) = read(tmp_path, pytest_case("test_join[int64-1000]", [1.0])).states
    assert [axis[:2] for axis in state.axes] == [("arg0", "int64"), ("arg1", 1000)]


def side(path, times):
    cases = (
        pytest_case(name.rpartition("::")[2], [time] * 5, module=name.rpartition("::")[0])
        for name, time in times.items()
    )
    return write(path, pytest_benchmark(*cases))


def changes(tmp_path, ref, cmp, **options):
    report = compare(side(tmp_path / "ref.json", ref), side(tmp_path / "cmp.json", cmp), **options)
    assert not any("matches nothing" in warning for warning in report.warnings)
    return {row.benchmark: row.change for row in report.rows}


def test_a_real_test_keeps_its_name_when_another_module_gains_a_namesake(tmp_path):
    alone = {name: value for name, value in os.environ.items() if "XDIST" not in name}
    for module in "b", "a":
        (tmp_path / f"test_{module}.py").write_text(
            "def test_x(benchmark): benchmark.pedantic(int, rounds=5)"
        )
        command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest"]
        command.append(f"--benchmark-json={module}.json")
        subprocess.run(command, cwd=tmp_path, env=alone, check=True, capture_output=True)
    report = compare(tmp_path / "b.json", tmp_path / "a.json")
    assert [row.benchmark for row in report.rows] == ["test_b.py::test_x"]
    assert [(one.side, one.benchmark) for one in report.unmatched] == [("cmp", "test_a.py::test_x")]


def test_a_test_that_moved_is_paired_unless_that_is_ambiguous(tmp_path):
    ref = {"old/t.py::test_x": 1, "old/t.py::test_y": 1, "old/u.py::test_y": 1}
    cmp = {"new/t.py::Class::test_x": 2, "new/t.py::test_y": 3}
    assert changes(tmp_path, ref, cmp) == {"new/t.py::Class::test_x": 1}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"benchmarks": "test_x"}, ["test_y.py::test_x"]),
        ({"benchmarks": "test_y*"}, ["test_z.py::test_y"]),
        ({"benchmarks": "test_y.py::*"}, ["test_y.py::test_x"]),
        ({"config": "[[policy]]\nbenchmark = 'test_x'\nignore = true"}, ["test_z.py::test_y"]),
        ({"rename": "test_old=test_new", "benchmarks": "test_new"}, ["t.py::test_new"]),
    ],
)
def test_short_names_serve_in_filters_policies_and_renames(tmp_path, options, expected):
    if "config" in options:
        (tmp_path / "c.toml").write_text(f"version = 1\n{options['config']}")
        options = {"config": tmp_path / "c.toml"}
    both = {"test_y.py::test_x": 1, "test_z.py::test_y": 1}
    sides = both | {"t.py::test_old": 1}, both | {"t.py::test_new": 2}
    assert list(changes(tmp_path, *sides, **options)) == expected


def test_short_names_serve_across_benchmarks(tmp_path):
    path = side(tmp_path / "run.json", {"t.py::test_x": 1, "t.py::test_y": 2})
    assert compare(path, across="benchmark=test_x,test_y").rows[0].change == 1


@pytest.mark.parametrize(("written", "commit"), [("5b78858e", "5b78858e"), ("unversioned", None)])
def test_the_host_and_the_commit_come_from_the_file(tmp_path, written, commit):
    result = read(tmp_path, commit=written)
    assert (result.host.name, result.host.cpu, result.commit) == ("box", "Xeon", commit)


def test_the_public_file_keeps_its_mean(public):
    table = load_results(public / "other-formats/pytest-benchmark/0001.json")
    assert (table["mean"][0], table.samples[0]) == (2.622408132654948e-07, 9987)


def test_a_noise_profile_with_short_names_still_applies(tmp_path):
    runs = [side(tmp_path / f"{n}.json", {"t.py::test_x": 1 + n / 100}) for n in range(6)]
    calibrate(runs[2:], profile := tmp_path / "noise.json")
    expected = compare(*runs[:2], noise=profile).rows[0]
    profile.write_text(profile.read_text().replace("t.py::", ""))
    (row,) = compare(*runs[:2], noise=profile).rows
    assert (row.noise_source, row.change_high) == ("learnt", expected.change_high)
