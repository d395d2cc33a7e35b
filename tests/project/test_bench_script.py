"""scripts/bench, in a scratch checkout where small scripts stand in for the toolchain and GPU."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="a POSIX shell script")

SCRIPT = Path(__file__).parents[2] / "scripts" / "bench"
LOG_CALL = 'echo "${0##*/} $*" >> calls'
WRITE_RESULT = 'while [ "$1" != --jsonbin ]; do shift; done; echo \'%s\' > "$2"'


def write_tool(path: Path, body: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{LOG_CALL}\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def checkout(tmp_path: Path) -> Path:
    write_tool(tmp_path / "path/nvcc", "")
    write_tool(tmp_path / "path/nvidia-smi", "echo 'GPU 0: Test'")
    write_tool(tmp_path / "scripts/make-env", "")
    write_tool(tmp_path / ".venv-bench/bin/cmake", "")
    write_tool(tmp_path / ".venv-bench/bin/python", WRITE_RESULT % "{}")
    write_tool(tmp_path / "build/reduce", WRITE_RESULT % "{}")
    shutil.copy(SCRIPT, tmp_path / "scripts")
    for name in ["cat", "dirname", "grep", "mkdir", "rm"]:
        (tmp_path / "path" / name).symlink_to(shutil.which(name) or name)
    return tmp_path


def bench(checkout: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [checkout / "scripts/bench", *arguments],
        cwd=checkout,
        env={"PATH": str(checkout / "path")},
        capture_output=True,
        text=True,
    )


def test_builds_and_records_the_chosen_program(checkout: Path) -> None:
    stale_sidecar = checkout / "results/reduce.json-bin/99.bin"
    stale_sidecar.parent.mkdir(parents=True)
    stale_sidecar.touch()

    assert bench(checkout, "reduce", "--", "-b", "max").returncode == 0

    calls = (checkout / "calls").read_text()
    assert "make-env .venv-bench --group bench\n" in calls
    assert "cmake --build --preset release --target reduce\n" in calls
    assert calls.endswith("--jsonbin results/reduce.json -b max\n")
    assert (checkout / "results/reduce.json").exists()
    assert not stale_sidecar.exists()


def test_twin_needs_no_compiler(checkout: Path) -> None:
    (checkout / "path/nvcc").unlink()

    assert bench(checkout, "-o", "my runs", "reduce_py").returncode == 0

    calls = (checkout / "calls").read_text()
    assert "--group bench-cupy\n" in calls
    assert "python python/nvbench_benches/reduce.py " in calls
    assert (checkout / "my runs/reduce_py.json").exists()


def test_build_only_needs_no_gpu(checkout: Path) -> None:
    (checkout / "path/nvidia-smi").unlink()

    assert bench(checkout, "--build-only").returncode == 0

    assert "cmake --build" in (checkout / "calls").read_text()
    assert not (checkout / "results").exists()


@pytest.mark.parametrize(
    ("tool", "message"), [("nvcc", "no CUDA compiler found"), ("nvidia-smi", "no NVIDIA GPU found")]
)
def test_says_what_is_missing_before_installing(checkout: Path, tool: str, message: str) -> None:
    (checkout / "path" / tool).unlink()

    result = bench(checkout)

    assert result.returncode == 2
    assert message in result.stderr
    assert not (checkout / "calls").exists()


@pytest.mark.parametrize(
    ("argument", "message"),
    [("scan", "no program named 'scan'"), ("--timeout", "go after --"), ("-o", "needs a folder")],
)
def test_rejects_bad_arguments(checkout: Path, argument: str, message: str) -> None:
    result = bench(checkout, argument)

    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("exit 1", "reduce failed."),
        ("exit 0", "reduce wrote no result."),
        (
            WRITE_RESULT % '"skip_reason": "Unexpected error: wrong result"',
            "reduce failed a check.",
        ),
    ],
)
def test_fails_with_the_program(checkout: Path, program: str, message: str) -> None:
    write_tool(checkout / "build/reduce", program)

    result = bench(checkout, "reduce")

    assert result.returncode == 2
    assert message in result.stderr
