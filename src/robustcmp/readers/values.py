"""JSON values as NVBench writes them, or as another tool saved them again."""

import json
import reprlib
from typing import Any

MAX_TEXT = 10_000  # a table pads every row to its longest name


def as_list(value: Any) -> list[Any]:
    """NVBench writes a list without entries as null."""
    if value is None:
        return []
    if not isinstance(value, list):
        raise ValueError(f"found {reprlib.repr(value)} where a list belongs")
    return value


def as_number(value: Any, what: str) -> float:
    try:
        if value is not True and value is not False:
            return float(value)
    except (OverflowError, TypeError, ValueError):
        pass
    raise ValueError(f"{what} is {reprlib.repr(value)}, not a number")


def as_whole(value: Any, what: str) -> int:
    number = as_number(value, what)
    if number.is_integer():
        try:
            whole = int(value)  # exact beyond 2^53, unlike the float
        except ValueError:
            whole = int(number)
        if -(2**63) <= whole < 2**63:
            return whole
    raise ValueError(f"{what} is {reprlib.repr(value)}, not a 64-bit whole number")


def as_text(value: Any) -> str:
    if not isinstance(value, str):
        if not isinstance(value, int | float):
            found = "null" if value is None else reprlib.repr(value)
            raise ValueError(f"found {found} where text belongs")
        value = json.dumps(value)  # "true" or "32", saved again without its quotes
    if len(value) > MAX_TEXT:
        raise ValueError(f"{reprlib.repr(value)} is over the limit of {MAX_TEXT:,} characters")
    return encodable(value)


def encodable(text: str) -> str:
    """Without the lone surrogates that JSON can spell and no output can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()
