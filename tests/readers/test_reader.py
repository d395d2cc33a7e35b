"""Every era of NVBench's JSON, and the same file after other tools have saved it."""

import gc
import json
import math
import shutil

import pytest
from builders import H100, State, samples, write_result
from documents import drop_tags, edited, fields_of, set_fields, states_of, statuses

from robustcmp import RobustcmpError, compare
from robustcmp.compare.sampling import measure
from robustcmp.readers.registry import read_result

QUARTILES = ("/q1", "/median", "/q3", "/iqr/")
FREQUENCIES = (*QUARTILES, "freqs-bin")
ERAS = {
    "0.3.0": (),
    "0.2.1": QUARTILES,
    "0.2.0": FREQUENCIES,
    "2022": (*FREQUENCIES, "/min", "/max", "stdev/absolute", "sm_clock_rate"),
}


def write_sides(folder, **options):
    """Three states: one unchanged, one slower and one faster."""
    return [
        write_result(
            folder / side / "run.json",
            *(State(samples(t, seed=seed + n), {"N": n}) for n, t in enumerate(times)),
            **options,
        )
        for side, times, seed in (("ref", [1e-4] * 3, 0), ("cmp", [1e-4, 2e-4, 5e-5], 10))
    ]


@pytest.mark.parametrize("sidecars", [True, False])
@pytest.mark.parametrize("era", ERAS)
def test_each_era_is_judged_against_itself_and_the_newest(tmp_path, era, sidecars):
    ref, cmp = write_sides(tmp_path, sidecars=sidecars)
    for path in ref, cmp:
        drop_tags(path, *ERAS[era])
        report = compare(ref, cmp)
        assert statuses(report) == ["SAME", "SLOW", "FAST"]
        assert report.rows[1].change == pytest.approx(1, abs=0.01)
        assert not sidecars or report.warnings == ()


def test_the_interquartile_range_is_read_under_its_earlier_name(tmp_path):
    path = write_result(tmp_path / "run.json", State())
    expected = read_result(path).states[0].gpu
    path.write_text(path.read_text().replace("/iqr/", "/ir/"))
    assert expected.iqr > 0
    assert read_result(path).states[0].gpu == expected


def test_each_timing_is_read_from_its_own_tags(tmp_path):
    times = samples()
    state = State(times, {"Elements": 1 << 20, "X": 1 / 3, "T": "I32"}, batch=9e-5, bytes=4096)
    result = read_result(write_result(tmp_path / "run.json", state))
    (read,) = result.states
    assert read.axes == (
        ("Elements", 1 << 20, "2^20"),
        ("X", 1 / 3, "0.33333"),
        ("T", "I32", "I32"),
    )
    assert (read.clock, read.bytes) == (1.98e9, pytest.approx(4096))
    gpu, cpu, batch = (
        measure(result, read, timing, pytest.fail) for timing in ("gpu", "cpu", "batch")
    )
    means = [one.summary.mean for one in (gpu, cpu, batch)]
    assert means == pytest.approx([times.mean(), times.mean() + 30e-6, 9e-5])
    assert gpu.times == pytest.approx(times, rel=1e-6)
    assert cpu.times is None and batch.times is None


def test_reading_leaves_the_garbage_collector_running_even_after_an_error(tmp_path):
    with pytest.raises(RobustcmpError, match=r"missing\.json: cannot be read"):
        read_result(tmp_path / "missing.json")
    assert gc.isenabled()


def map_values(node, change):
    if isinstance(node, dict):
        return {key: map_values(value, change) for key, value in node.items()}
    return [map_values(item, change) for item in node] if isinstance(node, list) else change(node)


def unquoted(value):
    try:
        return json.loads(value)
    except (TypeError, ValueError):
        return value


def quoted(value):
    return value if value is None or isinstance(value, str) else json.dumps(value)


def as_float(value):
    return float(number) if type(number := unquoted(value)) is int else number


def with_unknown_parts(document):
    document["added"] = {"by": ["a tool"]}
    document["devices"][0]["topology"] = {"links": [1, 2]}
    for state in states_of(document):
        state["note"] = None
        state["summaries"] += [{"tag": "my/tag"}, {"tag": "my/text", "data": [{"value": "n/a"}]}]
        state["summaries"].reverse()
    return document


SAVED_AGAIN = {
    "bom": lambda d: json.dumps(d).encode("utf-8-sig"),
    "utf-16": lambda d: json.dumps(d, indent=1).replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda d: json.dumps(d).encode("utf-16-be"),
    "crlf": lambda d: json.dumps(d, indent="\t").replace("\n", "\r\n").encode(),
    "sorted keys": lambda d: json.dumps(d, sort_keys=True).encode(),
    "numbers": lambda d: json.dumps(map_values(d, unquoted)).encode(),
    "floats": lambda d: json.dumps(map_values(d, as_float)).encode(),
    "strings": lambda d: json.dumps(map_values(d, quoted)).encode(),
    "unknown parts": lambda d: json.dumps(with_unknown_parts(d)).encode(),
}


@pytest.mark.parametrize("way", SAVED_AGAIN)
def test_a_file_saved_again_gives_the_same_report(tmp_path, examples, way):
    path = shutil.copytree(examples / "cmp", tmp_path / "cmp") / "run.json"
    path.write_bytes(SAVED_AGAIN[way](json.loads(path.read_bytes())))
    assert compare(examples / "ref", path.parent) == compare(examples / "ref", examples / "cmp")


@pytest.mark.parametrize("text", ["32", "true", "1.5"])
def test_a_string_axis_that_lost_its_quotes_still_meets_its_partner(tmp_path, text):
    ref, cmp = (write_result(tmp_path / name, State(axes={"S": text})) for name in "ab")
    cmp.write_text(json.dumps(map_values(json.loads(cmp.read_text()), unquoted)))
    assert [row.axes for row in compare(ref, cmp).rows] == [{"S": text}]


@pytest.mark.parametrize("value", [2**63 - 1, -(2**63), 0, math.inf, math.nan])
def test_extreme_axis_values_meet_exactly(tmp_path, value):
    path = write_result(tmp_path / "run.json", State(axes={"N": value}))
    assert [str(row.axes["N"]) for row in compare(path, path).rows] == [str(value)]


def test_two_axes_may_share_a_name(tmp_path):
    path = write_result(tmp_path / "run.json", State(axes={"N": 1, "M": 2}))
    path.write_text(path.read_text().replace('"M"', '"N"'))
    assert compare(path, path).rows[0].axes == {"N": 1, "N'": 2}


@pytest.mark.parametrize("size", [1, 2, 4])
def test_too_few_samples_are_ambiguous(tmp_path, size):
    ref = write_result(tmp_path / "a.json", State(samples(size=size)))
    cmp = write_result(tmp_path / "b.json", State(samples(size=size, seed=1)))
    report = compare(ref, cmp)
    assert (statuses(report), report.rows[0].reason, report.warnings) == (["AMBG"], "no_spread", ())


@pytest.mark.parametrize("has_nan_mean", [False, True])
def test_a_state_without_samples_is_unknown(tmp_path, has_nan_mean):
    ref = write_result(tmp_path / "a.json", State())
    cmp = write_result(tmp_path / "b.json", State(samples(size=0)), sidecars=has_nan_mean)
    if has_nan_mean:  # as written from April 2025 to July 2026
        with edited(cmp) as document:
            states_of(document)[0]["summaries"] += [
                {"tag": f"nv/cold/time/gpu/{name}", "data": [{"name": "value", "value": value}]}
                for name, value in {"mean": "-nan", "min": "1.79e308", "max": "-1.79e308"}.items()
            ]
    report = compare(ref, cmp)
    assert (statuses(report), report.warnings) == (["????"], ())
    assert "no sample was kept" in report.rows[0].message


def test_infinite_noise_does_not_hide_what_the_samples_show(tmp_path):
    ref, cmp = write_sides(tmp_path)
    set_fields(cmp, "stdev", "inf")
    assert statuses(compare(ref, cmp)) == ["SAME", "SLOW", "FAST"]


def test_a_skipped_state_is_a_row_with_its_reason(tmp_path):
    ref = write_result(tmp_path / "a.json", State())
    cmp = write_result(tmp_path / "b.json", State(skip="Out of memory"))
    (row,) = compare(ref, cmp).rows
    assert (row.status, row.reason) == ("????", "state_skipped")
    assert "Out of memory" in row.message


def test_null_stands_for_every_empty_list(tmp_path):
    states = [State(benchmark=name, device=None) for name in ("timed", "untimed", "empty")]
    path = write_result(tmp_path / "run.json", *states)
    with edited(path) as document:
        document["devices"] = None
        document["benchmarks"][1]["states"][0]["summaries"] = None
        document["benchmarks"][2]["states"] = None
    report = compare(path, path)
    assert [(row.benchmark, row.ref_time is None) for row in report.rows] == [
        ("timed", False),
        ("untimed", True),
    ]
    with edited(path) as document:
        document["benchmarks"] = None
    with pytest.raises(RobustcmpError, match="the results hold no states"):
        compare(path, path)


@pytest.mark.parametrize("listed", [None, [0]])
def test_cpu_only_states_meet_whatever_device_they_name(tmp_path, listed):
    ref = write_result(tmp_path / "a.json", State(device=None))
    other_gpu = {**H100, "name": "NVIDIA A100", "sm_version": 800}
    cmp = write_result(tmp_path / "b.json", State(samples(3e-4), device=None), devices=[other_gpu])
    with edited(cmp) as document:
        document["benchmarks"][0]["devices"] = listed
        states_of(document)[0]["device"] = -77
    report = compare(ref, cmp)
    (row,) = report.rows
    assert (row.status, row.timing, row.cmp_device, report.warnings) == ("SLOW", "cpu", None, ())


@pytest.mark.parametrize(
    ("version", "warning"),
    [
        ({"major": 1, "minor": 2, "patch": 0}, "has format version 1.2.0; read as 1.1.0"),
        (None, "has no format version; read as 1.0.0"),
    ],
)
def test_another_format_version_is_read_with_a_warning(tmp_path, version, warning):
    ref, cmp = write_sides(tmp_path)
    with edited(cmp) as document:
        document["meta"]["version"]["json"] = version
    assert compare(ref, cmp).warnings == (f"{cmp}: {warning}",)


def test_every_recording_reads_with_all_its_sidecars_and_each_variant_meets_its_base(recordings):
    paths = sorted(recordings.rglob("*.json"))
    assert len(paths) > 50
    for result in map(read_result, paths):
        for state in result.states:
            measurement = measure(result, state, "gpu", pytest.fail)
            assert measurement.times is not None or state.skip_reason
            assert measurement.frequencies is not None or state.skip_reason or state.device is None
    for base in recordings.glob("*/*/base-00"):
        for variant in base.parent.glob("*-01"):
            report = compare(base, variant)
            # One variant was recorded with NVBench's default options.
            others = [one for one in report.warnings if "options that change times" not in one]
            assert (report.errors, others) == ((), [])


def test_the_public_reruns_show_no_change(public):
    report = compare(*sorted((public / "a6000-reruns").glob("*.json")))
    assert (len(report.rows), report.warnings, report.unmatched) == (36, (), ())
    assert set(statuses(report)) <= {"SAME", "AMBG"}


def test_doubling_the_public_2022_times_is_slow_from_mean_and_deviation(public, tmp_path):
    ref = public / "two-gpus-2022/ref.json"
    report = compare(ref, ref.with_name("cmp.json"))
    assert (len(report.rows), report.counts["????"], report.unmatched) == (126, 38, ())
    doubled = tmp_path / "doubled.json"
    shutil.copyfile(ref, doubled)
    with edited(doubled) as document:
        for field in fields_of(document, "pu/mean"):
            field["value"] = str(2 * float(field["value"]))
    assert compare(ref, doubled).counts == {"FAST": 0, "SLOW": 88, "SAME": 0, "AMBG": 0, "????": 38}
