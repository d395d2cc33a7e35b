"""Verdicts on tools that average many calls, whose runs are or are not processes of their own."""

import numpy as np
import pytest
from other_formats import google_benchmark, pyperf, pytest_benchmark, pytest_case, repetition, write

from robustcmp import compare


def times(level, size, spread, seed):
    return (level * np.exp(np.random.default_rng(seed).normal(0, spread, size))).tolist()


def workers(level, seed, **more):
    centres = times(level, 20, 0.01, seed)
    return pyperf("a", [times(one, 3, 0.005, seed + n) for n, one in enumerate(centres)], **more)


def one_process(level, seed):
    return workers(level, seed, pause=0)


def one_value(level, seed):
    return google_benchmark(repetition("a", level * 1e9))


def repetitions(level, seed):
    return google_benchmark(*(repetition("a", one) for one in times(level * 1e9, 10, 0.01, seed)))


def busy_host(level, seed):
    """The host ran at half its speed for all but a few rounds."""
    rounds = times(level, 200, 0.01, seed) + times(level / 2, 3, 0.01, seed)
    return pytest_benchmark(pytest_case("test_a", rounds))


def preempted(level, seed):
    return google_benchmark(repetition("a", level * 1e9, cpu_time=100))


def status(tmp_path, build, factor, runs=1):
    sides = [
        [
            write(tmp_path / f"{side}-{n}.json", build(level * (1 + n / 500), 100 * n + side))
            for n in range(runs)
        ]
        for side, level in ((0, 100e-9), (50, 100e-9 * factor))
    ]
    (row,) = compare(*sides).rows
    assert row.margin == 0.02  # Half a microsecond would be five times the whole time.
    return row.status


@pytest.mark.parametrize(
    ("build", "factor", "expected"),
    [
        (workers, 1, "SAME"),
        (workers, 1.1, "SLOW"),
        (one_process, 1.1, "AMBG"),
        (one_process, 1.5, "SLOW"),
        (repetitions, 1.1, "AMBG"),
        (repetitions, 0.6, "FAST"),
        (one_value, 1, "AMBG"),
        (one_value, 1.5, "AMBG"),
        (one_value, 3, "SLOW"),
        (preempted, 3, "AMBG"),
        (busy_host, 2, "AMBG"),
        (busy_host, 10, "SLOW"),
    ],
)
def test_one_run_a_side_decides_only_what_it_can_show(tmp_path, build, factor, expected):
    assert status(tmp_path, build, factor) == expected


@pytest.mark.parametrize("build", [one_value, repetitions, one_process])
@pytest.mark.parametrize(("factor", "expected"), [(1, "SAME"), (1.1, "SLOW")])
def test_five_runs_that_agree_settle_it(tmp_path, build, factor, expected):
    assert status(tmp_path, build, factor, runs=5) == expected


def test_the_tails_end(tmp_path):
    """One value a side hints at wide noise, but not at noise of ten times the time."""

    def result(name, factor):
        runs = (repetition(f"b{n}", 100 * (factor if n == 7 else 1)) for n in range(200))
        return write(tmp_path / name, google_benchmark(*runs))

    report = compare(result("ref.json", 1), result("cmp.json", 10))
    assert [row.benchmark for row in report.confirmed_slow] == ["b7"]


def test_a_suite_of_many_processes_a_row_can_say_no_change(tmp_path):
    def result(name, seed):
        each = (workers(1e-3, seed + 50 * n)["benchmarks"][0] for n in range(90))
        named = [one | {"metadata": {"name": f"b{n}"}} for n, one in enumerate(each)]
        return write(tmp_path / name, workers(1e-3, 0) | {"benchmarks": named})

    report = compare(result("ref.json", 0), result("cmp.json", 25))
    assert (len(report.rows), report.answer) == (90, "No change found")
    assert -0.012 < report.typical_change.low < 0 < report.typical_change.high < 0.012
