"""One result as a table: `robustcmp show --format` and `load_results`."""

import csv
import io
import json

import pandas
import pytest
from builders import State, write_result
from other_formats import google_benchmark, repetition, write

from robustcmp import RobustcmpError, load_results


@pytest.fixture
def folder(tmp_path):
    write_result(tmp_path / "in/a.json", State(axes={"Elements": 1 << 20, "T": "=1+1", "time": 1}))
    write(tmp_path / "in/b.json", google_benchmark(repetition("b/T:8", 250, Recall=0.5, T=3)))
    return tmp_path / "in"


def test_axes_and_metrics_are_typed_columns_and_none_hides_another(folder):
    table = load_results(folder)
    assert table.Elements.dtype == "Int64"
    assert (table.Elements[0], table.axis_time[0], list(table["T"])) == (1 << 20, 1, ["=1+1", "8"])
    assert (table.Recall[1], table.metric_T[1]) == (0.5, 3)
    assert list(table.time) == pytest.approx([100e-6, 250e-9], rel=0.001)


def test_every_format_holds_the_same_table(folder, tmp_path, command):
    table = load_results(folder)
    as_json = json.loads(command("show", folder, "--format", "json").out)
    as_csv = list(csv.DictReader(io.StringIO(command("show", folder, "--format", "csv").out)))
    assert command("show", folder, "-o", tmp_path / "out.parquet").status == 0
    as_parquet = pandas.read_parquet(tmp_path / "out.parquet").to_dict("records")
    for rows in as_json["rows"], as_csv, as_parquet:
        assert list(rows[0]) == list(table.columns)
        assert [float(row["time"]) for row in rows] == list(table.time)
    assert (as_json["version"], as_csv[0]["T"]) == (1, "'=1+1")


def test_markdown_lists_the_metrics(folder, command):
    header, _, row = command("show", folder / "b.json").out.splitlines()[-3:]
    cells = dict(zip(header.replace(" ", "").split("|"), row.split("|"), strict=True))
    assert cells["Recall"].strip() == "0.5"


def test_an_input_is_never_overwritten(folder, command):
    outcome = command("show", folder, "-o", folder / "a.json")
    assert (outcome.status, "would overwrite an input" in outcome.err) == (1, True)


def test_a_damaged_file_is_an_error_and_a_stranger_a_warning(folder):
    write(folder / "package.json", {})
    assert "package.json" in load_results(folder).attrs["warnings"][0]
    (folder / "cut.json").write_text("{")
    with pytest.raises(RobustcmpError, match=r"cut\.json: is cut short"):
        load_results(folder)
