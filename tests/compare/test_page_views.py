"""The table's marks and orders, the grids and the table of memory, in headless Chromium."""

import itertools
from collections import Counter
from dataclasses import replace

import pytest
from pages import MISPLACED_LABELS, open_all, order
from reports import row, untimed_row

from robustcmp import Report, Status, compare
from robustcmp.compare.page import page
from robustcmp.model.reasons import Fault
from robustcmp.model.rows import Metric
from robustcmp.support.frozen import FrozenDict

expect = pytest.importorskip("playwright.sync_api").expect

TYPES, SIZES = ("I16", "I8", "I128"), (10, 9, 20, 100)


def with_axes(status, **axes):
    labels = FrozenDict({name: str(value) for name, value in axes.items()})
    return row(status, axes=FrozenDict(axes), axis_labels=labels, state=str(axes))


@pytest.fixture(scope="module")
def sweep():
    """Three axes. It is slower at T=I8 and Wide=yes."""
    states = itertools.product(TYPES, ("yes", "no"), SIZES)
    rows = (
        with_axes(Status.SLOW if (t, wide) == ("I8", "yes") else Status.SAME, T=t, Wide=wide, N=n)
        for t, wide, n in states
    )
    return page(Report(rows=tuple(rows)))


def test_rows_sort_by_the_value_of_an_axis(tab, load, sweep):
    load(sweep)
    tab.select_option("[name=sort]", label="N ↓")
    assert order(tab) == [size for size in (100, 20, 10, 9) for _ in range(6)]
    tab.click("#times [value=name]")
    assert order(tab) == [9, 10, 20, 100] * 6
    expect(tab.locator(".axes").nth(8)).to_have_text("T=I16 Wide=no N=9")


def test_a_grid_has_a_cell_for_every_row_and_leads_to_it(tab, load, sweep):
    load(sweep, "#view=grids")
    expect(tab.locator("#grids caption")).to_have_text(["Wide=no", "Wide=yes"])
    grid = tab.locator("#grids table").last
    expect(grid.locator("[scope=col]")).to_have_text(["9", "10", "20", "100"])
    expect(grid.locator("[scope=row]")).to_have_text(["I8", "I16", "I128"])
    expect(grid.locator("a")).to_have_text(["▲ +20.0%"] * 4 + ["● +0.0%"] * 8)
    grid.locator("a").nth(2).click()
    expect(tab.locator("[aria-expanded=true]")).to_contain_text("T=I8 Wide=yes N=20")
    tab.go_back()
    tab.select_option("[name=down]", "Wide")
    expect(tab.locator("#grids caption")).to_have_text(["T=I8", "T=I16", "T=I128"])
    tab.click("[value=slower]")
    expect(tab.locator("#grids a")).to_have_count(8)
    expect(tab.locator("#grids a.faded")).to_have_count(4)


def test_a_grid_loses_no_row_that_lacks_an_axis_or_repeats(tab, load):
    rows = [with_axes(Status.SAME), with_axes(Status.SAME, N=1), with_axes(Status.SAME, T="a")]
    rows += [replace(rows[1], occurrence=1), replace(rows[0], benchmark="bare")]
    load(page(Report(rows=tuple(rows))), "#view=grids")
    expect(tab.locator("#grids a")).to_have_count(5)


def test_marks_are_shown_and_every_word_of_a_row_is_found(tab, load):
    rows = (
        row(Status.SLOW, index=1, accepted=True, policy_reason="bounds checks"),
        row(Status.FAST, "other", 2, p_value=0.5),
        row(index=3, shape="a new slow tail"),
    )
    load(page(Report(rows=rows)))
    marks = ["accepted", "unconfirmed", "tail or mode"]
    expect(tab.locator(".mark")).to_have_text(marks)
    for number, element in enumerate(tab.locator(".row").all_inner_texts(), 1):
        tab.fill("#search", " ".join(element.split()))
        assert order(tab) == [number]
    for words, found in ("ACCEPTED", 1), ("tail", 3), ("−20.0% µs", 2):
        tab.fill("#search", words)
        assert order(tab) == [found]
    for unseen in "confirmed", "bounds", "margin", "slower":
        tab.fill("#search", unseen)
        assert order(tab) == []


def test_cards_and_marks_count_as_the_headline_does_and_keep_their_words_on_a_phone(tab, load):
    rows = (
        *(row(Status.SLOW, "sure", n) for n in range(2)),
        *(row(Status.SLOW, "chance", n, change=0.03, p_value=0.4) for n in range(3)),
        row(Status.SLOW, "known", accepted=True),
        row(Status.AMBG, "far", change=0.5, p_value=0.2),
        untimed_row("crashed", cmp=Fault.THREW),
        *(row(index=n) for n in range(20)),
    )
    report = Report(rows=rows)
    tab.set_viewport_size({"width": 360, "height": 700})
    load(page(report))
    for said in "2 slower (", "1 slower but acc", "3 slower but unc", "1 undecided", "20 the same":
        assert said in report.headline
    assert [
        " ".join(text.split()) for text in tab.locator(".filter:visible").all_inner_texts()
    ] == [
        *("1 ✕ BROKEN now throwing", "2 ▲ SLOW slower", "0 ▼ FAST faster"),
        *("1 ▲ SLOW but accepted", "3 ▲ SLOW but unconfirmed", "1 ◆ AMBG undecided"),
        "20 ● SAME the same",
    ]
    marks = Counter(tab.locator(".mark").all_text_contents())
    assert marks == {"confirmed": 2, "unconfirmed": 3, "accepted": 1, "another look": 1}
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_an_empty_table_says_why_and_offers_a_way_back(tab, load, five_rows):
    load(page(replace(compare(*five_rows), warnings=("the clock was unlocked",))))
    for words, why in [
        ("bench zebra", "No row has “zebra”."),
        ("n=1 n=2", "no row has all of “n=1”, “n=2”."),
        ("unlocked", "A notice above mentions it."),
    ]:
        tab.fill("#search", words)
        expect(tab.locator("#times .empty")).to_contain_text(why)
    tab.fill("#search", "n=1")
    tab.click("[value=slower]")
    expect(tab.locator("#times .empty")).to_contain_text("finds 1 row, but none passes the filters")
    tab.click("text=Clear the filters")
    expect(tab.locator(".row")).to_contain_text(["N=1"])


def test_the_page_says_what_was_compared_and_marks_an_odd_run(tab, load):
    base = row(Status.SLOW)
    ref = replace(base.ref, runs=3, run_times=(100e-6, 150e-6, 101e-6), odd_runs=(1,))
    cmp = replace(base.cmp, runs=2, run_times=(120e-6, 121e-6), device_name="H200")
    rows = (replace(base, ref=ref, cmp=cmp, cmp_device=1),)
    load(page(Report(rows=rows, ref_paths=("a", "b", "c"), cmp_paths=("d", "e"))))
    expect(tab.locator(".setting dd").first).to_contain_text("a, b, c")
    expect(tab.locator(".setting dd").nth(1)).to_have_text("d, e · [1] H200 · 2 runs")
    expect(tab.locator(".mark").last).to_have_text("odd run")
    open_all(tab)
    runs = tab.locator("figure", has_text="Each run's centre").locator("[role=img]")
    expect(runs.locator(".dot")).to_have_count(5)
    expect(runs.locator(".ring + .dot")).to_have_text("ref: 150 us, odd")


def test_memory_has_a_table_and_other_metrics_are_in_the_details(tab, load):
    def measured(index, growth, status):
        peak = Metric("bytes", 2.0**20, 2.0**20 * (1 + growth), growth, status)
        return row(index=index, metrics=FrozenDict(peak=peak, recall=Metric("", 0.9, 0.45, -0.5)))

    load(page(Report(rows=(measured(1, 0.0, "same"), measured(2, 2.0, "more")))))
    expect(tab.locator("h1")).to_have_text("More memory")
    assert order(tab) == [2, 1]
    expect(tab.locator(".row").first.locator("td").nth(4)).to_have_text("3 MiB")
    tab.click(".findings a")
    expect(tab.locator(".row")).to_have_count(1)
    tab.click(".row .time")
    expect(tab.locator("[aria-expanded=true]")).to_have_text("bench N=2 more memory")
    expect(tab.locator(".metrics tr").last).to_have_text("recall0.90.45-50.0%")


def test_no_labels_touch_and_no_zero_has_a_minus(tab, load):
    changes = 0, -0.0003, 0.0004, -0.002, 0.03, -0.3, 0.95, 1.2, -0.6, 140, -0.999
    rows = (
        row(
            change=change, change_low=(1 + change) / width - 1, change_high=(1 + change) * width - 1
        )
        for change, width in itertools.product(changes, (1.0001, 1.01, 1.3, 3))
    )
    load(page(Report(rows=tuple(rows))))
    open_all(tab)
    assert tab.evaluate(MISPLACED_LABELS) == []
    assert "-0.0%" not in tab.text_content("main")
