"""The --html page in headless Chromium, with no network."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from builders import State, samples, write_result

from robustcmp import Report, compare
from robustcmp.render.html import page

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect

HOSTILE = '</script><!--<script><img src=x onerror="document.title=1"> $x ${y} &amp; \'"'
CHARTS = ["Change against the margin", "Distributions", "Samples over time", "SM clock over time"]


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("no Chromium on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser):
    """Any error, blocked resource or request beyond the page itself fails the test."""
    tab, faults = browser.new_page(offline=True), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("request", lambda r: r.url.endswith("/page.html") or faults.append(r.url))
    yield tab
    tab.close()
    assert faults == []


@pytest.fixture
def show(tab, command, tmp_path):
    def open_page(*arguments):
        command(*arguments, "--html", tmp_path / "page.html")
        tab.goto((tmp_path / "page.html").as_uri())

    return open_page


@pytest.fixture
def pair(tmp_path):
    """Rows N=1 to 5: SAME, SLOW by 10%, FAST, skipped, SLOW by 50%."""
    sides = {"ref": [1] * 5, "cmp": [1, 1.1, 0.8, None, 1.5]}
    return [
        write_result(
            tmp_path / f"{side}.json",
            *(
                State(samples(1e-4 * (f or 1), seed=seed), {"N": n}, skip=None if f else "no room")
                for n, f in enumerate(factors, 1)
            ),
        )
        for seed, (side, factors) in enumerate(sides.items())
    ]


def order(tab):
    return [int(text.partition("=")[2]) for text in tab.locator("td.name").all_text_contents()]


def open_all(tab):
    rows = tab.locator(".row").all()
    for row in rows:
        row.dispatch_event("click")
    expect(tab.locator(".reason")).to_have_count(len(rows))


def test_the_answer_leads_and_the_worst_row_is_first(tab, show, pair):
    show("compare", *pair)
    expect(tab.locator("h1")).to_have_text("Slower and faster")
    assert order(tab) == [5, 2, 3, 4, 1]
    badges = tab.locator(".badge").all_text_contents()
    assert badges == ["▲ SLOW", "▲ SLOW", "▼ FAST", "○ ????", "● SAME"]


def test_sorting_keeps_rows_without_a_value_last(tab, show, pair):
    show("compare", *pair)
    for column, expected in [
        ("Change", [5, 2, 1, 3, 4]),
        ("Change", [3, 1, 2, 5, 4]),
        ("Benchmark", [1, 2, 3, 4, 5]),
        ("Status", [5, 2, 3, 4, 1]),
    ]:
        tab.locator("thead button", has_text=column).click()
        assert order(tab) == expected


def test_filters_unite_and_a_search_narrows_them(tab, show, pair):
    show("compare", *pair)
    tab.click("[value=SLOW]")
    assert order(tab) == [5, 2]
    tab.click("[value=UNKNOWN]")
    assert order(tab) == [5, 2, 4]
    tab.fill("#search", "n=2  BENCH")
    assert order(tab) == [2]
    tab.fill("#search", "no room")
    assert order(tab) == [4]
    expect(tab.locator("#count")).to_have_text("1 of 5 rows")


def test_one_click_shows_why(tab, show, pair):
    show("compare", *pair)
    tab.locator(".row").first.click()
    expect(tab.locator("figcaption > :first-child")).to_have_text(CHARTS)
    expect(tab.locator(".reason b")).to_have_text(compare(*pair).rows[4].message)

    def box(selector):
        return tab.locator(f".details [role=img] {selector}").first.bounding_box()

    assert box(".whisker")["x"] > box(".margin")["x"] + box(".margin")["width"]
    assert box(".cmp .rug")["x"] > box(".ref .rug")["x"] + box(".ref .rug")["width"]
    assert box(".cmp .dot")["y"] < box(".ref .dot")["y"]
    expect(tab.locator("figure", has_text="Distributions")).to_contain_text("140 us")
    expect(tab.locator("figure", has_text="SM clock")).to_contain_text("1980 MHz")


def test_the_keyboard_is_enough(tab, show, pair):
    show("compare", *pair)
    for key in "Tab", "Tab", "Space":
        tab.keyboard.press(key)
    assert order(tab) == [5, 2]
    for key in "/", "b", "ArrowDown", "ArrowDown", "Enter":
        tab.keyboard.press(key)
    expect(tab.locator("#search")).to_have_value("b")
    expect(tab.locator("[aria-expanded=true]")).to_have_text("bench N=2")
    expect(tab.locator(".reason")).to_be_visible()
    tab.keyboard.press("Enter")
    expect(tab.locator(".details")).to_have_count(0)


def test_the_theme_follows_the_system_the_button_and_the_flag(tab, show, pair):
    def is_dark():
        color = tab.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(color[4:].split(",")[0]) < 128

    show("compare", *pair)
    assert not is_dark()
    tab.emulate_media(color_scheme="dark")
    assert is_dark()
    tab.click("#theme")
    assert not is_dark()
    tab.emulate_media(color_scheme="light")
    show("compare", *pair, "--dark")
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
    assert tab.locator("td.name button").first.text_content() == f"{name} {HOSTILE}={HOSTILE}"
    expect(tab.locator(".reason").last).to_contain_text(HOSTILE)
    expect(tab.locator(".setting")).to_contain_text(HOSTILE)
    for title, text in ("not compared", "<img>"), ("warning", "<i>"), ("one side only", HOSTILE):
        expect(tab.locator(".notice", has_text=title)).to_contain_text(text)
    assert (tab.locator("img, i").count(), tab.locator("script").count()) == (0, 2)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_policy_lets_no_other_script_run(browser, pair):
    tab = browser.new_page(offline=True)
    intruder = "<script>document.title = 'ran'</script>"
    tab.set_content(page(compare(*pair)).replace("<main>", f"<main>{intruder}"))
    expect(tab.locator(".row")).to_have_count(5)
    assert tab.title() == "Slower and faster · robustcmp"


def test_a_saved_report_leaves_the_samples_out_with_a_note(tab, show, pair, tmp_path):
    (tmp_path / "saved.json").write_text(compare(*pair).to_json())
    show("report", tmp_path / "saved.json")
    expect(tab.locator("main > p.notice")).to_contain_text("a saved report keeps no samples")
    tab.locator(".row").first.click()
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
    drawn = tab.locator("#rows").inner_html()
    assert [word for word in ("NaN", "undefined", "Infinity", "null") if word in drawn] == []
    assert "Off the scale: 5" in drawn
    assert "No samples for cmp." in drawn


def test_many_rows_are_drawn_in_batches_and_all_can_be_found(tab, pair, tmp_path):
    same = compare(*pair).rows[0]
    rows = (replace(same, benchmark=f"b{n}", reason=f"r{n}") for n in range(1000))
    (tmp_path / "page.html").write_bytes(page(Report(rows=tuple(rows))).encode())
    tab.goto((tmp_path / "page.html").as_uri())
    expect(tab.locator(".row")).to_have_count(100)
    tab.click("#more")
    expect(tab.locator(".row")).to_have_count(200)
    tab.fill("#search", "b987")
    tab.locator(".row").click()
    expect(tab.locator(".reason small")).to_contain_text("r987")
    expect(tab.locator("#more")).to_be_hidden()
