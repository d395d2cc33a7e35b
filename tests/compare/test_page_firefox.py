"""A tour of both pages in headless Firefox, driven through Marionette."""

import shutil

import pytest
from pages import MISPLACED_LABELS
from timelines import STEP, commit, timeline

from robustcmp.history.page import history_page

driver = pytest.importorskip("marionette_driver")
Keys = driver.keys.Keys


class Firefox:
    def __init__(self, session):
        self.session = session

    def open(self, path):
        self.session.navigate(path.as_uri())
        self.find(".row")

    def find(self, selector):
        """The first such element, as soon as there is one."""
        return self.session.find_element("css selector", selector)

    def evaluate(self, expression):
        return self.session.execute_script(f"return {expression}")

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll('{selector}')].map(e => e.textContent)"
        )

    def press(self, *keys):
        actions = self.session.actions.sequence("key", "keyboard")
        for key in keys:
            actions.key_down(key).key_up(key)
        actions.perform()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("no Firefox on PATH")
    log = str(tmp_path_factory.mktemp("firefox") / "gecko.log")
    session = driver.marionette.Marionette(bin=program, headless=True, port=0, gecko_log=log)
    try:
        session.start_session()
        session.timeout.implicit = 30
        session.set_window_rect(width=1280, height=1400)
        yield Firefox(session)
    finally:
        session.cleanup()


def test_the_comparison(firefox, command, five_rows, tmp_path):
    command("compare", *five_rows, "--html", tmp_path / "page.html")
    firefox.open(tmp_path / "page.html")
    firefox.press(Keys.ARROW_DOWN, Keys.ARROW_DOWN, Keys.ENTER)
    firefox.find(".details figure")
    assert len(firefox.texts(".details figure")) == 4
    assert firefox.evaluate(f"({MISPLACED_LABELS})()") == []
    firefox.find("[value=slower]").click()
    firefox.press("/", "n", "=", "2")
    firefox.session.refresh()
    assert "N=2" in firefox.find("[aria-expanded=true]").text
    assert firefox.texts("#count") == ["1 of 5 rows"]
    firefox.session.go_back()
    assert firefox.texts("#count") == ["2 of 5 rows"]
    firefox.find("[data-view=grids]").click()
    assert firefox.find("#grids a.FAST.faded").text == "▼ -20.0%"


def test_the_history(firefox, tmp_path):
    (tmp_path / "page.html").write_text(history_page(timeline()), encoding="utf-8")
    firefox.open(tmp_path / "page.html")
    firefox.find("[value=slower]").click()
    firefox.find(".opener").click()
    dot = firefox.find(f".details .chart .dot:nth-of-type({STEP})")  # One before it is no circle.
    firefox.session.execute_script("arguments[0].scrollIntoView()", [dot])
    pointer = firefox.session.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    pointer.pointer_move(0, 0, origin=dot).click().perform()
    firefox.session.refresh()
    assert firefox.find(".tip.resting code").text == commit(STEP)
    assert firefox.evaluate(f"({MISPLACED_LABELS})()") == []
