"""Results of other tools meet, and what is doubtful about their machines or work is said."""

import gzip
import json

import pytest
from builders import State, samples, write_result
from documents import edited, set_fields, states_of
from other_formats import google_benchmark, pyperf, pytest_benchmark, pytest_case, repetition, write

from robustcmp import compare


def warnings(tmp_path, ref, cmp):
    return compare(write(tmp_path / "ref.json", ref), write(tmp_path / "cmp.json", cmp)).warnings


def test_folders_may_mix_formats_and_gzip_meets_plain(tmp_path):
    for seed, side in enumerate([tmp_path / "ref", tmp_path / "cmp"]):
        write_result(side / "a.json", State(samples(seed=seed)))
        write(side / "b.json", pytest_benchmark(pytest_case("test_b", [1.0 + seed])))
    write(tmp_path / "ref/c.json", google_benchmark(repetition("sort/8", 1000)))
    packed = gzip.compress(json.dumps(pyperf("sort/8", [[3e-6]])).encode())
    (tmp_path / "cmp/c.json.gz").write_bytes(packed)
    report = compare(tmp_path / "ref", tmp_path / "cmp")
    assert {row.file: round(row.change) for row in report.rows} == {
        "a.json": 0,
        "b.json": 1,
        "c.json": 2,
    }
    assert not report.unmatched


def test_arguments_can_be_filtered_and_compared_across(tmp_path):
    entries = [repetition(f"a/{n}/threads:{k}", n / k) for n in (8, 64) for k in (1, 4)]
    path = write(tmp_path / "run.json", google_benchmark(*entries))
    (row,) = compare(path, across="threads=1,4", axes="arg0=2^6").rows
    assert (row.ref_time, row.cmp_time) == pytest.approx((64e-9, 16e-9))


def test_another_cpu_model_is_named_also_between_formats(tmp_path):
    ref = pyperf("test_a", [[1.0]], cpu_model_name="EPYC")
    cmp = pytest_benchmark(pytest_case("test_a", [1.1]), cpu="Xeon")
    expected = "the results come from different CPU models: EPYC against Xeon"
    assert expected in warnings(tmp_path, ref, cmp)


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ({"mhz_per_cpu": 2050}, None),
        ({"mhz_per_cpu": 3000}, "MHz 2000 against 3000"),
        ({"num_cpus": 64}, "cores 8 against 64"),
        ({"cpu_scaling_enabled": True}, "CPU frequency scaling was enabled on the compare side"),
        ({"library_build_type": "debug"}, "Google Benchmark was a debug build on the compare side"),
    ],
)
def test_google_benchmark_describes_its_machine(tmp_path, context, expected):
    ref = google_benchmark(repetition("a", 5), mhz_per_cpu=2000)
    found = warnings(tmp_path, ref, google_benchmark(repetition("a", 6), **context))
    assert [expected in warning for warning in found] == ([True] if expected else [])


def test_what_holds_for_both_sides_is_said_once(tmp_path):
    doubts = {"cpu_config": "0-7=governor:powersave", "python_config_args": "'--with-pydebug'"}
    assert warnings(tmp_path, *(pyperf("a", [[time]], **doubts) for time in (1.0, 1.1))) == (
        "CPU frequency scaling was enabled, which makes times vary",
        "Python was a debug build, which distorts times",
    )


@pytest.mark.parametrize(("elements", "is_warned"), [(1000, False), (500, True), (None, False)])
def test_half_the_declared_work_is_not_the_same_speed(tmp_path, elements, is_warned):
    ref = write_result(tmp_path / "ref.json", State(elements=1000))
    cmp = write_result(tmp_path / "cmp.json", State(samples(seed=1), elements=elements))
    found = compare(ref, cmp).warnings
    assert ["1,000 against 500 elements" in one for one in found] == [True] * is_warned


def test_a_rate_that_is_not_of_this_time_says_nothing_but_a_stated_count_does(tmp_path):
    sides = [
        write_result(tmp_path / f"{n}.json", State(samples(seed=n), elements=8)) for n in (1, 2)
    ]
    set_fields(sides[1], "item_rate", "12345.678")
    assert compare(*sides).warnings == ()
    for count, path in enumerate(sides, 7):
        with edited(path) as document:
            data = [{"name": "value", "type": "int64", "value": str(count)}]
            summary = {"tag": "nv/element_count/Rows", "name": "Rows", "data": data}
            states_of(document)[0]["summaries"].append(summary)
    assert "7 against 8 Rows" in compare(*sides).warnings[0]
