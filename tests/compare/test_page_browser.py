"""The --html page in headless Chromium, with no network."""

from dataclasses import replace

import numpy as np
import pytest
from builders import State, samples, write_result
from pages import HOSTILE, MISPLACED_LABELS, open_all, order

from robustcmp import Report, compare
from robustcmp.compare.page import page

expect = pytest.importorskip("playwright.sync_api").expect

CHARTS = ["Change against the margin", "Distributions", "Samples over time", "SM clock over time"]


def test_the_answer_leads_and_the_worst_row_is_first(tab, show, five_rows):
    show("compare", *five_rows)
    expect(tab.locator("h1")).to_have_text("Slower and faster")
    assert order(tab) == [5, 2, 4, 3, 1]
    badges = tab.locator(".badge").all_text_contents()
    assert badges == ["▲ SLOW", "▲ SLOW", "○ ????", "▼ FAST", "● SAME"]


def test_sorting_keeps_rows_without_a_value_last(tab, show, five_rows):
    show("compare", *five_rows)
    for column, expected in [
        ("Change", [5, 2, 1, 3, 4]),
        ("Change", [3, 1, 2, 5, 4]),
        ("Benchmark", [1, 2, 3, 4, 5]),
        ("Status", [5, 2, 4, 3, 1]),
    ]:
        tab.locator("#times thead button", has_text=column).click()
        assert order(tab) == expected


def test_filters_unite_and_a_search_narrows_them(tab, show, five_rows):
    show("compare", *five_rows)
    tab.click("[value=slower]")
    assert order(tab) == [5, 2]
    tab.click("[value=untimed]")
    assert order(tab) == [5, 2, 4]
    tab.fill("#search", "n=2  BENCH")
    assert order(tab) == [2]
    tab.fill("#search", "no room")
    assert order(tab) == [4]
    expect(tab.locator("#count")).to_have_text("1 of 5 rows")


def test_one_click_shows_why(tab, show, five_rows):
    show("compare", *five_rows)
    tab.locator(".row").first.click()
    expect(tab.locator("figcaption > :first-child")).to_have_text(CHARTS)
    expect(tab.locator(".reason b")).to_have_text(compare(*five_rows).rows[4].message)

    def box(selector):
        return tab.locator(f".details [role=img] {selector}").first.bounding_box()

    assert box(".whisker")["x"] > box(".margin")["x"] + box(".margin")["width"]
    assert box(".cmp .rug")["x"] > box(".ref .rug")["x"] + box(".ref .rug")["width"]
    assert box(".cmp .dot")["y"] < box(".ref .dot")["y"]
    expect(tab.locator("figure", has_text="Distributions")).to_contain_text("140 us")
    expect(tab.locator("figure", has_text="SM clock")).to_contain_text("1980 MHz")


def test_the_keyboard_is_enough(tab, show, five_rows):
    show("compare", *five_rows)
    tab.press("[value=slower]", "Space")
    assert order(tab) == [5, 2]
    for key in "/", "b", "ArrowDown", "ArrowDown", "Enter":
        tab.keyboard.press(key)
    expect(tab.locator("#search")).to_have_value("b")
    expect(tab.locator("[aria-expanded=true]")).to_contain_text("bench N=2")
    expect(tab.locator(".reason")).to_be_visible()
    tab.keyboard.press("Enter")
    expect(tab.locator(".details")).to_have_count(0)


def test_the_theme_follows_the_system_the_button_and_the_flag(tab, show, five_rows):
    def is_dark():
        color = tab.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(color[4:].split(",")[0]) < 128

    show("compare", *five_rows)
    assert not is_dark()
    tab.emulate_media(color_scheme="dark")
    assert is_dark()
    tab.click("#theme")
    assert not is_dark()
    show("compare", *five_rows, "--dark")
    assert not is_dark()  # The reader's choice is remembered.
    tab.evaluate("localStorage.clear()")
    tab.emulate_media(color_scheme="light")
    tab.reload()
    assert is_dark()


def test_names_stay_text_and_fit_a_phone(tab, show, tmp_path):
    name = HOSTILE + "x" * 200
    both = (
        State(axes={HOSTILE: HOSTILE}, benchmark=name),
        State(axes={HOSTILE: "b"}, benchmark=name, skip=HOSTILE),
    )
    write_result(tmp_path / "ref/<b>.json", *both, State(benchmark=HOSTILE), git_sha="<i>")
    write_result(tmp_path / "cmp/<b>.json", replace(both[0], times=samples(2e-4)), both[1])
    for side in "ref", "cmp":
        (tmp_path / side / "<img>.json").write_text("{")
    tab.set_viewport_size({"width": 360, "height": 700})
    show("compare", tmp_path / "ref", tmp_path / "cmp", "--label", HOSTILE)
    open_all(tab)
    expect(tab.locator(".axes").first).to_contain_text(f"{HOSTILE}={HOSTILE}")
    expect(tab.locator(".reason small").first).to_contain_text(name)
    expect(tab.locator(".reason").last).to_contain_text(HOSTILE)
    expect(tab.locator(".setting")).to_contain_text(HOSTILE)
    for title, text in ("not compared", "<img>"), ("warning", "<i>"), ("one side only", HOSTILE):
        expect(tab.locator(".notice", has_text=title)).to_contain_text(text)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    tab.click("text=Grids")
    expect(tab.locator("#grids h2").first).to_contain_text(name)
    assert (tab.locator("img, i").count(), tab.locator("script").count()) == (0, 2)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_policy_lets_no_other_script_run(browser, five_rows):
    tab = browser.new_page(offline=True)
    intruder = "<script>document.title = 'ran'</script>"
    tab.set_content(page(compare(*five_rows)).replace("<main>", f"<main>{intruder}"))
    expect(tab.locator(".row")).to_have_count(5)
    assert tab.title() == "Slower and faster · robustcmp"


def test_a_saved_report_leaves_the_samples_out_with_a_note(tab, show, five_rows, tmp_path):
    (tmp_path / "saved.json").write_text(compare(*five_rows).to_json())
    show("report", tmp_path / "saved.json")
    tab.locator(".row").first.click()
    expect(tab.locator(".reason")).to_contain_text("a saved report keeps none")
    expect(tab.locator("figcaption")).to_have_text(CHARTS[:1])


@pytest.mark.parametrize("options", [(), ("--rule", "nvbench")])
def test_odd_samples_are_drawn(tab, show, tmp_path, options):
    stalled = np.append(samples(), 5.0)
    sides = {
        "constant": (np.full(50, 1e-5), np.full(50, 1e-5)),
        "one": (samples(size=1), samples(size=2)),
        "apart": (samples(2.0), samples(3e-7)),
        "stall": (stalled, stalled[::-1]),
        "none": (samples(), np.array([])),
    }
    ref, cmp = (
        write_result(
            tmp_path / f"{side}.json",
            *(State(times[side], benchmark=name) for name, times in sides.items()),
            State(benchmark="host", device=None),
            State(benchmark="lost"),
        )
        for side in (0, 1)
    )
    (tmp_path / "1.json-bin/6.bin").unlink()
    show("compare", ref, cmp, *options)
    open_all(tab)
    drawn = tab.locator("#times").inner_html()
    assert [word for word in ("NaN", "undefined", "Infinity", "null") if word in drawn] == []
    assert "Off the scale: 5" in drawn
    assert "No samples for cmp." in drawn
    assert tab.evaluate(MISPLACED_LABELS) == []


def test_many_rows_are_drawn_in_batches_and_all_can_be_found(tab, five_rows, tmp_path):
    same = compare(*five_rows).rows[0]
    rows = (replace(same, benchmark=f"b{n}", reason=f"r{n}") for n in range(1000))
    (tmp_path / "page.html").write_bytes(page(Report(rows=tuple(rows))).encode())
    tab.goto((tmp_path / "page.html").as_uri())
    expect(tab.locator(".row")).to_have_count(100)
    tab.click("text=Show more")
    expect(tab.locator(".row")).to_have_count(200)
    tab.fill("#search", "b987")
    tab.locator(".row").click()
    expect(tab.locator(".reason small")).to_contain_text("r987")
    expect(tab.locator(".more:visible")).to_have_count(0)
