import dataclasses
import json

import numpy as np
import pytest
from builders import State, samples, write_result
from hypothesis import given
from hypothesis import strategies as st

from robustcmp import RobustcmpError, compare, compare_samples

MIRROR = {"FAST": "SLOW", "SLOW": "FAST"}


def runs(recordings, *names):
    return [recordings / "h100-1" / name / "run.json" for name in names]


def assert_mirrored(row, swapped):
    assert swapped.status == MIRROR.get(row.status, row.status)
    assert (swapped.ref_time, swapped.p_value) == (row.cmp_time, row.p_value)
    if row.change_low is not None:
        assert 1 + swapped.change_low == pytest.approx(1 / (1 + row.change_high))


@pytest.mark.parametrize(
    ("ref", "cmp"),
    [
        (["suite_a/base-00"], ["suite_a/mixA-00"]),
        (["suite_a/base-01"], ["suite_a/tail-00"]),
        (["gemm/base-00"], ["gemm/hot-00"]),
        (["suite_a/base-00", "suite_a/base-01", "suite_a/base-02"], ["suite_a/mixB-00"]),
    ],
)
def test_swapping_the_sides_swaps_fast_and_slow(recordings, ref, cmp):
    ref, cmp = runs(recordings, *ref), runs(recordings, *cmp)
    for row, swapped in zip(compare(ref, cmp).rows, compare(cmp, ref).rows, strict=True):
        assert_mirrored(row, swapped)


sides = st.lists(
    st.builds(
        samples,
        st.floats(95e-6, 105e-6),
        spread=st.sampled_from([0, 0.001, 0.03, 0.5]),
        size=st.integers(1, 120),
        seed=st.integers(0, 1000),
    ),
    min_size=1,
    max_size=3,
)


@given(sides, sides)
def test_any_samples_swap_exactly_and_in_any_order_of_runs(ref, cmp):
    row = compare_samples(ref, cmp)
    assert_mirrored(row, compare_samples(cmp, ref))
    backwards = compare_samples(ref[::-1], cmp[::-1])
    assert backwards.ref.run_times == row.ref.run_times[::-1] or len(row.ref.run_times) < len(ref)
    assert dataclasses.replace(backwards, ref=row.ref, cmp=row.cmp) == row


@given(sides)
def test_a_side_against_itself_is_no_alarm(side):
    row = compare_samples(side, side)
    assert (row.status in ("SAME", "AMBG"), row.change) == (True, 0)


@pytest.mark.parametrize(
    "filters",
    [{"benchmarks": ["radix_sort"]}, {"axes": ["Elements{io}=2^20"]}, {"benchmarks": "transfer"}],
)
def test_a_filter_changes_no_field_of_the_rows_that_remain(recordings, filters):
    pair = runs(recordings, "suite_a/base-00", "suite_a/mixA-00")
    whole = {(row.benchmark, row.state): row for row in compare(*pair).rows}
    kept = compare(*pair, **filters).rows
    assert 0 < len(kept) < len(whole)
    for row in kept:  # Whether a row is confirmed depends on how many were judged.
        unfiltered = whole[row.benchmark, row.state]
        by_count = {name: getattr(unfiltered, name) for name in ("confirmed", "detectable_change")}
        assert dataclasses.replace(row, **by_count) == unfiltered


def test_the_same_input_gives_the_same_output_and_the_seed_matters_little(examples):
    pair = examples / "ref", examples / "cmp"
    assert compare(*pair).to_json() == compare(*pair).to_json()
    lows, other_lows = ([row.change_low for row in compare(*pair, seed=s).rows] for s in (0, 1))
    assert lows != other_lows
    assert lows == pytest.approx(other_lows, abs=1e-3)


def test_the_number_of_jobs_changes_nothing(examples, tmp_path):
    for side in ("ref", "cmp"):
        for number in range(16):
            (tmp_path / side).mkdir(exist_ok=True)
            (tmp_path / side / f"{number}.json").write_bytes(
                (examples / side / "run.json").read_bytes()
            )
    reports = [compare(tmp_path / "ref", tmp_path / "cmp", jobs=jobs) for jobs in (1, 2)]
    assert reports[0] == reports[1]
    assert len(reports[0].rows) == 144


def test_a_report_cannot_be_changed(examples):
    report = compare(examples / "ref", examples / "cmp")
    with pytest.raises(dataclasses.FrozenInstanceError):
        report.rows[0].status = "SAME"
    for mapping in report.rows[0].axes, report.counts:
        with pytest.raises(TypeError):
            mapping["SLOW"] = 0


def test_reruns_on_a_coarse_timer_are_the_same(public):
    counts = compare(*sorted((public / "a6000-reruns").glob("*.json"))).counts
    assert counts["SAME"] >= 30
    assert counts["FAST"] == counts["SLOW"] == 0


def test_doubled_means_are_slow(public, tmp_path):
    ref = public / "two-gpus-2022/ref.json"
    document = json.loads(ref.read_text())
    for state in (state for bench in document["benchmarks"] for state in bench["states"]):
        for summary in state["summaries"] or []:
            if summary["tag"].endswith("pu/mean"):
                summary["data"][0]["value"] = str(2 * float(summary["data"][0]["value"]))
    (tmp_path / "cmp.json").write_text(json.dumps(document))
    report = compare(ref, tmp_path / "cmp.json")
    assert report.counts == {"SLOW": 88, "????": 38, "FAST": 0, "SAME": 0, "AMBG": 0}
    assert np.isclose(report.geometric_mean_change, 1)


@pytest.mark.parametrize(
    "options",
    [{"ref_devices": 0}, {"cmp_devices": "0"}, {"across": ("N", 0, 1)}, {"noise": 5}, {"cmp": ""}],
)
def test_an_argument_of_the_wrong_kind_raises_our_error(examples, options):
    with pytest.raises(RobustcmpError, match=", not "):
        compare(examples / "ref", **({"cmp": examples / "cmp"} | options))


def test_a_lost_sample_count_changes_no_verdict(tmp_path):
    ref, cmp = (write_result(tmp_path / f"{t}.json", State(samples(t))) for t in (100e-6, 110e-6))
    (clean,) = compare(ref, cmp).rows
    cmp.write_text(cmp.read_text().replace("nv/cold/sample_size", "other"))
    (row,) = compare(ref, cmp).rows
    assert (row.status, row.change_low) == ("SLOW", clean.change_low)


@given(
    st.sampled_from([100e-9, 200e-9, 2e-6, 30e-6]),
    st.floats(1, 2.5) | st.floats(1, 1.03),
    st.sampled_from(["gpu", "cpu"]),
    st.sampled_from([0, 0.1]),
)
def test_a_stricter_setting_never_gives_same_where_a_looser_did_not(time, factor, timing, tail):
    ref, cmp = samples(time, size=100), samples(time * factor, size=100, seed=1)
    cmp[: round(100 * tail)] *= 1.15
    loosening = {
        "margin_time": (0, 0.1e-6, 0.49e-6, 0.5e-6, 0.51e-6, 2e-6),
        "margin": (0, 0.02, 0.06, 0.3),
        "same_confidence": (0.99, 0.85, 0.5),
    }
    for name, values in loosening.items():
        same = [
            compare_samples(ref, cmp, timing=timing, **{name: v}).status == "SAME" for v in values
        ]
        assert same == sorted(same), name
