"""The manual's examples run as written. ROBUSTCMP_UPDATE_GOLDEN=1 rewrites their output."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from project.surface import facts, manual_code

import robustcmp
from robustcmp import cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = {
    "robustcmp": cli.main,
    "nvbench-compare-robust": cli.compare_robust,
    "nvbench-compare-legacy": cli.compare_legacy,
}
OTHER_TOOLS_FLAGS = {
    "--benchmark-json",
    "--benchmark_out",
    "--benchmark_repetitions",
    "--skip-time",
    "--ign",
    "--in-process",
    "--json",
    "--jsonbin",
    "--profile",
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(language):
    return re.compile(rf"(?<=^```{language}\n).*?(?=^```$)", re.DOTALL | re.MULTILINE)


@each_page
def test_examples_run_and_print_what_is_shown(page, tmp_path, examples, monkeypatch, capsys):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def transcript(block):
        text = ""
        for line in re.findall(r"^\$ (?!echo )(.*)$", block[0], re.MULTILINE):
            command, _, shown_lines = line.partition(" | head -n ")
            program, *arguments = shlex.split(command)
            status = COMMANDS[program](arguments)
            assert status == 0 or not shown_lines, "a pipe would hide the status"
            out, err = capsys.readouterr()
            if shown_lines:
                out = "".join(out.splitlines(keepends=True)[: int(shown_lines)])
            text += f"$ {line}\n{err}{out}"
            if status:  # The manual shows every status but 0, so none can change unseen.
                text += f"$ echo $?\n{status}\n"
        return text

    shown = page.read_text(encoding="utf-8")
    actual = blocks("console").sub(transcript, shown)
    if os.environ.get("ROBUSTCMP_UPDATE_GOLDEN"):
        page.write_text(shown := actual, encoding="utf-8")
    assert shown == actual
    names = {}
    for code in blocks("python").findall(shown):
        exec(compile(code, page.name, "exec"), names)


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)$", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.fixture(scope="module")
def offered():
    return set(facts())


def test_every_python_name_in_the_manual_exists(offered):
    code = manual_code()
    names = set(re.findall(r"(?<![\w/.-])robustcmp\.(\w+)(?=[(`])", code)) - {"toml"}
    attributes = re.findall(rf"\b(?:{'|'.join(filter(str.istitle, robustcmp.__all__))})\.\w+", code)
    assert len(names) > 5 < len(attributes)
    wanted = {f"name {name}" for name in names} | {f"attribute {name}" for name in attributes}
    assert wanted - offered == set()


def test_every_public_name_is_in_the_manual():
    shown = set(re.findall(r"\w+", manual_code()))
    assert set(robustcmp.__all__) - shown == {"__version__"}


@pytest.mark.parametrize(
    ("heading", "path"),
    [
        ("JSON", "Report"),
        ("Findings", "Finding"),
        ("Rows", "Row"),
        ("Sides", "Row.ref"),
        ("One-sided states", "Report.unmatched"),
    ],
)
def test_every_field_of_the_json_report_is_an_attribute_too(offered, heading, path):
    page = (ROOT / "docs/data.md").read_text(encoding="utf-8")
    section = re.search(rf"^#+ {heading}$(.*?)^#", page, re.DOTALL | re.MULTILINE)[1]
    first_cells = " ".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE))
    fields = set(re.findall(r"`(\w+)`", first_cells)) - {"format", "version", "robustcmp_version"}
    assert len(fields) > 5
    assert {f"attribute {path}.{name}" for name in fields} - offered == set()


def test_every_flag_in_the_manual_exists(offered):
    ours = {fact.split()[-1] for fact in offered if fact.startswith("flag ")}
    code = re.sub(r" -- .*|(?:pip install|cmake|scripts/bench|python -m) .*", "", manual_code())
    assert set(re.findall(r"(?<![\w!-])--[a-z][\w-]+", code)) - ours <= OTHER_TOOLS_FLAGS
