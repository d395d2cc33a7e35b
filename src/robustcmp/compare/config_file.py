"""A configuration's TOML file, checked against the options that it may hold."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec

from robustcmp.compare.pairing.policies import Policy, to_policies
from robustcmp.errors import RobustcmpError
from robustcmp.model.options import Option
from robustcmp.model.renames import Renames
from robustcmp.support.formats import Format, SchemaError, convert

_MAX_BYTES = 1 << 20
_OTHER_KEYS = ("ignore_axes", "rename", "policy")


def read_file(
    path: Path, options: Sequence[Option], newest: int
) -> tuple[dict[str, Any], Renames, tuple[Policy, ...]]:
    """The value of each option that the file sets, by the option's name; and its other tables."""
    with _naming(path):
        document = _load(path)
        version = document.pop("version", None)
        if type(version) is not int or version < 1:
            raise RobustcmpError(f"needs the line `version = {newest}` at its top")
    Format("robustcmp-configuration", newest, "configuration").checked_version(path, version)
    with _naming(path):
        stored = _converted(document, [*(one.key for one in options), *_OTHER_KEYS])
        values = ((one, reduce(getattr, one.key.split("."), stored)) for one in options)
        found = {one.name: one.domain.checked(one.key, x) for one, x in values if x is not None}
        return found, _renames(stored.rename, stored.ignore_axes), to_policies(stored.policy)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except RobustcmpError as error:
        raise RobustcmpError(f"{path}: {error}") from None


def _renames(names: object, ignore_axes: object) -> Renames:
    for old, new in names.items() if isinstance(names, dict) else ():
        if old in _OTHER_KEYS and isinstance(new, list):
            raise RobustcmpError(f"{old!r} belongs above the first table")
        if isinstance(new, dict):
            raise RobustcmpError(
                f"in [rename], the name that starts with {old!r} needs quotes, as it holds a dot"
            )
    return Renames.parse(names, ignore_axes)


def _load(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise RobustcmpError("is too large for a configuration")
        # A Windows shell saves `--dump-config > FILE` as UTF-16.
        return tomllib.loads(data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise RobustcmpError(f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise RobustcmpError(f"is not valid TOML: {error}") from None


def _converted(document: dict[str, Any], keys: Sequence[str]) -> Any:
    try:
        return convert(document, _table_schema([key.split(".") for key in keys]))
    except SchemaError as fault:
        if (key := fault.unknown_key) is None:
            raise RobustcmpError(f"{fault.place} must be a table, as in [{fault.place}]") from None
        raise RobustcmpError(f"has the unknown key {key!r}{_suggestion(key, keys)}") from None


def _table_schema(keys: Sequence[Sequence[str]]) -> Any:
    """Only the tables and keys: each value is checked as its flag and its keyword are."""
    entries: list[tuple[str, Any, Any]] = []
    for name in dict.fromkeys(key[0] for key in keys):
        if inner := [key[1:] for key in keys if key[0] == name and key[1:]]:
            table = _table_schema(inner)
            entries.append((name, table, msgspec.field(default_factory=table)))
        else:
            entries.append((name, Any, None))
    return msgspec.defstruct("Table", entries, forbid_unknown_fields=True)


def _suggestion(key: str, keys: Sequence[str]) -> str:
    misplaced = [known for known in keys if known.split(".")[-1] == key.split(".")[-1]]
    if key.split(".")[-1] in _OTHER_KEYS and "." in key:
        return f"; {misplaced[0]!r} belongs above the first table"
    tables = {known.rpartition(".")[0] for known in keys if "." in known}
    near = misplaced or get_close_matches(key, [*keys, *tables], 1)
    return f"; did you mean {near[0]!r}?" if near else ""
