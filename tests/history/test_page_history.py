"""The page of a history, in headless Chromium."""

import base64
import zlib
from dataclasses import replace

import numpy as np
import pytest
from builders import State, samples, write_result
from pages import HOSTILE, MISPLACED_LABELS, open_all, order
from timelines import DISTURBED, NIGHTS, STEP, commit, series, timeline

from robustcmp.history.page import history_page
from robustcmp.history.page.table import packed_values
from robustcmp.history.timeline import Timeline
from robustcmp.model.points import Point

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def history():
    return history_page(timeline())


def open_charts(tab):
    open_all(tab)
    expect(tab.locator(".chart:empty")).to_have_count(0)


def centre(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_command_writes_a_page_that_leads_with_the_step(tab, show, tmp_path):
    nights = [
        write_result(
            tmp_path / f"{night:02}/run.json",
            State(samples(1e-4 * (1.3 if night >= 8 else 1), seed=night), {"N": 1}),
            *(State(samples(seed=night + 99 * n), {"N": n}) for n in (2, 3)),
        ).parent
        for night in range(12)
    ]
    show("history", *nights)
    expect(tab.locator("h1")).to_have_text("Slower")
    expect(tab.locator(".badge")).to_have_text(["▲ SLOWER", "● STEADY", "● STEADY"])
    expect(tab.locator(".row .change b").first).to_have_text("+30.0%")


def test_a_chart_puts_values_levels_and_marks_at_their_points(tab, load, history):
    load(history)
    assert order(tab) == [3, 1, 2, 5, 0, 4]
    tab.locator(".row").nth(1).click()
    chart = tab.locator(".details .chart")
    expect(chart.locator(".dot")).to_have_count(NIGHTS)
    before, after = (centre(chart.locator(".dot").nth(night)) for night in (STEP - 1, STEP))
    assert before[0] < centre(chart.locator(".step"))[0] < after[0]
    band = chart.locator(".band").bounding_box()
    # The night before the step lies 2.7 deviations low, and the one before that 1.0 high.
    within = centre(chart.locator(".dot").nth(STEP - 2))
    assert band["y"] < after[1] < within[1] - 100
    assert within[1] < band["y"] + band["height"] < before[1]
    left_out = chart.locator(".dot").nth(DISTURBED)
    assert centre(left_out)[0] == pytest.approx(centre(chart.locator(".disturbed"))[0], abs=1)
    expect(left_out).to_contain_text("Off the scale")
    expect(chart.locator(".size")).to_have_text("+20.0%")
    expect(chart.locator(".setup")).to_have_count(1)


def test_hovering_gives_the_commit_and_a_click_makes_a_link(tab, load, history):
    load(history, "#q=N%3D1&last=30")
    tab.click(".row")
    dots, tip = tab.locator(".details .chart .dot"), tab.locator(".details .tip")
    expect(dots).to_have_count(30)
    tab.locator(".details .chart").scroll_into_view_if_needed()
    place = centre(dots.nth(STEP - (NIGHTS - 30)))
    tab.mouse.move(*place)
    expect(tip).to_contain_text(commit(STEP))
    expect(tip).to_contain_text(f"{1e6 * timeline().series[1].values[STEP]:.4g} us")
    tab.mouse.click(*place)
    tab.mouse.move(0, 0)
    load(history, tab.evaluate("location.hash"))
    expect(tip).to_contain_text(commit(STEP))
    tab.press(".details .chart", "ArrowLeft")
    expect(tip).to_contain_text(commit(STEP - 1))


def test_a_finding_and_its_bar_lead_to_its_series_on_a_later_page_too(tab, load, history):
    load(history)
    expect(tab.locator(".findings code").first).to_have_text("hunt bench")
    tab.locator("#overview").scroll_into_view_if_needed()
    tab.mouse.click(*centre(tab.locator("#overview .chart .bar.FAST")))
    assert order(tab) == [2]
    tab.click(f".findings >> text=bench-{STEP}: slower")
    expect(tab.locator(".row")).to_contain_text(["N=1"])
    later = replace(timeline(), regressions=(), unconfirmed=())
    load(history_page(later), tab.evaluate("location.hash"))
    assert order(tab) == [1]


@pytest.mark.parametrize("width", [360, 1200])
def test_names_stay_text_and_every_chart_fits(tab, load, width):
    tab.set_viewport_size({"width": width, "height": 700})
    load(history_page(timeline(HOSTILE + "x" * 100)))
    open_charts(tab)
    tab.press(".details .chart >> nth=0", "ArrowLeft")
    expect(tab.locator(".tip:visible")).to_contain_text(HOSTILE)
    assert (tab.locator("img").count(), tab.locator("script").count()) == (0, 2)
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.evaluate(MISPLACED_LABELS) == []
    drawn = tab.locator("main").inner_html()
    assert [word for word in ("NaN", "undefined", "Infinity", "null") if word in drawn] == []


def test_one_point_is_too_few_and_is_still_drawn(tab, load):
    only = series(0, np.array([3e-9]), noise=None)
    load(history_page(Timeline(points=(Point(label="first"),), series=(only,))))
    open_charts(tab)
    expect(tab.locator(".reason b")).to_have_text("Too few points to judge.")
    expect(tab.locator(".details .chart .dot")).to_have_count(1)


def test_packed_values_keep_four_digits_and_their_gaps_in_under_two_bytes():
    rng = np.random.default_rng(0)
    values = 10 ** rng.uniform(-9, 12, (200, 1)) * np.exp(rng.normal(0, 0.02, (200, 365)))
    values[:, 7], values[:, 9] = np.nan, 0
    packed = packed_values(list(values))
    planes = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8).reshape(3, -1)
    bits = (planes.astype(np.uint32) << np.array([[24], [16], [8]], np.uint32)).sum(0, np.uint32)
    np.testing.assert_allclose(bits.view(np.float32), values.ravel(), rtol=4e-5)
    assert len(base64.b64decode(packed)) < 2 * values.size
