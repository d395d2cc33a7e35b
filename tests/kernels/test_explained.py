"""What a comparison makes of the traces in examples/, which were recorded on an H100."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from pages import HOSTILE, open_all

import robustcmp

REGISTERS = "apply_gain: 16 → 64 registers, so 8 → 4 blocks fit an SM"


@pytest.fixture
def sides(examples, tmp_path):
    return [
        shutil.copytree(examples / "kernels" / side, tmp_path / side) for side in ("ref", "cmp")
    ]


def without_explanations(report):
    return [replace(row, explanation=None) for row in report.rows]


def test_rows_carry_the_difference_and_both_kernels(sides):
    rows = robustcmp.compare(*sides).rows
    assert [row.explanation.kind for row in rows] == ["resources"] * 3 + ["none"] * 3
    (pair,) = rows[0].explanation.kernels
    assert (rows[0].explanation.text, pair.ref.registers, pair.cmp.registers) == (REGISTERS, 16, 64)


def test_a_debug_build_is_named(examples):
    pair = (examples / f"benchmarks/{name}.json" for name in ("view", "view_debug"))
    assert {row.explanation.text for row in robustcmp.compare(*pair).rows} == {
        "The compare side is a debug build (-G), and the reference side is not"
    }


def test_the_values_of_an_axis_are_explained_too(examples):
    report = robustcmp.compare(examples / "benchmarks/reduce_py.json", across="Impl=simple,cub")
    assert {row.explanation.kind for row in report.rows} == {"kernels"}
    assert report.rows[0].explanation.text.startswith("Other kernels: cupy_sum_with_dtype → Device")


def test_a_program_that_is_traced_twice_shows_no_difference(examples, tmp_path):
    result = examples / "benchmarks/reduce_py.json"
    again = Path(shutil.copy(result, tmp_path))
    second = Path(__file__).with_name("probe-output") / "reduce_py-again.json-trace"
    shutil.copy(second, f"{again}-trace")
    assert {row.explanation.kind for row in robustcmp.compare(result, again).rows} == {"none"}


@pytest.mark.parametrize("fate", ["absent", "damaged", "stale", "same code"])
def test_no_verdict_depends_on_a_trace(sides, fate):
    traced = robustcmp.compare(*sides)
    ref, cmp = (side / "image.json-trace" for side in sides)
    if fate == "absent":
        cmp.unlink()
    elif fate == "same code":
        states = {"states": json.loads(ref.read_text())["states"]}
        cmp.write_text(json.dumps(json.loads(cmp.read_text()) | states))
    else:
        cmp.write_bytes(ref.read_bytes() if fate == "stale" else b"\0\1")
    report = robustcmp.compare(*sides)
    assert without_explanations(report) == without_explanations(traced)
    assert report.headline == traced.headline
    assert {row.explanation and row.explanation.kind for row in report.rows} == {
        "none" if fate == "same code" else None
    }
    assert len(report.warnings) == (fate in ("damaged", "stale"))


def test_only_the_explain_display_has_the_tables(sides):
    report = robustcmp.compare(*sides)
    assert "# Kernels" not in report.render()
    section = report.render("explain").partition("# Kernels")[2]
    assert section.count("| apply_gain ") == section.count(" 16 → 64 |") == 3
    assert "invert_pixels" not in report.render("explain", threshold=0.1)


@pytest.mark.parametrize("name", ["report.json", "report.parquet"])
def test_a_saved_report_keeps_the_explanations(sides, command, tmp_path, name):
    assert command("compare", *sides, "--output", tmp_path / name).status == 0
    assert robustcmp.load_report(tmp_path / name).rows == robustcmp.compare(*sides).rows


def test_a_finding_gains_one_line_in_every_output(sides, command, tmp_path, monkeypatch):
    report = robustcmp.compare(*sides)
    (finding,) = report.findings
    assert finding.explanation == REGISTERS
    assert json.loads(report.to_json())["findings"][0]["explanation"] == REGISTERS
    assert f"{finding.text}\n  {REGISTERS}\n" in report.render()
    assert REGISTERS in report._repr_html_()
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    command("compare", *sides, "--github-summary")
    assert f"<br>{REGISTERS}\n" in (tmp_path / "summary.md").read_text(encoding="utf-8")


def rewrite(path, old, new, count=-1):
    path.write_text(path.read_text().replace(old, new, count))


def test_where_the_rows_differ_the_line_names_its_row(sides):
    rewrite(sides[1] / "image.json-trace", '"registers": 64', '"registers": 63', 1)
    assert robustcmp.compare(*sides).findings[0].explanation == f"{REGISTERS} (in Side=2^13)"


def test_a_kernel_s_name_stays_text(sides):
    rewrite(sides[1] / "image.json-trace", '"apply_gain"', r'"::error::x|y\n# <b>"')
    lines = robustcmp.compare(*sides).render("explain").splitlines()
    assert not [line for line in lines if line.lstrip().startswith(("::", "# <")) or " <b>" in line]


def test_the_page_shows_the_line_and_an_opened_row_its_kernels(sides, show, tab):
    rewrite(sides[1] / "image.json-trace", '"invert_pixels"', json.dumps(HOSTILE))
    show("compare", *sides)
    assert tab.locator(".findings .explanation").all_text_contents() == [REGISTERS]
    open_all(tab)
    assert tab.locator(".kernels td", has_text="16 → 64").count() == 3
    assert tab.locator(".kernels th[scope=row]").last.text_content() == f"invert_pixels → {HOSTILE}"
