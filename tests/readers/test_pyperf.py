"""pyperf's results, as pyperf writes them and as other programs imitate them."""

import subprocess
import sys

import pyperf
import pytest
from other_formats import pyperf as document
from other_formats import write

from robustcmp import RobustcmpError, load_results
from robustcmp.readers.drivers import driver_of
from robustcmp.readers.registry import read_result

SCRIPT = """
import pyperf
pyperf.Runner(processes=3, values=2, min_time=0.001).bench_func("sum/100", sum, range(100))
"""


def record(tmp_path, name, *options):
    (tmp_path / "bench.py").write_text(SCRIPT)
    command = [sys.executable, str(tmp_path / "bench.py"), *options]
    words = driver_of(command).with_result(command, tmp_path / name)
    subprocess.run(words, check=True, capture_output=True)
    return tmp_path / name


def test_real_workers_are_runs_and_agree_with_pyperf(tmp_path):
    path = record(tmp_path, "run.json.gz")
    own = pyperf.Benchmark.load(str(path))
    (row,) = load_results(tmp_path).itertuples()
    assert (row.file, row.benchmark, row.arg0, row.runs, row.samples) == (
        "run.json",
        "sum",
        100,
        3,
        6,
    )
    assert row.mean == pytest.approx(own.mean())
    result = read_result(path)
    assert result.states[0].cpu.stdev == pytest.approx(own.stdev())
    assert result.host.name == own.get_metadata()["hostname"]


def test_a_real_file_of_bytes_is_memory_and_no_time(tmp_path):
    path = record(tmp_path, "run.json", "--tracemalloc", "--loops=1", "--processes=1")
    (state,) = read_result(path).states
    (memory,) = state.metrics
    own = pyperf.Benchmark.load(str(path)).median()
    assert (state.cpu, memory.unit, memory.value) == (None, "bytes", own)


def test_warm_ups_and_calibration_are_no_samples(tmp_path):
    path = write(tmp_path / "run.json", document("a", [[1.0, 2.0], [3.0]]))
    (state,) = read_result(path).states
    assert (state.cpu.size, state.cpu.mean, state.processes) == (3, 2.0, 2)


def test_runs_without_a_pause_between_them_are_one_process(tmp_path):
    path = write(tmp_path / "run.json", document("a", [[1.0]] * 5, pause=0.0002))
    assert read_result(path).states[0].processes == 1


def test_runs_that_pyperf_did_not_start_are_one_process(tmp_path):
    runs = [{"metadata": {"duration": 0.1}, "warmups": [[9, 5.0]], "values": [1.0, 1.1]}] * 20
    benchmarks = [{"metadata": {"name": "launch", "unit": "second"}, "runs": runs}]
    path = write(tmp_path / "run.json", {"version": "1.0", "benchmarks": benchmarks})
    (state,) = read_result(path).states
    assert (state.processes, state.cpu.size) == (1, 40)


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(RobustcmpError, match=r"has pyperf's format 2\.0"):
        read_result(write(tmp_path / "run.json", document("a", [[1.0]]) | {"version": "2.0"}))


@pytest.mark.parametrize("name", ["mult_list_py36.json", "mult_list_py37.json"])
def test_the_public_files_agree_with_pyperf(public, name):
    path = public / "other-formats/pyperf" / name
    own = {one.get_name(): one.mean() for one in pyperf.BenchmarkSuite.load(str(path))}
    table = load_results(path)
    assert dict(zip(table.benchmark, table["mean"], strict=True)) == pytest.approx(own)
    assert set(table.runs) == {20}
