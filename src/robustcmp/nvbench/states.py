"""One benchmark's JSON, as States. A part of the wrong shape raises a built-in error."""

import math
from typing import Any

from robustcmp.model import AxisValue, Scalar, Sidecar, State, Summary

_STATISTICS = (  # in the order of Summary's fields
    *("mean", "stdev/absolute", "stdev/relative", "min", "max"),
    *("q1", "median", "q3", "iqr/absolute", "iqr/relative"),
)
_TAGS = {
    timing: tuple(f"{timing}/{name}" for name in _STATISTICS)
    for timing in ("nv/cold/time/gpu", "nv/cold/time/cpu", "nv/cpu_only/time/cpu")
}


class _Summaries:
    """A state's summaries, by tag."""

    def __init__(self, entries: Any) -> None:
        self.data = {entry.get("tag"): entry.get("data") for entry in reversed(entries or ())}

    def field(self, tag: str, name: str) -> Any:
        for item in self.data.get(tag) or ():
            if item["name"] == name:
                return item["value"]
        return None

    def number(self, tag: str) -> float | None:
        value = self.field(tag, "value")
        try:
            return None if value is None else float(value)
        except ValueError:
            raise ValueError(f"{tag} is {value!r}, not a number") from None

    def count(self, tag: str) -> int | None:
        number = self.number(tag)
        return None if number is None else max(0, int(number))

    def timing(self, prefix: str, size_tag: str) -> Summary | None:
        values = [self.number(tag) for tag in _TAGS[prefix]]
        count = self.count(size_tag)
        if count is None and not any(values):
            return None
        summary = Summary(count, *values)
        if summary.iqr is None and f"{prefix}/ir/absolute" in self.data:  # its name in June 2026
            iqr, relative = (self.number(f"{prefix}/ir/{k}") for k in ("absolute", "relative"))
            return summary._replace(iqr=iqr, relative_iqr=relative)
        return summary

    def sidecar(self, tag: str) -> Sidecar | None:
        if tag not in self.data:
            return None
        name, size = self.field(tag, "filename"), self.field(tag, "size")
        return Sidecar(str(name or ""), int(float(size or 0)))

    def amount(self, rate_tag: str, timing: Summary | None) -> float | None:
        """What the benchmark declared for one sample, from the rate that NVBench derived."""
        rate = self.number(rate_tag)
        return _positive(rate * timing.mean) if rate and timing and timing.mean else None


def read_states(benchmark: Any) -> list[State]:
    name = _text(benchmark["name"])
    powers = {axis["name"] for axis in benchmark.get("axes") or () if axis.get("flags") == "pow2"}
    has_devices = bool(benchmark.get("devices", True))
    return [_state(name, state, powers, has_devices) for state in benchmark["states"] or ()]


def _state(benchmark: str, entry: Any, powers: set[str], has_devices: bool) -> State:
    summaries = _Summaries(entry.get("summaries"))
    # A CPU-only state records an arbitrary device id.
    cpu_only = not has_devices or (
        "nv/cpu_only/sample_size" in summaries.data and "nv/cold/sample_size" not in summaries.data
    )
    kind = "nv/cpu_only" if cpu_only else "nv/cold"
    gpu = None if cpu_only else summaries.timing("nv/cold/time/gpu", "nv/cold/sample_size")
    cpu = summaries.timing(f"{kind}/time/cpu", f"{kind}/sample_size")
    batch = summaries.number("nv/batch/time/gpu/mean")
    clock = summaries.number("nv/cold/sm_clock_rate/mean")
    skipped = str(entry.get("is_skipped")).lower() in ("true", "1")
    return State(
        benchmark=benchmark,
        name=_text(entry["name"]),
        device=None if cpu_only else int(entry["device"]),
        axes=_axes(entry.get("axis_values") or (), powers),
        skip_reason=str(entry.get("skip_reason") or "") if skipped else None,
        gpu=gpu,
        cpu=cpu,
        batch=None if batch is None else Summary(summaries.count("nv/batch/sample_size"), batch),
        clock=_positive(clock),
        has_bad_clock=clock is not None and not _positive(clock),
        elements=summaries.amount(f"{kind}/bw/item_rate", gpu or cpu),
        bytes=summaries.amount(f"{kind}/bw/global/bytes_per_second", gpu or cpu),
        times=summaries.sidecar(f"nv/json/bin:{kind}/sample_times"),
        frequencies=summaries.sidecar("nv/json/freqs-bin:nv/cold/sample_freqs"),
    )


def _axes(entries: Any, powers: set[str]) -> tuple[AxisValue, ...]:
    axes: dict[str, AxisValue] = {}
    for entry in entries:
        name = _text(entry["name"])
        value, label = _axis_value(entry["type"], entry["value"], name in powers)
        while name in axes:  # NVBench lets two axes share a name
            name += "'"
        axes[name] = AxisValue(name, value, label)
    return tuple(axes.values())


def _axis_value(kind: Any, raw: Any, is_power: bool) -> tuple[Scalar, str]:
    if kind == "int64":
        whole = int(raw)
        is_power = is_power and whole > 0 and whole.bit_count() == 1
        return whole, f"2^{whole.bit_length() - 1}" if is_power else str(whole)
    if kind == "float64":
        number = float(raw)
        # NaN would never meet its partner, and JSON cannot hold infinity.
        return number if math.isfinite(number) else str(number), f"{number:.5g}"
    return _text(raw), _text(raw)


def _text(value: Any) -> str:
    if value is None or isinstance(value, list | dict):
        raise TypeError(f"found {type(value).__name__} where text belongs")
    return str(value).encode(errors="replace").decode()  # JSON can spell lone surrogates


def _positive(value: float | None) -> float | None:
    return value if value is not None and 0 < value < math.inf else None
