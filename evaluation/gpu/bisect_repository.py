"""Makes a repository of 16 commits, one of which adds 5% to a kernel, and bisects it on a GPU.

    python -m evaluation.gpu.bisect_repository FOLDER

It needs nvcc, CMake and Ninja, and NVBench in CMAKE_PREFIX_PATH. Most commits change the kernels'
source, so that their builds differ, and one does not compile.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import robustcmp

CMAKE_MODULES = Path(__file__).absolute().parents[2] / "cmake"
CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.30.4)
project(heat LANGUAGES CXX)
include(cmake/Cuda.cmake)
include(cmake/NVBench.cmake)
add_executable(heat bench.cu kernels.cu)
target_link_libraries(heat PRIVATE nvbench::main)
set_target_properties(heat PROPERTIES CUDA_STANDARD 17)
"""
BENCH = """\
#include <nvbench/nvbench.cuh>

void launch_relax(float* cells, int size, cudaStream_t stream);
void launch_scale(float* cells, int size, cudaStream_t stream);

void measure(nvbench::state& state, decltype(launch_relax) kernel) {
  const int size = static_cast<int>(state.get_int64("Cells"));
  float* cells = nullptr;
  NVBENCH_CUDA_CALL(cudaMalloc(&cells, size * sizeof(float)));
  NVBENCH_CUDA_CALL(cudaMemset(cells, 0, size * sizeof(float)));
  state.exec([&](nvbench::launch& launch) { kernel(cells, size, launch.get_stream()); });
  NVBENCH_CUDA_CALL(cudaFree(cells));
}

void relax(nvbench::state& state) { measure(state, launch_relax); }
void scale(nvbench::state& state) { measure(state, launch_scale); }

NVBENCH_BENCH(relax).add_int64_power_of_two_axis("Cells", {22, 24});
NVBENCH_BENCH(scale).add_int64_power_of_two_axis("Cells", {22, 24});
"""
KERNELS = """\
constexpr int sweeps = 400;
constexpr float damping = 0.99f;
constexpr float gain = 1.5f;

__global__ void relax_cells(float* cells, int size) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= size) return;
  float value = cells[index];
#pragma unroll
  for (int sweep = 0; sweep < sweeps; ++sweep) value = value * damping + 0.25f;
  cells[index] = value;
}

__global__ void scale_cells(float* cells, int size) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < size) cells[index] *= gain;
}

void launch_relax(float* cells, int size, cudaStream_t stream) {
  relax_cells<<<(size + 255) / 256, 256, 0, stream>>>(cells, size);
}

void launch_scale(float* cells, int size, cudaStream_t stream) {
  scale_cells<<<(size + 255) / 256, 256, 0, stream>>>(cells, size);
}
"""
CLEAR = "__global__ void clear(float* p) { *p = 0; }"
CULPRIT = "Relax until the edges converge"
# Each commit after the first: its subject, and the text that it replaces in the kernels.
EDITS = [
    ("Damp a little more", "0.99f", "0.98f"),
    ("Rename the index", "index", "cell"),
    ("Add a kernel that clears", "void launch_relax", f"{CLEAR}\nvoid launch_relax"),
    ("Lower the gain", "1.5f", "1.25f"),
    ("Explain the damping", "0.98f;", "0.98f;  // Keeps the field bounded."),
    ("Raise the source term", "+ 0.25f", "+ 0.5f"),
    ("Name the source term", "+ 0.5f", "+ source"),
    ("Define the source term", "1.25f;", "1.25f;\nconstexpr float source = 0.5f;"),
    ("Rename the value", "value", "heat"),
    (CULPRIT, "sweeps = 400", "sweeps = 421"),
    ("Clear to one", "*p = 0", "*p = 1"),
    ("Damp a little less", "0.98f", "0.985f"),
    ("Rename the size", "size", "count"),
    ("Restore the gain", "1.25f", "1.5f"),
    ("Explain the gain", "constexpr float gain", "// Applied once a step.\nconstexpr float gain"),
]
BUILD = "cmake -B build -GNinja -DCMAKE_BUILD_TYPE=Release && cmake --build build"
ARGUMENTS = "-d 0 --no-batch --stopping-criterion entropy --timeout 0.3"


def commit(subject, kernels):
    Path("kernels.cu").write_text(kernels)
    author = ["-c", "user.name=robustcmp", "-c", "user.email=robustcmp@example.com"]
    subprocess.run(["git", "add", "."], check=True)
    subprocess.run(["git", *author, "commit", "--quiet", "-m", subject], check=True)


def make_repository():
    subprocess.run(["git", "init", "--quiet"], check=True)
    Path("CMakeLists.txt").write_text(CMAKE_LISTS)
    shutil.copytree(CMAKE_MODULES, "cmake")
    Path("bench.cu").write_text(BENCH)
    commit("Add two kernels and their benchmarks", kernels := KERNELS)
    for subject, old, new in EDITS:
        commit(subject, kernels := kernels.replace(old, new))


def main(folder):
    folder.mkdir(parents=True)
    os.chdir(folder)
    make_repository()
    start = time.monotonic()
    found = robustcmp.bisect(
        f"HEAD~{len(EDITS)}", "HEAD", "build/heat", build=BUILD, arguments=ARGUMENTS, out="hunt"
    )
    print(found.render())
    is_right = [culprit.subject for culprit in found.culprits] == [CULPRIT]
    lines = {finding.explanation or "" for one in found.culprits for finding in one.findings}
    is_right &= bool(lines) and all(line.startswith("relax_cells: ") for line in lines)
    print(f"{'right' if is_right else 'WRONG'}, in {time.monotonic() - start:.0f} s")
    return not is_right


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
