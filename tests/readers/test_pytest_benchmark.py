"""pytest-benchmark's results, with and without their rounds."""

import json
import os
import subprocess
import sys

import pytest
from other_formats import pytest_benchmark, pytest_case, write

from robustcmp import load_results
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
        ["test_join", reduce, "int64", rows, rows + 1]
        for reduce in ("sum", "no-op")
        for rows in (1000, -1)
    ]


def read(tmp_path, *cases, **more):
    return read_result(write(tmp_path / "run.json", pytest_benchmark(*cases, **more)))


def test_an_old_file_without_parameters_is_split_at_the_dashes(tmp_path):
    (state,) = read(tmp_path, pytest_case("test_join[int64-1000]", [1.0])).states
    assert [axis[:2] for axis in state.axes] == [("arg0", "int64"), ("arg1", 1000)]


def test_tests_of_one_name_in_two_files_stay_apart(tmp_path):
    cases = [("test_x", "a.py"), ("test_x", "b.py"), ("test_y", "b.py")]
    result = read(tmp_path, *(pytest_case(name, [1.0], module=file) for name, file in cases))
    assert [s.benchmark for s in result.states] == ["a.py::test_x", "b.py::test_x", "test_y"]


@pytest.mark.parametrize(("written", "commit"), [("5b78858e", "5b78858e"), ("unversioned", None)])
def test_the_host_and_the_commit_come_from_the_file(tmp_path, written, commit):
    result = read(tmp_path, commit=written)
    assert (result.host.name, result.host.cpu, result.commit) == ("box", "Xeon", commit)


def test_the_public_file_keeps_its_mean(public):
    table = load_results(public / "other-formats/pytest-benchmark/0001.json")
    assert (table["mean"][0], table.samples[0]) == (2.622408132654948e-07, 9987)
