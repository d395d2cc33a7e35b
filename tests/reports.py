"""Reports for the tests of their delivery, and Markdown as GitHub's own parser sees it."""

from dataclasses import replace
from functools import cache
from html.parser import HTMLParser

import cmarkgfm
from builders import State, samples, write_result
from cmarkgfm.cmark import Options

from robustcmp import Report, Status, compare_samples
from robustcmp.compare.displays.view import DISPLAYS, View
from robustcmp.compare.document import document_of
from robustcmp.model.reasons import Fault
from robustcmp.model.rows import Side, Unmatched
from robustcmp.output import github
from robustcmp.output.document import Medium
from robustcmp.support.frozen import FrozenDict

HOSTILE = [
    "a|b",
    r"a\|b\\|c\"",
    "ends with \\",
    "line\n::error::forged\r\n# heading",
    "`tick` ``two``",
    "</details><script>alert(1)</script><!--",
    "![x](http://example.com/x.png) [y](z)",
    "http://example.com www.example.com me@example.com",
    "@octocat @org/team #123 GH-4 org/repo#5",
    "cub::x::Sum<int*, T&> :+1:",
    "*a* _b_ ~~c~~ $d$ &amp; &#64;e",
    "##[error]forged %0A",
    "\x1b[31mred\x07\u202e",
    "=HYPERLINK(1)",
    "größe 日本語 🙂",
]


@cache
def _judged(status):
    factor = {Status.SLOW: 1.2, Status.FAST: 0.8}.get(status, 1)
    return replace(compare_samples(samples(), factor * samples(seed=1)), status=status)


def row(status=Status.SAME, benchmark="bench", index=0, change=None, **fields):
    base = _judged(status)
    if status is Status.UNKNOWN:
        base = replace(base, ref=replace(base.ref, fault=Fault.UNTIMED))
    if change is not None:
        fields |= {"change": change, "cmp_time": base.ref_time * (1 + change)}
    named = {
        "file": "run.json",
        "benchmark": benchmark,
        "state": f"N={index}",
        "axes": FrozenDict(N=index),
        "axis_labels": FrozenDict(N=str(index)),
    }
    return replace(base, **named | fields)


def untimed_row(benchmark="bench", index=0, *, ref=None, cmp=None, **fields):
    """`ref` and `cmp` are each side's fault."""
    blank = dict.fromkeys(("ref_time", "cmp_time", "difference", "change", "p_value"))
    blank |= {"change_low": None, "change_high": None, "message": "out of memory"}
    sides = {"ref": Side(fault=ref), "cmp": Side(fault=cmp)}
    return replace(row(Status.UNKNOWN, benchmark, index), **blank | sides | fields)


def named_report(text):
    """A report with this text in every place that a pull request can fill."""
    axes = FrozenDict({text: text})
    rows = tuple(
        row(status, text, axes=axes, axis_labels=axes, state=text, file=text, message=text)
        for status in Status
    )
    entry = Unmatched(side="ref", file=text, benchmark=text, state=text, device=0, message=text)
    return Report(rows=rows, unmatched=(entry,), warnings=(text,), errors=(text,), label=text)


def saved(report, path):
    path.write_text(report.to_json())
    return path


def untidy_folders(root):
    """Two sides with every kind of row, a one-sided state, a warning and a damaged file."""
    for side, factor in ("ref", 1), ("cmp", 1.3):
        write_result(
            root / side / "a.json",
            State(samples(100e-6 * factor), {"Elements": 1024, "T": "I32", "F": 0.5}, bytes=4096),
            State(samples(100e-6 / factor), {"Elements": 2048, "T": "1.10", "F": 2.0}),
            State(benchmark="host", device=None),
            State(benchmark="skipped", skip="out of memory"),
            State(benchmark=f"only_{side}"),
            git_sha=side,
        )
        write_result(root / side / "b.json", State())
    (root / "cmp/b.json").write_text('{"meta": ')
    return root / "ref", root / "cmp"


class Page(HTMLParser):
    """The tags, table rows and text of rendered Markdown; `prose` is the text outside code."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.rows, self.text, self.prose, self._open = [], [], "", "", []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._open.append(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        self.text += data
        self.prose += " " if "code" in self._open else data
        if {"td", "th"} & set(self._open):
            self.rows[-1][-1] += data


def summary(report, view, limit):
    return github.summary(document_of(report, view), limit)


def comment(report, view):
    return github.comment(document_of(report, view))


def fitted(report, width, display="intervals", color=False):
    """As on a screen of this width and 24 lines."""
    return "".join(document_of(report, View(DISPLAYS[display])).render(Medium(width, color), 24))
