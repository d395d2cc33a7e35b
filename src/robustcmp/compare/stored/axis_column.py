"""One axis as a column. Benchmarks may give it different types, but a column has only one."""

from collections.abc import Sequence
from typing import Any

from robustcmp.model.measurements import Scalar


def axis_column(values: Sequence[Scalar | None]) -> tuple[str, list[Any]]:
    """Arrow's name of the narrowest type that holds every value exactly, and the values in it."""
    known = [value for value in values if value is not None]
    if all(isinstance(value, int) and -(2**63) <= value < 2**63 for value in known):
        return "int64", list(values)
    is_exact = all(
        isinstance(value, float) or (isinstance(value, int) and abs(value) <= 2**53)
        for value in known
    )
    kind, convert = ("float64", float) if is_exact else ("string", str)
    return kind, [None if value is None else convert(value) for value in values]
