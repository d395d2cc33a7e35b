"""The library that records launches: where CUPTI is, and compiling the probe against it once."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from robustcmp.errors import RobustcmpError

_SOURCE = Path(__file__).with_name("probe_source")
_USUAL_TOOLKIT = Path("/usr/local/cuda")
# The folders that hold `include` and `lib`, within a toolkit and within `site-packages/nvidia`.
_TOOLKIT_PARTS = (".", "extras/CUPTI", "targets/*")
_WHEEL_LAYOUTS = (("cu1[3-9]",), ("cuda_cupti", "cuda_runtime"))
_HEADERS = ("cuda.h", "cuda_occupancy.h", "cupti_activity.h")


class NoProbeError(RobustcmpError):
    """No program can be traced on this machine."""


class Cupti(NamedTuple):
    headers: tuple[Path, ...]  # the folders
    library: Path


def probe_library(command: Sequence[str], folder: Path | None = None) -> Path:
    """The probe for the program that `command` starts in `folder`, compiled if need be."""
    if built := os.environ.get("ROBUSTCMP_PROBE"):
        if not Path(built).is_file():
            raise NoProbeError(f"ROBUSTCMP_PROBE names {built}, which is not a file")
        return Path(built).absolute()
    if sys.platform != "linux":
        raise NoProbeError("tracing needs Linux")
    program = (folder or Path()) / command[0] if "/" in command[0] else shutil.which(command[0])
    cupti = find_cupti(Path(program or command[0]).absolute())
    library = _cache() / f"probe-{_version(cupti)}.so"
    try:
        if not library.exists():
            _compile(cupti, library)
    except OSError as error:
        raise NoProbeError(f"cannot write the probe to {library.parent}: {error}") from None
    return library


def find_cupti(program: Path) -> Cupti:
    for folders in _installations(program):
        headers = [_first(folders, f"include/{name}") for name in _HEADERS]
        library = _first(folders, "lib*/libcupti.so.??") or _first(folders, "lib/*/libcupti.so.??")
        if library and all(headers):
            return Cupti(tuple(dict.fromkeys(one.parent for one in headers if one)), library)
    raise NoProbeError(
        "tracing needs CUPTI, which was not found. Set CUDA_HOME to a CUDA toolkit of version 12 "
        "or later, or run `pip install nvidia-cuda-cupti nvidia-cuda-runtime` "
        "(for CUDA 12, add -cu12 to both names)"
    )


def _installations(program: Path) -> Iterator[list[Path]]:
    """Each is the folders of one toolkit or one set of wheels, as their versions must not mix."""
    # A Python program comes first with its own CUPTI, which PyTorch loads and a process can have
    # only once.
    if program.name.startswith("python"):
        yield from _wheels(sorted(program.parent.parent.glob("lib/python*/site-packages")))
    toolkits = [Path(home) for name in ("CUDA_HOME", "CUDA_PATH") if (home := os.environ.get(name))]
    if nvcc := shutil.which(os.environ.get("CUDACXX") or "nvcc"):
        toolkits.append(Path(nvcc).resolve().parent.parent)
    for toolkit in (*toolkits, _USUAL_TOOLKIT):
        yield [folder for part in _TOOLKIT_PARTS for folder in _folders(toolkit, part)]
    yield from _wheels(list(map(Path, sys.path)))


def _wheels(sites: Sequence[Path]) -> Iterator[list[Path]]:
    for site in sites:
        for layout in _WHEEL_LAYOUTS:
            yield [folder for part in layout for folder in _folders(site / "nvidia", part)]


def _folders(root: Path, pattern: str) -> list[Path]:
    return [root.absolute()] if pattern == "." else sorted(root.absolute().glob(pattern))


def _first(folders: Sequence[Path], pattern: str) -> Path | None:
    return next((path for folder in folders for path in sorted(folder.glob(pattern))), None)


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "robustcmp"


def _version(cupti: Cupti) -> str:
    """It changes with the probe's source, with CUPTI, and between machines that share a cache."""
    facts = cupti, cupti.library.stat().st_size, platform.machine(), platform.libc_ver()
    sources = (path.read_bytes() for path in sorted(_SOURCE.glob("**/*.[ch]*")))
    return sha256(b"".join([repr(facts).encode(), *sources])).hexdigest()[:16]


def _compile(cupti: Cupti, library: Path) -> None:
    compiler = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    if not shutil.which(compiler[0]):
        raise NoProbeError(
            f"tracing needs a C++17 compiler once, and {compiler[0]} was not found; "
            "install g++, or name another in CXX"
        )
    library.parent.mkdir(parents=True, exist_ok=True)
    # It is moved into place when whole, as another process may be looking for it.
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        built = Path(folder, library.name)
        command = [
            *compiler,
            *("-std=c++17", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread"),
            *(f"-I{headers}" for headers in (_SOURCE / "shim", *cupti.headers)),
            *(_SOURCE / "probe.cpp", cupti.library, "-ldl", "-o", built),
            *("-Xlinker", f"-rpath={cupti.library.parent}"),
        ]
        done = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode:
            lines = done.stderr.splitlines()
            cause = next((line for line in lines if "error" in line), " ".join(lines[:1]))
            raise NoProbeError(
                f"{compiler[0]} cannot compile the probe against {cupti.library}: {cause}"
            )
        built.replace(library)
