"""JSON values as a benchmark tool writes them, or as another tool saved them again."""

import json
import reprlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from robustcmp.errors import RobustcmpError

MAX_TEXT = 10_000  # a table pads every row to its longest name
_LARGEST_AMOUNT = 1e100  # Sums and ratios of such numbers stay finite.

# What indexing and converting raise when a part of the document has the wrong shape.
_WRONG_SHAPE = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Parts:
    """Within this context, a value of the wrong shape is an error that names the current part."""

    def __init__(self, path: Path, current: str) -> None:
        self.path, self.current = path, current

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, _WRONG_SHAPE):
            return
        if isinstance(error, KeyError):
            cause = f"{error} is missing"
        else:
            cause = (
                str(error) if isinstance(error, ValueError) else "an entry has the wrong JSON type"
            )
        raise RobustcmpError(f"{self.path}: {self.current} is malformed: {cause}") from None


def as_list(value: Any) -> list[Any]:
    """NVBench writes a list without entries as null."""
    if value is None:
        return []
    if not isinstance(value, list):
        raise ValueError(f"found {reprlib.repr(value)} where a list belongs")
    return value


def objects(value: Any) -> list[dict[str, Any]]:
    """The objects of a list, in a document that may be anything."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_number(value: Any, what: str) -> float:
    try:
        if value is not True and value is not False:
            return float(value)
    except (OverflowError, TypeError, ValueError):
        pass
    raise ValueError(f"{what} is {reprlib.repr(value)}, not a number")


def as_numbers(value: Any, what: str) -> list[float]:
    return [item if type(item) is float else as_number(item, what) for item in as_list(value)]


def as_amount(value: Any) -> float | None:
    """A finite number, or None for anything else that a benchmark may have recorded."""
    try:
        number = as_number(value, "a value")
    except ValueError:
        return None
    return number if abs(number) < _LARGEST_AMOUNT else None


def as_flag(value: Any) -> bool:
    return str(value).lower() in ("true", "1")


def as_date(value: Any) -> datetime | None:
    """An ISO date, taken as UTC if it names no zone. Old tools wrote dates in other ways."""
    try:
        date = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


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


def as_optional_text(value: Any) -> str | None:
    return None if value is None else as_text(value).strip() or None


def as_program(value: Any) -> str | None:
    """The last part of a path from any system."""
    return (as_optional_text(value) or "").replace("\\", "/").rpartition("/")[2] or None


def encodable(text: str) -> str:
    """Without the lone surrogates that JSON can spell and no output can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()
