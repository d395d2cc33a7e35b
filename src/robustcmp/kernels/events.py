"""From the lines that the probe wrote to the trace of each state.

`cpp/probe/probe.cpp` is the other side of this format. It is never stored, so it has no version.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import msgspec

from robustcmp.errors import RobustcmpError
from robustcmp.kernels.matching import short_name
from robustcmp.model.traces import Build, Dimensions, Kernel, StateTrace, Transfer

_Work = TypeVar("_Work", Kernel, Transfer)

LOG = "log.md"  # The probe expects NVBench's log under this name, beside its own files.
_STATE_STARTS = re.compile(rb"^Run: ", re.MULTILINE)
# These are the values of CUpti_ActivityMemoryKind.
_MEMORY = dict(
    enumerate(["unknown", "pageable", "pinned", "device", "array", "managed", "device", "managed"])
)


class _Event(msgspec.Struct, tag_field="event", kw_only=True):
    pass


class _Error(_Event, tag="error"):
    cause: str


class _Region(_Event, tag="region"):
    log_bytes: int  # NVBench's log was this long when the region started.


class _Jit(_Event, tag="jit"):
    call: int  # CUPTI numbers the driver's calls in order.


class _Launch(_Event):
    region: int
    call: int
    stream: int  # It is 0 for a node of a CUDA graph.
    nanoseconds: int


class _TransferLaunch(_Launch, tag="transfer"):
    bytes: int
    destination: int
    source: int | None = None


class _KernelLaunch(_Launch, tag="kernel"):
    name: str
    grid: Dimensions
    block: Dimensions
    cluster: Dimensions
    registers: int
    shared_bytes: int
    blocks_per_sm: int
    # The rest is there if the probe could read the kernel's module.
    digest: int | None = None
    code_bytes: int | None = None
    local_bytes: int | None = None
    architecture: str = ""
    ptx: str = ""
    compiler: str = ""
    is_debug: bool = False
    loaded_after: int = 0
    loaded_by: int = 0


_DECODER = msgspec.json.Decoder(_Error | _Region | _Jit | _TransferLaunch | _KernelLaunch)


def read_events(folder: Path, states: int) -> dict[int, StateTrace]:
    """The traces by their index among the run's `states`. One with no timed region has none."""
    files = sorted(folder.glob("*.jsonl"))
    if not files:
        raise RobustcmpError(
            "the CUDA driver did not load the probe. The program must run on this machine, outside "
            "any container that the command starts, and keep the variable CUDA_INJECTION64_PATH"
        )
    log = (folder / LOG).read_bytes() if (folder / LOG).exists() else b""
    starts = [found.start() for found in _STATE_STARTS.finditer(log)]
    if len(starts) != states:
        raise RobustcmpError(
            f"the program's log has {len(starts):,} states and its result {states:,}, so launches "
            "cannot be matched to them; the command must run NVBench once, with all its arguments"
        )
    work: dict[int, list[tuple[_Launch, Kernel | Transfer]]] = defaultdict(list)
    for file in files:  # There is one for each process that used CUDA.
        events = _decode(file)
        jit_calls = sorted(one.call for one in events if isinstance(one, _Jit))
        regions = [one for one in events if isinstance(one, _Region)]
        lists = [work[bisect_left(starts, one.log_bytes) - 1] for one in regions]
        for one in events:
            if isinstance(one, _KernelLaunch):
                lists[one.region].append((one, _kernel(one, jit_calls)))
            elif isinstance(one, _TransferLaunch):
                lists[one.region].append((one, _transfer(one)))
    work.pop(-1, None)  # The program started the profiler itself, before its first state.
    return {index: _trace(own) for index, own in work.items()}


def _decode(file: Path) -> list[_Event]:
    try:
        events: list[_Event] = _DECODER.decode_lines(file.read_bytes())
    except ValueError as error:
        raise RobustcmpError(
            f"the probe's output is cut short, or from another version of it ({error})"
        ) from None
    for event in events:
        if isinstance(event, _Error):
            raise RobustcmpError(
                f"CUPTI failed: {event.cause}. No other profiler may be attached, and CUPTI must "
                "not be newer than the driver; CUDA_HOME chooses another toolkit"
            )
    return events


def _kernel(launch: _KernelLaunch, jit_calls: Sequence[int]) -> Kernel:
    # The driver compiles PTX in the call that loads a module, or in one shortly before it.
    is_jit = bisect_right(jit_calls, launch.loaded_after) < bisect_right(
        jit_calls, launch.loaded_by
    )
    build = Build(
        architecture=launch.architecture,
        ptx=launch.ptx,
        compiler=launch.compiler or None,
        is_debug=launch.is_debug,
        is_jit=is_jit,
    )
    return Kernel(
        name=short_name(launch.name),
        signature=launch.name,
        count=1,
        duration=launch.nanoseconds / 1e9,
        grid=launch.grid,
        block=launch.block,
        cluster=launch.cluster if max(launch.cluster) > 1 else None,
        registers=launch.registers,
        shared_bytes=launch.shared_bytes,
        local_bytes=launch.local_bytes,
        blocks_per_sm=launch.blocks_per_sm or None,
        code_digest=None if launch.digest is None else f"{launch.digest:016x}",
        code_bytes=launch.code_bytes,
        build=None if launch.digest is None else build,
    )


def _transfer(launch: _TransferLaunch) -> Transfer:
    return Transfer(
        source=None if launch.source is None else _MEMORY.get(launch.source, "unknown"),
        destination=_MEMORY.get(launch.destination, "unknown"),
        bytes=launch.bytes,
        count=1,
        duration=launch.nanoseconds / 1e9,
    )


def _trace(work: list[tuple[_Launch, Kernel | Transfer]]) -> StateTrace:
    # The nodes of a graph share one call, and may run in any order, so their content orders them.
    work.sort(key=lambda one: (one[0].call, repr(replace(one[1], duration=0))))
    return StateTrace(
        kernels=summed(one for _, one in work if isinstance(one, Kernel)),
        transfers=summed(one for _, one in work if isinstance(one, Transfer)),
        streams=len({launch.stream for launch, _ in work} - {0}),
    )


def summed(launches: Iterable[_Work]) -> tuple[_Work, ...]:
    """Launches that differ only in their durations, as one entry."""
    durations: dict[_Work, list[float]] = defaultdict(list)
    for launch in launches:
        durations[replace(launch, duration=0)].append(launch.duration)
    return tuple(
        replace(one, count=len(own), duration=round(sum(own), 9)) for one, own in durations.items()
    )
