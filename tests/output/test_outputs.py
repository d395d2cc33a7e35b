"""Where outputs go, and what they never destroy."""

import json
import os
import resource
import subprocess
import sys

import pytest
from builders import State, samples, write_result

from robustcmp import RobustcmpError, compare
from robustcmp.compare.command import build_parser
from robustcmp.compare.delivery import check_report_outputs, deliver_report


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    write_result(tmp_path / "ref/run.json", State())
    write_result(tmp_path / "cmp/run.json", State(samples(150e-6)))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def compare_in_a_process(*arguments, **options):
    words = [sys.executable, "-B", "-m", "robustcmp", "compare", "ref", "cmp", *arguments]
    return subprocess.run(words, **options)


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (["-o", "out.json"], b"{"),
        (["-o", "out.CSV"], b"schema_version,"),
        (["-o", "new/out.parquet"], b"PAR1"),
        (["-o", "out.txt"], b"Slower"),
        (["-o", "out.json", "--format", "comment"], b"<!--"),
    ],
)
def test_the_format_follows_the_suffix_unless_given(command, tmp_path, arguments, start):
    assert command("compare", "ref", "cmp", *arguments) == (0, "", "")
    assert (tmp_path / arguments[1]).read_bytes().startswith(start)


def test_a_dash_is_standard_output(command):
    assert command("compare", "ref", "cmp", "-o", "-") == command("compare", "ref", "cmp")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["--format", "parquet"], "needs --output"), (["-o", "page.html"], "use --html")],
)
def test_a_format_in_the_wrong_place_is_bad_usage(command, arguments, advice):
    outcome = command("compare", "ref", "cmp", *arguments)
    assert outcome.status == 2
    assert advice in outcome.err


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("show ref -o s.html", "writes no .html"),
        ("history ref cmp -o h.HTM", "use --html"),
        ("history ref cmp -o h.csv", "writes no .csv"),
        ("report saved.json -o r.html", "use --html"),
        ("run --command bench --out runs -o r.html", "use --html"),
        ("bisect a b --command bench --out runs -o b.parquet", "writes no .parquet"),
    ],
)
def test_no_command_writes_markdown_under_another_formats_suffix(command, tmp_path, line, advice):
    before = contents(tmp_path)
    outcome = command(*line.split())
    assert (outcome.status, contents(tmp_path)) == (2, before)
    assert advice in outcome.err


@pytest.mark.parametrize(
    "line",
    [
        "compare ref/run.json cmp/run.json -o cmp/../cmp/run.json",
        "compare ref/run.json cmp/run.json -o link.md",
        "compare ref/run.json cmp/run.json -o ref/run.json-bin/0.bin",
        "compare ref cmp -o ref/run.json",
        "compare ref cmp --html link.md",
        "compare --ref-runs ref/run.json --cmp-runs cmp/run.json -o ref/run.json",
        "compare ref cmp --config settings.toml -o settings.toml",
        "report saved.json -o saved.json",
    ],
)
def test_no_output_overwrites_an_input(command, tmp_path, line):
    (tmp_path / "link.md").symlink_to("cmp/run.json")
    (tmp_path / "settings.toml").write_text(command("compare", "--dump-config").out)
    command("compare", "ref", "cmp", "-o", "saved.json")
    before = contents(tmp_path)
    outcome = command(*line.split())
    assert (outcome.status, contents(tmp_path)) == (1, before)
    assert "would overwrite an input" in outcome.err


@pytest.mark.parametrize(
    "options",
    [
        "--github-summary -o summary.md",
        "--github-summary --html ref/../summary.md",
        "--html out --output ./out",
        "--html out --bulk-debug-python out",
    ],
)
def test_no_output_overwrites_another(command, tmp_path, options):
    before = contents(tmp_path)
    outcome = command("compare", "ref", "cmp", *options.split())
    assert outcome.status in (1, 2)
    assert (outcome.out, contents(tmp_path)) == ("", before)


def test_a_result_made_after_the_check_is_not_overwritten(tmp_path):
    parser = build_parser("compare")
    args = parser.parse_args(["ref", "cmp", "-o", "cmp/late.json"])
    check_report_outputs(parser, args)
    write_result(tmp_path / "cmp/late.json", State())
    with pytest.raises(RobustcmpError, match="would overwrite an input"):
        deliver_report(compare("ref", "cmp"), args)


def test_an_earlier_report_among_the_results_may_be_replaced(command):
    assert [command("compare", "ref", "cmp", "-o", "cmp/r.json").status for _ in "12"] == [0, 0]


@pytest.mark.parametrize("path", ["ref", "ref/run.json/under-a-file", "x" * 300])
def test_an_unwritable_output_is_found_before_the_inputs_are_read(command, monkeypatch, path):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", path)
    for option in ["-o", path], ["--github-summary"]:
        outcome = command("compare", "absent", "absent", *option)
        assert outcome.status == 1
        assert "cannot be written" in outcome.err


def test_a_failed_write_leaves_older_files_whole(tmp_path):
    for name in "summary.md", "out.csv":
        (tmp_path / name).write_text("older\n")
    before = contents(tmp_path)
    done = compare_in_a_process(
        *("-o", "out.csv", "--github-summary"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, contents(tmp_path)) == (1, before)
    assert done.stderr.count("cannot be written") == 2


@pytest.mark.parametrize("how", ["reader left", "both readers left", "never open"])
def test_a_closed_standard_output_stops_no_file(tmp_path, how):
    reading, writing = os.pipe()
    os.close(reading)
    done = compare_in_a_process(
        *("--github-summary", "--html", "page.html", "--fail-on", "slow"),
        stdout=writing,
        stderr=writing if how == "both readers left" else subprocess.PIPE,
        preexec_fn=(lambda: os.close(1)) if how == "never open" else None,
        env=os.environ | {"GITHUB_ACTIONS": "true"},
    )
    os.close(writing)
    assert done.returncode != 0
    assert b"Traceback" not in (done.stderr or b"")
    assert "Slower" in (tmp_path / "summary.md").read_text()
    assert "Slower" in (tmp_path / "page.html").read_text()


def test_the_label_is_saved_and_can_be_replaced(command):
    command("compare", "ref", "cmp", "--label", "night 1", "-o", "r.json")
    for options, label in ([], "night 1"), (["--label", "other"], "other"):
        outcome = command("report", "r.json", "--format", "json", *options)
        assert json.loads(outcome.out)["label"] == label
