"""The model's types as the plain values that JSON and tables hold."""

from dataclasses import fields
from functools import cache
from typing import Any


@cache
def stored_fields(kind: Any) -> dict[str, Any]:
    """The name and type of each field of a dataclass that is stored."""
    return {field.name: field.type for field in fields(kind) if not field.name.startswith("_")}


def to_plain(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__"):
        return {name: to_plain(getattr(value, name)) for name in stored_fields(value.__class__)}
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    return list(map(to_plain, value)) if isinstance(value, tuple) else value
