"""The options that ask for a page or plots. What draws them is imported only when asked for."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from robustcmp.compare.report import Report
from robustcmp.output.console import notice, write_out
from robustcmp.support.escaping import plain

if TYPE_CHECKING:
    from robustcmp.compare.plots import PlotPlan


def add_picture_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("pictures")
    group.add_argument("--plot", action="store_true", help="chart each change with its interval")
    group.add_argument(
        "--plot-output",
        type=Path,
        metavar="PATH",
        help="save that chart (default: a window, or nvbench_compare.png with no display)",
    )
    group.add_argument(
        "--plot-along", metavar="AXIS", help="plot each benchmark's times against a numeric axis"
    )
    group.add_argument(
        "--plot-along-output",
        metavar="TEMPLATE",
        help="save those plots; fills in {file}, {benchmark}, {device}, {axis} and {pair}",
    )
    group.add_argument("--dark", action="store_true", help="dark plots; the page starts dark")


def check_pictures(parser: ArgumentParser, args: Namespace) -> None:
    """Refuse a picture that could not be written, before any work is done."""
    if args.plot_output is not None and not args.plot:
        parser.error("--plot-output needs --plot")
    if args.plot_along_output is not None and args.plot_along is None:
        parser.error("--plot-along-output needs --plot-along")
    if args.plot_along == "":
        parser.error("--plot-along needs the name of an axis")
    if args.plot or args.plot_along:
        _plan_from(args).check()


def wants_sketches(args: Namespace) -> bool:
    return args.html is not None


def draw_pictures(report: Report, args: Namespace) -> None:
    """Call this after the other outputs: a window waits, and a state without the axis raises."""
    if args.plot or args.plot_along:
        from robustcmp.compare.displays.captions import interval_caption

        interval, plan = interval_caption(report.settings), _plan_from(args)
        plan.draw(report, interval, dark=args.dark, threshold=args.threshold_diff, tell=notice)


def draw_legacy_plots(
    report: Report, *, plot: bool, along: str | None, dark: bool, threshold: float
) -> None:
    """The legacy command's plots, of the means. `threshold` is a fraction."""
    if plot or along:
        _import_matplotlib()
        from robustcmp.compare.plots import PlotPlan
        from robustcmp.compat.plots import CAPTION, as_legacy

        plan = PlotPlan(plot, None, along, None)
        plan.draw(as_legacy(report), CAPTION, dark=dark, threshold=threshold, tell=_tell_as_legacy)


def _plan_from(args: Namespace) -> "PlotPlan":
    _import_matplotlib()
    from robustcmp.compare.plots import PlotPlan

    given = vars(args)  # not every command chooses devices
    devices = given.get("reference_devices") or (), given.get("compare_devices") or ()
    return PlotPlan(args.plot, args.plot_output, args.plot_along, args.plot_along_output, devices)


def _import_matplotlib() -> None:
    """The import fails if MPLBACKEND names a missing backend, as it does in a notebook's shell."""
    backend = os.environ.pop("MPLBACKEND", None)
    import matplotlib

    if backend:
        with suppress(ValueError):
            matplotlib.rcParams["backend"] = backend


def _tell_as_legacy(level: str, message: str) -> None:
    if level == "note":
        write_out(plain(message) + "\n")
    else:
        notice(level, message)
