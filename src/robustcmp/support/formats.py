"""The one way in which stored documents are checked and converted. They may come from anyone."""

import re
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, TypeVar, get_args, get_origin

import msgspec

from robustcmp.support.frozen import FrozenDict

_Kind = TypeVar("_Kind")

# Far beyond any measurement, and near enough that every display's arithmetic stays finite.
HUGE = 1e100
Number = Annotated[float, msgspec.Meta(ge=-HUGE, le=HUGE)]

_FAULT = re.compile(r"(?P<cause>.*?)(?: - at (?:`key` in )?`\$\.?(?P<place>[^`]*)`)?", re.DOTALL)
_FIELD = re.compile(r"Object (missing required|contains unknown) field `(.*)`", re.DOTALL)
_LONGEST_CAUSE = 200  # a cause may quote a stored value of any length


class SchemaError(ValueError):
    """A document that does not fit its schema. The message names the place, as `rows[3].status`."""

    def __init__(self, fault: msgspec.ValidationError) -> None:
        parts = _FAULT.fullmatch(str(fault))
        assert parts is not None
        cause, self.place = parts["cause"], parts["place"] or ""
        self.unknown_key: str | None = None
        if (field := _FIELD.fullmatch(cause)) is None:
            message = f"{self.place or 'it'} is wrong: {cause[0].lower()}{cause[1:_LONGEST_CAUSE]}"
        elif field[1] == "missing required":
            message = f"{self.place}.{field[2]} is missing".removeprefix(".")
        else:
            self.unknown_key = f"{self.place}.{field[2]}".removeprefix(".")
            message = f"{self.place or 'it'} has the unknown field {field[2][:_LONGEST_CAUSE]!r}"
        super().__init__(message)


def convert(document: object, schema: type[_Kind], *, strict: bool = True) -> _Kind:
    """Unless `strict`, numbers may be spelt as text, as some tools save them."""
    try:
        return msgspec.convert(document, schema, strict=strict)
    except msgspec.ValidationError as fault:
        raise SchemaError(fault) from None


def schema_of(kind: Any, narrower: Mapping[str, Any] = FrozenDict()) -> Any:
    """The stored form of a type of the model; `narrower` gives fields a stricter type, by name.

    A field with a default may be absent, so that documents from before it existed still open.
    Private fields are neither stored nor accepted.
    """
    origin, parts = get_origin(kind), get_args(kind)
    if isinstance(kind, type) and is_dataclass(kind):
        entries = [
            (
                field.name,
                narrower.get(field.name) or schema_of(field.type, narrower),
                _default(field.default),
            )
            for field in fields(kind)
            if not field.name.startswith("_")
        ]
        return msgspec.defstruct(
            kind.__name__,
            entries,
            namespace={"model": kind},
            kw_only=True,
            forbid_unknown_fields=True,
        )
    if origin is UnionType:
        return reduce(or_, (schema_of(part, narrower) for part in parts))
    if origin in (tuple, FrozenDict):
        container: Any = tuple if origin is tuple else dict
        return container[tuple(schema_of(part, narrower) for part in parts)]
    return Number if kind is float else kind


def _default(value: Any) -> Any:
    if isinstance(value, FrozenDict):
        return dict(value)
    return msgspec.NODEFAULT if value is MISSING else value


def to_model(value: Any) -> Any:
    """What `convert` made by a schema of `schema_of`, as the model's own frozen types."""
    if isinstance(value, msgspec.Struct):
        parts = {name: to_model(getattr(value, name)) for name in value.__struct_fields__}
        return type(value).model(**parts)  # type: ignore[attr-defined]
    if isinstance(value, tuple):
        return tuple(map(to_model, value))
    if isinstance(value, dict):
        return FrozenDict((key, to_model(item)) for key, item in value.items())
    return value
