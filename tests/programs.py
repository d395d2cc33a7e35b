"""Fixtures for the commands that start benchmark programs."""

import shlex
import sys
from pathlib import Path

import pytest


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def replay(recordings):
    """Gives the command of a program that replays one variant of the recordings."""

    def program(variant="base", *options):
        script = Path(__file__).with_name("replay.py")
        pattern = recordings / f"h100-1/suite_a/{variant}-*/run.json"
        return shlex.join([sys.executable, "-S", str(script), str(pattern), *options])

    return program


@pytest.fixture
def slower(replay):
    """The start of a command line whose long copy is SLOW after two rounds."""
    sides = "--ref-command", replay(), "--cmp-command", replay("slow3")
    return ["run", *sides, "--out", "out", "--no-trace"]
