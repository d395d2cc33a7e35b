"""Each number in a reason is one that its row has."""

import re

import numpy as np
import pytest
from builders import State, samples, write_result

from robustcmp import compare
from robustcmp.readers.registry import read_result
from robustcmp.support import units

NUMBER = r"[-+]?\d[\d.]*"
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}


def times_of(paths, row):
    states = (state for path in paths for state in read_result(path).states)
    own = (one for one in states if (one.benchmark, one.name) == (row.benchmark, row.state))
    return np.concatenate([one.times.load(one.gpu or one.cpu).values for one in own])


def unchecked(row, paths):
    """The message without the numbers that were found true."""
    sides = {"reference": (row.ref, row.ref_time), "compare": (row.cmp, row.cmp_time)}

    def margin(size, unit):
        share = float(size) * SECONDS.get(unit, 0) / min(row.ref_time, row.cmp_time)
        assert (share or float(size) / 100) == pytest.approx(row.margin, rel=0.01)

    def noise(size):
        assert size == units.percent(max(row.ref.noise, row.cmp.noise))

    def mean(size):
        assert float(size) == pytest.approx(100 * (row.cmp.mean / row.ref.mean - 1), abs=0.06)

    def tail(name, share, offset, size, unit):
        time, times = float(size) * SECONDS[unit], times_of(paths[name], row)
        assert np.isclose(times, time, rtol=0.006, atol=0).any()
        assert float(offset) == pytest.approx(100 * (time / sides[name][1] - 1), abs=1.5)
        assert 2 <= float(share) <= 75

    def clock(before, after):
        assert (before, after) == (f"{row.ref.clock / 1e6:.0f}", f"{row.cmp.clock / 1e6:.0f}")

    def odd(name, offset, path):
        side, time = sides[name]
        index = list(map(str, paths[name])).index(path)
        assert index in side.odd_runs
        assert float(offset) == pytest.approx(100 * (side.run_times[index] / time - 1), abs=0.51)

    checks = {
        rf"the ({NUMBER}) ?(%|\w+) margin": margin,
        rf"noise .*? about ({NUMBER}%)": noise,
        rf"the mean moved by ({NUMBER})%": mean,
        rf"the (\w+) side has a [a-z ]+, with (\d+)% of its samples around ({NUMBER})% "
        rf"\(({NUMBER}) (\w+)\)(?: against \d+%)?": tail,
        r"from (\d+) MHz to (\d+) MHz": clock,
        rf"an odd (\w+) run, at ({NUMBER})% \((.*?)\)": odd,
        r"at 85% confidence|about \d+ more run": lambda: None,
    }
    message = row.message
    for pattern, check in checks.items():
        for match in re.finditer(pattern, message):
            check(*match.groups())
        message = re.sub(pattern, "", message)
    return message


@pytest.mark.parametrize(
    ("suite", "variant", "runs"),
    [
        ("suite_a", "mixB", 1),
        ("suite_a", "mixB", 3),
        ("suite_a", "mixB", 7),
        ("suite_a", "tail", 3),
        ("gemm", "hot", 1),
    ],
)
def test_each_number_in_a_reason_is_true_of_its_row(recordings, suite, variant, runs):
    paths = {
        name: sorted((recordings / "h100-1" / suite).glob(f"{own}-*/run.json"))[:runs]
        for name, own in (("reference", "base"), ("compare", variant))
    }
    for row in compare(*paths.values()).rows:
        if row.change is not None:
            assert not re.search(r"\d", unchecked(row, paths)), row.message


def test_the_clock_is_named_wherever_it_explains_a_good_part(recordings):
    sides = (recordings / "h100-1/gemm" / name / "run.json" for name in ("base-00", "hot-00"))
    assert ["SM clock went from" in row.message for row in compare(*sides).rows] == [True] * 3


@pytest.mark.parametrize(("time", "is_named"), [(120e-6, True), (200e-6, False)])
def test_a_change_beyond_the_clock_stands(tmp_path, time, is_named):
    ref = write_result(tmp_path / "ref.json", State())
    (row,) = compare(
        ref, write_result(tmp_path / "cmp.json", State(samples(time), clock=1.8e9))
    ).rows
    assert (row.status, "could explain part of it" in row.message) == ("SLOW", is_named)


def test_an_odd_run_is_named_by_its_path_though_an_earlier_one_skipped_the_state(tmp_path):
    times = enumerate([100e-6, 100e-6, 150e-6, 100e-6])
    states = [State(skip="busy"), *(State(samples(time, seed=seed)) for seed, time in times)]
    ref = [write_result(tmp_path / f"{index}.json", state) for index, state in enumerate(states)]
    (row,) = compare(ref, write_result(tmp_path / "cmp.json", State(samples(seed=9)))).rows
    assert f"an odd reference run, at +50% ({ref[3]})" in row.message


def test_a_fine_timer_is_never_blamed(tmp_path):
    """Samples that move between two modes under a microsecond apart are no steps of a timer."""
    rng = np.random.default_rng(0)
    sides = [
        [
            write_result(
                tmp_path / f"{share}-{run}.json",
                State(samples(14e-6, seed=run) + 1e-6 * (rng.random(400) < share)),
            )
            for run in range(5)
        ]
        for share in (0.3, 0.7)
    ]
    assert compare(*sides).rows[0].reason != "timer_step"


def test_too_noisy_a_row_gets_no_number_of_runs(tmp_path):
    def side(name, times):
        states = (State(samples(time * 1e-6), device=None) for time in times)
        return [write_result(tmp_path / f"{name}{n}.json", one) for n, one in enumerate(states)]

    (row,) = compare(side("ref", [90, 110]), side("cmp", [100, 125])).rows
    assert (row.status, row.remedy) == ("AMBG", "a wider margin, or many more runs")
