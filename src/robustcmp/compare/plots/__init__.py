"""Which plots `--plot` and `--plot-along` make of a report, and the names of their files."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from string import Formatter
from typing import NamedTuple

from robustcmp.compare.displays.view import DEFAULT_DISPLAY
from robustcmp.compare.plots.along import Listed, draw_sweep, require_plottable, sweeps
from robustcmp.compare.plots.changes import draw_changes
from robustcmp.compare.report import Report
from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import program_of
from robustcmp.model.rows import Row, Status
from robustcmp.output.plots import Plot, Tell, draw_plots, has_windows, picture_path
from robustcmp.support.files import require_writable

ALONG = "nvbench_compare-{benchmark}-{device}-{axis}.png"
ALONG_BY_FILE = "nvbench_compare-{file}-{benchmark}-{device}-{axis}.png"

_FIELDS = ("file", "benchmark", "device", "axis", "pair")
_LONGEST_FIELD = 100
_LONGEST_STEM = 220  # A file's name may have 255 bytes, with its suffix and the number of a copy.


class PlotChoices(NamedTuple):
    """A plot without an output opens a window, or else gets a default file."""

    changes: bool
    changes_output: Path | None
    axis: str | None
    axis_output: str | None
    devices: Listed = ((), ())

    def draw(
        self, report: Report, interval: str, *, dark: bool, threshold: float, tell: Tell
    ) -> None:
        """`interval` says what the rows' intervals are."""
        draw_plots(self._plots(report.rows, interval, threshold, tell), dark=dark, tell=tell)
        if self.axis:
            require_plottable(report.rows, self.axis)

    def _plots(
        self, rows: Sequence[Row], interval: str, threshold: float, tell: Tell
    ) -> Iterator[Plot]:
        if self.changes:
            judged = (row for row in rows if row.status is not Status.UNKNOWN)
            shown = [
                r for r in judged if r.change is not None and DEFAULT_DISPLAY.shows(r, threshold)
            ]
            if shown:
                draw = partial(draw_changes, shown, len(rows), interval)
                yield Plot.chart("comparison plot", self.changes_output, draw)
            else:
                tell("warning", "no comparison plot: every row is hidden or has no change")
        if self.axis:
            if not any(row.change is not None for row in rows):
                tell("warning", f"no plot along {self.axis}: no row has a time on both sides")
            template = self._template(rows, tell)
            for sweep in sweeps(rows, self.axis, self.devices):
                first = sweep.rows[0]
                path = fill(
                    template, first.benchmark, first.cmp_device, self.axis, sweep.pair, first.file
                )
                draw = partial(draw_sweep, sweep, interval)
                yield Plot("plot-along output", path, self.axis_output is None, draw)

    def _template(self, rows: Sequence[Row], tell: Tell) -> str:
        """Where files share a benchmark's name, only the file tells their plots apart."""
        benchmarks = {(row.file, row.benchmark) for row in rows}
        is_ambiguous = len({name for _, name in benchmarks}) < len(benchmarks)
        if self.axis_output is None:
            return ALONG_BY_FILE if is_ambiguous else ALONG
        if is_ambiguous and "{file}" not in self.axis_output:
            tell("warning", "files share a benchmark's name; add {file} to --plot-along-output")
        return self.axis_output


def check_template(given: str | None) -> None:
    if given is None and has_windows():
        return
    template = ALONG if given is None else given
    try:
        pieces = list(Formatter().parse(template))
    except ValueError as error:
        raise RobustcmpError(f"--plot-along-output {template}: {error}") from None
    fields = [(name, spec or how) for _, name, spec, how in pieces if name is not None]
    if any(name not in _FIELDS or extra for name, extra in fields):
        known = ", ".join(f"{{{name}}}" for name in _FIELDS)
        raise RobustcmpError(f"--plot-along-output {template}: the only fields are {known}")
    sample = fill(template, "NAME", 0, "AXIS", 0)
    # Only the folders before the first field are known yet.
    require_writable(Path(f"{pieces[0][0]}NAME{sample.suffix}") if fields else sample)


def fill(
    template: str, benchmark: str, device: int | None, axis: str, pair: int, file: str | None = None
) -> Path:
    program = program_of(file or "")
    values = (program, benchmark, "cpu" if device is None else str(device), axis, str(pair))
    fields = dict(zip(_FIELDS, map(_harmless, values), strict=True))
    path = picture_path(Path(template.format_map(fields)))
    return path.with_stem(path.stem[:_LONGEST_STEM])


def _harmless(name: str) -> str:
    """Names come from a pull request, so none may choose a folder."""
    return re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).strip("_-")[:_LONGEST_FIELD] or "value"
