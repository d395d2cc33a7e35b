"""The report within the width of a terminal."""

import re
import sys
from dataclasses import replace

import pytest
from reports import HOSTILE, fitted, named_report, row, saved, untidy_folders, untimed_row

from robustcmp import Report, Status, compare
from robustcmp.compare.displays.view import DISPLAYS
from robustcmp.model.rows import Metric
from robustcmp.output.tables import fitted_table, text_width, wrapped
from robustcmp.support.frozen import FrozenDict


def with_axes(count):
    def axes(index):
        return FrozenDict({f"LongAxisName{axis}": str(index) for axis in range(count)})

    return Report(rows=tuple(row(Status.SLOW, axes=axes(n), axis_labels=axes(n)) for n in range(2)))


@pytest.fixture
def terminal(monkeypatch):
    def make(columns, lines):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setenv("LINES", str(lines))

    return make


@pytest.mark.parametrize("display", DISPLAYS)
def test_no_line_is_wider_than_the_terminal(tmp_path, display):
    grown = FrozenDict({"peak_memory_usage" * 3: Metric("bytes", 1, 3, 2, "more")})
    reports = [
        compare(*untidy_folders(tmp_path)),
        Report(rows=(row(metrics=grown),)),
        *map(with_axes, (1, 3, 8)),
        *map(named_report, [*HOSTILE, "日本語" * 200, "word " * 200]),
    ]
    for report in reports:
        for width, color in (80, False), (81, True), (100, False), (140, True):
            lines = fitted(report, width, display, color).splitlines()
            assert max(map(text_width, lines)) <= width
            assert not [line for line in lines if line.lstrip().startswith("::")]


def test_detail_goes_in_order_and_the_verdict_stays():
    def sample(index):
        axes = FrozenDict(Fixed="always the same value", **{"Varying" * 5: str(index)})
        base = row(Status.AMBG, axes=axes, axis_labels=axes, remedy="about 3 more runs")
        side = replace(base.ref, bytes_per_second=1e9)
        return replace(base, ref=side, cmp=side)

    details = ["GB/s", r"\] us", r"\| +Fixed", "needs about", r"%\][; ]", r"\| +Ref"]
    kept = []
    for width in range(220, 79, -2):
        text = fitted(Report(rows=(sample(1), sample(2))), width)
        table = "\n".join(line for line in text.splitlines() if line.startswith("|"))
        assert text.count("🤷 AMBG") == 2
        assert "always the same value" in text
        kept.append(tuple(bool(re.search(detail, table)) for detail in details))
    stages = [(False,) * gone + (True,) * (6 - gone) for gone in range(7)]
    assert list(dict.fromkeys(kept)) == stages


def test_a_reason_that_does_not_fit_moves_under_its_row():
    message = "The samples of both sides overlap, and " * 4 + "that is why."
    text = fitted(Report(rows=(row(Status.AMBG, message=message),)), 80, "explain")
    assert f"🤷 AMBG | - Note: {message}" in " ".join(text.split())


def test_rows_with_one_reason_share_its_note():
    rows = tuple(untimed_row(index=n, message="No memory was left. " * 4) for n in range(3))
    assert fitted(Report(rows=rows), 80).count("- Note on these 3 rows: No memory") == 1


def test_another_table_moves_its_fixed_columns_above_it():
    cells = [["x" * 40, name, "y" * 40] for name in "ab"]
    lines = fitted_table(["Wide", "Name", "Last"], ["left"] * 3, cells, width=80).splitlines()
    assert (lines[0], lines[-1]) == (f"For Wide {'x' * 40}:", f"| b    | {'y' * 40} |")


def test_too_many_axes_for_a_table_make_a_list():
    text = " ".join(fitted(with_axes(8), 80).split())
    assert re.search(r"- 🔴 SLOW LongAxisName0=1 .*LongAxisName7=1: Ref .*Change \+20.0% \[", text)


def test_wrapping_keeps_every_word_and_indents_an_item():
    assert wrapped("- one two three +1.0% [+0.5%, +1.5%].", 24).splitlines() == [
        *("- one two three +1.0%", "  [+0.5%, +1.5%].")
    ]


@pytest.mark.parametrize(("lines", "repeats"), [(24, 2), (500, 1)])
def test_a_long_report_ends_with_its_answer(command, tmp_path, terminal, lines, repeats):
    report = Report(rows=tuple(row(Status.SLOW, index=n) for n in range(30)), warnings=("doubt",))
    terminal(200, lines)
    out = command("report", saved(report, tmp_path / "r.json"), "--no-color").out
    answer = f"{report.headline}\n\n- 🔴 {report.findings[0]}\n"
    assert out.count(answer) == repeats
    assert out.endswith(f"- Warning: doubt\n\n{answer}") == (repeats == 2)


def test_only_a_terminal_or_an_option_sets_a_width(command, examples, tmp_path, terminal):
    def widest(*options):
        out = command("compare", examples / "ref", examples / "cmp", *options).out
        return max(map(text_width, (out or (tmp_path / "r.md").read_text()).splitlines()))

    in_a_pipe, as_nvbench = widest(), widest("--rule", "nvbench", "--no-color")
    assert 80 < widest("--width", 100) <= 100 < in_a_pipe
    terminal(40, 24)
    assert 40 < widest() <= 80
    assert widest("-o", tmp_path / "r.md") == in_a_pipe
    assert widest("--rule", "nvbench", "--no-color") == as_nvbench
