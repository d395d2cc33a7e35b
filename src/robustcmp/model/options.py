"""An option, declared once. Its flag, its key in a configuration and its checks follow from it."""

import math
import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import field, fields
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from robustcmp.errors import RobustcmpError
from robustcmp.support import quantities

_Default = TypeVar("_Default")


class Domain(NamedTuple):
    """The values that an option takes."""

    wanted: str  # It completes "must be ..." in an error.
    accepts: Callable[[Any], bool]
    normalise: Callable[[Any], Any]  # It gives an accepted value its one spelling.
    parse: Callable[[str], Any] | None = None  # It reads a flag's text. A switch has None.
    metavar: str | None = None
    choices: tuple[str, ...] | None = None

    def checked(self, label: str, value: object) -> Any:
        """`label` is what the user calls the value."""
        if not self.accepts(value):
            raise RobustcmpError(f"{label} must be {self.wanted}, not {value!r}")
        return self.normalise(value)


class Option(NamedTuple):
    name: str  # This is the library's keyword and, with hyphens, the flag.
    default: Any
    domain: Domain
    key: str  # A configuration uses this, with dots between tables.
    help: str | None = None  # An option without help has no flag.
    presets: Mapping[str, Any] = {}  # Only the presets that change the value are listed.


def option(
    default: _Default, domain: Domain, key: str, help: str | None = None, **presets: _Default
) -> _Default:
    """A field of a dataclass that is also an option."""
    return field(default=default, metadata={"option": (default, domain, key, help, presets)})


@cache
def options_of(kind: Any, prefix: str = "") -> tuple[Option, ...]:
    declared = (one for one in fields(kind) if "option" in one.metadata)
    return tuple(Option(prefix + one.name, *one.metadata["option"]) for one in declared)


class Checked:
    """The base of a dataclass whose options are checked whenever one is made."""

    __slots__ = ()

    def __post_init__(self) -> None:
        kind: type = type(self)
        for one in options_of(kind):
            one.domain.checked(one.name, getattr(self, one.name))


def one_of(choices: Collection[str]) -> Domain:
    names = tuple(choices)
    return Domain(
        f"one of {', '.join(names)}",
        lambda value: isinstance(value, str) and value in names,
        str,
        str,
        choices=names,
    )


def path_of(what: str, metavar: str = "FILE") -> Domain:
    return Domain(
        f"the path of {what}",
        lambda value: isinstance(value, str | os.PathLike) and value != "",
        Path,
        Path,
        metavar,
    )


def texts(label: str, given: object) -> tuple[str, ...]:
    """One text or several, as a tuple. `label` is what the user calls them."""
    items = [given] if isinstance(given, str) else () if given is None else given
    if isinstance(items, Iterable) and not isinstance(items, dict):
        items = tuple(items)
        if all(isinstance(item, str) and item.strip() for item in items):
            return items
    raise RobustcmpError(f"{label} must be text, or a list of texts, not {given!r}")


def _number_between(least: float, bound: float) -> Callable[[Any], bool]:
    return lambda value: (
        isinstance(value, int | float) and not isinstance(value, bool) and least <= value < bound
    )


_is_size = _number_between(0, sys.float_info.max)

SWITCH = Domain("true or false", lambda value: isinstance(value, bool), bool)
SIZE = Domain("a finite number from 0 up", _is_size, float)
SHARE = Domain("a fraction from 0 to 1", _number_between(0, math.nextafter(1, 2)), float)
MARGIN_SHARE = Domain(
    "a fraction below 1, such as 0.02", _number_between(0, 1), float, quantities.margin, "PERCENT"
)
SECONDS = Domain(
    "a number of seconds, such as 0.5e-6", _is_size, float, quantities.duration, "TIME"
)
LEVEL = Domain(
    "at least 0.5 and below 1, such as 0.99",
    _number_between(0.5, 1),
    float,
    quantities.confidence,
    "LEVEL",
)
WHOLE = Domain(
    "a whole number from 0 up",
    lambda value: type(value) is int and value >= 0,
    int,
    quantities.whole,
)
