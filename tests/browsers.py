"""Fixtures for the tests of the pages: headless Chromium with no network."""

import shutil

import pytest
from builders import State, samples, write_result


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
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
    tab.on("request", lambda r: "/page.html" in r.url or faults.append(r.url))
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
def load(tab, tmp_path):
    def open_page(text, fragment=""):
        (tmp_path / "page.html").write_text(text, encoding="utf-8")
        tab.goto("about:blank")
        tab.goto((tmp_path / "page.html").as_uri() + fragment)
        tab.wait_for_function("() => document.getElementById('count').textContent")

    return open_page


@pytest.fixture
def five_rows(tmp_path):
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
