"""All that the judge reads of one run of one state. It refers to no file. Times are seconds."""

from typing import NamedTuple

from robustcmp.model.measurements import SampleStatistics, Summary


class RunSummary(NamedTuple):
    """One timing of one state in one run, be it from a file, a store, a table or memory.

    It holds facts alone, and nothing that depends on a noise model or on the other side. Only
    `timing` and `stated` are needed; each further field makes the verdict sharper.
    """

    timing: str  # gpu, cpu or batch
    stated: Summary | None  # The statistics as the tool gave them, if it recorded this timing.
    sampled: SampleStatistics | None = None
    uses_gpu: bool = True
    overhead: float | None = None  # The host's time for a sample, less the GPU's.
    jitter_share: float = 0.0  # The deviation of the GPU's time, over that of the host's.
    clock: float | None = None  # The mean SM clock, in Hz.
    is_averaged: bool = False  # Each sample is a mean over many calls.
    processes: int = 1  # So many processes took the samples, one after the other.
    processor_time: float | None = None  # The mean time that the CPU worked, where it is given.
    skip_reason: str | None = None
    time_bound: float | None = None  # It was skipped for being shorter than this.
    source: str = ""  # What messages call the run, such as its path or its point in a store.
