"""What does CUB gain in CuPy? The twin of cpp/nvbench_benches/reduce.cu.

`Impl=simple` is CuPy's own reduction kernel, `Impl=cub` its CUB acceleration.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import cupy
from cuda import bench
from support import check_result, scaled

DTYPES = {"I32": cupy.int32, "I64": cupy.int64, "F32": cupy.float32, "F64": cupy.float64}
ACCELERATORS = {"simple": [], "cub": ["cub"]}

# The input is a sawtooth around zero, so a float sum is exact in any order. The extremes come
# last, where a reduction that stops early misses them.
SAWTOOTH_PEAK = 50
SAWTOOTH_PERIOD = 2 * SAWTOOTH_PEAK + 1
LOWEST_VALUE = -1000
HIGHEST_VALUE = 3000

fill_input = cupy.ElementwiseKernel(
    "int64 count",
    "T value",
    f"""
    if (i < count - 2) value = i % {SAWTOOTH_PERIOD} - {SAWTOOTH_PEAK};
    else value = i == count - 2 ? {LOWEST_VALUE} : {HIGHEST_VALUE};
    """,
    "fill_input",
)


def expected_sum(count: int) -> int:
    rest = (count - 2) % SAWTOOTH_PERIOD  # whole teeth add up to zero
    return sum(range(rest)) - rest * SAWTOOTH_PEAK + LOWEST_VALUE + HIGHEST_VALUE


@dataclass(frozen=True)
class Reduction:
    name: str
    reduce: Callable[[cupy.ndarray], cupy.ndarray]
    expected: Callable[[int], int]


REDUCTIONS = [
    # Without dtype, CuPy widens a sum of int32 to int64 and leaves CUB's device reduction out.
    Reduction("sum", lambda values: values.sum(dtype=values.dtype), expected_sum),
    Reduction("min", lambda values: values.min(), lambda _: LOWEST_VALUE),
    Reduction("max", lambda values: values.max(), lambda _: HIGHEST_VALUE),
]


def measure(state: bench.State, reduction: Reduction) -> None:
    # CuPy's public switch, CUPY_ACCELERATORS, is read once a process; an axis needs these.
    accelerators = ACCELERATORS[state.get_string("Impl")]
    cupy._core.set_routine_accelerators(accelerators)
    cupy._core.set_reduction_accelerators(accelerators)

    elements = state.get_int64("Elements")
    count = max(2, scaled(elements))
    values = cupy.empty(count, DTYPES[state.get_string("T")])
    fill_input(count, values)
    check_result(reduction.reduce(values).item() == reduction.expected(count), "reduction")

    def launch(_: bench.Launch) -> None:
        reduction.reduce(values)

    state.add_element_count(elements)
    state.add_global_memory_reads(elements * values.itemsize)
    state.add_global_memory_writes(values.itemsize)
    state.exec(launch)


def register(reduction: Reduction) -> None:
    def run(state: bench.State) -> None:
        with cupy.cuda.Device(state.get_device()):
            with cupy.cuda.Stream.from_external(state.get_stream()):
                try:
                    measure(state, reduction)
                except cupy.cuda.memory.OutOfMemoryError as error:
                    state.skip(f"Not enough device memory. {error}")
            # The pool keeps blocks by stream, and every state has a new one.
            cupy.get_default_memory_pool().free_all_blocks()

    benchmark = bench.register(run).set_name(reduction.name)
    benchmark.add_string_axis("T", list(DTYPES))
    benchmark.add_string_axis("Impl", list(ACCELERATORS))
    benchmark.add_int64_power_of_two_axis("Elements", [16, 20, 24, 28])


if __name__ == "__main__":
    for each in REDUCTIONS:
        register(each)
    bench.run_all_benchmarks(sys.argv)
