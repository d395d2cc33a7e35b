"""The password of a URI is shown nowhere, wherever the URI was given."""

import importlib
import json

import pytest
from builders import State, write_result
from reports import named_report, saved

from robustcmp import RobustcmpError, compare
from robustcmp.cli import COMMANDS
from robustcmp.redaction import redacted
from robustcmp.support.escaping import json_text, shorten

# No file system has this scheme, so nothing is ever contacted.
URI = "nowhere://key:hunter/2+hunter_3@team/perf?region=x&token=hunter4"
VALID = {
    "compare": ["ref", "cmp"],
    "report": ["saved.json"],
    "show": ["ref"],
    "history": ["ref", "cmp"],
    "record": ["ref", "--store", "store"],
    "calibrate": ["ref", "cmp", "-o", "noise.json"],
}


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for side in "ref", "cmp":
        write_result(tmp_path / side / "run.json", State())
    saved(compare("ref", "cmp"), tmp_path / "saved.json")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"at {URI} now", "at nowhere://***@team/perf?region=x&token=*** now"),
        ("/home/s3:/key:a/b@c@team/perf: is missing", "/home/s3:/***@team/perf: is missing"),
        ("https://me@example.org:1@host", "https://***@host"),
        (f"https://ghp_{'a' * 36}@host/repository", "https://***@host/repository"),
        ("redis://:12/3@host", "redis://***@host"),
        ('s3://key:a"b@team', "s3://***@team"),
        *(
            (text, text)
            for text in (
                "abfs://container@account/perf?region=x",
                "https://host:8443/repository@main",
                "s3://team/perf:1 by me@example.org",
                "cub::sum<T>/threads:8@2",
            )
        ),
    ],
)
def test_only_secrets_are_removed(text, shown):
    assert redacted(text) == redacted(shown) == shown


def test_json_stays_json_and_a_shortened_text_keeps_no_part_of_a_password():
    texts = ["s3://team:1", "me@example.org", 's3://key:a"\\@team', "s3://team?key=1\\"]
    for indent in None, 1:
        assert json.loads(json_text(texts, indent)) == [
            *(*texts[:2], "s3://***@team", "s3://team?key=***")
        ]
    assert "hunter" not in shorten(URI, 24)


@pytest.mark.parametrize("name", COMMANDS)
def test_no_argument_of_any_command_shows_a_password(command, tmp_path, name):
    parser = importlib.import_module(f"robustcmp.{COMMANDS[name].module}").build_parser(name)
    flags = [action.option_strings[-1:] for action in parser._actions if action.nargs != 0]
    for flag in flags:
        done = command(name, *VALID.get(name, ()), *flag, URI)
        assert "hunter" not in (done.out + done.err).lower(), flag
    assert not [path for path in tmp_path.rglob("*") if "hunter" in path.name]


def test_the_configuration_is_dumped_without_its_password(command, tmp_path):
    (tmp_path / "settings.toml").write_text(f'version = 1\n[bootstrap]\nnoise = "{URI}"')
    for options in ["--noise", URI], ["--config", "settings.toml"]:
        assert (
            'noise = "nowhere://***@team/perf' in command("compare", "--dump-config", *options).out
        )


@pytest.mark.parametrize("form", ["markdown", "comment", "json", "csv"])
def test_no_report_or_page_shows_a_password(command, tmp_path, form):
    path = tmp_path / "named.json"
    path.write_text(named_report("NAME").to_json().replace("NAME", URI))
    done = command("report", path, "--format", form, "--html", "page.html")
    assert "team/perf" in done.out
    assert "hunter" not in done.out + done.err + (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("line", ["compare ref cmp -o", "run --command true --out"])
def test_an_output_that_is_a_uri_is_refused(command, line):
    done = command(*line.split(), "s3://key:hunter@team/report.json")
    assert done.status == 1
    assert "s3:/***@team/report.json: cannot be written: it is a URI" in done.err


def test_the_librarys_errors_show_no_password():
    with pytest.raises(RobustcmpError) as caught:
        compare("ref", "cmp", config=URI)
    assert "hunter" not in repr(caught.value)
