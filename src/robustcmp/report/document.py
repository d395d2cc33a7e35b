"""A Report as plain values, and back. A stored report may be damaged or come from a stranger."""

import math
import reprlib
import sys
from collections.abc import Callable
from dataclasses import MISSING, asdict, fields, is_dataclass
from functools import cache, partial
from typing import Any, get_args, get_origin

from robustcmp._version import __version__
from robustcmp.errors import RobustcmpError
from robustcmp.report.core import Report
from robustcmp.rows import FrozenDict, Row, Status
from robustcmp.settings import TIMINGS, Settings

FORMAT = "robustcmp-report"
VERSION = 1

_Reader = Callable[[Any, str], Any]  # takes a stored value and the name of its place

# Far beyond any measurement, and near enough that every display's arithmetic stays finite.
_HUGE = 1e100
_RANGES = {
    **dict.fromkeys(("ref_time", "cmp_time", "mean"), (1 / _HUGE, _HUGE)),
    **dict.fromkeys(("change", "change_low", "change_high"), (-1, _HUGE)),
    **dict.fromkeys(("occurrence", "runs", "samples", "clock", "bytes_per_second"), (0, _HUGE)),
    "p_value": (0, 1),
}
_CHOICES = {"side": ("ref", "cmp"), "timing": TIMINGS}
_KINDS = {str: "text", int: "a whole number", float: "a number", type(None): "null"}


def to_document(report: Report) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "robustcmp_version": __version__,
        "label": report.label,
        "settings": asdict(report.settings),
        "headline": report.headline,
        "counts": report.counts,
        "geometric_mean_change": report.geometric_mean_change,
        "rows": [
            _stored(row) | {"ref": _stored(row.ref), "cmp": _stored(row.cmp)} for row in report.rows
        ],
        "unmatched": [_stored(entry) for entry in report.unmatched],
        "warnings": report.warnings,
        "errors": report.errors,
    }


def from_document(document: dict[str, Any]) -> Report:
    """Raises ValueError, which names the place of the fault. Derived values are not trusted."""
    parts = _readers(Report)
    if absent := [name for name in parts if name not in document and name != "label"]:
        raise ValueError(f"{absent[0]} is missing")
    report = Report(**{name: read(document.get(name), name) for name, read in parts.items()})
    if not report.rows:
        raise ValueError("it holds no rows")
    for index, row in enumerate(report.rows):
        _check_row(row, f"rows[{index}]")
    return report


def _stored(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _readers(record.__class__)}


@cache
def _readers(kind: Any) -> dict[str, _Reader]:
    """How to read each stored field of a dataclass, from its annotation."""
    public = (field for field in fields(kind) if not field.name.startswith("_"))
    return {field.name: _reader(field.type, field.name) for field in public}


def _reader(kind: Any, name: str) -> _Reader:
    if kind is Settings:
        return _settings
    if kind is Status:
        return lambda value, place: Status(_choice(tuple(Status), value, place))
    if is_dataclass(kind):
        return partial(_record, kind)
    if get_origin(kind) is tuple:
        return partial(_items, _reader(get_args(kind)[0], name))
    if get_origin(kind) is FrozenDict:
        return partial(_mapping, _reader(get_args(kind)[1], name))
    if name in _CHOICES:
        return partial(_choice, _CHOICES[name])
    limit = sys.float_info.max if name == "axes" else _HUGE
    return partial(_scalar, get_args(kind) or (kind,), _RANGES.get(name, (-limit, limit)))


def _refuse(place: str, value: object, wanted: str) -> ValueError:
    return ValueError(f"{place} is {reprlib.repr(value)}, not {wanted}")


def _scalar(kinds: tuple[type, ...], bounds: tuple[float, float], value: Any, place: str) -> Any:
    kind = type(value)
    # Tools such as jq write 1.0 as 1.
    if kind not in kinds and not (kind is int and float in kinds):
        raise _refuse(place, value, " or ".join(_KINDS[kind] for kind in kinds))
    if kind in (int, float) and not bounds[0] <= value <= bounds[1]:
        raise _refuse(place, value, f"between {bounds[0]:g} and {bounds[1]:g}")
    return value if kind in kinds else float(value)


def _choice(choices: tuple[str, ...], value: Any, place: str) -> Any:
    if value not in choices:
        raise _refuse(place, value, f"one of {', '.join(choices)}")
    return value


def _items(read: _Reader, value: Any, place: str) -> tuple[Any, ...]:
    if not isinstance(value, list):
        raise _refuse(place, value, "a list")
    return tuple(read(item, f"{place}[{index}]") for index, item in enumerate(value))


def _object(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _refuse(place, value, "an object")
    return value


def _mapping(read: _Reader, value: Any, place: str) -> FrozenDict[str, Any]:
    return FrozenDict((key, read(item, place)) for key, item in _object(value, place).items())


def _record(kind: Any, value: Any, place: str) -> Any:
    readers, stored = _readers(kind), _object(value, place)
    if stored.keys() != readers.keys():
        if unknown := [name for name in stored if name not in readers]:
            raise ValueError(f"{place} has the unknown field {reprlib.repr(unknown[0])}")
        # A field that a later release adds has a default, so that older reports still open.
        for field in fields(kind):
            if field.name not in stored and field.default is MISSING:
                raise ValueError(f"{place}.{field.name} is missing")
    return kind(**{name: readers[name](item, f"{place}.{name}") for name, item in stored.items()})


def _settings(value: Any, place: str) -> Settings:
    try:
        settings = Settings.from_stored(_object(value, place))
    except (RobustcmpError, TypeError) as error:
        raise ValueError(f"{place}: {error}") from None
    for name in ("noise_profile", "across"):  # which Settings does not check by itself
        _reader(str | None, name)(getattr(settings, name), f"{place}.{name}")
    return settings


def _check_row(row: Row, place: str) -> None:
    if list(row.axes) != list(row.axis_labels):
        raise ValueError(f"{place} has axis_labels that do not match its axes")
    if row.status in (Status.FAST, Status.SLOW) and None in (
        row.ref_time,
        row.cmp_time,
        row.change,
    ):
        raise ValueError(f"{place} is {row.status} without its times and their change")
    if row.change is not None:
        ratio = row.cmp_time / row.ref_time if row.ref_time and row.cmp_time else math.nan
        if not math.isclose(1 + row.change, ratio, rel_tol=1e-3, abs_tol=1e-15):
            raise ValueError(f"{place}.change does not match its times")
