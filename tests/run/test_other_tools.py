"""`robustcmp run` on real programs of pyperf and pytest-benchmark."""

import os
import shlex
import sys
from pathlib import Path

import pytest

import robustcmp

pytestmark = pytest.mark.usefixtures("in_scratch")

PYTHON = shlex.quote(sys.executable)
PYPERF = """
import os, pyperf

seconds = int(os.environ.get("WORK", 1)) * 1e-6
pyperf.Runner().bench_time_func("work", lambda loops: loops * seconds)
"""


def test_the_workers_of_pyperf_get_the_commands_variables():
    Path("bench.py").write_text(PYPERF)
    ref, cmp = (f"env WORK={work} {PYTHON} bench.py" for work in (1000, 3000))
    (row,) = robustcmp.run(ref, cmp, arguments="-p 1 -l 1 -n 3", out="out", max_rounds=1).rows
    assert (row.ref_time, row.cmp_time) == pytest.approx((1e-3, 3e-3))


PYTEST = """
import os, pytest

SIZE = int(os.environ["SIZE"])

def test_steady(benchmark):
    benchmark.pedantic(sum, (range(1000),), rounds=20)

class TestSums:
    @pytest.mark.parametrize("name", ["a/b.py::c"])
    def test_checked(self, benchmark, name):
        assert benchmark.pedantic(sum, (range(SIZE),), rounds=20) == sum(range(8000))

def test_no_benchmark():
    assert SIZE != 8
"""
WRAPPER = "import sys, pytest; pytest.main(sys.argv[1:])"


@pytest.fixture
def run_pytest(command, monkeypatch):
    Path("tests").mkdir()
    Path("tests/test_sums.py").write_text(PYTEST)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    for name in [name for name in os.environ if "XDIST" in name]:
        monkeypatch.delenv(name)  # pytest-benchmark turns itself off in a parallel run.

    def run(start, size):
        options = "-p pytest_benchmark.plugin --benchmark-warmup=off tests"
        ref, cmp = (f"env SIZE={one} {PYTHON} {start} {options}" for one in (8000, size))
        sides = "--ref-command", ref, "--cmp-command", cmp
        status = command("run", *sides, "--out", "out", "--max-rounds", "1").status
        return status, robustcmp.compare("out")

    return run


@pytest.mark.parametrize(("start", "status"), [("-m pytest", 1), (f"-c '{WRAPPER}'", 0)])
def test_a_test_that_fails_after_its_timed_call_is_broken(run_pytest, start, status):
    found, report = run_pytest(start, 1000)
    assert (found, report.answer) == (status, "Broken")
    assert [row.cmp.fault for row in report.rows] == [None, "threw"]
    assert "assert 499500 == 31996000" in report.rows[1].message


def test_a_failed_test_that_no_row_shows_breaks_the_whole_program(run_pytest):
    status, report = run_pytest("-m pytest", 8)
    assert (status, [row.cmp.fault for row in report.rows]) == (1, ["threw"] * 2)
