"""Opening saved reports, and merging several, as when each shard of a CI job has saved its own."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

from robustcmp.compare.report import Report
from robustcmp.compare.stored.report import from_document
from robustcmp.errors import RobustcmpError
from robustcmp.findings.finding import LOSSES, Kind
from robustcmp.findings.rows import with_verdicts
from robustcmp.model.keys import StateKey
from robustcmp.model.rows import Row, Unmatched
from robustcmp.support import units
from robustcmp.support.files import load_json
from robustcmp.support.frozen import FrozenDict


def load_report(*paths: str | os.PathLike[str]) -> Report:
    """Open a report that was saved as JSON or Parquet; merge several, in the order given.

    What two of them hold alike counts once, so a shard may be given twice.

    Raises:
        RobustcmpError: If a file is no sound report, or two were judged with different settings.
    """
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise RobustcmpError("give the path of each saved report as an argument of its own")
    return _merge({path: from_document(path, _read(path)) for path in map(Path, paths)})


def _read(path: Path) -> object:
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on overlong names)
        raise RobustcmpError(
            f"{path}: is a folder; name the saved reports in it, "
            "or judge results or a run with `robustcmp compare`"
        )
    if path.suffix.lower() == ".csv":
        raise RobustcmpError(f"{path}: CSV holds only a part of a report; save JSON or Parquet")
    if path.suffix.lower() == ".parquet":
        from robustcmp.compare.stored.parquet import read_parquet

        return read_parquet(path)
    return load_json(path)


_Item = TypeVar("_Item", bound=Hashable)


def _merge(reports: Mapping[Path, Report]) -> Report:
    """Whatever two reports both hold counts once."""
    if len(reports) == 1:
        return next(iter(reports.values()))
    _require_same_settings(reports)
    parts = _without_false_losses(list(reports.values()))
    label = ", ".join(dict.fromkeys(part.label for part in parts if part.label)) or None
    rows = _union((_labelled(part) for part in parts), _verdict)
    if all(row.label == label for row in rows):
        rows = tuple(replace(row, label=None) for row in rows)
    # A report holds only the number of its ignored rows, so shards that overlap count them twice.
    ignored = {frozenset(map(_verdict, part.rows)): part.ignored for part in parts if part.ignored}
    applied = _union(part.applied for part in parts)
    unused = {caption: warning for part in parts for caption, warning in part.unused.items()}
    outdated = {unused.pop(caption) for caption in applied if caption in unused}
    warnings = _union(
        [
            *(part.warnings for part in parts),
            _rival_warnings(dict(zip(reports, parts, strict=True))),
        ]
    )
    return Report(
        rows=rows,
        unmatched=_union(part.unmatched for part in parts),
        warnings=tuple(text for text in warnings if text not in outdated),
        errors=_union(part.errors for part in parts),
        settings=parts[0].settings,
        label=label,
        ignored=sum(ignored.values()),
        applied=applied,
        store_points=_union(part.store_points for part in parts),
        unused=FrozenDict(unused),
        ref_paths=_union(part.ref_paths for part in parts),
        cmp_paths=_union(part.cmp_paths for part in parts),
    )


def _without_false_losses(reports: Sequence[Report]) -> list[Report]:
    """A shard lacks the states that other shards judged, and those are not lost.

    Reports with different labels that both judged some state are not shards of one comparison,
    but two comparisons, as of two compilers. Neither makes up for what the other lost.
    """
    present = [_states_of(report.rows) for report in reports]
    judged = [_states_of(with_verdicts(report.rows)) for report in reports]
    cleared = []
    for index, report in enumerate(reports):
        own = {key for key in judged[index] if isinstance(key[-1], StateKey)}
        shards = [
            at
            for at, other in enumerate(reports)
            if at != index and (other.label == report.label or own.isdisjoint(judged[at]))
        ]
        lost = report.tally.members(*LOSSES, Kind.ACCEPTED_LOSS)
        # A one-sided state that is no loss needs only a row elsewhere, and no verdict.
        others = report.tally.members(Kind.DROPPED, Kind.ADDED)
        found = {
            id(one)
            for members, states in ((lost, judged), (others, present))
            for one in members
            if (key := _key_of_lost(one)) not in states[index]
            if any(key in states[at] for at in shards)
        }
        rows = tuple(row for row in report.rows if id(row) not in found)
        unmatched = tuple(entry for entry in report.unmatched if id(entry) not in found)
        cleared.append(replace(report, rows=rows, unmatched=unmatched) if found else report)
    return cleared


def _states_of(rows: Iterable[Row]) -> set[tuple[Hashable, ...]]:
    return {key for row in rows for key in _keys_of(row)}


def _keys_of(row: Row) -> Iterator[tuple[Hashable, ...]]:
    """Every key under which another report may have lost this row's state."""
    yield (row.file,)
    for name, side, device in ("ref", row.ref, row.ref_device), ("cmp", row.cmp, row.cmp_device):
        yield name, side.device_name, StateKey.of(row, device)
        yield name, row.file, row.benchmark, row.state, device


def _key_of_lost(lost: Row | Unmatched) -> tuple[Hashable, ...]:
    if isinstance(lost, Row):
        return "ref", lost.ref.device_name, StateKey.of(lost, lost.ref_device)
    if lost.is_program:
        return (lost.file,)
    if lost.axes or lost.device_name:
        return lost.side, lost.device_name, StateKey.of(lost, lost.device)
    # Before version 3, a report kept only the name of a one-sided state.
    return lost.side, lost.file, lost.benchmark, lost.state, lost.device


def _labelled(report: Report) -> Sequence[Row]:
    if report.label is None or any(row.label for row in report.rows):
        return report.rows
    return [replace(row, label=report.label) for row in report.rows]


def _verdict(row: Row) -> Row:
    """A row without what depends on the report that holds it."""
    return replace(row, confirmed=False, detectable_change=None, label=None)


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
            devices = row.ref_device, row.ref.device_name, row.cmp.device_name
            state = StateKey.of_row(row), row.state, devices
            if firsts.setdefault(state, path) != path and row not in seen:
                rivals[firsts[state], path] += 1
            seen.add(row)
    return [
        f"{first} and {second} hold different results for {units.count(size, 'state')} "
        "of the same file and device; both are kept"
        for (first, second), size in rivals.items()
    ]
