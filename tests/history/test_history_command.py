"""`robustcmp record` and `robustcmp history`."""

import json
import shlex

import cmarkgfm
import numpy as np
import pytest
from nights import flat, make_store, write_night

import robustcmp
from robustcmp.bisect import command as bisect
from robustcmp.history.document import document_of
from robustcmp.output.document import Medium
from robustcmp.output.github import summary

NAME = "::a|b <img src=x> @team #1 `$(x)` ##[error]\x1b"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """A slowdown, more memory, a disturbed night and a jump."""
    times = flat(nights=20)
    times[0, 12:] *= 1.25
    times[:, 4] *= 1.3
    times[2, -1] *= 1.5

    def options(night):
        return {"benchmark": NAME, "memory": [8, 8 + 8 * (night > 15), 8, 8]}

    return make_store(tmp_path_factory.mktemp("nights"), times, each=options)


def test_record_says_what_it_did(command, tmp_path):
    result = write_night(tmp_path / "run.json", [1e-3, 2e-3])
    arguments = (
        "record",
        result,
        "--store",
        tmp_path / "perf",
        "--label",
        "v1",
        "--machine",
        "gpu-7",
    )
    assert command(*arguments).out.startswith("Recorded 2 states as v1 on gpu-7 in ")
    assert command(*arguments).out.startswith("Nothing to do")


def test_the_answer_comes_first_and_then_what_is_open(command, store):
    done = command("history", store)
    assert (done.status, done.err, done.out.startswith("Slower: 2 series slower")) == (0, "", True)
    headings = [line for line in done.out.splitlines() if line.startswith("#")]
    assert headings == [
        "# New: slower since n19",
        "# Open: slower since n12",
        "# Open: more memory since n16",
        "# To accept all that is open",
        "# What happened",
    ]
    assert "| ▁▁▁▁×▁▁▁▁▁▁▁████████ |" in done.out


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--fail-on regression", 3),
        ("--fail-on regression -a N=0 --recent 8", 3),
        ("--fail-on regression -a N=0 --recent 7", 0),
        ("--fail-on regression --recent 1", 3),
        ("--fail-on regression --margin 60%", 0),
        ("--fail-on regression -a N=[1,3]", 0),
        ("--fail-on new", 3),
        ("--fail-on new -a N=[0,1]", 0),
        ("--fail-on memory -a N=[1,2]", 3),
        ("--fail-on broken --fail-on missing", 0),
    ],
)
def test_gates(command, store, options, status):
    assert command("history", store, *options.split()).status == status


def test_a_state_that_broke_is_a_regression(command, store, tmp_path):
    tonight = write_night(tmp_path / "run.json", [np.inf, 1e-3, 1e-3, 1e-3], benchmark=NAME)
    done = command("history", store, tonight, "--fail-on", "regression", "--recent", "1")
    assert (done.status, done.out.startswith("Broken: 1 series now throwing")) == (3, True)


def test_every_output_is_written_before_a_gate_trips(command, store, tmp_path, monkeypatch):
    for name in "GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT":
        monkeypatch.setenv(name, str(tmp_path / name))
    outputs = "-o", tmp_path / "h.json", "--html", tmp_path / "h.html", "--github-summary"
    assert command("history", store, *outputs, "--fail-on", "regression").status == 3
    assert (tmp_path / "h.json").read_text() == robustcmp.history(store).to_json()
    assert len(json.loads((tmp_path / "h.json").read_text())["series"]) == 8
    assert "2 series slower" in (tmp_path / "h.html").read_text()
    assert (tmp_path / "GITHUB_STEP_SUMMARY").read_text().startswith("🔴 **Slower")
    assert "regression=2\n" in (tmp_path / "GITHUB_OUTPUT").read_text()


def test_names_stay_text(command, store):
    for kind in "markdown", "comment":
        text = command("history", store, "--format", kind).out
        assert "\x1b" not in text and "##[" not in text
        assert not any(line.lstrip().startswith("::") for line in text.splitlines())
        assert "<img" not in cmarkgfm.github_flavored_markdown_to_html(text)
    assert text.startswith("<!-- robustcmp-history -->\n")


def test_the_bisect_command_is_one_that_bisect_takes(store):
    _, _, *words = shlex.split(robustcmp.history(store).findings[-1].bisect)
    args = bisect.build_parser("bisect").parse_args(words)
    assert (args.good, args.bad, args.filters) == ("c0ffee11", "c0ffee12", [("benchmark", NAME)])


def test_a_summary_keeps_to_its_limit_and_a_terminal_to_its_width(store):
    document = document_of(robustcmp.history(store))
    assert not summary(document, 50)
    for limit in range(600, 2000, 200):
        text = summary(document, limit)
        assert len(text.encode()) <= limit and "Left out to fit" in text
    for width in 80, 100:
        lines = "".join(document.render(Medium(width))).splitlines()
        assert max(len(line) for line in lines if not line.startswith("    robustcmp ")) <= width


def test_no_output_replaces_a_recording(command, store):
    done = command("history", store, "--format", "json", "-o", next(store.iterdir()))
    assert (done.status, "would overwrite a recording" in done.err) == (1, True)
