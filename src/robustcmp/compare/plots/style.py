"""The look that all plots share, and their axis of changes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from robustcmp.model.measurements import Floats
from robustcmp.model.rows import Row, Status
from robustcmp.support import units

MARKERS = {
    Status.SLOW: "^",
    Status.FAST: "v",
    Status.AMBG: "D",
    Status.UNKNOWN: "x",
    Status.SAME: "o",
}
_LINEAR_WIDTH = 0.1  # of a log ratio; beyond it the axis shrinks, so that 100x leaves room for 2%
_LEAST_RATIO = 1e-6
# In the order in which they claim room on an axis.
_TICK_SHARES = (0.1, 0.02, 0.05, 0.2, 0.01, 0.3, 0.15, 0.005, 0.002, 0.001)
_TICK_FACTORS = (2, 10, 100, 1000, 5)


class Theme(NamedTuple):
    paper: str
    ink: str
    faint: str
    rule: str
    statuses: Mapping[Status, str]
    series: Sequence[str]

    def parameters(self) -> dict[str, Any]:
        return {
            "text.parse_math": False,  # a name may hold dollar signs
            "svg.fonttype": "none",
            "font.size": 9,
            "figure.constrained_layout.use": True,
            "figure.constrained_layout.h_pad": 0.08,
            "figure.constrained_layout.w_pad": 0.12,
            "legend.frameon": False,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.axisbelow": True,
            "axes.titlesize": 9,
            "axes.titlelocation": "left",
            "grid.linewidth": 0.6,
            **dict.fromkeys(("figure.facecolor", "axes.facecolor"), self.paper),
            **dict.fromkeys(("text.color", "xtick.labelcolor", "ytick.labelcolor"), self.ink),
            **dict.fromkeys(("axes.labelcolor", "axes.titlecolor"), self.faint),
            **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), self.rule),
            "grid.color": self.rule,
        }


def _statuses(*colors: str) -> dict[Status, str]:
    return dict(zip(MARKERS, colors, strict=True))


LIGHT = Theme(
    "#ffffff",
    "#1b2028",
    "#5b6572",
    "#dde1e7",
    _statuses("#c62f35", "#17794a", "#6b7280", "#946200", "#2563c9"),
    ("#2563c9", "#d9640a", "#17794a", "#9b3fc4", "#c62f35", "#0e8c9c", "#8a6a1f", "#d1479a"),
)
DARK = Theme(
    "#000000",
    "#f2f4f7",
    "#a3adba",
    "#30363f",
    _statuses("#ff7b78", "#4fd08f", "#a9b1bd", "#e8b84a", "#74aaff"),
    ("#74aaff", "#ffa24d", "#4fd08f", "#d29bff", "#ff7b78", "#4fd3e0", "#e0c36a", "#ff93cd"),
)


class Changes(NamedTuple):
    """Rows as log ratios, on which a halving is as long as a doubling. NaN is unknown."""

    value: Floats
    low: Floats
    high: Floats
    margin: Floats

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Changes":
        shares = np.array([(r.change, r.change_low, r.change_high, r.margin) for r in rows], float)
        return cls(*np.log(np.maximum(1 + shares, _LEAST_RATIO)).T)


def set_heading(figure: Figure, text: str) -> None:
    figure.suptitle(text, x=0.012, ha="left", fontsize=12, fontweight="bold")


def scale_changes(axes: Axes, which: Literal["x", "y"], changes: Changes, ticks: int) -> None:
    """Make this an axis of changes, with at most about `ticks` round values on it."""
    usual_margin = np.median(np.nan_to_num(changes.margin))
    # An interval far wider than any change runs off the axis, or it would squeeze all others.
    farthest = max(1.5 * np.abs(changes.value).max(), 2 * _LINEAR_WIDTH)
    whiskers = np.clip(
        [*changes.low, *changes.high, usual_margin, -usual_margin], -farthest, farthest
    )
    ends = np.concatenate([changes.value, whiskers])
    least, most = _shrunk(np.nanmin(ends)), _shrunk(np.nanmax(ends))
    room = max(0.06 * (most - least), 0.01)
    least, most = least - room, most + room
    labels = {0.0: "0"}
    for change in (
        *(sign * share for share in _TICK_SHARES for sign in (1, -1)),
        *(factor**sign - 1 for factor in _TICK_FACTORS for sign in (1, -1)),
    ):
        place = _shrunk(math.log1p(change))
        nearest = min(abs(place - _shrunk(other)) for other in labels)
        if least < place < most and nearest > (most - least) / ticks:
            labels[math.log1p(change)] = _tick_label(change)
    set_scale = axes.set_xscale if which == "x" else axes.set_yscale
    set_scale("asinh", linear_width=_LINEAR_WIDTH)
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_ticks(list(labels), list(labels.values()))
    axis.set_ticks([], minor=True)
    axis.grid(visible=True)
    axes.set(**{f"{which}lim": _LINEAR_WIDTH * np.sinh([least, most])})


def _shrunk(log_ratio: float) -> float:
    return math.asinh(log_ratio / _LINEAR_WIDTH)


def _tick_label(change: float) -> str:
    if units.is_large(change):
        return units.factor(1 + change).replace(" ", "\n")
    return units.percent(change, "+g")
