"""`nvbench-compare-legacy`: NVBench's first rule, with that command's own conventions."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from robustcmp.compare.comparison import compare_inputs
from robustcmp.compare.displays.view import LEGACY_DISPLAY
from robustcmp.compare.document import render
from robustcmp.compare.options import default_jobs
from robustcmp.compare.pairing.filters import Selection
from robustcmp.compare.pairing.states import DeviceChoice
from robustcmp.compare.report import Report
from robustcmp.compare.request import Request
from robustcmp.compare.rules import LEGACY
from robustcmp.errors import RobustcmpError
from robustcmp.model.rows import Status
from robustcmp.model.settings import Settings
from robustcmp.output.console import (
    BAD_INPUT,
    new_parser,
    notice,
    progress_bar,
    tell_problems,
    wants_color,
    write_out,
)
from robustcmp.output.delivery import import_matplotlib
from robustcmp.support import quantities, units
from robustcmp.support.escaping import plain

_HIGHEST_STATUS = 255  # A shell would take 256 for success.


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Hold the change in each state's mean GPU time against the smaller of its two noises.\n"
        "`robustcmp compare` raises far fewer false alarms.\n\n"
        f"exit status: the number of FAST and SLOW rows, at most {_HIGHEST_STATUS}; 1 on bad input",
        f"  {program} main.json pr.json\n"
        f"  {program} main/ pr/ --threshold-diff 0.05 -b reduce -a N=2^20\n",
    )
    parser.usage = f"{program} [options] REF CMP"
    add = parser.add_argument
    add("inputs", nargs="*", type=Path, metavar="REF CMP", help="two result files, or two folders")
    add(
        "-b",
        "--benchmark",
        action="append",
        default=[],
        metavar="NAME",
        help="keep this benchmark; repeatable",
    )
    add(
        "-a",
        "--axis",
        action="append",
        default=[],
        metavar="SPEC",
        help="keep states with N=V, N=[A,B], N=2^20 or N[pow2]=20, in every benchmark",
    )
    add("--ignore-devices", action="store_true", help="compare other GPU models")
    add(
        "--threshold-diff",
        type=quantities.fraction,
        default=0.0,
        metavar="FRACTION",
        help="hide rows that changed by less, where 0.05 is 5%%; the counts stay",
    )
    add("--no-color", action="store_true", help="emoji instead of colour")
    add("--plot", action="store_true", help="chart each change; nvbench_compare.png if headless")
    add("--plot-along", metavar="AXIS", help="plot each benchmark's times against a numeric axis")
    add("--dark", action="store_true", help="dark plots")
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    args = parser.parse_intermixed_args(arguments)
    if len(args.inputs) != 2:
        write_out(parser.format_help())
        raise RobustcmpError("give two result files, or two folders")
    request = Request(
        settings=Settings(rule=LEGACY.name),
        selection=Selection.parse(args.benchmark, args.axis),
        devices=DeviceChoice(ignore_models=args.ignore_devices),
        jobs=default_jobs(),
    )
    with progress_bar("Comparing") as progress:
        report = _gpu_rows(compare_inputs(args.inputs[:1], args.inputs[1:], request, progress))
    tell_problems(report.warnings, report.errors)
    threshold = args.threshold_diff
    write_out(
        render(report, LEGACY_DISPLAY.name, color=wants_color(args.no_color), threshold=threshold)
    )
    if args.plot or args.plot_along:
        _draw_plots(report, args)
    failures = report.counts[Status.FAST] + report.counts[Status.SLOW]
    return min(failures, _HIGHEST_STATUS) or (BAD_INPUT if report.errors else 0)


def _gpu_rows(report: Report) -> Report:
    """This command neither lists nor counts a state that lacks a GPU time on either side."""
    rows = tuple(row for row in report.rows if row.timing == "gpu" and row.change is not None)
    if len(rows) == len(report.rows):
        return report
    states = units.count(len(report.rows) - len(rows), "state")
    warning = f"left out {states} without a GPU time: skipped, untimed or CPU-only"
    return replace(report, rows=rows, warnings=(*report.warnings, warning))


def _draw_plots(report: Report, args: Namespace) -> None:
    import_matplotlib()
    from robustcmp.compare.plots import PlotChoices

    def tell(level: str, message: str) -> None:
        """NVBench's tool names the files that it saved on standard output."""
        if level == "note":
            write_out(plain(message) + "\n")
        else:
            notice(level, message)

    plots = PlotChoices(args.plot, None, args.plot_along, None)
    plots.draw(
        report, "± the smaller noise", dark=args.dark, threshold=args.threshold_diff, tell=tell
    )
