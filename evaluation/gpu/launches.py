"""Kernels that Python compiles at run time. `evaluation.gpu.trace` checks what a trace saw."""

import sys

import cupy
import torch
import triton
import triton.language as tl
from cuda import bench

SOURCE = 'extern "C" __global__ void twin(float* p) { p[threadIdx.x] = %s; }'
# Two kernels of one name, both loaded before either is launched.
TWINS = {
    way: cupy.RawKernel(SOURCE % body, "twin")
    for way, body in {"short_twin": "1", "long_twin": "tanf(p[0])"}.items()
}


@triton.jit
def double(values, block: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(values + offsets, 2 * tl.load(values + offsets))


def launches(state):
    way = state.get_string("Way")
    matrix = torch.ones(1024, 1024, device="cuda", dtype=torch.bfloat16)
    values = cupy.ones(256, cupy.float32)
    for twin in TWINS.values():
        twin.compile()
    work = {
        "torch": lambda: torch.relu(matrix @ matrix),
        "triton": lambda: double[(1024,)](matrix, 1024),
    }.get(way, lambda: TWINS[way]((1,), (256,), (values,)))
    state.exec(lambda _: (work(), torch.cuda.synchronize()), sync=True)


if __name__ == "__main__":
    bench.register(launches).add_string_axis("Way", [*TWINS, "torch", "triton"])
    bench.run_all_benchmarks(sys.argv)
