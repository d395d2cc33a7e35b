import json
import tomllib
from dataclasses import asdict
from pathlib import Path

import pytest
from builders import State, samples, write_result

import robustcmp
from robustcmp.compare.stored.report import StoredSettings, to_settings
from robustcmp.compat.nvbench_rule import thresholds_of
from robustcmp.model.settings import Settings
from robustcmp.support.formats import convert

STORED = Path(__file__).parents[1] / "stored" / "config-1.toml"


@pytest.fixture
def pair(examples):
    return examples / "ref", examples / "cmp"


@pytest.fixture
def config(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "config.toml").write_bytes(text.encode(encoding))
        return tmp_path / "config.toml"

    return write


@pytest.fixture
def dump(command):
    def run(*options):
        outcome = command("compare", "--dump-config", *options)
        assert (outcome.status, outcome.err) == (0, "")
        return tomllib.loads(outcome.out)

    return run


def test_version_1_opens(dump):
    expected = tomllib.loads(STORED.read_text())
    expected["bootstrap"]["noise"] = str(STORED.with_name("noise.json"))
    expected["bootstrap"]["different_machines"] = False
    assert dump("--config", STORED) == expected


def test_version_1_with_policies_opens(dump):
    path = STORED.with_name("config-1-policies.toml")
    expected, found = tomllib.loads(path.read_text()), dump("--config", path)
    assert expected.pop("bootstrap").items() <= found["bootstrap"].items()
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--preset", "strict", "--rule", "nvbench"],
        ["--margin", "7%", "--margin-time", "3us", "--seed", "4", "--timing", "batch"],
        ["--config", STORED, "--preset", "permissive", "--noise", 'a "b"\\é.json'],
    ],
)
def test_a_dump_round_trips(command, config, options):
    first = command("compare", "--dump-config", *options).out
    assert command("compare", "--dump-config", "--config", config(first)).out == first


@pytest.mark.parametrize("rule", ["bootstrap", "nvbench"])
def test_a_dump_judges_as_its_options_do_and_warns_of_nothing(command, config, pair, rule):
    options = "--preset", "strict", "--rule", rule
    path = config(command("compare", "--dump-config", *options).out)
    outcome = command("compare", *pair, "--config", path, "--format", "json")
    assert outcome == command("compare", *pair, *options, "--format", "json")
    assert outcome.err == ""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(dump, config, encoding):
    path = config("version = 1\r\n[bootstrap]\r\nmargin = 0.04 # ±\r\n", encoding)
    assert dump("--config", path)["bootstrap"]["margin"] == 0.04


def test_options_beat_the_environment_which_beats_the_file(dump, config, monkeypatch):
    path = config('version = 1\nrule = "nvbench"\n[bootstrap]\nmargin = 0.04\n')
    assert dump("--config", path)["rule"] == "nvbench"
    monkeypatch.setenv("ROBUSTCMP_RULE", "")
    assert dump("--config", path)["rule"] == "nvbench"
    monkeypatch.setenv("ROBUSTCMP_RULE", "bootstrap")
    assert dump("--config", path)["rule"] == "bootstrap"
    found = dump("--config", path, "--rule", "nvbench", "--margin", "3%")
    assert (found["rule"], found["bootstrap"]["margin"]) == ("nvbench", 0.03)


def test_keys_of_the_file_override_whichever_preset_is_the_base(dump, config):
    path = config('version = 1\npreset.name = "strict"\nsame.overlap_fraction = 1\n')
    assert dump("--config", path)["clear_gap"]["relative"] == 0.01
    found = dump("--config", path, "--preset", "permissive")
    assert (found["clear_gap"]["relative"], found["same"]["overlap_fraction"]) == (0.0025, 1)


def test_a_bad_variable_is_named(command, pair, monkeypatch):
    monkeypatch.setenv("ROBUSTCMP_RULE", "legacy")
    outcome = command("compare", *pair)
    assert (outcome.status, outcome.out) == (1, "")
    assert "ROBUSTCMP_RULE must be one of bootstrap, nvbench" in outcome.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs the line `version = 1`"),
        ("version = true", "needs the line"),
        ("version = 1.0", "needs the line"),
        ("version = 2", "upgrade it"),
        ('{"version": 1}', "not valid TOML"),
        ("version = 1\nmargin = 0.1", "did you mean 'bootstrap.margin'"),
        ("version = 1\n[bulks]", "did you mean 'bulk'"),
        ("version = 1\npreset = 'strict'", "preset must be a table"),
        ("version = 1\npreset.name = 'lax'", "preset.name must be one of"),
        ("version = 1\nrule = 'legacy'", "rule must be one of"),
        ("version = 1\nsame.overlap_fraction = 1.5", "same.overlap_fraction must be"),
        ("version = 1\nclear_gap.relative = nan", "clear_gap.relative must be"),
        ("version = 1\nclear_gap.relative = inf", "clear_gap.relative must be"),
        ("version = 1\nclear_gap.relative = -1", "clear_gap.relative must be"),
        ("version = 1\nclear_gap.relative = true", "clear_gap.relative must be"),
        ("version = 1\nclear_gap.relative = " + "9" * 400, "clear_gap.relative must be"),
        ("version = 1\nbootstrap.margin = '2%'", "such as 0.02"),
        ("version = 1\nbootstrap.margin = 2", "such as 0.02"),
        ("version = 1\nbootstrap.seed = 1.5", "whole number"),
        ("version = 1\nbootstrap.noise = 3", "the path of a noise profile"),
    ],
)
def test_a_bad_file_gets_one_line(command, config, pair, text, cause):
    status, out, err = command("compare", *pair, "--config", config(text))
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "config.toml: " in err
    assert cause in err


def test_a_missing_file_or_a_folder(command, tmp_path):
    for path in tmp_path / "none.toml", tmp_path:
        status, _, err = command("compare", "--dump-config", "--config", path)
        assert status == 1
        assert f"{path}: cannot be read" in err


def test_presets_widen_and_narrow_the_default_rule(pair):
    reports = [robustcmp.compare(*pair, preset=p) for p in ("permissive", "default", "strict")]
    widths = [report.rows[0].change_high - report.rows[0].change_low for report in reports]
    assert widths[0] < widths[1] < widths[2]
    assert not any(report.warnings for report in reports)
    assert robustcmp.compare(*pair, preset="strict", confidence=0.9).settings.confidence == 0.9


def test_the_default_rule_warns_of_thresholds(config, pair):
    report = robustcmp.compare(*pair, config=config("version = 1\nclear_gap.relative = 0.5"))
    (warning,) = report.warnings
    assert "the bootstrap rule does not use clear_gap.relative" in warning
    assert report.rows == robustcmp.compare(*pair).rows


def test_the_profile_is_found_beside_the_file(config, tmp_path):
    runs = [write_result(tmp_path / f"{n}.json", State(samples(seed=n))) for n in range(3)]
    robustcmp.calibrate(runs, tmp_path / "noise.json")
    report = robustcmp.compare(
        *runs[:2], config=config("version = 1\nbootstrap.noise='noise.json'")
    )
    assert report.settings.noise_profile
    assert report == robustcmp.compare(*runs[:2], noise=tmp_path / "noise.json")


def test_the_library_does_not_read_the_environment(pair, monkeypatch):
    monkeypatch.setenv("ROBUSTCMP_RULE", "nvbench")
    assert robustcmp.compare(*pair).settings.rule == "bootstrap"


@pytest.mark.parametrize("option", [{"rule": "legacy"}, {"preset": "lax"}, {"margin": "2%"}])
def test_the_library_refuses_bad_settings(pair, option):
    with pytest.raises(robustcmp.RobustcmpError, match=f"{next(iter(option))} must be"):
        robustcmp.compare(*pair, **option)


@pytest.mark.parametrize(
    "settings", [Settings(), Settings(rule="nvbench", thresholds=thresholds_of(gap=0.3))]
)
def test_settings_survive_json(settings):
    assert (
        to_settings(convert(json.loads(json.dumps(asdict(settings))), StoredSettings)) == settings
    )
