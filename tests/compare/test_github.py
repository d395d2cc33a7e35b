"""The step summary, the comment, annotations and step outputs."""

import csv
import io
import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import (
    HOSTILE,
    Page,
    comment,
    named_report,
    row,
    saved,
    summary,
    untidy_folders,
    untimed_row,
)

from robustcmp import Report, Status, compare
from robustcmp.compare.displays.view import DISPLAYS, View
from robustcmp.model.reasons import Fault
from robustcmp.support.escaping import plain

MIB = 1_048_576


@pytest.fixture
def summary_file(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    return tmp_path / "summary"


@pytest.fixture
def step_outputs(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "outputs"))
    return lambda: dict(line.split("=") for line in (tmp_path / "outputs").read_text().split())


@pytest.fixture(scope="module")
def huge():
    rows = [row(Status.SAME, f"steady_{index // 50}", index) for index in range(19_990)]
    return Report(rows=(*rows, *(row(Status.SLOW, "regressed", index) for index in range(10))))


def mixed_report():
    statuses = [Status.SAME, Status.UNKNOWN, Status.AMBG, Status.FAST, Status.SLOW]
    return Report(rows=tuple(row(s, s.name, index) for s in statuses for index in range(20)))


def commands_in(log):
    return [line for line in log.splitlines() if line.lstrip().startswith("::") or "##[" in line]


def test_the_summary_adds_to_standard_output_and_to_the_file(command, examples, summary_file):
    sides = examples / "ref", examples / "cmp"
    summary_file.write_text("| earlier |\n|---|\n| table |")
    assert command("compare", *sides, "--github-summary") == command("compare", *sides)
    page = Page(summary_file.read_text())
    assert page.rows[:2] == [["earlier"], ["table"]]
    assert page.rows[2][0] == "Benchmark"
    assert compare(*sides).headline in page.text


def test_the_summary_needs_its_variable_before_any_work(command):
    outcome = command("compare", "absent.json", "absent.json", "--github-summary")
    assert outcome.status == 1
    assert "GITHUB_STEP_SUMMARY" in outcome.err


def test_a_comment_has_what_changed_and_a_summary_folds_the_displays_under_it(tmp_path):
    report = compare(*untidy_folders(tmp_path))
    report = replace(report, rows=(*report.rows, row(Status.AMBG), row(Status.SAME)))
    digest, whole = comment(report, View()), summary(report, View(DISPLAYS["intervals"]), MIB)
    assert re.findall(r"### (.*) \(\d+\)", digest) == [
        *("Warnings", "Not compared", "Regressions", "Improvements", "By program")
    ]
    assert "<details>" not in digest and "AMBG" not in digest and "SAME" not in digest
    assert whole.startswith(digest.partition("\n")[2].partition("<sub>")[0])
    assert re.findall(r"<summary>(.*) \(\d+\)", whole) == [
        "On one side only",
        *(f"All rows in the {name} display" for name in ("intervals", "simple", "explain")),
        "All rows as the legacy rule judges them",
    ]


def test_only_a_program_that_changed_has_a_line():
    rows = (
        *(row(file=f"{name}.json", index=9) for name in ("calm", "mixed", "a|b")),
        *(row(Status.SLOW, file="mixed.json", index=n, change=n / 10) for n in (1, 2)),
        *(row(Status.FAST, file=name, change=-0.1) for name in ("a|b.json", "mixed.json")),
    )
    assert re.findall("- `.*", comment(Report(rows=rows), View())) == [
        "- `mixed`: 2 slower (+10 to +20%), 1 faster (-10%); 4 rows compared",
        "- `a|b`: 1 faster (-10%); 2 rows compared",
    ]


def test_a_comment_is_short_when_nothing_changed_whatever_the_rows_and_warnings():
    rows = tuple(row(file=f"{n // 10}.json", index=n) for n in range(2000))
    warnings = tuple(f"{n}.json: {'it has no sidecars; ' * 20}" for n in range(200))
    assert len(comment(Report(rows=rows), View()).encode()) < 500
    text = comment(Report(rows=rows, warnings=warnings, label="H100 PCIe"), View())
    assert len(text.encode()) < 3000
    assert "- Warning: 0.json" in text
    assert re.search(r"Left out to keep this short: 19\d warnings", text)


def test_a_comment_has_the_statuses_that_were_asked_for():
    text = comment(mixed_report(), View(statuses=(Status.SAME,)))
    assert (text.count("SAME |"), text.count("SLOW |")) == (20, 0)


def test_the_largest_changes_come_first():
    changes = {"b": 0.1, "e": -0.1, "a": 3.0, "d": -0.6, "c": 0.05}
    rows = [row(Status.SLOW if c > 0 else Status.FAST, n, change=c) for n, c in changes.items()]
    page = Page(summary(Report(rows=tuple(rows)), View(), MIB))
    assert [cells[0] for cells in page.rows[:7]] == ["Benchmark", *"abc", "Benchmark", *"de"]


def test_rows_name_their_program_and_device_where_those_differ():
    rows = row(Status.SLOW), row(Status.SLOW, file="other.json", ref_device=None, cmp_device=None)
    header, _, second = Page(summary(Report(rows=rows), View(), MIB)).rows[:3]
    assert (header[2], second[:3]) == ("Device", ["other", "N=0", "CPU"])


def test_hidden_rows_are_counted():
    report = Report(rows=(row(Status.SLOW, "large", change=0.5), row(Status.SAME, "small")))
    text = summary(report, View(threshold=0.1), MIB)
    assert "Hidden: 1 row that changed by less than 10%." in text
    assert "small" not in text


def test_the_nvbench_rule_gets_its_own_columns_and_no_confirmed_count(
    command, examples, summary_file, step_outputs
):
    command("compare", examples / "ref", examples / "cmp", "--rule", "nvbench", "--github-summary")
    assert "nvbench rule" in summary_file.read_text()
    assert "margin" not in summary_file.read_text()
    assert "confirmed-slow" not in step_outputs()


def test_a_regression_after_20000_rows_is_on_the_first_screen(huge):
    text = summary(huge, View(), MIB)
    assert MIB - 1000 < len(text.encode()) <= MIB
    assert "| `regressed` |" in "\n".join(text.splitlines()[:14])
    left_out = int(re.search(r"([\d,]+) intervals-display rows", text)[1].replace(",", ""))
    assert left_out + text.count("SAME |") == 19_990
    assert "20,000 explain-display rows" in text


@given(limit=st.integers(0, 16_000))
def test_any_limit_is_kept_and_the_least_important_rows_go_first(limit):
    text = summary(mixed_report(), View(), limit)
    assert len(text.encode()) <= limit
    changed, every = ["SLOW", "FAST"], ["SLOW", "FAST", "AMBG", "UNKNOWN", "SAME"]
    shown = [cells[0] for cells in Page(text).rows if cells[0] in every][:140]
    assert shown == [name for name in changed + every for _ in range(20)][: len(shown)]
    assert "Left out to fit" in text or limit < 400


@pytest.mark.parametrize("room", [5000, 500, 20, -20])
def test_what_the_file_holds_is_counted(command, tmp_path, summary_file, room):
    earlier = ("é" * ((MIB - room) // 2)).encode()
    summary_file.write_bytes(earlier)
    outcome = command("report", saved(mixed_report(), tmp_path / "r.json"), "--github-summary")
    content = summary_file.read_bytes()
    assert outcome.status == 0
    assert content.startswith(earlier)
    if room < 100:
        assert content == earlier
        assert "the step summary is full" in outcome.err
    else:
        assert len(content) <= MIB
        assert b"Slower and faster" in content


def test_endless_names_and_errors_do_not_crowd_out_the_regression():
    report = named_report("🙂" * 100_000)
    report = replace(report, errors=("damaged",) * 10_000)
    text = comment(report, View(DISPLAYS["explain"]))
    assert len(text.encode()) <= 65_536
    assert Page(text).rows[1][-1] == "🔴 SLOW"


def test_rows_go_before_warnings(huge):
    slow = tuple(row(Status.SLOW, f"b{index % 50}", index) for index in range(2000))
    warnings = *(f"doubt {number}" for number in range(100)), "different GPUs"
    text = comment(replace(huge, rows=slow, warnings=warnings), View())
    assert "- Warning: different GPUs" in text
    assert re.search(r"Left out to fit GitHub's size limit: [\d,]+ regressions", text)


def test_findings_follow_the_answer_before_any_table():
    rows = [row(Status.SLOW if n > 2 else Status.SAME, index=n) for n in range(6)]
    lines = summary(Report(rows=tuple(rows)), View(), MIB).splitlines()
    assert lines[0].startswith("🔴 **Slower: ")
    assert lines[2] == "- 🔴 bench, N from 3 up: +20% (3 of 3 rows)"


def test_an_unconfirmed_row_is_neither_red_nor_a_regression():
    rows = row(Status.SLOW, p_value=0.009), *(row(index=n) for n in range(1, 50))
    text = summary(Report(rows=rows), View(), MIB)
    assert text.startswith("🤷 **Undecided: 1 row needs another look")
    assert "Regressions" not in text


def test_annotations_are_errors_only_for_the_rows_that_tripped_a_gate(
    command, tmp_path, step_outputs
):
    rows = (
        row(Status.SLOW, "doubtful", p_value=0.009),
        row(Status.SLOW, "known", accepted=True),
        row(Status.SLOW, "certain"),
        untimed_row("crashed", cmp=Fault.THREW),
        *(row(index=n) for n in range(20)),
    )
    log = command("report", saved(Report(rows=rows), tmp_path / "r.json"), "--fail-on=regression")
    assert [line.split(" N=")[0] for line in commands_in(log.err)] == [
        "::error title=Broken 1 of 1::crashed",
        "::error title=Regression 1 of 1::certain",
        "::warning title=Unconfirmed slowdown 1 of 1::doubtful",
    ]


def test_a_comment_starts_with_the_marker_of_its_label(command, examples):
    arguments = "compare", examples / "ref", examples / "cmp", "--format", "comment"
    assert command(*arguments).out.startswith("<!-- robustcmp-report -->\n")
    labelled = command(*arguments, "--label", "H100 -->").out
    assert labelled.startswith("<!-- robustcmp-report:H100%20--%3E -->\n")
    assert "robustcmp-report" not in Page(labelled).text


def check_stays_text(name):
    page, harmless = (Page(comment(named_report(text), View())) for text in (name, "x"))
    assert page.tags == harmless.tags
    assert page.rows[1][:2] == [plain(name), plain(f"{name}={name}").lstrip()]
    assert f"Warning: {plain(name)}".strip() in page.text.replace("\u2060", "")
    assert not re.search(r"@\w|#\d|GH-\d|:[\w+-]+:", page.prose)


@pytest.mark.parametrize("name", [*HOSTILE, "half a pair \ud800"])
def test_names_stay_text_in_a_comment(name):
    check_stays_text(name)


@given(st.lists(st.sampled_from([*"\\|`*_~<>[]()!#@:&;$ \n1a-", "www.", "http://"]), max_size=12))
def test_any_punctuation_stays_text_in_a_comment(parts):
    check_stays_text("".join(parts) + "x" + "".join(parts))


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text_in_markdown(name):
    page, harmless = (Page(named_report(text).render("explain")) for text in (name, "x"))
    # An e-mail address stays legible in a terminal, at the price of a mailto link.
    assert [tag for tag in page.tags if tag != "a" or "me@" not in name] == harmless.tags
    assert page.rows[1][0] == plain(name)


@pytest.mark.parametrize("form", ["markdown", "comment", "json", "csv"])
def test_no_name_becomes_a_command_in_the_log(command, tmp_path, step_outputs, form):
    outcome = command(
        "report", saved(named_report("\n".join(HOSTILE)), tmp_path / "r.json"), "--format", form
    )
    (annotation,) = commands_in(outcome.out + outcome.err)
    assert annotation.startswith("::warning title=Regression 1 of 1::a|b")
    assert "##[" not in annotation
    assert not re.search("%(?!25)", annotation)
    assert not re.search("[\x1b\r\x07]", outcome.out + outcome.err)


def test_the_ten_worst_regressions_are_annotated(command, tmp_path, step_outputs):
    rows = tuple(row(Status.SLOW, f"b{index}", change=index / 100) for index in range(5, 30))
    path = saved(Report(rows=rows), tmp_path / "r.json")
    for gate, level in ("slow", "error"), ("fast", "warning"):
        lines = commands_in(command("report", path, "--fail-on", gate).err)
        assert [line.split(" N=")[0] for line in lines] == [
            f"::{level} title=Regression {place} of 25::b{30 - place}" for place in range(1, 11)
        ]


def test_annotations_leave_data_on_standard_output_whole(command, examples, step_outputs):
    arguments = "compare", examples / "ref", examples / "cmp", "--format"
    assert len(json.loads(command(*arguments, "json").out)["rows"]) == 9
    assert len(list(csv.DictReader(io.StringIO(command(*arguments, "csv").out)))) == 9


def test_outside_actions_nothing_is_annotated(command, examples):
    assert command("compare", examples / "ref", examples / "cmp").err == ""


def test_everything_is_written_before_a_gate_trips(command, tmp_path, summary_file, step_outputs):
    path = saved(mixed_report(), tmp_path / "r.json")
    outcome = command("report", path, "--github-summary", "--fail-on", "slow", "-o", tmp_path / "o")
    assert outcome.status == 3
    assert "Slower" in summary_file.read_text()
    assert "# Summary" in (tmp_path / "o").read_text()
    names = "slow", "confirmed-slow", "fast", "same", "ambiguous", "unknown"
    assert step_outputs() == dict.fromkeys((*names, "regression"), "20") | dict.fromkeys(
        ("missing", "errors", "broken", "memory"), "0"
    )


def test_unreachable_step_outputs_are_only_a_warning(command, examples, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "not/mounted"))
    outcome = command("compare", examples / "ref", examples / "cmp")
    assert outcome.status == 0
    assert "no step outputs were set" in outcome.err
