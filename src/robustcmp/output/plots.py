"""What all plots share: their look, their axis of changes, and their window or file.

Call `delivery.import_matplotlib` before importing this module.
"""

import io
import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Floats
from robustcmp.model.rows import Row, Status
from robustcmp.output.console import notice
from robustcmp.support import units
from robustcmp.support.files import require_writable, write_atomically

Tell = Callable[[str, str], None]  # It takes a level and a message.

_DEFAULT_PATH = Path("nvbench_compare.png")
_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".eps", ".ps")
MARKERS = {
    Status.SLOW: "^",
    Status.FAST: "v",
    Status.AMBG: "D",
    Status.UNKNOWN: "x",
    Status.SAME: "o",
}
_LINEAR_WIDTH = 0.1  # Beyond this log ratio an axis shrinks, so that 100x leaves room for 2%.
_LEAST_RATIO = 1e-6
# The ticks claim room on an axis in this order.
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
            "text.parse_math": False,  # A name may hold dollar signs.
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


class Plot(NamedTuple):
    kind: str  # The note that it was saved calls it this.
    path: Path
    may_be_window: bool
    draw: Callable[[Figure, Theme], None]

    @classmethod
    def chart(cls, kind: str, output: Path | None, draw: Callable[[Figure, Theme], None]) -> Self:
        """The one chart of `--plot`, which goes where `--plot-output` says."""
        return cls(kind, picture_path(output or _DEFAULT_PATH), output is None, draw)


def check_chart(output: Path | None) -> None:
    if output or not has_windows():
        require_writable(picture_path(output or _DEFAULT_PATH))


def draw_plots(plots: Iterable[Plot], *, dark: bool, tell: Tell = notice) -> None:
    theme, taken = DARK if dark else LIGHT, Taken()
    with (
        matplotlib.style.context(["default", theme.parameters()]),
        warnings.catch_warnings(record=True) as complaints,
    ):
        warnings.simplefilter("always", UserWarning)
        for plot in plots:
            if plot.may_be_window and has_windows():
                from matplotlib import pyplot

                plot.draw(pyplot.figure(), theme)
                pyplot.show()
                pyplot.close()
            else:
                figure, path, content = Figure(), taken.claim(plot.path), io.BytesIO()
                plot.draw(figure, theme)
                figure.savefig(content, format=path.suffix[1:].lower(), dpi=150)
                write_atomically(path, content.getvalue())
                tell("note", f"Saved {plot.kind} to {path}")
    if any("Glyph" in str(complaint.message) for complaint in complaints):
        tell("warning", "the plots' font lacks some characters of the names; SVG keeps them")


def has_windows() -> bool:
    from matplotlib import pyplot

    try:
        figure = pyplot.figure()
    except ImportError:  # MPLBACKEND names a backend that cannot start here.
        return False
    has_windows = figure.canvas.required_interactive_framework is not None
    pyplot.close(figure)
    return has_windows


def picture_path(path: Path) -> Path:
    """The suffix picks the format; a path without one gets .png."""
    if path.suffix.lower() in _SUFFIXES:
        return path
    if path.suffix:
        raise RobustcmpError(f"{path}: a plot's name ends in one of {', '.join(_SUFFIXES)}")
    if path.is_dir():
        raise RobustcmpError(f"{path}: cannot be written: it is a folder")
    return path.with_suffix(".png")


class Taken:
    """The paths used in this run, so that no plot replaces another, whatever the file system."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def claim(self, path: Path) -> Path:
        key = str(path.resolve()).casefold()
        copies = self._uses[key]
        self._uses[key] += 1
        return self.claim(path.with_stem(f"{path.stem}-copy-{copies}")) if copies else path
