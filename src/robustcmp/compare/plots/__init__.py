"""The plots of `--plot` and `--plot-along`, in windows or in files."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

from robustcmp.compare.displays.registry import DEFAULT_DISPLAY
from robustcmp.compare.plots import paths
from robustcmp.compare.plots.along import Listed, draw_sweep, require_plottable, sweeps
from robustcmp.compare.plots.changes import draw_changes
from robustcmp.compare.plots.style import DARK, LIGHT, Theme
from robustcmp.compare.report import Report
from robustcmp.model.rows import Row, Status
from robustcmp.support.files import require_writable, write_whole

Tell = Callable[[str, str], None]  # takes a level and a message


class _Plot(NamedTuple):
    kind: str
    path: Path
    may_be_window: bool
    draw: Callable[[Figure, Theme, str], None]


class PlotPlan(NamedTuple):
    """Which plots to make. One without an output opens a window, or else gets a default file."""

    changes: bool
    changes_output: Path | None
    axis: str | None
    axis_output: str | None
    devices: Listed = ((), ())

    def check(self) -> None:
        if self.changes and (self.changes_output or not _has_windows()):
            require_writable(paths.picture_path(self.changes_output or paths.CHANGES))
        if self.axis and (self.axis_output is not None or not _has_windows()):
            paths.check_template(paths.ALONG if self.axis_output is None else self.axis_output)

    def draw(
        self, report: Report, interval: str, *, dark: bool, threshold: float, tell: Tell
    ) -> None:
        """`interval` says what the rows' intervals are."""
        theme, taken = DARK if dark else LIGHT, paths.Taken()
        with (
            matplotlib.style.context(["default", theme.parameters()]),
            warnings.catch_warnings(record=True) as complaints,
        ):
            warnings.simplefilter("always", UserWarning)
            for plot in self._plots(report, threshold, tell):
                if plot.may_be_window and _has_windows():
                    from matplotlib import pyplot

                    plot.draw(pyplot.figure(), theme, interval)
                    pyplot.show()
                    pyplot.close()
                else:
                    figure, path = Figure(), taken.claim(plot.path)
                    plot.draw(figure, theme, interval)
                    _save(figure, path)
                    tell("note", f"Saved {plot.kind} to {path}")
        if any("Glyph" in str(complaint.message) for complaint in complaints):
            tell("warning", "the plots' font lacks some characters of the names; SVG keeps them")
        if self.axis:
            require_plottable(report.rows, self.axis)

    def _template(self, rows: Sequence[Row], tell: Tell) -> str:
        """Where files share a benchmark's name, only the file tells their plots apart."""
        places = {(row.file, row.benchmark) for row in rows}
        is_ambiguous = len({benchmark for _, benchmark in places}) < len(places)
        if self.axis_output is None:
            return paths.ALONG_BY_FILE if is_ambiguous else paths.ALONG
        if is_ambiguous and "{file}" not in self.axis_output:
            tell("warning", "files share a benchmark's name; add {file} to --plot-along-output")
        return self.axis_output

    def _plots(self, report: Report, threshold: float, tell: Tell) -> Iterator[_Plot]:
        if self.changes:
            rows = [
                row
                for row in report.rows
                if row.status is not Status.UNKNOWN
                and row.change is not None
                and DEFAULT_DISPLAY.shows(row, threshold)
            ]
            if rows:
                path = paths.picture_path(self.changes_output or paths.CHANGES)
                draw = partial(draw_changes, rows, len(report.rows))
                yield _Plot("comparison plot", path, self.changes_output is None, draw)
            else:
                tell("warning", "no comparison plot: every row is hidden or has no change")
        if self.axis:
            if not any(row.change is not None for row in report.rows):
                tell("warning", f"no plot along {self.axis}: no row has a time on both sides")
            template = self._template(report.rows, tell)
            for sweep in sweeps(report.rows, self.axis, self.devices):
                first = sweep.rows[0]
                path = paths.fill(
                    template, first.benchmark, first.cmp_device, self.axis, sweep.pair, first.file
                )
                draw = partial(draw_sweep, sweep)
                yield _Plot("plot-along output", path, self.axis_output is None, draw)


def _has_windows() -> bool:
    from matplotlib import pyplot

    try:
        figure = pyplot.figure()
    except ImportError:  # MPLBACKEND names a backend that cannot start here
        return False
    has_windows = figure.canvas.required_interactive_framework is not None
    pyplot.close(figure)
    return has_windows


def _save(figure: Figure, path: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:].lower(), dpi=150)
    write_whole(path, content.getvalue())
