"""All that the judge reads of one run of one state. It refers to no file. Times are seconds."""

from typing import NamedTuple

from robustcmp.model.measurements import SampleStatistics, Summary


class RunSummary(NamedTuple):
    """One timing of one state in one run, be it from a file, a store, a table or memory.

    It holds facts alone, and nothing that depends on a noise model or on the other side. Only
    `timing` and `stated` are needed; each further field makes the verdict sharper.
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
