"""Formats that only other programs read keep the fields of each released version."""

import csv
import io
import json
import shutil
from pathlib import Path

import pyarrow.parquet
import pytest
from repositories import git

import robustcmp

STORED = Path(__file__).parents[1] / "stored"
RESULT = STORED / "run-1/round-01/ref.json"


def fields(value, path=()):
    """The path and the type of each value in a document. All items of a list share a path."""
    if isinstance(value, dict):
        return {field for key, item in value.items() for field in fields(item, (*path, key))}
    if isinstance(value, list):
        return {field for item in value for field in fields(item, (*path, "[]"))}
    return set() if value is None else {(path, type(value))}


def assert_keeps_fields(sample, text):
    stored, today = json.loads((STORED / sample).read_text()), json.loads(text)
    assert today["format"] == stored["format"]
    assert fields(stored) - fields(today) == set()


def header(text):
    return next(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize("version", [1, 2])
def test_the_history_report(version):
    # The store has a jump in its newest point, and lacks a state once another result follows it.
    store = STORED / "history-v1"
    document = json.loads(robustcmp.history(store).to_json())
    document["missing"] = robustcmp.history([store, RESULT]).missing
    assert_keeps_fields(f"history-report-v{version}.json", json.dumps(document))


def test_the_bisection(tmp_path, monkeypatch):
    git(tmp_path, "clone", STORED / "bisect-1.bundle", "clone")
    monkeypatch.chdir(tmp_path / "clone")
    question = json.loads((STORED / "bisect-1/bisect.json").read_text())["question"]
    out = shutil.copytree(STORED / "bisect-1", "bisection")
    found = robustcmp.bisect(
        "HEAD~3", "HEAD", "sh bench.sh", build=question["build"], out=out, resume=True
    )
    assert_keeps_fields("bisection-v1.json", found.to_json())


def test_the_table_of_results(command, tmp_path):
    assert_keeps_fields("results-v1.json", command("show", RESULT, "--format", "json").out)
    columns = header((STORED / "results-v1.csv").read_text())
    assert header(command("show", RESULT, "--format", "csv").out)[: len(columns)] == columns
    command("show", RESULT, "-o", tmp_path / "results.parquet")
    stored, today = map(
        pyarrow.parquet.read_schema, (STORED / "results-v1.parquet", tmp_path / "results.parquet")
    )
    assert set(stored) <= set(today)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_columns_of_a_report_in_csv_keep_their_places(command, version):
    columns = header((STORED / f"report-v{version}.csv").read_text())
    today = command("report", STORED / f"report-v{version}.json", "--format", "csv").out
    assert header(today)[: len(columns)] == columns
