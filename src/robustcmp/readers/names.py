"""What other tools spell in a name: a benchmark's parameters, and a counter's unit."""

import math
import re
from collections.abc import Iterable, Sequence

from robustcmp.model.measurements import AxisValue, Scalar

MAX_AXES = 100

_WHOLE = r"-?(0|[1-9][0-9]{0,17})"
_DECIMAL = r"-?[0-9]+(\.[0-9]+|(\.[0-9]+)?e[-+]?[0-9]+)"
_NAMED = r"([^:<>]+):(?!:)(.+)"  # The "::" of a C++ name does not count.
_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"
_MEMORY_WORDS = {"bytes", "memory", "mem", "rss"}
# These make a counter a rate, a count, another unit, the work done or something to have more of.
_NOT_MEMORY_WORDS = {
    *("per", "rate", "s", "sec", "second", "bw", "bandwidth", "throughput", "time", "latency"),
    *("ns", "us", "ms", "kb", "mb", "gb", "kib", "mib", "gib", "percent", "pct", "ratio"),
    *("utilization", "count", "num", "allocs", "allocations", "accesses", "ops", "stalls"),
    *("processed", "read", "reads", "written", "writes", "transferred", "copied", "moved"),
    *("input", "sent", "received", "total", "free", "available", "saved"),
}


def split_path(name: str) -> tuple[str, list[str]]:
    """`Sort/stable/1024/threads:4` as `Sort/stable` and the parts from the first argument on."""
    parts = name.split("/")
    first = next((at for at in range(1, len(parts)) if _is_argument(parts[at])), len(parts))
    return "/".join(parts[:first]), parts[first:]


def _is_argument(part: str) -> bool:
    return any(re.fullmatch(pattern, part) for pattern in (_WHOLE, _DECIMAL, _NAMED))


def path_axes(parts: Sequence[str]) -> tuple[AxisValue, ...]:
    """`n:8` is a value of the axis `n`. A part without a name is named for its place."""
    named = ((place, part, re.fullmatch(_NAMED, part)) for place, part in enumerate(parts))
    return distinct_axes(
        typed_axis(found[1], found[2]) if found else typed_axis(f"arg{place}", part)
        for place, part, found in named
    )


def typed_axis(name: str, text: str) -> AxisValue:
    value: Scalar = text
    if re.fullmatch(_WHOLE, text):
        value = int(text)
    elif re.fullmatch(_DECIMAL, text) and math.isfinite(float(text)):
        value = float(text)
    return AxisValue(name, value, text)


def distinct_axes(axes: Iterable[AxisValue]) -> tuple[AxisValue, ...]:
    """Where two axes share a name, the later one gains a prime."""
    found: dict[str, AxisValue] = {}
    for axis in axes:
        while axis.name in found:
            axis = axis._replace(name=f"{axis.name}'")
        found[axis.name] = axis
        require_few_axes(len(found))
    return tuple(found.values())


def require_few_axes(count: int) -> None:
    if count > MAX_AXES:
        raise ValueError(f"a state is over the limit of {MAX_AXES} axes")


def holds_memory(counter: str) -> bool:
    """Whether a counter that states no unit is bytes of memory, going by its name."""
    words = {word.lower() for word in re.findall(_WORD, counter)}
    # A bare "bytes" is usually the size of the input.
    return bool(words & _MEMORY_WORDS) and not words & _NOT_MEMORY_WORDS and words != {"bytes"}
