"""The size of the --html page at 10,000 real rows, and how fast Chromium answers on it.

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

from robustcmp import Report
from robustcmp.engine.comparison import run_request
from robustcmp.render.html import page
from robustcmp.rules.request import Request

ROWS = 10_000
REPEATS = 7
SEARCH = "search.value = search.value ? '' : 'reduce'; search.dispatchEvent(new Event('input'))"
ACTIONS = {
    "sort by change": "document.querySelector('[value=change]').click()",
    "sort by name": "document.querySelector('[value=name]').click()",
    "filter by status": "document.querySelector('[value=SAME]').click()",
    "search": SEARCH,
    "open a row": """
        const row = document.querySelector('.row:has([aria-expanded=false])');
        row.click();
        while (!row.nextElementSibling.querySelector('.reason')) await new Promise(setTimeout)""",
}
PAINTED = "await new Promise(requestAnimationFrame); await new Promise(setTimeout)"


def recorded_rows(folder):
    runs = sorted(folder.glob("h100-1/suite_a/*/run.json"))
    for gap in itertools.count(1):
        for ref, cmp in zip(runs, runs[gap:] + runs[:gap], strict=True):
            name = f"{ref.parent.name}-{cmp.parent.name}.json"
            rows = run_request([ref], [cmp], Request(sketches=True)).rows
            yield from (replace(row, file=name) for row in rows)


def time_actions(path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(offline=True)

        def load():
            tab.goto(path.as_uri())
            return tab.evaluate(f"async () => {{ {PAINTED}; return performance.now() }}")

        print(f"load: {statistics.median(load() for _ in range(REPEATS)):.0f} ms")
        for name, action in ACTIONS.items():
            load()
            script = f"""async () => {{
                const start = performance.now(); {action}; {PAINTED};
                return performance.now() - start }}"""
            print(
                f"{name}: {statistics.median(tab.evaluate(script) for _ in range(REPEATS)):.0f} ms"
            )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with tarfile.open(Path(__file__).with_name("recordings.tar.xz")) as archive:
            archive.extractall(folder, filter="data")
        report = Report(rows=tuple(itertools.islice(recorded_rows(folder), ROWS)))
        start = time.process_time()
        size = (folder / "page.html").write_bytes(page(report).encode())
        print(f"{ROWS:,} rows: {size / 1e6:.1f} MB, made in {time.process_time() - start:.1f} s")
        time_actions(folder / "page.html")


if __name__ == "__main__":
    main()
