"""The one way in which stored documents are versioned, written and checked.

A stored document may come from anyone, so nothing in it is trusted before `convert` has seen it.
"""

import re
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cache, reduce
from operator import or_
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin

import msgspec

from robustcmp.errors import RobustcmpError
from robustcmp.support.escaping import json_text
from robustcmp.support.files import load_json
from robustcmp.support.frozen import FrozenDict

_Kind = TypeVar("_Kind")

# This is far beyond any measurement, yet keeps every display's arithmetic finite.
HUGE = 1e100
Number = Annotated[float, msgspec.Meta(ge=-HUGE, le=HUGE)]

_FAULT = re.compile(r"(?P<cause>.*?)(?: - at (?:`key` in )?`\$\.?(?P<place>[^`]*)`)?", re.DOTALL)
_FIELD = re.compile(r"Object (missing required|contains unknown) field `(.*)`", re.DOTALL)
_LONGEST_CAUSE = 200  # A cause may quote a stored value of any length.


@dataclass(frozen=True, slots=True)
class Format(Generic[_Kind]):
    """Something that users store, and that every later release must open."""

    name: str  # The value of the key "format".
    version: int  # The version that is written.
    title: str  # What messages call it, as in "is a damaged report".
    schema: type[_Kind] | None = None  # None for a format that only other programs read.
    # The first turns a document of version 1 into one of version 2, and so on.
    migrations: Sequence[Callable[[dict[str, Any]], dict[str, Any]]] = ()

    def stamp(self, content: Mapping[str, Any]) -> dict[str, Any]:
        return {"format": self.name, "version": self.version, **content}

    def to_json(self, content: Mapping[str, Any]) -> str:
        return json_text(self.stamp(content), indent=1) + "\n"

    def matches(self, document: object) -> bool:
        return isinstance(document, dict) and document.get("format") == self.name

    def checked_version(self, source: object, version: object) -> int:
        for known in range(1, self.version + 1):
            if version in (known, str(known)):
                return known
        if version is None:
            raise RobustcmpError(f"{source}: is a {self.title} without a version")
        raise RobustcmpError(
            f"{source}: is a {self.title} of version {reprlib.repr(version)}, "
            f"but this robustcmp reads up to version {self.version}; upgrade it"
        )

    def read(self, path: Path, *, strict: bool = True) -> _Kind:
        """A JSON file of any known version, in the newest version's schema."""
        return self.parse(path, load_json(path), strict=strict)

    def parse(self, source: object, document: Any, *, strict: bool = True) -> _Kind:
        """Like `read`, for a document that is already loaded from `source`."""
        assert self.schema is not None
        if not self.matches(document):
            raise RobustcmpError(f"{source}: is not a robustcmp {self.title}")
        version = self.checked_version(source, document.get("version"))
        with self.reading(source):
            for migrate in self.migrations[version - 1 :]:
                document = migrate(document)
            return convert(document, self.schema, strict=strict)

    @contextmanager
    def reading(self, source: object) -> Iterator[None]:
        """Reports a ValueError from the block, such as a failed check, as damage to `source`."""
        try:
            yield
        except ValueError as error:
            cause = str(error).strip()
            raise RobustcmpError(f"{source}: is a damaged {self.title}: {cause}") from None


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


@cache
def stored_fields(kind: Any) -> dict[str, Any]:
    """The name and type of each field of a dataclass that is stored."""
    return {field.name: field.type for field in fields(kind) if not field.name.startswith("_")}


def to_plain(value: Any) -> Any:
    """A value of the model as the dictionaries and lists that JSON and tables hold."""
    if hasattr(value, "__dataclass_fields__"):
        return {name: to_plain(getattr(value, name)) for name in stored_fields(value.__class__)}
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    return list(map(to_plain, value)) if isinstance(value, tuple | list) else value
