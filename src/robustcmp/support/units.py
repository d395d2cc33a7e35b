"""Quantities as people write them."""

import math
from collections.abc import Callable

MISSING = "n/a"
_FACTOR_FROM = 2  # From a doubling or halving on, a factor reads better than a percentage.
_DECIMAL_BELOW = 0.0995  # A smaller change needs a decimal to have two digits.
_SYMBOLS = {"seconds": "s", "bytes/s": "B/s", "items/s": "/s", "Hz": "Hz"}
_BINARY_PREFIXES = ("", "Ki", "Mi", "Gi", "Ti", "Pi")

TimeUnit = Callable[[float], tuple[str, float]]  # It gives a unit, and how many make a second.


def nvbench_time_unit(seconds: float) -> tuple[str, float]:
    """NVBench's tools go no lower than microseconds."""
    if abs(seconds) >= 1:
        return "s", 1.0
    return ("ms", 1e3) if abs(seconds) >= 1e-3 else ("us", 1e6)


def time_unit(seconds: float) -> tuple[str, float]:
    return ("ns", 1e9) if 0 < abs(seconds) < 1e-6 else nvbench_time_unit(seconds)


def duration(seconds: float | None, unit_of: TimeUnit = time_unit) -> str:
    if seconds is None:
        return MISSING
    unit, scale = unit_of(seconds)
    return f"{seconds * scale:.3f} {unit}"


def percent(share: float | None, spec: str = ".1f") -> str:
    return MISSING if share is None else f"{100 * share:{spec}}%"


def rounded(value: float) -> str:
    """Three significant digits, with no exponent for everyday sizes."""
    return f"{float(f'{value:.3g}'):.10g}"


def is_large(change: float) -> bool:
    return not 1 / _FACTOR_FROM < 1 + change < _FACTOR_FROM


def factor(ratio: float) -> str:
    """A ratio of times as `140x faster` or `2.5x slower`."""
    if ratio >= 1:
        return f"{rounded(ratio)}x slower"
    return f"{rounded(1 / max(ratio, 1e-16))}x faster"  # A change cannot hold a smaller ratio.


def change_in_words(change: float) -> str:
    return factor(1 + change) if is_large(change) else percent(change, "+z.1f")


def change_with_interval(change: float, low: float | None, high: float | None) -> str:
    """`+8.0% [+7.1%, +8.9%]`, and a large change as a factor."""
    if not is_large(change):
        estimate = percent(change, "+z.1f")
        if low is None or high is None:
            return estimate
        return f"{estimate} [{percent(low, '+z.1f')}, {percent(high, '+z.1f')}]"
    estimate = factor(1 + change)
    if low is None or high is None or low <= -1:
        return estimate
    ends = (1 + low, 1 + high) if change > 0 else (1 / (1 + high), 1 / (1 + low))
    return f"{estimate} [{rounded(ends[0])}x, {rounded(ends[1])}x]"


def percent_range(least: float, greatest: float) -> str:
    """`+24 to +26%`, from the smaller change to the larger; one figure if both round alike."""
    near, far = sorted((least, greatest), key=abs)
    spec = "+z.1f" if abs(near) < _DECIMAL_BELOW else "+z.0f"
    first, last = percent(near, spec), percent(far, spec)
    return last if first == last else f"{first.removesuffix('%')} to {last}"


def change_range(least: float, greatest: float) -> str:
    """Changes of time in one direction: `+24 to +26%`, `2.1x to 3x slower`, `+8% to 3x slower`."""
    near, far = sorted((least, greatest), key=abs)
    if not is_large(far):
        return percent_range(near, far)
    first, last = change_in_words(near), change_in_words(far)
    return last if first == last else f"{first.split()[0]} to {last}"


def prefixed(value: float | None, unit: str) -> str:
    """A value with its decimal prefix, such as `2.41 TB/s` or `37.5 ns`."""
    if not value:
        return MISSING
    power = max(-5, min(5, math.floor(math.log10(float(f"{value:.3g}")) / 3)))
    digits = f"{value / 1000.0**power:#.3g}".rstrip(".")
    return f"{digits} {'fpnum kMGTP'[power + 5].strip()}{unit}"


def megahertz(clock: float | None) -> str:
    return MISSING if clock is None else f"{clock / 1e6:.0f} MHz"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def amount(value: float | None, unit: str) -> str:
    """A metric's value as people write it, such as `768 MiB`."""
    if value is None:
        return MISSING
    if unit == "bytes":
        power = min(int(math.log2(max(abs(value), 1))) // 10, len(_BINARY_PREFIXES) - 1)
        return f"{value / 1024**power:.4g} {_BINARY_PREFIXES[power]}B"
    if unit == "ratio":
        return percent(value)
    if unit in _SYMBOLS and value > 0:
        return prefixed(value, _SYMBOLS[unit])
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.4g}"
