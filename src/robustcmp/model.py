"""What a benchmark run measured, free of any file format. Times are seconds, clocks Hz."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Scalar: TypeAlias = int | float | str


@dataclass(frozen=True, slots=True)
class Device:
    id: int
    name: str
    properties: Mapping[str, Scalar]

    def number(self, name: str) -> float | None:
        value = self.properties.get(name)
        return value if isinstance(value, int | float) and value > 0 else None


class AxisValue(NamedTuple):
    name: str
    value: Scalar
    label: str  # as NVBench shows it, such as 2^20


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


class Sidecar(NamedTuple):
    """Where a result says that its samples are. The name is untrusted."""

    recorded_name: str
    size: int


@dataclass(frozen=True, slots=True)
class State:
    """One benchmark at one combination of axis values, on one device."""

    benchmark: str
    name: str
    device: int | None  # None for a CPU-only benchmark
    axes: tuple[AxisValue, ...]
    skip_reason: str | None = None
    gpu: Summary | None = None
    cpu: Summary | None = None
    batch: Summary | None = None
    clock: float | None = None
    has_bad_clock: bool = False  # a mean clock is recorded, but is not a positive number
    elements: float | None = None
    bytes: float | None = None
    times: Sidecar | None = None
    frequencies: Sidecar | None = None

    @property
    def title(self) -> str:
        return f"{self.benchmark} {self.name}".rstrip()

    @property
    def overhead(self) -> float | None:
        """What the host spends on a sample beyond the GPU's time; it grows with each launch."""
        if self.gpu is None or self.cpu is None:
            return None
        for host, device in (self.cpu.median, self.gpu.median), (self.cpu.mean, self.gpu.mean):
            if host and device and 0 < host - device < math.inf:
                return host - device
        return None


@dataclass(frozen=True, slots=True)
class Result:
    """One result file: one process of one benchmark program."""

    path: Path
    devices: Mapping[int, Device]
    states: tuple[State, ...]
    usual_overhead: float | None = None  # the median of the states' overheads
    nvbench_revision: str | None = None
    warnings: tuple[str, ...] = ()


class Loaded(NamedTuple):
    """The content of a sidecar that could be trusted."""

    path: str
    values: Floats


@dataclass(frozen=True)
class Measurement:
    """One timing of one state in one run, with its samples where they could be trusted."""

    state: State
    timing: str  # gpu, cpu or batch
    summary: Summary | None
    device: Device | None = None
    usual_overhead: float | None = None  # that of its result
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
