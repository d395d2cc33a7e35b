"""Option values as people type them."""

import math
import re
from argparse import ArgumentTypeError

SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}


def _number(text: str, wanted: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise ArgumentTypeError(f"expected {wanted}")
    return number


def percent(text: str) -> float:
    """A percentage, with or without its sign, as a fraction."""
    return _number(text.strip().removesuffix("%"), f"a percentage such as 5, not {text!r}") / 100


def fraction(text: str) -> float:
    """A fraction, unless a sign makes it a percentage."""
    if text.strip().endswith("%"):
        return percent(text)
    return _number(text, f"a fraction such as 0.05, not {text!r}")


def margin(text: str) -> float:
    share = percent(text)
    if "%" not in text and 0 < share < 0.01:
        raise ArgumentTypeError(f"{text} is ambiguous: write {text}% or {float(text) * 100:g}%")
    if share >= 1:
        raise ArgumentTypeError(f"expected less than 100%, not {text!r}")
    return share


def confidence(text: str) -> float:
    wanted = f"at least 50% and below 100%, such as 99% or 0.99, not {text!r}"
    number = _number(text.strip().removesuffix("%"), wanted)
    share = round(number / 100, 15) if "%" in text or number > 1 else number
    if not 0.5 <= share < 1:
        raise ArgumentTypeError(f"expected {wanted}")
    return share


def duration(text: str) -> float:
    """A time with its unit, in seconds."""
    wanted = f"a time with its unit (ns, us, ms, s, m or h), not {text!r}"
    match = re.fullmatch(rf"\s*(.*?)\s*({'|'.join(SECONDS)})?\s*", text, re.DOTALL)
    assert match is not None
    number = _number(match[1], wanted)
    if number and not match[2]:
        raise ArgumentTypeError(f"expected {wanted}")
    return float(f"{number * SECONDS.get(match[2], 1):.15g}")


def whole(text: str) -> int:
    if not text.strip().isdecimal():
        raise ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def positive_whole(text: str) -> int:
    if not (number := whole(text)):
        raise ArgumentTypeError("expected 1 or more")
    return number


def device_ids(text: str) -> tuple[int, ...] | None:
    return None if text.strip().lower() == "all" else tuple(map(whole, text.split(",")))
