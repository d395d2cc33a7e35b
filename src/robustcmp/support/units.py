"""Quantities as people write them."""

import math

MISSING = "n/a"
_FACTOR_FROM = 2  # from a doubling or halving on, a factor reads better than a percentage


def time_unit(seconds: float) -> tuple[str, float]:
    """NVBench's unit for a time of this size, and how many of them make a second."""
    if abs(seconds) >= 1:
        return "s", 1.0
    return ("ms", 1e3) if abs(seconds) >= 1e-3 else ("us", 1e6)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    unit, scale = time_unit(seconds)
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
    return f"{rounded(1 / max(ratio, 1e-16))}x faster"  # a change cannot hold a smaller ratio


def change_in_words(change: float) -> str:
    return factor(1 + change) if is_large(change) else percent(change, "+.1f")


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
