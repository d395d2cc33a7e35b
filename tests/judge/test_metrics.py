"""Memory and other metrics, from the file to the row."""

import pytest
from builders import State, samples, write_result
from documents import edited, states_of
from other_formats import google_benchmark, pyperf, repetition, write

from robustcmp import compare, load_report
from robustcmp.readers.names import holds_memory
from robustcmp.support.units import amount


def summary(tag, value, **more):
    return {"tag": tag, "data": [{"name": "value", "type": "int64", "value": str(value)}], **more}


def result(path, *summaries, seed=0, **more):
    write_result(path, State(samples(seed=seed), {"N": 1}, **more))
    with edited(path) as document:
        (state,) = states_of(document)
        state["summaries"] = [*(state["summaries"] or ()), *summaries]
    return path


def with_memory(tmp_path, ref, cmp):
    sides = [
        [
            result(tmp_path / f"{side}{n}.json", summary("peak", size, hint="bytes"), seed=n)
            for n, size in enumerate(sizes)
        ]
        for side, sizes in (("ref", ref), ("cmp", cmp))
    ]
    return compare(*sides)


@pytest.mark.parametrize(
    ("ref", "cmp", "change", "status"),
    [
        ([100], [300], 2, "more"),
        ([300], [150], -0.5, "less"),
        ([100], [102], 0.02, "same"),
        ([100], [103], 0.03, "more"),
        ([0], [0], 0, "same"),
        ([0], [8], None, "more"),
        ([80, 100, 130], [90, 110, 140], 0.1, "undecided"),
        ([100, 100, 100, 100, 900], [300] * 5, 2, "more"),
    ],
)
def test_memory_is_held_against_the_margin(tmp_path, ref, cmp, change, status):
    (row,) = with_memory(tmp_path, ref, cmp).rows
    assert (row.metrics["peak"].change, row.metrics["peak"].status) == (change, status)
    assert row.status == "SAME"


def test_only_memory_is_judged_and_declared_traffic_is_none(tmp_path, command):
    sides = [
        result(
            tmp_path / f"{n}.json",
            summary("my/hits", n, name="Hits", hint="percentage"),
            summary("my/other", n, name="Hits"),
            summary("nv/gmem/reads/In", n, name="In", hint="bytes"),
            summary("my/algorithm", "radix"),
        )
        for n in (1, 2)
    ]
    (row,) = compare(*sides).rows
    assert {
        name: (one.ref, one.cmp, one.status) for name, one in row.metrics.items()
    } == dict.fromkeys(("Hits", "my/other", "In"), (1, 2, None))
    assert "| 100.0% → 200.0% (+100.0%) |" in command("compare", *sides, "--metric", "Hits").out
    refusal = command("compare", *sides, "--metric", "hit").err
    assert "no metric is named 'hit'; did you mean 'Hits'" in refusal


def test_memory_of_a_state_that_threw_or_on_one_side_is_counted_but_not_judged(tmp_path):
    ref = result(tmp_path / "ref.json", summary("peak", 100, hint="bytes"))
    cmp = result(
        tmp_path / "cmp.json", summary("peak", 1, hint="bytes"), skip="Unexpected error: x"
    )
    rows = compare(ref, cmp).rows
    assert (rows[0].metrics["peak"].cmp, rows[0].metrics["peak"].status) == (None, None)
    assert "# Memory\n\nOn one side only: 1 measurement.\n" in compare(ref, cmp).render()


@pytest.mark.parametrize(("accept", "status", "word"), [(0.05, 3, "more"), (0.1, 0, "accepted")])
def test_a_policy_accepts_growth_up_to_a_size(tmp_path, command, accept, status, word):
    with_memory(tmp_path, [100], [108])
    config = tmp_path / "config.toml"
    config.write_text(f'version = 1\n[[policy]]\nbenchmark = "*"\naccept = {accept}\nreason = "a"')
    sides = tmp_path / "ref0.json", tmp_path / "cmp0.json"
    assert command("compare", *sides, "--config", config, "--fail-on", "memory").status == status
    assert f"| {word}" in compare(*sides, config=config).render()


def test_metrics_are_saved_with_the_report(tmp_path):
    report = with_memory(tmp_path, [0], [1 << 30])
    (tmp_path / "report.json").write_text(report.to_json())
    assert load_report(tmp_path / "report.json").rows[0].metrics == report.rows[0].metrics
    (line,) = (line for line in report.render().splitlines() if "| peak" in line)
    cells = [cell.strip() for cell in line.split("|")]
    assert cells[1:-1] == ["bench", "N=1", "peak", "0 B", "1 GiB", "from 0", "more"]


def test_other_tools_measure_memory_too(tmp_path):
    for build in (
        lambda size: pyperf("a", [[size], [size + 1]], unit="byte"),
        lambda size: google_benchmark(repetition("a", 5, max_bytes_used=size)),
    ):
        (row,) = compare(*(write(tmp_path / f"{n}.json", build(n)) for n in (1000, 2000))).rows
        assert [metric.status for metric in row.metrics.values()] == ["more"]


def test_a_counter_without_a_unit_is_memory_only_if_its_name_says_so():
    memory = ["peak_memory_usage", "max_bytes_used", "PeakRSS", "gpu_mem", "peakBytes"]
    others = ["bytes", "bytes_per_second", "memory_mb", "mem_bw", "free_bytes", "memcpy", "Recall"]
    assert list(filter(holds_memory, memory + others)) == memory


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (1023, "bytes", "1023 B"),
        (-2048, "bytes", "-2 KiB"),
        (2e-6, "seconds", "2.00 us"),
        (1234567.0, "", "1234567"),
        (0.0, "Hz", "0"),
    ],
)
def test_amounts_read_as_people_write_them(value, unit, text):
    assert amount(value, unit) == text
