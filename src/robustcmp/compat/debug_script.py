"""The Python script of `--bulk-debug-python`, which loads the samples behind each shown row."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from robustcmp.model.keys import StateKey
from robustcmp.model.measurements import Scalar
from robustcmp.model.rows import Row

_AXIS_TYPES = {int: "int64", float: "float64", str: "string"}
_SCRIPT = '''\
# NVB-BULK-BEGIN
# The rows that robustcmp showed. Try: load_bulk_data(bulk_rows[0])["compare_samples"]
import numpy as np

bulk_rows = [
{rows}]


def load_bulk_data(row):
    """Each side's times in seconds and SM clocks in Hz; None where it has none."""
    arrays = {{}}
    for side in "reference", "compare":
        for kind, plural in ("sample", "samples"), ("frequency", "frequencies"):
            path, count = row[f"{{side}}_{{kind}}_filename"], row[f"{{side}}_{{kind}}_count"]
            values = None if path is None else np.fromfile(path, "<f4")
            if values is not None and len(values) != count:
                raise ValueError(f"{{path}} has changed since the comparison")
            arrays[f"{{side}}_{{plural}}"] = values
    return arrays


# NVB-BULK-END
'''


def bulk_script(rows: Sequence[Row], tables: Iterable[Sequence[Row]]) -> str:
    """`rows` are all those of a report, and `tables` the ones that it shows."""
    return _SCRIPT.format(rows="".join(map(_literal, _entries(rows, tables))))


def _literal(entry: dict[str, Any]) -> str:
    lines = "".join(f"        {key!a}: {value!a},\n" for key, value in entry.items())
    # Every # lies in a string. Escaping it keeps a name from passing for a marker or a CI command.
    return f"    {{\n{lines}    }},\n".replace("#", r"\x23")


def _entries(rows: Sequence[Row], tables: Iterable[Sequence[Row]]) -> Iterator[dict[str, Any]]:
    repeats = Counter(map(_without_occurrence, rows))
    placed = (entry for table in tables for entry in enumerate(table))
    for index, (place, row) in enumerate(placed):
        yield {
            "row_index": index,
            "table_row_index": place,
            "benchmark": row.benchmark,
            "state_key": re.sub(rf"^Device={row.cmp_device}( |$)", "", row.state),
            "occurrence": row.occurrence,
            "occurrence_count": repeats[_without_occurrence(row)],
            "axis_values": [_axis(*axis, row.axis_labels[axis[0]]) for axis in row.axes.items()],
            "status": row.status.value,
            "reason": row.reason,
            "reason_message": row.message,
            "fractional_difference": row.change,
            **_sides(row),
        }


def _without_occurrence(row: Row) -> tuple[StateKey, int | None]:
    return replace(StateKey.of_row(row), occurrence=0), row.ref_device


def _axis(name: str, value: Scalar, label: str) -> dict[str, str]:
    # NVBench stores a float with 17 digits.
    text = f"{value:.17g}" if isinstance(value, float) else str(value)
    return {"name": name, "type": _AXIS_TYPES[type(value)], "value": text, "display": label}


def _sides(row: Row) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for prefix, side, device, time in (
        ("reference", row.ref, row.ref_device, row.ref_time),
        ("compare", row.cmp, row.cmp_device, row.cmp_time),
    ):
        origin = side._origin
        assert origin is not None  # Only a report that was loaded has none.
        fields |= {
            f"{prefix}_json": str(origin.result),
            f"{prefix}_device_id": device,
            f"{prefix}_time": time,
            f"{prefix}_sample_filename": _absolute(origin.times),
            f"{prefix}_sample_count": origin.time_count,
            f"{prefix}_frequency_filename": _absolute(origin.frequencies),
            f"{prefix}_frequency_count": origin.frequency_count,
        }
    return fields


def _absolute(path: str | None) -> str | None:
    return None if path is None else str(Path(path).absolute())
