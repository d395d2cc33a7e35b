"""One benchmark's JSON, as States. A part of the wrong shape raises a built-in error."""

import math
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from robustcmp.model.measurements import (
    BYTES,
    DECLARED,
    AxisValue,
    MetricValues,
    Options,
    Scalar,
    State,
    Summary,
)
from robustcmp.readers.names import distinct_axes, holds_memory, require_few_axes
from robustcmp.readers.nvbench.options import state_options
from robustcmp.readers.nvbench.sidecars import Sidecar, SidecarFolders
from robustcmp.readers.values import (
    as_amount,
    as_flag,
    as_list,
    as_number,
    as_optional_text,
    as_text,
    as_whole,
    encodable,
)

_UNDER_SKIP_TIME = re.compile(r"Warmup time did not meet skip_time limit: [^<]*< (\d+\.?\d*) ?us")
_THROWN_PREFIX = "Unexpected error: "

_STATISTICS = (  # in the order of Summary's fields
    *("mean", "stdev/absolute", "stdev/relative", "min", "max"),
    *("q1", "median", "q3", "iqr/absolute", "iqr/relative"),
)
_TIMING_TAGS = {
    timing: tuple(f"{timing}/{name}" for name in _STATISTICS)
    for timing in ("nv/cold/time/gpu", "nv/cold/time/cpu", "nv/cpu_only/time/cpu")
}
_RATES = ("bw/item_rate", "bw/global/bytes_per_second")
# Each tag whose number is read, with the name that it has today.
_NUMBER_TAGS = {
    spelling: tag
    for tag in (
        *(tag for tags in _TIMING_TAGS.values() for tag in tags),
        *(f"nv/{kind}/{name}" for kind in ("cold", "cpu_only") for name in _RATES),
        *(f"nv/{kind}/sample_size" for kind in ("cold", "cpu_only", "batch")),
        "nv/batch/time/gpu/mean",
        "nv/cold/sm_clock_rate/mean",
    )
    for spelling in (tag, tag.replace("/iqr/", "/ir/"))  # its name in June 2026
}
# Any summary with another tag was added by the benchmark, and becomes a metric.
_OWN_TAGS = (
    "nv/cold/",
    "nv/batch/",
    "nv/cpu_only/",
    "nv/json/",
    "nv/cupti/sample_size",
    "nv/cupti/walltime",
)
# These are the work that a benchmark declares, not memory that it holds.
_TRAFFIC_TAGS = ("nv/gmem/", "nv/element_count/")
_UNITS = {
    "bytes": BYTES,
    "duration": "seconds",
    "percentage": "ratio",
    "byte_rate": "bytes/s",
    "item_rate": "items/s",
    "frequency": "Hz",
}


class _Summaries:
    """A state's summaries, by tag. Of several with one tag, the first counts."""

    def __init__(self, entries: Any) -> None:
        self.numbers: dict[str, float] = {}
        self._others: dict[Any, Any] = {}
        self.custom: list[Any] = []
        for entry in reversed(as_list(entries)):
            spelling, data = entry.get("tag"), entry.get("data")
            if (tag := _NUMBER_TAGS.get(spelling)) is None:
                self._others[spelling] = data
                if isinstance(spelling, str) and not spelling.startswith(_OWN_TAGS):
                    self.custom.append(entry)
                continue
            for item in data or ():
                if item["name"] == "value":
                    if (value := item["value"]) is not None:  # as JavaScript and jq save NaN
                        self.numbers[tag] = as_number(value, tag)
                    break
            else:
                if data:
                    raise ValueError(f"{tag} has no entry named 'value'")

    def count(self, tag: str) -> int | None:
        number = self.numbers.get(tag)
        return None if number is None else max(0, as_whole(number, tag))

    def timing(self, prefix: str, count: int | None) -> Summary | None:
        values = tuple(map(self.numbers.get, _TIMING_TAGS[prefix]))
        return None if count is None and not any(values) else Summary(count, *values)

    def sidecar(self, tag: str, folders: SidecarFolders, suffix: str) -> Sidecar | None:
        if tag not in self._others:
            return None
        try:
            fields = {item["name"]: item["value"] for item in self._others[tag]}
            return Sidecar(
                folders, suffix, as_text(fields["filename"]), as_whole(fields["size"], "size")
            )
        except (LookupError, TypeError, ValueError):
            return Sidecar(folders, suffix, "", 0)  # as after a failed write

    def amount(self, rate_tag: str, timing: Summary | None) -> float | None:
        """What the benchmark declared for one sample, from the rate that NVBench derived."""
        rate = self.numbers.get(rate_tag)
        return _positive(rate * timing.mean) if rate and timing and timing.mean else None


def read_states(folders: SidecarFolders, benchmark: Any, typed: Options = ()) -> list[State]:
    name = as_text(benchmark["name"])
    axes = as_list(benchmark.get("axes"))
    powers = {as_text(axis["name"]) for axis in axes if axis.get("flags") == "pow2"}
    has_devices = bool(benchmark.get("devices", True))
    return [
        _state(folders, name, state, powers, has_devices, typed)
        for state in as_list(benchmark["states"])
    ]


def _state(
    folders: SidecarFolders,
    benchmark: str,
    entry: Any,
    powers: set[str],
    has_devices: bool,
    typed: Options,
) -> State:
    summaries = _Summaries(entry.get("summaries"))
    count = summaries.count("nv/cold/sample_size")
    gpu = summaries.timing("nv/cold/time/gpu", count)
    # A CPU-only state records an arbitrary device id.
    cpu_only = gpu is None and (not has_devices or "nv/cpu_only/sample_size" in summaries.numbers)
    kind = "nv/cpu_only" if cpu_only else "nv/cold"
    if cpu_only:
        count = summaries.count("nv/cpu_only/sample_size")
    cpu = summaries.timing(f"{kind}/time/cpu", count)
    batch = summaries.numbers.get("nv/batch/time/gpu/mean")
    clock = summaries.numbers.get("nv/cold/sm_clock_rate/mean")
    skipped = as_flag(entry.get("is_skipped"))
    skip_reason = encodable(str(entry.get("skip_reason") or "")) if skipped else None
    return State(
        benchmark=benchmark,
        name=as_text(entry["name"]),
        device=None if cpu_only else as_whole(entry["device"], "a state's device"),
        axes=_axes(as_list(entry.get("axis_values")), powers),
        skip_reason=skip_reason,
        time_bound=time_bound_of(skip_reason),
        error=_thrown(skip_reason),
        gpu=gpu,
        cpu=cpu,
        batch=None if batch is None else Summary(summaries.count("nv/batch/sample_size"), batch),
        clock=_positive(clock),
        has_bad_clock=clock is not None and not _positive(clock),
        elements=summaries.amount(f"{kind}/bw/item_rate", gpu or cpu),
        bytes=summaries.amount(f"{kind}/bw/global/bytes_per_second", gpu or cpu),
        times=summaries.sidecar(f"nv/json/bin:{kind}/sample_times", folders, "-bin"),
        frequencies=summaries.sidecar(
            "nv/json/freqs-bin:nv/cold/sample_freqs", folders, "-freqs-bin"
        ),
        metrics=_metrics(reversed(summaries.custom)) if summaries.custom else (),
        gpu_timer=as_optional_text(entry.get("gpu_timer")),
        options=state_options(typed, entry),
    )


def time_bound_of(skip_reason: str | None) -> float | None:
    """The limit of `--skip-time`, if the state was skipped for being shorter than that."""
    match = _UNDER_SKIP_TIME.match(skip_reason) if skip_reason else None
    return _positive(float(match[1]) * 1e-6) if match else None


def _thrown(skip_reason: str | None) -> str | None:
    """NVBench stores a state whose benchmark throws as skipped, and still exits with status 0."""
    if skip_reason and skip_reason.startswith(_THROWN_PREFIX):
        return skip_reason.removeprefix(_THROWN_PREFIX)
    return None


def _axes(entries: list[Any], powers: set[str]) -> tuple[AxisValue, ...]:
    require_few_axes(len(entries))
    return distinct_axes([_axis(entry, powers) for entry in entries])


def _axis(entry: Any, powers: set[str]) -> AxisValue:
    name = sys.intern(as_text(entry["name"]))
    return AxisValue(name, *_axis_value(name, entry["type"], entry["value"], name in powers))


def _axis_value(name: str, kind: Any, raw: Any, is_power: bool) -> tuple[Scalar, str]:
    if kind == "int64":
        whole = as_whole(raw, name)
        is_power = is_power and whole > 0 and whole.bit_count() == 1
        return whole, f"2^{whole.bit_length() - 1}" if is_power else str(whole)
    if kind == "float64":
        number = as_number(raw, name)
        # NaN would never meet its partner, and JSON cannot hold infinity.
        return number if math.isfinite(number) else str(number), f"{number:.5g}"
    text = as_text(raw)
    return text, text


def _positive(value: float | None) -> float | None:
    """The upper bound keeps finite whatever is derived from the value."""
    return value if value is not None and 0 < value < 1e30 else None


def _metrics(summaries: Iterable[Mapping[str, Any]]) -> tuple[MetricValues, ...]:
    """The summaries that a benchmark added, each under its column's name or else its tag."""
    metrics: dict[str, MetricValues] = {}
    for summary in summaries:
        values = [
            item.get("value") for item in summary.get("data") or () if item.get("name") == "value"
        ]
        if not values or (value := as_amount(values[0])) is None:
            continue
        tag, name = as_text(summary["tag"]), as_text(summary.get("name") or "None")
        if name == "None" or name in metrics:  # "None" is NVBench's name for no column.
            name = tag
        metrics.setdefault(
            name, MetricValues(name, _unit(tag, name, summary.get("hint")), (value,))
        )
    return tuple(metrics.values())


def _unit(tag: str, name: str, hint: Any) -> str:
    if tag.startswith(_TRAFFIC_TAGS):
        return DECLARED
    if hint:
        return _UNITS.get(hint, "")
    return BYTES if holds_memory(name) else ""
