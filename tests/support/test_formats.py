"""Versions, migrations and checks, which all stored formats share."""

import json
from dataclasses import dataclass

import pytest

from robustcmp import RobustcmpError
from robustcmp.support.formats import Format


@dataclass
class Timing:
    seconds: float


TIMING = Format(
    "robustcmp-timing",
    3,
    "timing",
    Timing,
    [lambda old: {"ms": old["us"] / 1000}, lambda old: {"seconds": old["ms"] / 1000}],
)


def read(tmp_path, **document):
    (tmp_path / "a.json").write_text(json.dumps({"format": TIMING.name} | document))
    return TIMING.read(tmp_path / "a.json")


def test_each_version_passes_through_the_migrations_after_it(tmp_path):
    assert read(tmp_path, version=1, us=2e6) == Timing(2)
    assert read(tmp_path, version=2, ms=2e3) == Timing(2)
    assert read(tmp_path, **json.loads(TIMING.to_json({"seconds": 2}))) == Timing(2)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"version": 4}, "is a timing of version 4, but .* up to version 3; upgrade"),
        ({}, "is a timing without a version"),
        ({"format": "other", "version": 3}, "is not a robustcmp timing"),
        ({"version": 3}, "is a damaged timing: seconds is missing"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, document, cause):
    with pytest.raises(RobustcmpError, match=f"a.json: {cause}"):
        read(tmp_path, **document)
