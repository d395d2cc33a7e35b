"""What the --html page holds. The tests in a browser show what it does."""

import base64
import json
import re
import zlib
from dataclasses import replace

import numpy as np
import pytest
from builders import State, samples, write_result
from reports import row

from robustcmp import Report, Status, compare
from robustcmp.compare.page import page
from robustcmp.model.rows import Metric, Sketch
from robustcmp.support.frozen import FrozenDict


def data_of(text):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])


def test_the_page_adds_to_the_usual_output_and_is_written_before_a_gate(
    command, examples, tmp_path
):
    arguments = "compare", examples / "ref", examples / "cmp", "--fail-on", "slow"
    outcome = command(*arguments, "--html", tmp_path / "new/page.html")
    assert outcome == command(*arguments)
    assert outcome.status == 3
    assert "<h1>Slower</h1>" in (tmp_path / "new/page.html").read_text(encoding="utf-8")


def test_the_same_input_gives_the_same_page(command, examples, tmp_path):
    for name in "a.html", "b.html":
        command("compare", examples / "ref", examples / "cmp", "--html", tmp_path / name)
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


@pytest.mark.parametrize("rule", ["bootstrap", "nvbench"])
def test_sketches_keep_the_samples_and_their_order(command, tmp_path, rule):
    times = samples(size=101, spread=0.3)
    ref = write_result(tmp_path / "ref.json", State(times, clock=1.5e9))
    cmp = write_result(tmp_path / "cmp.json", State())
    command("compare", ref, cmp, "--rule", rule, "--html", tmp_path / "page.html")
    data = data_of((tmp_path / "page.html").read_text(encoding="utf-8"))
    [details] = json.loads(zlib.decompress(base64.b64decode(data["blocks"][0])))
    for series, values in ("times", times), ("quantiles", sorted(times)), ("clocks", [1.5e9] * 101):
        size, *steps = details["ref"]["sketch"][series]
        half_a_pixel = max(np.ptp(np.log(values)) / 720, 1e-5)
        assert np.cumsum(steps) * size == pytest.approx(np.log(values), abs=half_a_pixel)


def test_ten_thousand_noisy_rows_with_long_names_stay_under_20_mb(examples):
    row, random = compare(examples / "ref", examples / "cmp").rows[0], np.random.default_rng(0)

    def sketched(side):
        times, clocks = np.exp(random.normal(0, [[0.3], [0.01]], (2, 101))) * [[1e-4], [2e9]]
        return replace(side, _sketch=Sketch(np.sort(times), times, clocks))

    # Far more than a compressor looks back over, so that repeating them gains nothing.
    sides = [sketched(row.ref) for _ in range(400)]
    rows = (
        replace(
            row,
            benchmark="cub::DeviceSegmentedRadixSort::SortPairsDescending",
            **dict.fromkeys(
                ("axes", "axis_labels"),
                FrozenDict({f"Axis{n}{{ct}}": f"value{index}" for n in range(5)}),
            ),
            message=f"{row.message} {index}",
            status=Status.SAME,
            ref=sides[index % 200],
            cmp=sides[200 + index % 200],
        )
        for index in range(10_000)
    )
    size = len(page(Report(rows=tuple(rows))).encode())
    assert size < 20e6


def test_a_page_that_cannot_be_written_stops_the_work(command, tmp_path):
    outcome = command("compare", tmp_path / "no.json", tmp_path / "none.json", "--html", tmp_path)
    assert (outcome.status, outcome.out) == (1, "")
    assert "cannot be written" in outcome.err


def test_a_forgotten_path_does_not_cost_a_report(command, examples, tmp_path):
    saved = compare(examples / "ref", examples / "cmp").to_json()
    for name in "a.json", "b.json":
        (tmp_path / name).write_text(saved)
    outcome = command("report", "--html", tmp_path / "a.json", tmp_path / "b.json")
    assert outcome.status == 2
    assert (tmp_path / "a.json").read_text() == saved


def test_the_cards_of_memory_count_rows_as_the_headline_does():
    grown = Metric("bytes", 1.0, 2.0, 1.0, "more")
    report = Report(rows=(row(metrics=FrozenDict(peak=grown, total=grown)),))
    assert "1 row with more memory" in report.headline
    assert re.search(r'value="more_bytes"[^>]*><b>(\d+)<', page(report))[1] == "1"
