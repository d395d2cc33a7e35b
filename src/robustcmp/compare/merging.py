"""Several reports as one, as when each shard of a CI job has saved its own."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

from robustcmp.compare.report import Report
from robustcmp.errors import RobustcmpError
from robustcmp.model.renames import MATCHES_NOTHING
from robustcmp.model.rows import Row
from robustcmp.support import units

_Item = TypeVar("_Item", bound=Hashable)


def merge(reports: Mapping[Path, Report]) -> Report:
    """Whatever two reports both hold counts once."""
    if len(reports) == 1:
        return next(iter(reports.values()))
    _require_same_settings(reports)
    parts = reports.values()
    label = ", ".join(dict.fromkeys(part.label for part in parts if part.label)) or None
    rows = _union((_labelled(part) for part in parts), _verdict)
    if all(row.label == label for row in rows):
        rows = tuple(replace(row, label=None) for row in rows)
    # A report holds only the number of its ignored rows, so shards that overlap count them twice.
    ignored = {frozenset(map(_verdict, part.rows)): part.ignored for part in parts if part.ignored}
    applied = _union(part.applied for part in parts)
    outdated = tuple(caption + MATCHES_NOTHING for caption in applied)
    warnings = _union([*(part.warnings for part in parts), _rival_warnings(reports)])
    return Report(
        rows=rows,
        unmatched=_union(part.unmatched for part in parts),
        warnings=tuple(text for text in warnings if not text.startswith(outdated)),
        errors=_union(part.errors for part in parts),
        settings=next(iter(parts)).settings,
        label=label,
        ignored=sum(ignored.values()),
        applied=applied,
        ref_paths=_union(part.ref_paths for part in parts),
        cmp_paths=_union(part.cmp_paths for part in parts),
    )


def relabel(report: Report, label: str) -> Report:
    """One label for the report and for every row, whatever reports they came from."""
    return replace(report, label=label, rows=tuple(replace(row, label=None) for row in report.rows))


def _labelled(report: Report) -> Sequence[Row]:
    if report.label is None or any(row.label for row in report.rows):
        return report.rows
    return [replace(row, label=report.label) for row in report.rows]


def _verdict(row: Row) -> Row:
    """A row without what depends on the report that holds it."""
    return replace(row, confirmed=False, label=None) if row.confirmed or row.label else row


def _require_same_settings(reports: Mapping[Path, Report]) -> None:
    (first, expected), *others = ((path, asdict(r.settings)) for path, r in reports.items())
    for path, settings in others:
        if differences := list(_differences(expected, settings)):
            raise RobustcmpError(
                f"{first} and {path} were judged with different settings, "
                f"so they do not merge: {'; '.join(differences)}"
            )


def _differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> Iterable[str]:
    for name, value in first.items():
        if isinstance(value, dict) and isinstance(second[name], dict):
            yield from _differences(value, second[name])
        elif value != second[name]:
            yield f"{name} is {value} and {second[name]}"


def _union(
    parts: Iterable[Sequence[_Item]], identity: Callable[[_Item], _Item] = lambda item: item
) -> tuple[_Item, ...]:
    """Each item as often as the part that has it most, in the order first seen."""
    items: list[_Item] = []
    seen: set[tuple[_Item, int]] = set()
    for part in parts:
        repeats: Counter[_Item] = Counter()
        for item in part:
            repeats[same := identity(item)] += 1
            if (key := (same, repeats[same])) not in seen:
                seen.add(key)
                items.append(item)
    return tuple(items)


def _rival_warnings(reports: Mapping[Path, Report]) -> list[str]:
    """Rows of one state that differ between reports are all kept, and look alike in a table."""
    firsts: dict[Hashable, Path] = {}
    seen: set[Row] = set()
    rivals: Counter[tuple[Path, Path]] = Counter()
    for path, report in reports.items():
        for row in map(_verdict, report.rows):
            devices = row.ref_device, row.ref.device_name, row.cmp_device, row.cmp.device_name
            state = row.file, row.benchmark, row.state, row.occurrence, *row.axes.items(), devices
            if firsts.setdefault(state, path) != path and row not in seen:
                rivals[firsts[state], path] += 1
            seen.add(row)
    return [
        f"{first} and {second} hold different results for {units.count(size, 'state')} "
        "of the same file and device; both are kept"
        for (first, second), size in rivals.items()
    ]
