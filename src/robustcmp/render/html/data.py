"""What the page's script reads: a table at once, and a row's details when it is opened."""

import base64
import json
import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from robustcmp.conclusions.outcome import Outcome
from robustcmp.conclusions.urgency import urgency
from robustcmp.model.naming import axes_caption, devices_of
from robustcmp.model.rows import Row, Side
from robustcmp.render.captions import SYMBOLS, interval_caption, place_captions
from robustcmp.render.markdown.cells import change_with_interval
from robustcmp.support import units
from robustcmp.support.escaping import plain

_ROWS_PER_BLOCK = 50  # details are compressed together, and a click unpacks one block
_STEPS_ACROSS = 400
_LEAST_STEP = 1e-5


def page_data(report: Outcome) -> dict[str, Any]:
    order = sorted(range(len(report.rows)), key=lambda index: urgency(report.rows[index]))
    rows = [report.rows[index] for index in order]
    messages = [plain(row.message) for row in rows]
    numbers = {message: number for number, message in enumerate(dict.fromkeys(messages))}
    return {
        "interval": interval_caption(report.settings),
        "statuses": {s.name: {"label": s.value, "symbol": SYMBOLS[s]} for s in SYMBOLS},
        "messages": list(numbers),
        "columns": {
            "position": order,
            "status": [row.status.name for row in rows],
            "benchmark": [plain(row.benchmark) for row in rows],
            "axes": [axes_caption(row) for row in rows],
            "place": list(map(place_captions(rows), rows)),
            "message": [numbers[message] for message in messages],
            "refText": [units.duration(row.ref_time) for row in rows],
            "cmpText": [units.duration(row.cmp_time) for row in rows],
            "changeText": [change_with_interval(row) for row in rows],
            "ref": [_short(row.ref_time) for row in rows],
            "cmp": [_short(row.cmp_time) for row in rows],
            "change": [_log_ratio(row.change) for row in rows],
            "low": [_log_ratio(row.change_low) for row in rows],
            "high": [_log_ratio(row.change_high) for row in rows],
            "margin": [_log_ratio(row.margin) for row in rows],
        },
        "rowsPerBlock": _ROWS_PER_BLOCK,
        "blocks": [
            _block(rows[start : start + _ROWS_PER_BLOCK])
            for start in range(0, len(rows), _ROWS_PER_BLOCK)
        ],
    }


def _short(number: float | None) -> float | None:
    return None if number is None else float(f"{number:.6g}")


def _log_ratio(change: float | None) -> float | None:
    return None if change is None else _short(math.log(max(1 + change, 1e-15)))


def _block(rows: Sequence[Row]) -> str:
    details = [
        {
            "reason": plain(row.reason),
            "source": [plain(text) for text in (row.file, devices_of(row)) if text],
            "facts": [
                (name, ref, cmp)
                for (name, ref), cmp in zip(
                    _facts(row.ref).items(), _facts(row.cmp).values(), strict=True
                )
                if (ref, cmp) != (units.MISSING, units.MISSING)
            ],
            "ref": _sketch(row.ref),
            "cmp": _sketch(row.cmp),
        }
        for row in rows
    ]
    text = json.dumps(details, separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode(), 4)).decode()


def _facts(side: Side) -> dict[str, str]:
    quantiles = side._sketch.quantiles if side._sketch else (None,)
    return {
        "Mean": units.duration(side.mean),
        "Fastest": units.duration(quantiles[0]),
        "Slowest": units.duration(quantiles[-1]),
        "Noise": units.percent(side.noise, ".2f"),
        "Samples": f"{side.samples:,}" if side.samples else units.MISSING,
        "Runs": str(side.runs),
        "Mean clock": units.megahertz(side.clock),
        "Bandwidth": units.prefixed(side.bytes_per_second, "B/s"),
    }


def _sketch(side: Side) -> dict[str, Any] | None:
    if side._sketch is None:
        return None
    return {"runs": side.runs} | {k: _steps(v) for k, v in side._sketch._asdict().items()}


def _steps(values: Sequence[float]) -> list[float]:
    """The size of a step, then each logarithm in whole steps from the one before.

    A step is less than a pixel in any chart, and such small numbers compress well.
    """
    logs = [math.log(value) for value in values if 0 < value < math.inf]
    inner = sorted(logs)[1:-1] or [0]
    step = float(f"{max(_LEAST_STEP, (inner[-1] - inner[0]) / _STEPS_ACROSS):.2g}")
    levels = np.rint(np.array(logs) / step).astype(int)
    return [step, *np.diff(levels, prepend=0).tolist()]
