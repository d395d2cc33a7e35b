"""The size of the --html pages, and how fast Chromium answers on them.

The comparison has 10,000 real rows, and the history 365 simulated nights of 10,000 states.

Needs the dev group, and `chromium` on PATH.
"""

import itertools
import shutil
import statistics
import tarfile
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import sync_playwright

from evaluation.accuracy.history_simulated import write_store
from evaluation.speed.history import NIGHTS, STATES, simulated
from robustcmp import Report, history
from robustcmp.compare.comparison import compare_inputs
from robustcmp.compare.page import page
from robustcmp.compare.request import Request
from robustcmp.history.page import history_page

ROWS = 10_000
REPEATS = 7
SEARCH = "search.value = search.value ? '' : '12'; search.dispatchEvent(new Event('input'))"
ACTIONS = {
    "sort by change": "document.querySelector('[value=change]').click()",
    "sort by name": "document.querySelector('[value=name]').click()",
    "filter by status": "document.querySelector('.filter.SAME').click()",
    "search": SEARCH,
    "open a row": """
        const row = document.querySelector('.row:has([aria-expanded=false])');
        row.click();
        while (!row.nextElementSibling.querySelector('.reason')) await new Promise(setTimeout)""",
}
GRIDS = {
    "change between table and grids": "document.querySelector('nav [aria-current=false]').click()"
}
LOADED = "while (!document.querySelector('.row')) await new Promise(setTimeout)"
PAINTED = "await new Promise(requestAnimationFrame); await new Promise(setTimeout)"


def recorded_rows(folder):
    runs = sorted(folder.glob("h100-1/suite_a/*/run.json"))
    for gap in itertools.count(1):
        for ref, cmp in zip(runs, runs[gap:] + runs[:gap], strict=True):
            name = f"{ref.parent.name}-{cmp.parent.name}.json"
            rows = compare_inputs([ref], [cmp], Request(sketches=True)).rows
            yield from (replace(row, file=name) for row in rows)


def time_actions(path, actions):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(offline=True)

        def load():
            tab.goto("about:blank")
            tab.goto(path.as_uri())
            return tab.evaluate(f"async () => {{ {LOADED}; {PAINTED}; return performance.now() }}")

        print(f"load: {statistics.median(load() for _ in range(REPEATS)):.0f} ms")
        for name, action in actions.items():
            load()
            script = f"""async () => {{
                const start = performance.now(); {action}; {PAINTED};
                return performance.now() - start }}"""
            print(
                f"{name}: {statistics.median(tab.evaluate(script) for _ in range(REPEATS)):.0f} ms"
            )


def measure(title, render, subject, path, actions):
    start = time.process_time()
    size = path.write_bytes(render(subject).encode())
    print(f"{title}: {size / 1e6:.1f} MB, made in {time.process_time() - start:.1f} s")
    time_actions(path, actions)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with tarfile.open(Path(__file__).parents[1] / "data/recordings.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        report = Report(rows=tuple(itertools.islice(recorded_rows(folder), ROWS)))
        measure(f"{ROWS:,} rows", page, report, folder / "page.html", ACTIONS | GRIDS)
        (store := folder / "store").mkdir()
        write_store(store, simulated(STATES, NIGHTS))
        title = f"{NIGHTS} nights of {STATES:,} states"
        measure(title, history_page, history(store), folder / "history.html", ACTIONS)


if __name__ == "__main__":
    main()
