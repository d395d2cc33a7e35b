import os
import tarfile
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from robustcmp.cli import main

ROOT = Path(__file__).parent.parent

pytest_plugins = ["browsers", "programs"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("GITHUB_") or name in ("NO_COLOR", "ROBUSTCMP_RULE"):
            monkeypatch.delenv(name)


@pytest.fixture
def command(capsys):
    """Run `robustcmp ARGUMENT...` in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """The scoreboard's MACHINE/SUITE/VARIANT-NN/run.json. Shared, so leave it unchanged."""
    folder = tmp_path_factory.mktemp("recordings")
    with tarfile.open(ROOT / "evaluation/data/recordings.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def public():
    """Results that other people recorded, which are not part of this project."""
    folder = Path(os.environ.get("ROBUSTCMP_PUBLIC_DATA") or ROOT.parent / "shared/public")
    if "ROBUSTCMP_PUBLIC_DATA" not in os.environ and not folder.is_dir():
        pytest.skip("there is no public data; tests/public-data.md lists it")
    return folder


@pytest.fixture
def golden():
    """Assert that text equals tests/golden/NAME. ROBUSTCMP_UPDATE_GOLDEN=1 rewrites the file."""

    def check(name, text):
        path = ROOT / "tests/golden" / name
        if os.environ.get("ROBUSTCMP_UPDATE_GOLDEN"):
            path.write_text(text, encoding="utf-8")
        assert text == path.read_text(encoding="utf-8")

    return check
