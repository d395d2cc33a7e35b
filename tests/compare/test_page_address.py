"""Links, reloading, Back, the keyboard and printing, in headless Chromium."""

from dataclasses import replace

import pytest
from pages import order
from reports import row

from robustcmp import Report, Status, compare
from robustcmp.compare.page import page

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def many_rows():
    return page(Report(rows=tuple(row(index=index) for index in range(350))))


def test_a_reload_keeps_filters_search_order_and_the_open_row(tab, show, five_rows):
    show("compare", *five_rows)
    tab.click("[value=slower]")
    tab.click("[value=faster]")
    tab.fill("#search", "bench n=")
    tab.click("#times [value=name]")
    tab.locator(".row").nth(1).click()
    tab.reload()
    assert order(tab) == [2, 3, 5]
    expect(tab.locator("#search")).to_have_value("bench n=")
    expect(tab.locator("[aria-pressed=true]")).to_have_count(2)
    expect(tab.locator("[aria-expanded=true]")).to_contain_text("N=3")
    expect(tab.locator(".reason")).to_be_visible()


def test_back_undoes_one_choice_and_a_search_is_one_choice(tab, show, five_rows):
    show("compare", *five_rows)
    tab.click("[value=slower]")
    tab.locator("#search").press_sequentially("n=2")
    tab.click(".row")
    tab.go_back()
    assert (order(tab), tab.locator(".details").count()) == ([2], 0)
    tab.go_back()
    assert (order(tab), tab.input_value("#search")) == ([5, 2], "")
    tab.go_back()
    assert order(tab) == [5, 2, 4, 3, 1]


def test_a_link_finds_its_row_on_a_later_page_far_down(tab, load, many_rows):
    load(page(Report(rows=(row(Status.SLOW, index=321),))))
    tab.click(".row")
    load(many_rows, tab.evaluate("location.hash"))
    expect(tab.locator("[aria-expanded=true]")).to_contain_text("N=321")
    expect(tab.locator(".reason")).to_be_in_viewport()
    assert order(tab) == list(range(300, 350))
    tab.click("text=Show earlier")
    assert order(tab) == list(range(200, 350))


def test_a_link_that_is_stale_or_garbled_says_so_and_shows_every_row(tab, load, five_rows):
    load(page(compare(*five_rows)), "#open=0&finding=%&status=constructor&sort=-axis:&view=x")
    assert order(tab) == [5, 2, 4, 3, 1]
    expect(tab.locator("#selection")).to_contain_text("not on this page")


def test_a_finding_leads_to_its_rows(tab, load, five_rows):
    report = compare(*five_rows)
    load(page(report))
    expect(tab.locator(".findings a")).to_have_text([one.text for one in report.findings])
    tab.locator(".findings a").last.click()
    expect(tab.locator("#selection")).to_contain_text(report.findings[-1].text)
    assert order(tab) == [3]
    tab.click("text=Show all")
    expect(tab.locator(".row")).to_have_count(5)


def test_a_link_to_a_finding_and_an_opened_row_scroll_into_view(tab, load, five_rows):
    tab.set_viewport_size({"width": 360, "height": 400})
    text = page(replace(compare(*five_rows), warnings=tuple("abcde")))
    load(text)
    load(text, tab.locator(".findings a").last.get_attribute("href"))
    expect(tab.locator("#selection")).to_be_in_viewport(ratio=1)
    expect(tab.locator(".row")).to_be_in_viewport(ratio=0.9)
    tab.click(".row")
    expect(tab.locator(".reason")).to_be_in_viewport(ratio=1)
    expect(tab.locator(".row")).to_be_in_viewport(ratio=1)


def test_the_arrow_keys_work_from_the_start(tab, show, five_rows):
    show("compare", *five_rows)
    for key in "ArrowDown", "ArrowDown", "Enter", "ArrowDown", "Enter":
        tab.keyboard.press(key)
    expect(tab.locator("[aria-expanded=true]")).to_contain_text(["N=2", "N=4"])


def test_printing_has_every_row_and_every_notice(tab, load):
    rows = tuple(row(index=index) for index in range(350))
    load(page(Report(rows=rows, warnings=tuple("abcdefgh"))))
    tab.evaluate("""addEventListener("beforeprint", () => {
        const count = (selector) => document.querySelectorAll(selector).length;
        window.printed = [count(".row"), count(".notice[open] li")];
    })""")
    tab.pdf(page_ranges="1")
    assert tab.evaluate("printed") == [350, 8]
    expect(tab.locator(".row")).to_have_count(100)
