"""What does a call through cuda.bindings cost? The twin of cpp/nvbench_benches/api_latency.cu."""

import ctypes
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from cuda import bench
from cuda.bindings import driver
from support import check_result, scaled

MANY_CALLS = 1000  # a sample, so that reading the clock does not count
FEW_CALLS = 100  # for those that take microseconds
ALLOCATION_BYTES = 4096
PAYLOAD = 0x0123456789ABCDEF
PAYLOAD_BYTES = 8

# PTX, which the driver compiles itself: this twin needs no toolkit.
EMPTY_KERNEL = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .entry empty_kernel() { ret; }
\0"""


class DriverError(RuntimeError):
    def __init__(self, status: driver.CUresult) -> None:
        super().__init__(f"driver error {status.name}")
        self.status = status


def call(function: Callable[..., tuple[Any, ...]], *arguments: object) -> Any:
    """Make an untimed driver call, and return its answer if it has one."""
    status, *answers = function(*arguments)
    if status:
        raise DriverError(status)
    return answers[0] if answers else None


class Calls:
    """Each method makes its call `times` times, and says whether the last answer was right.

    The loops check the status in line: a helper would add a Python call to every figure.
    """

    def __init__(self, cleanup: ExitStack) -> None:
        def acquire(release: Callable[..., Any], create: Callable[..., Any], *args: object) -> Any:
            handle = call(create, *args)
            cleanup.callback(call, release, handle)
            return handle

        self.device = call(driver.cuCtxGetDevice)
        self.stream = acquire(driver.cuStreamDestroy, driver.cuStreamCreate, 0)
        self.host_word = acquire(driver.cuMemFreeHost, driver.cuMemAllocHost, PAYLOAD_BYTES)
        self.device_word = acquire(driver.cuMemFree, driver.cuMemAlloc, PAYLOAD_BYTES)
        module = acquire(driver.cuModuleUnload, driver.cuModuleLoadData, EMPTY_KERNEL)
        self.kernel = call(driver.cuModuleGetFunction, module, b"empty_kernel")
        ctypes.c_uint64.from_address(int(self.host_word)).value = PAYLOAD
        call(driver.cuMemsetD8, self.device_word, 0, PAYLOAD_BYTES)

    def device_count(self, times: int) -> bool:
        for _ in range(times):
            status, count = driver.cuDeviceGetCount()
            if status:
                raise DriverError(status)
        return bool(count > int(self.device))

    def device_attribute(self, times: int) -> bool:
        attribute = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_WARP_SIZE
        for _ in range(times):
            status, warp_size = driver.cuDeviceGetAttribute(attribute, self.device)
            if status:
                raise DriverError(status)
        return bool(warp_size == 32)

    def current_context(self, times: int) -> bool:
        for _ in range(times):
            status, context = driver.cuCtxGetCurrent()
            if status:
                raise DriverError(status)
        return int(context) != 0

    def context_device(self, times: int) -> bool:
        for _ in range(times):
            status, device = driver.cuCtxGetDevice()
            if status:
                raise DriverError(status)
        return int(device) == int(self.device)

    def context_synchronize(self, times: int) -> bool:
        for _ in range(times):
            (status,) = driver.cuCtxSynchronize()
            if status:
                raise DriverError(status)
        return True  # the status is the whole answer

    def stream_synchronize(self, times: int) -> bool:
        for _ in range(times):
            (status,) = driver.cuStreamSynchronize(self.stream)
            if status:
                raise DriverError(status)
        return True

    def stream_create_destroy(self, times: int) -> bool:
        for _ in range(times):
            status, stream = driver.cuStreamCreate(0)
            if status:
                raise DriverError(status)
            (status,) = driver.cuStreamDestroy(stream)
            if status:
                raise DriverError(status)
        return int(stream) != 0

    def event_create_destroy(self, times: int) -> bool:
        for _ in range(times):
            status, event = driver.cuEventCreate(0)
            if status:
                raise DriverError(status)
            (status,) = driver.cuEventDestroy(event)
            if status:
                raise DriverError(status)
        return int(event) != 0

    def allocate_free(self, times: int) -> bool:
        for _ in range(times):
            status, address = driver.cuMemAlloc(ALLOCATION_BYTES)
            if status:
                raise DriverError(status)
            (status,) = driver.cuMemFree(address)
            if status:
                raise DriverError(status)
        return int(address) != 0

    def pointer_attribute(self, times: int) -> bool:
        attribute = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE
        for _ in range(times):
            status, memory_type = driver.cuPointerGetAttribute(attribute, self.device_word)
            if status:
                raise DriverError(status)
        return int(memory_type) == int(driver.CUmemorytype.CU_MEMORYTYPE_DEVICE)

    def small_copy(self, times: int) -> bool:
        for _ in range(times):
            (status,) = driver.cuMemcpyHtoD(self.device_word, self.host_word, PAYLOAD_BYTES)
            if status:
                raise DriverError(status)
        return True  # payload_arrived checks it, outside the timing

    def empty_launch(self, times: int) -> bool:
        for _ in range(times):
            (status,) = driver.cuLaunchKernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, 0, 0)
            if status:
                raise DriverError(status)
        return True

    def payload_arrived(self) -> bool:
        word = ctypes.c_uint64()
        call(driver.cuMemcpyDtoH, ctypes.addressof(word), self.device_word, PAYLOAD_BYTES)
        return word.value == PAYLOAD


@dataclass(frozen=True)
class Case:
    repeat: Callable[[Calls, int], bool]
    calls: int
    bytes_per_call: int = 0


CASES = {
    "device_count": Case(Calls.device_count, MANY_CALLS),
    "device_attribute": Case(Calls.device_attribute, MANY_CALLS),
    "current_context": Case(Calls.current_context, MANY_CALLS),
    "context_device": Case(Calls.context_device, MANY_CALLS),
    "context_synchronize": Case(Calls.context_synchronize, FEW_CALLS),
    "stream_synchronize": Case(Calls.stream_synchronize, FEW_CALLS),
    "stream_create_destroy": Case(Calls.stream_create_destroy, FEW_CALLS),
    "event_create_destroy": Case(Calls.event_create_destroy, MANY_CALLS),
    "allocate_free": Case(Calls.allocate_free, FEW_CALLS),
    "pointer_attribute": Case(Calls.pointer_attribute, MANY_CALLS),
    "small_copy": Case(Calls.small_copy, FEW_CALLS, PAYLOAD_BYTES),
    "empty_launch": Case(Calls.empty_launch, FEW_CALLS),
}


def measure(state: bench.State, calls: Calls) -> None:
    name = state.get_string("Call")
    case = CASES[name]
    check_result(case.repeat(calls, 1), name)
    if case.bytes_per_call:
        check_result(calls.payload_arrived(), "copied data")
        state.add_global_memory_writes(case.calls * case.bytes_per_call)
    state.add_element_count(case.calls)
    times = scaled(case.calls)

    def sample(_: bench.Launch, timer: bench.Timer) -> None:
        timer.start()
        case.repeat(calls, times)
        timer.stop()
        call(driver.cuCtxSynchronize)  # every sample starts with an empty queue

    state.exec(sample, timer=True)


def api_latency(state: bench.State) -> None:
    try:
        with ExitStack() as cleanup:
            measure(state, Calls(cleanup))
    except DriverError as error:
        if error.status != driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
            raise
        state.skip("Not enough memory.")


def main() -> None:
    # NVBench selects no device for a CPU-only benchmark. The context lasts as long as the process.
    call(driver.cuInit, 0)
    context = call(driver.cuDevicePrimaryCtxRetain, call(driver.cuDeviceGet, 0))
    call(driver.cuCtxSetCurrent, context)

    bench.register(api_latency).set_is_cpu_only(True).add_string_axis("Call", list(CASES))
    bench.run_all_benchmarks(sys.argv)


if __name__ == "__main__":
    main()
