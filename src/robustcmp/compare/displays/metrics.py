"""Memory and the other metrics in Markdown: a section, and columns beside the time."""

import math
from collections.abc import Iterable, Sequence

from robustcmp.compare.pairing.patterns import suggest
from robustcmp.errors import RobustcmpError
from robustcmp.findings.rows import MemoryChange, memory_changes
from robustcmp.model.measurements import BYTES
from robustcmp.model.naming import axes_caption
from robustcmp.model.rows import Metric, Row
from robustcmp.output.document import Medium
from robustcmp.support import units
from robustcmp.support.escaping import markdown

_SYMBOLS = {"seconds": "s", "bytes/s": "B/s", "items/s": "/s", "Hz": "Hz"}
_LISTED = ("more", "undecided", "accepted", "less")  # in the order of the table
_BINARY_PREFIXES = ("", "Ki", "Mi", "Gi", "Ti", "Pi")


def amount(value: float | None, unit: str) -> str:
    """A metric's value as people write it, such as `768 MiB`."""
    if value is None:
        return units.MISSING
    if unit == BYTES:
        power = min(int(math.log2(max(abs(value), 1))) // 10, len(_BINARY_PREFIXES) - 1)
        return f"{value / 1024**power:.4g} {_BINARY_PREFIXES[power]}B"
    if unit == "ratio":
        return units.percent(value)
    if unit in _SYMBOLS and value > 0:
        return units.prefixed(value, _SYMBOLS[unit])
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.4g}"


def metric_change(metric: Metric) -> str:
    if metric.change is None:
        return "from 0" if metric.ref is not None and metric.cmp is not None else units.MISSING
    return units.percent(metric.change if abs(metric.change) >= 0.0005 else 0.0, "+.1f")


def memory_section(rows: Sequence[Row], medium: Medium) -> list[str]:
    """What changed, worst first, and a count of the rest. Empty if no row measures memory."""
    changes = sorted(memory_changes(rows, *_LISTED), key=_urgency)
    notes = []
    if same := len(memory_changes(rows, "same")):
        notes.append(f"Within the margin: {units.count(same, 'measurement')}.")
    metrics = (metric for row in rows for metric in row.metrics.values() if metric.unit == BYTES)
    if alone := sum(metric.ref is None or metric.cmp is None for metric in metrics):
        notes.append(f"On one side only: {units.count(alone, 'measurement')}.")
    table = _table(changes, len({row.file for row in rows}) > 1, medium) if changes else ""
    return ["# Memory", table, medium.wrap(" ".join(notes))] if table or notes else []


def _word(metric: Metric) -> str:
    return "accepted" if metric.accepted else metric.status or ""


def _urgency(change: MemoryChange) -> tuple[int, float]:
    size = math.inf if change.metric.change is None else abs(change.metric.change)
    return _LISTED.index(_word(change.metric)), -size


def _table(changes: Sequence[MemoryChange], name_files: bool, medium: Medium) -> str:
    cells = [
        [
            markdown(f"{row.file}: {row.benchmark}" if name_files else row.benchmark),
            markdown(axes_caption(row)),
            markdown(name),
            amount(metric.ref, BYTES),
            amount(metric.cmp, BYTES),
            metric_change(metric),
            _word(metric),
        ]
        for row, name, metric in changes
    ]
    return medium.table(
        ["Benchmark", "State", "Metric", "Ref", "Cmp", "Change", "Memory"],
        [*["left"] * 3, *["right"] * 3, "left"],
        cells,
    )


def metric_headers(names: Iterable[str]) -> list[str]:
    return list(map(markdown, names))


def metric_cells(row: Row, names: Iterable[str]) -> list[str]:
    """One cell for each name, such as `0.95 → 0.9 (-5.3%)`."""
    return [_cell(row.metrics[name]) if name in row.metrics else "" for name in names]


def _cell(metric: Metric) -> str:
    sides = f"{amount(metric.ref, metric.unit)} → {amount(metric.cmp, metric.unit)}"
    return sides if metric.change is None else f"{sides} ({metric_change(metric)})"


def require_metrics(rows: Iterable[Row], names: Iterable[str]) -> None:
    """Refuse a name that no row has: it is most likely a slip."""
    known = {name for row in rows for name in row.metrics}
    for name in names:
        if name not in known:
            hint = suggest(name, known) or "; these results hold only times"
            raise RobustcmpError(f"no metric is named {name!r}{hint}")
