"""What the tests of the pages ask of a browser."""

import re

HOSTILE = '</script><!--<script><img src=x onerror="document.title=1"> $x ${y} &amp; \'"'

# The labels of charts that touch another or leave their figure, as the browser set them.
MISPLACED_LABELS = """() => [...document.querySelectorAll("figure")].flatMap((figure) => {
    const frame = figure.getBoundingClientRect();
    const labels = [...figure.querySelectorAll("svg text")];
    const boxes = labels.map((label) => label.getBoundingClientRect());
    const touch = (a, b) =>
        a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    const isMisplaced = (box) =>
        box.left < frame.left || box.right > frame.right ||
        boxes.some((other) => other !== box && touch(box, other));
    return labels.filter((_, index) => isMisplaced(boxes[index])).map((label) => label.textContent);
})"""


def order(tab):
    """The value of the axis N in each row that is shown."""
    names = tab.locator("section:not([hidden]) td.name").all_text_contents()
    return [int(re.search(r"N=(\d+)", name)[1]) for name in names]


def open_all(tab):
    tab.evaluate("document.querySelectorAll('.row').forEach((row) => row.click())")
    tab.wait_for_function("() => !document.querySelector('.details > td:empty')")
