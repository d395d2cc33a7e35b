"""Finding CUPTI, compiling the probe once, and what its reader makes of real cubins."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from robustcmp.kernels import probe
from robustcmp.kernels.probe import NoProbeError, find_cupti, probe_library

SOURCE = Path(__file__).parents[2] / "cpp/probe"
CUDA_HEADERS = "include/cuda.h", "include/cuda_occupancy.h"
CUPTI = "include/cupti_activity.h", "lib/libcupti.so.13"
needs_toolkit = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs the CUDA toolkit")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("ROBUSTCMP_PROBE", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    for name in "CUDA_HOME", "CUDA_PATH", "CXX":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CUDACXX", "no-nvcc")
    monkeypatch.setattr(probe, "_USUAL_TOOLKIT", tmp_path / "none")
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site")])


@pytest.fixture
def toolkit(bare_machine, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "cuda"))
    install(tmp_path / "cuda", *CUDA_HEADERS, *CUPTI)
    return tmp_path / "cuda"


def install(folder, *files):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    ("runtime", "cupti"),
    [
        ("cuda", "cuda/extras/CUPTI"),
        ("cuda/targets/x86_64-linux", "cuda/targets/x86_64-linux"),
        ("site/nvidia/cu13", "site/nvidia/cu13"),
        ("site/nvidia/cuda_runtime", "site/nvidia/cuda_cupti"),
    ],
)
def test_cupti_is_found_in_toolkits_and_wheels(bare_machine, tmp_path, monkeypatch, runtime, cupti):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "cuda"))
    install(tmp_path / runtime, *CUDA_HEADERS)
    install(tmp_path / cupti, *CUPTI)
    found = find_cupti(Path("/bin/bench"))
    assert found.library == tmp_path / cupti / CUPTI[1]
    assert set(found.headers) == {tmp_path / runtime / "include", tmp_path / cupti / "include"}


def test_a_python_program_gets_the_cupti_of_its_own_environment(toolkit, tmp_path):
    wheels = tmp_path / "venv/lib/python3.12/site-packages/nvidia/cu13"
    install(wheels, *CUDA_HEADERS, *CUPTI)
    assert find_cupti(tmp_path / "venv/bin/python").library == wheels / CUPTI[1]
    assert find_cupti(tmp_path / "venv/bin/bench").library == toolkit / CUPTI[1]


def test_without_cupti_the_error_says_how_to_get_it(bare_machine):
    with pytest.raises(NoProbeError, match="pip install nvidia-cuda-cupti"):
        probe_library(["./bench"])


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("CXX", "no-compiler", "no-compiler was not found"),
        ("CXX", "sh -c 'echo note >&2; echo error: broken >&2; exit 1'", "error: broken"),
        ("XDG_CACHE_HOME", __file__, "cannot write the probe"),
        ("ROBUSTCMP_PROBE", "missing.so", "missing.so, which is not a file"),
    ],
)
def test_what_stops_the_probe_is_named(toolkit, tmp_path, monkeypatch, variable, value, message):
    monkeypatch.setenv("CXX", "true")
    monkeypatch.setenv(variable, value)
    with pytest.raises(NoProbeError, match=message):
        probe_library(["./bench"])
    assert not list(tmp_path.glob("cache/robustcmp/*"))


@needs_toolkit
def test_the_probe_is_compiled_once_and_loads(monkeypatch):
    try:
        library = probe_library(["./bench"])
    except NoProbeError as error:
        assert "needs CUPTI" in str(error)
        pytest.skip("this toolkit has no CUPTI")
    monkeypatch.setenv("CXX", "false")
    assert probe_library(["./bench"]) == library
    load = f"import ctypes; assert ctypes.CDLL({str(library)!r}).InitializeInjection() == 1"
    subprocess.run([sys.executable, "-c", load], check=True)


KERNEL = """
__device__ __noinline__ float helper(float x) { return x * FACTOR; }
extern "C" __global__ void kernel(float* p, int n) {
  float local[64];
  for (int i = 0; i < 64; ++i) local[i] = p[i];
  local[(n + threadIdx.x) % 64] += 1;
  p[0] = helper(local[n]);
}
"""
READER = """
#include "cubin.hpp"
#include <iostream>
#include <iterator>
int main() {
  const std::string image(std::istreambuf_iterator<char>(std::cin), {});
  try {
    const probe::Cubin cubin(image);
    const auto [architecture, ptx, compiler, is_debug] = cubin.build();
    const probe::Code code = cubin.functions().at("kernel");
    std::cout << architecture << ' ' << ptx << ' ' << is_debug << ' ' << code.stack_bytes << ' '
              << compiler << ' ' << code.digest;
  } catch (const std::out_of_range&) {
    std::cout << "refused";
  }
}
"""


@needs_toolkit
def test_the_probe_reads_builds_and_machine_code_from_cubins(tmp_path):
    (tmp_path / "kernel.cu").write_text(KERNEL)
    (tmp_path / "reader.cpp").write_text(READER)

    def run(*command, **options):
        done = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, **options)
        return done.stdout.decode()

    def read(flags, length=None):
        run("nvcc", "-cubin", "kernel.cu", *flags.split())
        return run("./reader", input=(tmp_path / "kernel.cubin").read_bytes()[:length]).split()

    run("c++", "-std=c++17", f"-I{SOURCE}", "reader.cpp", "-o", "reader")
    plain = read("-DFACTOR=3 -arch=compute_80 -code=sm_90")
    assert plain[:4] == ["sm_90", "compute_80", "0", "256"]
    assert f"release {plain[4]}," in run("nvcc", "--version")
    lines = read("-DFACTOR=3 -arch=sm_90a -lineinfo")
    assert (lines[0], lines[2], lines[5]) == ("sm_90a", "0", plain[5])
    # With -G, the helper has a section of its own, and is still part of the kernel's code.
    debug, other = (read(f"-DFACTOR={factor} -arch=sm_90 -G") for factor in (3, 5))
    assert debug[2] == "1" and debug[5] != other[5]
    assert read("-DFACTOR=3 -arch=sm_90", length=1000) == ["refused"]
