import numpy as np
import pandas as pd
import pytest
from builders import State, samples, write_result

from robustcmp import RobustcmpError, compare, compare_samples


@pytest.mark.parametrize("time", [100e-6, 101.9e-6, 104e-6, 50e-6])
def test_arrays_are_judged_as_files_are(tmp_path, time):
    ref, cmp = samples(), samples(time, seed=1)
    files = (
        write_result(tmp_path / "a.json", State(ref)),
        write_result(tmp_path / "b.json", State(cmp)),
    )
    (from_files,) = compare(*files).rows
    row = compare_samples(ref, cmp)
    assert (row.status, row.change) == (
        from_files.status,
        pytest.approx(from_files.change, abs=1e-6),
    )


@pytest.mark.parametrize("kind", [list, tuple, pd.Series, iter])
def test_any_sequence_will_do(kind):
    assert compare_samples(kind(samples()), kind(samples(110e-6))).status == "SLOW"


def test_a_list_of_arrays_is_repeated_runs_and_a_repeat_counts_once():
    ref = [samples(size=100), samples(size=150, seed=1), samples(size=100)]
    row = compare_samples(ref, np.stack([samples(seed=2), samples(seed=3)]))
    assert (row.status, row.ref.runs, row.cmp.runs) == ("SAME", 2, 2)


def test_host_timings_are_noisier():
    assert compare_samples(samples(), samples(110e-6), timing="cpu").status == "AMBG"


@pytest.mark.parametrize(
    "bad", [[], [[]], [1.0, np.nan], [1.0, 0.0], [-1.0], ["a"], 3.0, [[[1.0]]]]
)
def test_bad_samples_are_refused_by_side(bad):
    with pytest.raises(RobustcmpError, match=r"^cmp "):
        compare_samples(samples(), bad)


@pytest.mark.parametrize(
    "options",
    [{"margin": 2}, {"margin_time": -1}, {"confidence": 95}, {"seed": -1}, {"timing": "x"}],
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(RobustcmpError, match=f"^{next(iter(options))} must"):
        compare_samples(samples(), samples(), **options)


@pytest.mark.parametrize(("unit", "per_second"), [("ms", 1e3), ("us", 1e6), ("ns", 1e9)])
def test_samples_in_any_unit_give_the_row_of_seconds(unit, per_second):
    ref, cmp = samples(5e-6), samples(5.15e-6, seed=1)
    expected = compare_samples(ref, cmp)
    row = compare_samples(ref * per_second, cmp * per_second, unit=unit)
    assert row.status == expected.status != compare_samples(ref * 1e3, cmp * 1e3).status
    assert (row.ref_time, row.change_low) == pytest.approx((expected.ref_time, expected.change_low))
    with pytest.raises(RobustcmpError, match="unit must be one of s, ms"):
        compare_samples(ref, cmp, unit="m")
