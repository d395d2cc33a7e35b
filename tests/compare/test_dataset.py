"""The table of CSV, Parquet, Arrow and pandas."""

import csv
import io
import json
import re
from dataclasses import asdict, replace
from pathlib import Path

import duckdb
import pandas
import pyarrow.parquet
import pytest
from reports import named_report, row, untidy_folders

from robustcmp import Report, RobustcmpError, Status, compare
from robustcmp.compare.stored.report import to_document
from robustcmp.compare.stored.table import COLUMNS, flatten, to_csv, unflatten
from robustcmp.support.frozen import FrozenDict

TESTS = Path(__file__).parents[1]
MANUAL = (TESTS.parent / "docs/data.md").read_text(encoding="utf-8")


def test_the_schema_begins_as_that_of_version_1_whatever_the_rows(examples):
    stored = pyarrow.parquet.read_schema(TESTS / "stored/report-v1.parquet")
    bare = Report(rows=(row(Status.UNKNOWN, ref_time=None, ref_device=None, file=None),))
    for report in bare, Report(rows=()), compare(examples / "ref", examples / "cmp"):
        assert list(report.to_arrow().schema)[: len(stored)] == list(stored)


def test_every_field_of_a_row_has_a_column():
    document = to_document(Report(rows=(row(),)))
    assert unflatten(flatten(document)[0]) == document["rows"][0]


def test_the_manual_names_every_field_and_column():
    document = to_document(named_report("x"))
    first = document["rows"][0]
    names = {*document, *document["settings"], *first, *first["ref"], *document["unmatched"][0]}
    names |= {name for name in COLUMNS if not name.startswith(("ref_", "cmp_"))}
    assert names - set(re.findall(r"`(\w+)`", MANUAL)) == set()


def test_every_form_holds_the_same_table(command, examples, tmp_path):
    sides = examples / "ref", examples / "cmp"
    report = compare(*sides)
    for name in "t.csv", "t.PARQUET":
        assert command("compare", *sides, "-o", tmp_path / name) == (0, "", "")
    assert pyarrow.parquet.read_table(tmp_path / "t.PARQUET").equals(report.to_arrow())
    frame = report.to_pandas()
    from_csv = pandas.read_csv(tmp_path / "t.csv", dtype=dict(frame.dtypes))
    pandas.testing.assert_frame_equal(from_csv, frame, rtol=1e-12, atol=0)
    assert list(frame["change"]) == [row.change for row in report.rows]
    assert json.loads(frame["settings"][0]) == asdict(report.settings)
    assert json.loads(frame["axes"][3]) == {"T{ct}": "I32", "Elements{io}": 2**20}
    assert set(frame["cmp_device_name"]) == {"NVIDIA H100 80GB HBM3"}


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-2+3", "'-2+3"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("  =1", "'  =1"),
        ("\t=1", r"\t=1"),
        ("a\r\n=1", r"a\r\n=1"),
        ('a",=1', 'a",=1'),
        ("größe", "größe"),
    ],
)
def test_csv_holds_no_formula(name, cell):
    first = next(csv.DictReader(io.StringIO(to_csv(named_report(name)))))
    assert {first[column] for column in ("label", "file", "benchmark", "state", "message")} == {
        cell
    }
    assert json.loads(first["axes"]) == {name: name}
    assert float(first["change"]) < 0


def test_csv_says_what_it_leaves_out(command, tmp_path):
    outcome = command("compare", *untidy_folders(tmp_path), "--format", "csv")
    assert "CSV leaves out 2 states on one side only" in outcome.err


def test_a_number_beyond_64_bits_is_a_clear_error():
    with pytest.raises(RobustcmpError, match="does not fit a table"):
        Report(rows=(row(ref=replace(row().ref, samples=2**70)),)).to_arrow()


def test_the_manuals_query_tells_the_nights_apart(command, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nights = {
        "2026-03-01": (examples / "ref", examples / "cmp"),
        "2026-03-02": (examples / "cmp", examples / "ref"),
        "2026-03-03": untidy_folders(tmp_path),  # with other axes, and unknown values
    }
    for night, sides in nights.items():
        command("compare", *sides, "--label", night, "-o", f"nightly/{night}.parquet")
    query = re.search("```sql\n(.*?)```", MANUAL, re.DOTALL)[1]
    assert duckdb.connect().sql(query).fetchall() == [
        ("2026-03-01", "2^22", "FAST", -3.7),
        ("2026-03-02", "2^22", "SLOW", 3.8),
    ]
    sizes = pandas.read_parquet("nightly").groupby("label").size()
    assert dict(sizes) == {"2026-03-01": 9, "2026-03-02": 9, "2026-03-03": 4}


def test_each_axis_can_have_a_typed_column():
    axes = [
        {"N": 2**60 + 1, "X": 1, "T": "I8", "margin": 1, "axis_margin": 2},
        {"X": 0.5, "T": 7, "Wide": 2**63},
    ]
    rows = (
        row(axes=FrozenDict(own), axis_labels=FrozenDict(dict.fromkeys(own, ""))) for own in axes
    )
    report = Report(rows=tuple(rows))
    frame = report.to_pandas(axes="columns")
    expected = {
        "N": pandas.Series([2**60 + 1, None], dtype="Int64"),
        "X": pandas.Series([1, 0.5]),
        "T": pandas.Series(["I8", "7"], dtype="string"),
        "axis_axis_margin": pandas.Series([1, None], dtype="Int64"),
        "axis_margin": pandas.Series([2, None], dtype="Int64"),
        "Wide": pandas.Series([None, str(2**63)], dtype="string"),
    }
    pandas.testing.assert_frame_equal(frame[list(expected)], pandas.DataFrame(expected))
    rest = report.to_pandas().drop(columns="axes")
    pandas.testing.assert_frame_equal(frame.drop(columns=list(expected)), rest)
    with pytest.raises(RobustcmpError, match="axes must be"):
        report.to_pandas(axes="rows")
