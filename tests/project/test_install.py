"""The package as users get it: a wheel built from the source archive, run outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import robustcmp

ROOT = Path(__file__).parents[2]


def run(*arguments, **options):
    done = subprocess.run(arguments, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=ROOT)
    pip = sys.executable, "-m", "pip"
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, *folder.glob("*.gz"))
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, wheel)
    return target


def test_the_wheel_holds_the_whole_package_and_nothing_else(wheel):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    # The probe's source is a link to cpp/probe, which the wheel holds as files.
    walk = os.walk(ROOT / "src", followlinks=True)
    files = (Path(folder, name) for folder, _, own in walk for name in own)
    assert names == {p.relative_to(ROOT / "src").as_posix() for p in files if p.suffix != ".pyc"}
    assert {"robustcmp/py.typed", "robustcmp/kernels/probe_source/probe.cpp"} <= names
    assert wheel.name.endswith("-py3-none-any.whl")


@pytest.mark.parametrize(
    "command", ["bin/nvbench-compare-robust", "bin/robustcmp compare", "-m robustcmp compare"]
)
def test_the_installed_command(installed, examples, command):
    options = {"cwd": installed, "env": os.environ | {"PYTHONPATH": str(installed), "LC_ALL": "C"}}
    start = sys.executable, *command.split()
    pair = examples / "ref", examples / "cmp"
    assert run(*start, *pair, **options) == robustcmp.compare(*pair).render()
    assert run(*start, "--version", **options) == f"robustcmp {robustcmp.__version__}\n"


@pytest.mark.parametrize("name", ["compare", "run", "report", "show", "calibrate", "trace"])
def test_each_command_has_help_with_examples(command, name):
    assert name in command("--help").out
    outcome = command(name, "--help")
    assert (outcome.status, f"examples:\n  robustcmp {name}" in outcome.out) == (0, True)
