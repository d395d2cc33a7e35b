"""`robustcmp run` on real programs of pyperf and pytest-benchmark."""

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
