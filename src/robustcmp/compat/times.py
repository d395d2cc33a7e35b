"""A column of times with their intervals, written as NVBench's tools write them."""

import math
import re
from collections.abc import Callable, Sequence
from os.path import commonprefix

from robustcmp.support import units
from robustcmp.support.units import TimeUnit

Span = tuple[float | None, float | None, float | None]  # The time lies between its two bounds.
Writer = Callable[[Sequence[Span], TimeUnit], list[str]]


def with_offsets(spans: Sequence[Span], unit_of: TimeUnit) -> list[str]:
    """`999.774 [-4.689, +1.261] us`, or `1.500 ms [-8, +2] us` if the offsets are far smaller."""
    parts = [_offsets(time, low, high, unit_of) if time else None for low, time, high in spans]
    timed = [part for part in parts if part]
    time_width = max((len(time) for time, *_ in timed), default=0)
    width = max((len(offsets) for _, unit, offsets, last in timed if unit == last), default=0)

    def cell(time: str, unit: str, offsets: str, offset_unit: str) -> str:
        if unit != offset_unit:
            return f"{time} {unit} {offsets} {offset_unit}"
        return " ".join(filter(None, (time.rjust(time_width), offsets.rjust(width), unit)))

    return [cell(*part) if part else units.MISSING for part in parts]


def _offsets(
    time: float, low: float | None, high: float | None, unit_of: TimeUnit
) -> tuple[str, str, str, str]:
    unit, scale = unit_of(time)
    if low is None or high is None:
        return f"{time * scale:.3f}", unit, "", unit
    offset_unit, offset_scale = units.nvbench_time_unit(max(time - low, high - time))
    if unit == "ns":
        offset_unit, offset_scale = unit, scale
    # The offsets are shown as finely as the time itself.
    digits = max(0, 3 - round(math.log10(offset_scale / scale)))
    below, above, spec = (low - time) * offset_scale, (high - time) * offset_scale, f"+.{digits}f"
    return f"{time * scale:.3f}", unit, f"[{below:{spec}}, {above:{spec}}]", offset_unit


def with_ends(spans: Sequence[Span], unit_of: TimeUnit) -> list[str]:
    """`[18.016 / 18.304 / 18.432] us`, or `1.50[0 / 2 / 7] ms` if all three share a decimal."""
    parts = [_ends(span, unit_of) for span in spans]
    in_full = [numbers for shared, numbers, _ in filter(None, parts) if not shared]
    widths = [max(map(len, column)) for column in zip(*in_full, strict=True)]

    def cell(shared: str, numbers: list[str], unit: str) -> str:
        padded = numbers if shared else map(str.rjust, numbers, widths)
        return f"{shared}[{' / '.join(padded)}] {unit}"

    return [
        cell(*part) if part else units.duration(time, unit_of)
        for part, (_, time, _) in zip(parts, spans, strict=True)
    ]


def _ends(span: Span, unit_of: TimeUnit) -> tuple[str, list[str], str] | None:
    low, time, high = span
    if low is None or time is None or high is None:
        return None
    unit, scale = unit_of(high)
    numbers = [f"{value * scale:.3f}" for value in (low, time, high)]
    prefix = commonprefix(numbers)  # noqa: RUF071 (of digits, not of paths)
    shared = prefix if re.search(r"\.\d", prefix) else ""
    return shared, [number.removeprefix(shared) for number in numbers], unit
