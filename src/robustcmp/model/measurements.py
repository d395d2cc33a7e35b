"""What a benchmark run measured, free of any file format. Times are seconds, clocks Hz."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from robustcmp.model.traces import StateTrace

Floats: TypeAlias = NDArray[np.float64]
Scalar: TypeAlias = int | float | str
Options: TypeAlias = tuple[tuple[str, str], ...]  # Each is a name and a value.

BYTES = "bytes"  # A metric with this unit is judged as memory.
DECLARED = "declared"  # A metric with this unit states a sample's work, in bytes or elements.
# This option of a state holds the number by which a reader multiplied its times.
THREAD_FACTOR = "thread_factor"

# Unlike memory size or the PTX version, these never differ between two cards of one model.
MODEL_PROPERTIES = ("sm_version", "number_of_sms", "global_memory_bus_width", "l2_cache_size")
_GENERIC_WORDS = {"nvidia", "graphics", "device", "gpu"}  # Drivers add or drop these.


@dataclass(frozen=True, slots=True)
class Device:
    id: int
    name: str
    properties: Mapping[str, Scalar]

    def number(self, name: str) -> float | None:
        value = self.properties.get(name)
        return value if isinstance(value, int | float) and value > 0 else None


def same_model(one: Device, other: Device) -> bool:
    words, other_words = (
        set(re.findall(r"[^\W_]+", device.name.lower())) - _GENERIC_WORDS for device in (one, other)
    )
    hardware = ((one.number(name), other.number(name)) for name in MODEL_PROPERTIES)
    return (words <= other_words or other_words <= words) and all(
        a == b for a, b in hardware if a and b
    )


class Host(NamedTuple):
    """The machine that a result came from, as far as the result tells."""

    name: str | None = None
    cpu: str | None = None
    # These tell machines apart where the result names no CPU model.
    properties: tuple[tuple[str, Scalar], ...] = ()
    scales_frequency: bool = False
    debug_build: str | None = None  # It names what was built for debugging, such as Python.


class MetricValues(NamedTuple):
    """Something that a benchmark measured beside its time, such as its peak memory."""

    name: str
    unit: str  # It is bytes, seconds, ratio, bytes/s, items/s, Hz or declared, or empty if unknown.
    values: tuple[float, ...]  # Each repetition gives one finite value.

    @property
    def value(self) -> float:
        ordered = sorted(self.values)
        return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


class AxisValue(NamedTuple):
    name: str
    value: Scalar
    label: str  # NVBench shows the value in this way, such as 2^20.


class Summary(NamedTuple):
    """A timing's statistics as recorded: None where absent, and not always finite."""

    size: int | None = None
    mean: float | None = None
    stdev: float | None = None
    relative_stdev: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    q1: float | None = None
    median: float | None = None
    q3: float | None = None
    iqr: float | None = None
    relative_iqr: float | None = None


class SampleStatistics(NamedTuple):
    """What one run's samples show beyond a `Summary`."""

    centre: float  # This is the mean of the middle half.
    error: float  # This is the centre's standard error from sampling.
    fastest: float  # All but 2% of the samples at each end lie between these two.
    slowest: float
    interquartile_range: float
    drift: float  # The samples' level has this deviation within the run.
    ordered: Floats | None = None  # Without the sorted samples, tails show only in the mean.


class PastNoise(NamedTuple):
    """What a store knows of a state beyond the runs that it hands over, in log time."""

    squares: float  # This sums the squared deviations among further runs.
    dof: int
    machine_range: float  # On the other side's machine, the time may lie this far from the runs'.


class Loaded(NamedTuple):
    """Samples that could be trusted, and the file that held them."""

    path: str | None  # It is None if the result itself held them.
    values: Floats


class SampleSource(Protocol):
    """A state's samples, which stay where they are until a rule needs them."""

    @property
    def size(self) -> int:
        """How many samples the result says that there are."""

    @property
    def is_empty(self) -> bool:
        """Whether the result says, as it may, that it recorded none."""

    def load(self, expected: Summary) -> Loaded:
        """Raises UnusableSamplesError if they cannot be read, or disagree with the summary."""


class Timed(NamedTuple):
    """What one timer gave."""

    summary: Summary
    samples: SampleSource | None = None


class State(NamedTuple):
    """One benchmark at one combination of axis values, on one device."""

    benchmark: str
    name: str
    device: int | None  # A CPU-only benchmark has None.
    axes: tuple[AxisValue, ...]
    skip_reason: str | None = None
    error: str | None = None  # The benchmark threw this. Such a state also counts as skipped.
    time_bound: float | None = None  # It was skipped for being shorter than this.
    gpu: Summary | None = None
    cpu: Summary | None = None
    batch: Summary | None = None
    clock: float | None = None
    has_bad_clock: bool = False  # The recorded mean clock is not a positive number.
    elements: float | None = None
    bytes: float | None = None
    times: SampleSource | None = None
    frequencies: SampleSource | None = None
    metrics: tuple[MetricValues, ...] = ()
    gpu_timer: str | None = None  # NVBench uses cuda_events or cupti.
    options: Options = ()  # These options of the recording affect times. Each tool has its own.
    is_averaged: bool = False  # Each sample is a mean over many calls.
    is_manual: bool = False  # The benchmark itself gave the times in `cpu`, perhaps from a GPU.
    processes: int = 1  # So many processes took the samples, one after the other.
    # `cpu` is the time that passed on the host. Some tools also give the time that the CPU worked.
    processor: Timed | None = None
    trace: StateTrace | None = None  # It comes from a separate run, as tracing disturbs times.
    past_noise: PastNoise | None = None
    sampled: SampleStatistics | None = None  # It stands in for `times` where they were not kept.

    @property
    def title(self) -> str:
        return f"{self.benchmark} {self.name}".rstrip()

    def measured_on(self, device: Device | None) -> str | None:
        """What a row gives as its device's name. A manual time is not the CPU's."""
        return device.name if device else "Manual time" if self.is_manual else None

    def sampled_summary(self, timing: str) -> Summary | None:
        """The summary of `timing`, if that is the timing whose samples a result can keep."""
        if timing == "batch" or self.skip_reason is not None:
            return None
        summary = self.cpu if self.device is None else self.gpu if timing == "gpu" else None
        return summary if summary and summary.size != 0 else None

    @property
    def overhead(self) -> float | None:
        """What the host spends on a sample beyond the GPU's time; it grows with each launch."""
        if self.gpu is None or self.cpu is None:
            return None
        for host, device in (self.cpu.median, self.gpu.median), (self.cpu.mean, self.gpu.mean):
            if host and device and 0 < host - device < math.inf:
                return host - device
        return None


class Result(NamedTuple):
    """One result file: one run of one benchmark program."""

    path: Path
    tool: str  # This harness wrote it, such as NVBench.
    devices: Mapping[int, Device]
    states: tuple[State, ...]
    tool_revision: str | None = None
    sampling_advice: str | None = None  # It says how to make the tool keep its samples.
    warnings: tuple[str, ...] = ()
    program: str | None = None  # This is the executable's name, without its folder.
    host: Host | None = None
    commit: str | None = None
    date: datetime | None = None  # It always has a time zone.
    program_path: str | None = None  # It is spelled as on the command line.
    is_edited: bool = False  # The code had changes that the commit lacks.
    is_dated_point: bool = False  # Its file holds the runs of many dates or commits.


@dataclass(frozen=True, eq=False)
class Measurement:
    """One timing of one state in one run, with its samples where they could be trusted."""

    state: State
    timing: str
    summary: Summary | None
    device: Device | None = None
    path: Path | None = None
    times: Floats | None = None
    times_path: str | None = None
    load_frequencies: Callable[[], Loaded | None] | None = None

    @cached_property
    def frequency_sidecar(self) -> Loaded | None:
        """Read on first use, as most verdicts do not need it."""
        return self.load_frequencies() if self.load_frequencies else None

    @property
    def frequencies(self) -> Floats | None:
        return self.frequency_sidecar.values if self.frequency_sidecar else None


def is_time(value: float | None) -> TypeGuard[float]:
    """Whether a value can be a time: the bounds keep every ratio of two of them finite."""
    return value is not None and 1e-30 < value < 1e30


class RunSummary(NamedTuple):
    """One timing of one state in one run, which is all that the judge reads of it.

    It may come from a file, a store, a table or memory. It holds nothing that depends on a noise
    model or on the other side. Only `timing` and `stated` are needed; each further field makes
    the verdict sharper.
    """

    timing: str
    stated: Summary | None  # It is None if the tool did not record this timing.
    sampled: SampleStatistics | None = None
    uses_gpu: bool = True
    overhead: float | None = None  # It is the host's time for a sample, less the GPU's.
    jitter_share: float = 0.0  # It is the deviation of the GPU's time, over that of the host's.
    clock: float | None = None  # It is the mean SM clock, in Hz.
    is_averaged: bool = False  # Each sample is a mean over many calls.
    processes: int = 1  # So many processes took the samples, one after the other.
    processor_time: float | None = None  # The CPU worked this long on average.
    skip_reason: str | None = None
    time_bound: float | None = None  # It was skipped for being shorter than this.
    source: str = ""  # Messages call the run this, such as its path or its point in a store.
