"""The page of a history, in headless Chromium."""

import base64
import zlib
from dataclasses import replace

import numpy as np
import pytest
from builders import State, samples, write_result
from nights import flat, make_store
from pages import HOSTILE, MISPLACED_LABELS, open_all, order
from timelines import DISTURBED, NIGHTS, STEP, commit, series, timeline

import robustcmp
from robustcmp.history.page import history_page
from robustcmp.history.page.table import packed_values
from robustcmp.history.timeline import Timeline
from robustcmp.model.points import Point

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def history():
    return history_page(timeline())


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """N=0 is slower and partly mended, 1 is far slower, 2 is accepted, 3 throws, 4 is faster."""
    times = flat(states=8, nights=30)
    times[0, 8:] *= 1.5
    times[0, 14:] /= 1.25
    times[1, 8:] *= 2.5
    times[2, 6:] *= 1.1
    times[3, 28:] = np.inf
    times[4, 14:] *= 0.8
    times[:, 22:] *= 1.04
    store = make_store(tmp_path_factory.mktemp("nights"), times, ["old"] * 22 + ["new"] * 8)
    robustcmp.note(store, "n7", "bounds checks", accept=True, axes="N=2")
    robustcmp.note(store, "n18", "driver 580")
    return store


def row_of(tab, number):
    return tab.locator(".row", has_text=f"N={number}")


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


def test_the_page_opens_on_what_is_open_and_counts_as_its_headline(tab, show, store):
    show("history", store)
    expect(tab.locator(".tally")).to_contain_text("1 series now throwing, 2 slower")
    cards = [" ".join(text.split()[:3]) for text in tab.locator(".filter").all_inner_texts()]
    assert cards == ["1 ✕ BROKEN", "2 ▲ SLOWER", "1 ▼ FASTER", "4 ● STEADY"]
    assert order(tab)[:4] == [3, 1, 0, 4]
    listed = robustcmp.history(store).tally.listed
    expect(tab.locator("section.findings a")).to_contain_text([one.text for one in listed])
    expect(row_of(tab, 2).locator(".mark")).to_have_text(["accepted", "other machine"])


def test_an_open_series_has_its_commands_and_the_keyboard_copies_them(tab, show, store):
    show("history", store, "--margin", "3%")
    tab.evaluate("navigator.clipboard.writeText = async (text) => { window.copied = text }")
    row_of(tab, 0).locator(".opener").press("Enter")
    expect(tab.locator(".details .command")).to_have_count(2)
    bisect, accept = tab.locator(".details .command code").all_text_contents()
    assert bisect.startswith("robustcmp bisect c0ffee07 c0ffee08 ")
    assert bisect.endswith("-b sum -a N=0 --margin 3%")
    assert accept == f'robustcmp note {store} n8 "Why" --accept -b sum -a N=0'
    for key in "Tab", "Tab", "Tab", "Enter":  # The first stop is the chart.
        tab.keyboard.press(key)
    expect(tab.locator(":focus")).to_have_text("Copied")
    assert tab.evaluate("copied") == accept


def test_a_nights_finding_shows_that_nights_numbers(tab, show, store):
    def change_of_first():
        return float(row_of(tab, 0).locator(".change b").inner_text().rstrip("% "))

    show("history", store)
    assert change_of_first() == pytest.approx(20, abs=1)
    tab.click("#log > summary")
    tab.click("#log >> text=n14: faster")
    expect(tab.locator(".since").last).to_have_text("n14")
    assert (sorted(order(tab)), change_of_first()) == ([0, 4], pytest.approx(-20, abs=1))
    row_of(tab, 0).click()
    expect(tab.locator(".details .command code")).to_contain_text(["bisect c0ffee13 c0ffee14"])
    tab.click("text=Show all")
    expect(tab.locator(".row")).to_have_count(8)
    assert change_of_first() == pytest.approx(20, abs=1)


def test_a_link_scrolls_its_chart_into_view_with_the_notes_on_that_series(tab, show, store):
    tab.set_viewport_size({"width": 375, "height": 667})
    show("history", store)
    expect(tab.locator("#overview .chart .flag")).to_have_count(2)
    row_of(tab, 7).click()
    link = tab.url
    tab.goto("about:blank")
    tab.goto(link)
    expect(tab.locator(".details .chart svg")).to_be_in_viewport(ratio=1)
    expect(tab.locator(".details text.note")).to_have_text(["Note: driver 580"])
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_chart_puts_values_levels_and_marks_at_their_points(tab, load, history):
    load(history)
    assert order(tab) == [3, 1, 5, 2, 0, 4]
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
    tab.locator("#overview").scroll_into_view_if_needed()
    tab.mouse.click(*centre(tab.locator("#overview .chart .bar.FAST")))
    assert order(tab) == [2]
    tab.click("#log > summary")
    tab.click(f"#log >> text=bench-{STEP}: slower")
    expect(tab.locator(".row")).to_contain_text(["N=1"])
    later = replace(timeline(), notes=(), unconfirmed=())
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
