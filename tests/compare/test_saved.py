"""Saved reports: opening, merging, and refusing damaged ones."""

import copy
import json
import shutil
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reports import HOSTILE, comment, fitted, named_report, row, saved, untidy_folders

from robustcmp import Report, RobustcmpError, Status, compare
from robustcmp.compare.displays.github import annotations
from robustcmp.compare.displays.view import DISPLAYS, View
from robustcmp.compare.page import page
from robustcmp.compare.stored.loading import load_report
from robustcmp.compare.stored.parquet import to_parquet
from robustcmp.compare.stored.table import to_csv
from robustcmp.model.rows import Metric
from robustcmp.support.frozen import FrozenDict

STORED = Path(__file__).parents[1] / "stored"
ABSENT = object()


@pytest.fixture(scope="module")
def document():
    return json.loads((STORED / "report-v1.json").read_text())


def changed(document, place, value):
    result = copy.deepcopy(document)
    parent = reduce(getitem, place[:-1], result)
    if value is ABSENT:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    return result


def places(value, above=()):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield (*above, key)
        yield from places(value[key], (*above, key))


@pytest.mark.parametrize("name", ["report.json", "report.parquet"])
@pytest.mark.parametrize("rule", ["bootstrap", "nvbench"])
def test_a_saved_report_is_the_original_without_the_results(command, tmp_path, name, rule):
    sides = untidy_folders(tmp_path / "results")
    original = compare(*sides, rule=rule)
    assert original.unmatched and original.errors
    views = [("--display", display) for display in DISPLAYS]
    views += [("--format", form) for form in ("json", "csv", "comment")]
    expected = [command("compare", *sides, "--rule", rule, *view) for view in views]
    command("compare", *sides, "--rule", rule, "-o", tmp_path / name)
    shutil.rmtree(tmp_path / "results")
    assert load_report(tmp_path / name) == original
    assert [command("report", tmp_path / name, *view) for view in views] == expected


def test_odd_text_survives_both_formats(tmp_path):
    report = named_report("".join(HOSTILE))
    (tmp_path / "r.parquet").write_bytes(to_parquet(report))
    assert load_report(tmp_path / "r.parquet") == report
    assert load_report(saved(report, tmp_path / "r.json")) == report


@pytest.mark.parametrize("name", ["report-v1.json", "report-v1.parquet"])
def test_version_1_still_opens(name):
    report = load_report(STORED / name)
    assert [row.status for row in report.rows] == ["SLOW", "FAST", "AMBG", "????"]
    assert report.rows[0].axes == {"Elements": 1024, "T": "I32", "F": 0.5}
    assert report.rows[0].change == pytest.approx(0.3)
    assert report.rows[0].cmp.device_name == "NVIDIA H100 80GB HBM3"
    assert [entry.benchmark for entry in report.unmatched] == ["only_ref", "only_cmp"]
    assert (len(report.warnings), len(report.errors)) == (1, 1)
    assert (report.label, report.settings.margin) == ("2026-03-01", 0.1)


@pytest.mark.parametrize("name", ["report-v2.json", "report-v2.parquet"])
def test_version_2_still_opens(name):
    report = load_report(STORED / name)
    rows = {row.benchmark: row for row in report.rows}
    assert [row.status for row in report.rows[:4]] == ["SLOW", "FAST", "AMBG", "????"]
    assert report.rows[0].confirmed and report.rows[0].cmp.run_times == (report.rows[0].cmp_time,)
    assert (rows["known"].accepted, rows["known"].policy_reason) == (True, "Checks its input")
    memory = rows["BM_join"].metrics["peak_memory_usage"]
    assert (memory.ref, memory.cmp, memory.status) == (4096, 12288, "more")
    assert [one.kind for one in report.findings] == [
        "slower",
        "memory",
        "missing",
        "faster",
        "accepted",
    ]
    assert [one.cmp.skip_reason for one in report.rows if one.cmp.fault] == ["out of memory"]
    assert (report.label, report.ignored, len(report.errors)) == ("2026-12-01", 1, 1)


@pytest.mark.parametrize("name", ["report-v3.json", "report-v3.parquet"])
def test_version_3_still_opens(name):
    report = load_report(STORED / name)
    rows = {row.benchmark: row for row in report.rows}
    assert 0.02 < rows["steady"].detectable_change < 0.1
    assert 0 < rows["steady"].shared_error <= rows["steady"].error
    assert (rows["short"].confirmed, rows["short"].ref.time_bound) == (True, pytest.approx(5e-6))
    assert (rows["skipped"].accepted, rows["skipped"].cmp.skip_reason) == (True, "out of memory")
    assert "16 → 64 registers" in rows["gain"].explanation.text
    assert [(entry.side, entry.axes) for entry in report.unmatched] == [
        ("ref", {"N": 8}),
        ("cmp", {"N": 8}),
    ]
    assert list(report.unused) == ["the policy for file 'absent'"]
    assert report.tripped(["regression"]) == {"regression": 6}


def test_an_older_warning_of_an_unused_policy_goes_where_another_shard_used_it(tmp_path, document):
    caption = "the policy for file 'sort'"
    older = document | {"warnings": [f"{caption} matches nothing"]}
    (tmp_path / "older.json").write_text(json.dumps(older))
    newer = replace(load_report(tmp_path / "older.json"), warnings=(), applied=(caption,))
    assert (
        load_report(tmp_path / "older.json", saved(newer, tmp_path / "newer.json")).warnings == ()
    )


def test_shards_merge_into_the_whole_and_count_once(command, examples, tmp_path):
    sides = examples / "ref", examples / "cmp"
    first, second, whole = (tmp_path / name for name in ("a.json", "b.parquet", "whole.json"))
    command("compare", *sides, "-b", "copy", "-o", first)
    command("compare", *sides, "-b", "reduce_sum", "-b", "scan", "-o", second)
    command("report", first, second, "-o", whole)
    twin = shutil.copy(first, tmp_path / "twin.json")
    assert load_report(whole) == compare(*sides)
    assert load_report(first, twin, second, first, whole) == compare(*sides)
    assert command("report", first, second, "--fail-on", "slow").status == 3


def test_repeats_within_a_report_are_kept_and_not_doubled(tmp_path):
    report = named_report("x")
    report = replace(report, unmatched=report.unmatched * 2)
    assert load_report(*(saved(report, tmp_path / name) for name in ("a.json", "b.json"))) == report


def test_other_results_for_one_state_are_kept_with_a_warning(tmp_path):
    first = saved(Report(rows=(row(Status.SAME),), label="gcc"), tmp_path / "a.json")
    second = saved(Report(rows=(row(Status.SLOW),), label="clang"), tmp_path / "b.json")
    merged = load_report(first, second)
    assert [row.status for row in merged.rows] == ["SAME", "SLOW"]
    assert merged.label == "gcc, clang"
    assert "different results for 1 state" in merged.warnings[0]


def test_the_same_state_on_another_gpu_is_no_rival(tmp_path):
    other = row(cmp=replace(row().cmp, device_name="NVIDIA H200"))
    paths = [saved(Report(rows=(r,)), tmp_path / f"{i}.json") for i, r in enumerate([row(), other])]
    assert (len(load_report(*paths).rows), load_report(*paths).warnings) == (2, ())


def test_different_settings_are_refused(command, examples, tmp_path):
    for name, margin in ("a.json", "2%"), ("b.json", "5%"):
        command(
            "compare", examples / "ref", examples / "cmp", "--margin", margin, "-o", tmp_path / name
        )
    outcome = command("report", tmp_path / "a.json", tmp_path / "b.json")
    assert (outcome.status, outcome.out) == (1, "")
    assert "different settings, so they do not merge: margin is 0.02 and 0.05" in outcome.err


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (("version",), 99, "version 99"),
        (("rows",), [], "holds no rows"),
        (("errors",), ABSENT, "errors is missing"),
        (("warnings",), "text", "warnings is wrong: expected `array`"),
        (("settings", "margin"), "2%", "settings.margin is wrong"),
        (("settings", "future"), 1, "future"),
        (("rows", 0, "status"), "slow", "rows[0].status is wrong: invalid enum value 'slow'"),
        (("rows", 0, "status"), ABSENT, "rows[0].status is missing"),
        (("rows", 1, "ref_time"), 0, "rows[1].ref_time is wrong: expected `float` >="),
        (("rows", 0, "change"), float("nan"), "rows[0].change is wrong"),
        (("rows", 0, "change"), None, "is SLOW without"),
        (("rows", 0, "change"), -0.5, "does not match its times"),
        (("rows", 0, "occurrence"), True, "rows[0].occurrence is wrong: expected `int`"),
        (("rows", 0, "axis_labels"), {}, "do not match its axes"),
        (("rows", 0, "ref", "_origin"), ["/secret"], "unknown field '_origin'"),
        (("rows", 2, "margin"), -1, "rows[2].margin is wrong"),
        (("rows", 0, "ref", "odd_runs"), [3], "rows[0] has odd_runs that are not among"),
        (("unmatched", 0, "side"), "left", "unmatched[0].side is wrong"),
    ],
)
def test_damage_is_named(command, tmp_path, document, place, value, cause):
    (tmp_path / "r.json").write_text(json.dumps(changed(document, place, value)))
    outcome = command("report", tmp_path / "r.json")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert f"{tmp_path / 'r.json'}: " in outcome.err
    assert cause in outcome.err


def test_stored_totals_are_not_trusted(tmp_path, document):
    forged = document | {"headline": "All is well.", "counts": {"SLOW": 0}}
    (tmp_path / "r.json").write_text(json.dumps(forged))
    assert load_report(tmp_path / "r.json") == load_report(STORED / "report-v1.json")


ODD_VALUES = [ABSENT, None, True, 0, -1, 1e-320, 1e-99, 1e99, 1e308, 10**30, "", "\ud800", [], {}]


@pytest.fixture(scope="module")
def newest():
    """The sample in today's version, with something in each field that it gained."""
    report = load_report(STORED / "report-v1.json")
    slow, *others = report.rows
    full = replace(
        slow,
        ref=replace(slow.ref, run_times=(1e-4, 1e-4, 2e-4), odd_runs=(2,)),
        same_bound=0.3,
        noise_source="measured",
        shape="a new tail",
        schedule="duet",
        accepted=True,
        policy_reason="known",
        metrics=FrozenDict(peak=Metric("bytes", 100.0, 300.0, 2.0, "more")),
        label="a",
    )
    report = replace(report, rows=(full, *others), ignored=1, applied=("x",), ref_paths=("a",))
    return json.loads(report.to_json())


def check_refused_or_rendered(document, path):
    path.write_text(json.dumps(document))
    try:
        report = load_report(path)
    except RobustcmpError as error:
        assert str(error).startswith(str(path))
        return
    assert comment(report, View()) and report.render("explain") and page(report)
    assert fitted(report, 80)
    assert all(one.message for one in annotations(report))
    assert to_csv(report).count("\n") == len(report.rows) + 1
    assert load_report(saved(report, path)) == report


@settings(max_examples=400)
@given(data=st.data())
def test_a_changed_report_is_refused_or_renders_everywhere(
    tmp_path_factory, document, newest, data
):
    sound = newest if data.draw(st.booleans()) else document
    place, value = (data.draw(st.sampled_from(list(x))) for x in (places(sound), ODD_VALUES))
    check_refused_or_rendered(
        changed(sound, place, value), tmp_path_factory.getbasetemp() / "r.json"
    )


@given(data=st.data())
def test_damaged_parquet_never_gives_other_rows(tmp_path_factory, data):
    content = bytearray((STORED / "report-v1.parquet").read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    path = tmp_path_factory.getbasetemp() / "damaged.parquet"
    path.write_bytes(content)
    try:
        assert load_report(path).rows == load_report(STORED / "report-v1.parquet").rows
    except RobustcmpError as error:
        assert str(error).startswith(str(path))


def test_other_files_are_named_for_what_they_are(command, examples, tmp_path):
    table = load_report(STORED / "report-v1.json").to_arrow()
    pyarrow.parquet.write_table(table.replace_schema_metadata(), tmp_path / "foreign.parquet")
    pyarrow.parquet.write_table(table.drop_columns("status"), tmp_path / "narrow.parquet")
    pyarrow.parquet.write_table(table.slice(1), tmp_path / "short.parquet")
    (tmp_path / "cut.parquet").write_bytes((STORED / "report-v1.parquet").read_bytes()[:-99])
    causes = {
        examples / "ref/run.json": "is not a robustcmp report",
        tmp_path / "foreign.parquet": "is not a robustcmp report",
        tmp_path / "narrow.parquet": "no column status",
        tmp_path / "short.parquet": "holds 3 rows, but was saved with 4",
        tmp_path / "cut.parquet": "is a damaged report",
        tmp_path / "absent.parquet": "no such file",
        tmp_path / "table.csv": "save JSON or Parquet",
    }
    for path, cause in causes.items():
        outcome = command("report", path)
        assert outcome.status == 1
        assert cause in outcome.err


@pytest.mark.parametrize("arguments", [(), (["a.json", "b.json"],)])
def test_load_report_wants_paths(arguments):
    with pytest.raises(RobustcmpError, match="path of each saved report"):
        load_report(*arguments)


def test_a_folder_is_no_report(command, examples):
    status, _, err = command("report", examples / "ref")
    assert (status, "is a folder; name the saved reports in it" in err) == (1, True)


def test_merged_rows_keep_their_own_labels(command, tmp_path):
    labels = ["n15", None, "n17"]
    paths = [
        saved(Report(rows=(row(index=n),), label=label), tmp_path / f"{n}.json")
        for n, label in enumerate(labels)
    ]
    for name in "merged.json", "merged.parquet":
        command("report", *paths[:2], "-o", tmp_path / name)
        merged = load_report(tmp_path / name, paths[2])
        assert (merged.label, merged.to_arrow()["label"].to_pylist()) == ("n15, n17", labels)
    command("report", *paths, "--label", "all", "-o", tmp_path / "all.json")
    assert load_report(tmp_path / "all.json").to_arrow()["label"].to_pylist() == ["all"] * 3


def test_a_row_counts_once_though_only_the_smaller_shard_confirms_it(tmp_path):
    slow = row(Status.SLOW, p_value=0.01)
    small, large = (
        Report(rows=(slow, *(row(index=n + 1) for n in range(size)))) for size in (0, 9)
    )
    assert (small.rows[0].confirmed, large.rows[0].confirmed) == (True, False)
    assert (
        load_report(saved(small, tmp_path / "a.json"), saved(large, tmp_path / "b.json")) == large
    )


@pytest.mark.parametrize("name", ["r.json", "r.parquet"])
def test_paths_and_findings_are_saved(command, examples, tmp_path, name):
    sides = examples / "ref", examples / "cmp"
    command("compare", *sides, "-o", tmp_path / name)
    report = load_report(tmp_path / name)
    assert (report.ref_paths, report.cmp_paths) == tuple((str(side),) for side in sides)
    stored = json.loads(report.to_json())
    assert stored["findings"]
    for finding, expected in zip(stored["findings"], compare(*sides).findings, strict=True):
        assert finding["text"] == expected.text
        assert tuple(report.rows[place] for place in finding["rows"]) == expected.rows


@pytest.mark.parametrize(
    ("message", "faults"),
    [
        ("On both sides, the state was skipped: no room.", ("skipped", "skipped")),
        ("On the compare side, the state was skipped: Unexpected error: x.", (None, "threw")),
        (
            "On the reference side, no sample was kept, as when the GPU is throttled throughout. "
            "On the compare side, no batch time was recorded.",
            ("no_samples", "untimed"),
        ),
        ("The state was skipped: Unexpected error: a; b (compare side).", (None, "threw")),
        ("The state was skipped: a (reference side); b (compare side).", ("skipped", "skipped")),
    ],
)
def test_version_1_gains_the_codes_that_it_had_in_words(tmp_path, document, message, faults):
    untimed = document["rows"][3] | {side: document["rows"][0][side] for side in ("ref", "cmp")}
    changes = changed(document, ("rows", 3), untimed | {"message": message})
    (tmp_path / "r.json").write_text(json.dumps(changes))
    report = load_report(tmp_path / "r.json")
    assert (report.rows[3].ref.fault, report.rows[3].cmp.fault) == faults
    assert report.answer == ("Broken" if faults[1] == "threw" else "Slower and faster")
    assert [row.confirmed for row in report.rows] == [True, True, False, False]
    assert [entry.lacks for entry in report.unmatched] == ["benchmark"] * 2
