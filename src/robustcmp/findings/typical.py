"""One change for a whole report, in which precise rows count for more than noisy ones.

The rows of one process err together, and the processes of one pass partly so. The interval
therefore narrows with the number of rows and of programs, but never to nothing.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from robustcmp.findings.shifts import is_near
from robustcmp.model.measurements import Floats
from robustcmp.model.rows import Row, Status
from robustcmp.stats.estimate import Estimate

CONFIDENCE = 0.95

# Rows that are more precise than this weigh about alike, or the steadiest would be the only one.
_PRECISE_ENOUGH = 0.01
# Of what the rows of a process share, this share of the variance lasts from process to process.
_LASTING = 0.3
# The rows' own scatter corrects their errors by a factor in this range. It may hold real changes,
# so no row counts as lying further out than so many errors, and the errors count as so many rows.
_CORRECTIONS = 0.5, 1.5
_FURTHEST = 3.0
_PRIOR_ROWS = 4


class TypicalChange(NamedTuple):
    change: float
    low: float
    high: float


def typical_change(rows: Iterable[Row]) -> TypicalChange | None:
    """The weighted geometric mean of the changes, with its 95% interval."""
    processes: dict[object, int] = {}
    table: list[tuple[float, ...]] = []
    for row in rows:
        change, low = row.change, row.change_low
        if change is None or low is None or row.status is Status.UNKNOWN or min(change, low) <= -1:
            continue
        # A tool such as pyperf starts processes of their own for each row.
        is_apart = row.cmp.runs > len(row.cmp.run_times) > 0
        process = processes.setdefault(len(table) if is_apart else row.file, len(processes))
        # Where a row has no more than a range, all of it may be shared.
        half_width = row.half_width
        error = row.error or max(half_width / 2, 1e-9)
        noise = error, row.shared_error or error, row.dof or math.inf
        table.append((math.log1p(change), half_width, *noise, process))
    if not table:
        return None
    changes, half_widths, errors, shared, dofs, process_of = np.array(table).T
    weights = 1 / (half_widths**2 + _PRECISE_ENOUGH**2)
    weights /= weights.sum()
    by_process = np.bincount(process_of.astype(np.intp), weights * shared)
    variance = weights**2 @ (errors**2 - shared**2) + (1 - _LASTING) * by_process @ by_process
    variance += _LASTING * by_process.sum() ** 2
    influence = weights * errors / (weights @ errors)
    error = math.sqrt(variance) * _correction(changes, errors, influence)
    mean = Estimate(weights @ changes, error, 1 / max(influence @ (1 / dofs), 1e-6))
    half_width = mean.half_width(CONFIDENCE)
    return TypicalChange(*(math.expm1(mean.value + side * half_width) for side in (0, -1, 1)))


def is_typical(change: float, rows: Sequence[Row]) -> bool:
    """Whether most rows changed by about this much. Between two groups, a mean describes none."""
    are_near = [is_near(change, r.change, r.half_width) for r in rows if r.change is not None]
    return 2 * sum(are_near) > len(are_near)


def _correction(changes: Floats, errors: Floats, influence: Floats) -> float:
    """How far the rows scatter around their median, as a multiple of their errors."""
    middle = np.sort(changes)[[len(changes) // 2, ~(len(changes) // 2)]].mean()
    squares = np.minimum(abs(changes - middle) / errors, _FURTHEST) ** 2
    dof = len(changes) - 1
    factor = math.sqrt((_PRIOR_ROWS + dof * (influence @ squares)) / (_PRIOR_ROWS + dof))
    return min(max(factor, _CORRECTIONS[0]), _CORRECTIONS[1])
