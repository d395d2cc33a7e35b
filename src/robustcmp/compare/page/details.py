"""What an opened row shows. It is compressed, and unpacked only when the row is opened."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from robustcmp.compare.displays.cells import metric_cells
from robustcmp.compare.report import Report
from robustcmp.kernels.table import kernel_table
from robustcmp.model.naming import devices_of
from robustcmp.model.rows import Row, Side
from robustcmp.model.traces import Explanation
from robustcmp.output.page.data import deflated, short
from robustcmp.support import units
from robustcmp.support.escaping import plain

ROWS_PER_BLOCK = 50  # Rows compress better together, and a click unpacks one block.
_STEPS_ACROSS = 400
_LEAST_STEP = 1e-5
_NOISE_SOURCES = {
    "inferred": "noise inferred from the samples",
    "measured": "noise measured between runs",
    "learnt": "noise learnt from earlier runs",
}
_SCHEDULES = {"in_turn": "run in turn", "duet": "run at once on one core"}


def detail_blocks(report: Report, rows: Sequence[Row]) -> list[str]:
    blocks = (rows[start : start + ROWS_PER_BLOCK] for start in range(0, len(rows), ROWS_PER_BLOCK))
    return [
        deflated(
            json.dumps([_details(report, row) for row in block], separators=(",", ":")).encode()
        )
        for block in blocks
    ]


def _details(report: Report, row: Row) -> dict[str, Any]:
    noise, schedule = _NOISE_SOURCES.get(row.noise_source or ""), _SCHEDULES.get(row.schedule or "")
    source = row.reason, row.file, row.benchmark, devices_of(row), noise, schedule
    ref, cmp = _facts(row.ref), _facts(row.cmp)
    return {
        "notes": list(map(plain, _notes(row))),
        "source": [plain(words) for words in source if words],
        "facts": [
            (name, ref[name], cmp[name])
            for name in ref
            if {ref[name], cmp[name]} != {units.MISSING}
        ],
        "metrics": [(plain(name), *metric_cells(one)) for name, one in row.metrics.items()],
        "trace": row.explanation and _trace(row.explanation),
        "ref": _side(row.ref),
        "cmp": _side(row.cmp),
    }


def _notes(row: Row) -> Iterator[str]:
    """What the row's message leaves unsaid."""
    if row.accepted:
        yield f"Accepted by a policy{f': {row.policy_reason}' if row.policy_reason else '.'}"
    elif row.policy_reason:
        yield f"A policy applies: {row.policy_reason}"
    if row.shape and row.shape.casefold() not in row.message.casefold():
        yield f"Also, {row.shape}."


def _facts(side: Side) -> dict[str, str]:
    quantiles = side._sketch.quantiles if side._sketch else (None,)
    return {
        "Mean": units.duration(side.mean),
        "Fastest": units.duration(quantiles[0]),
        "Slowest": units.duration(quantiles[-1]),
        "Noise": units.percent(side.noise, ".2f"),
        "Samples": f"{side.samples:,}" if side.samples else units.MISSING,
        "Runs": str(side.runs) if side.runs else units.MISSING,
        "Mean clock": units.megahertz(side.clock),
        "Bandwidth": units.prefixed(side.bytes_per_second, "B/s"),
    }


def _trace(explanation: Explanation) -> dict[str, Any]:
    headers, cells = kernel_table(explanation)
    return {
        "explanation": plain(explanation.text),
        "headers": headers,
        "kernels": [list(map(plain, line)) for line in cells],
    }


def _side(side: Side) -> dict[str, Any]:
    sketch = side._sketch and {name: _steps(one) for name, one in side._sketch._asdict().items()}
    return {
        "runTimes": list(map(short, side.run_times)),
        "oddRuns": side.odd_runs,
        "sketch": sketch,
    }


def _steps(values: Sequence[float]) -> list[float]:
    """The size of a step, then each logarithm in whole steps from the one before.

    A step is less than a pixel in any chart, and such small numbers compress well.
    """
    logs = [math.log(value) for value in values if 0 < value < math.inf]
    inner = sorted(logs)[1:-1] or [0]
    step = float(f"{max(_LEAST_STEP, (inner[-1] - inner[0]) / _STEPS_ACROSS):.2g}")
    levels = np.rint(np.array(logs) / step).astype(int)
    return [step, *np.diff(levels, prepend=0).tolist()]
