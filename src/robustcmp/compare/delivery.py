"""The options that say how a report is shown, for every command that ends in one."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from robustcmp.compare.displays.captions import interval_caption
from robustcmp.compare.displays.view import DEFAULT_DISPLAY, DISPLAYS, View
from robustcmp.compare.document import document_of
from robustcmp.compare.losses import allow_missing, excuse
from robustcmp.compare.pairing.filters import suggest
from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.errors import RobustcmpError
from robustcmp.findings.rows import COMPARISON_GATES, judged_among
from robustcmp.model.rows import Row, Status
from robustcmp.output.console import BAD_INPUT, notice
from robustcmp.output.delivery import (
    DATA_FORMATS,
    add_output_options,
    check_outputs,
    deliver,
    import_matplotlib,
)
from robustcmp.support import quantities


def add_report_options(parser: ArgumentParser) -> None:
    group = add_output_options(
        parser,
        exports=DATA_FORMATS,
        has_page=True,
        plot="each change with its interval",
        gates=COMPARISON_GATES,
    )
    group.add_argument(
        "--allow-missing",
        action="append",
        default=[],
        metavar="NAME",
        help="let gates pass although this program or benchmark, or those that a glob matches, "
        "is missing or no longer timed; repeatable",
    )
    group.add_argument(
        "--display",
        choices=DISPLAYS,
        default=DEFAULT_DISPLAY.name,
        help="the table (default: %(default)s)",
    )
    group.add_argument(
        "--threshold-diff",
        type=quantities.percent,
        default=0.0,
        metavar="PERCENT",
        help="hide rows that changed by less; counts and gates stay",
    )
    group.add_argument(
        "--status",
        action="extend",
        type=_statuses,
        default=[],
        metavar="LIST",
        help="show only rows with these statuses, such as SLOW,AMBG; counts and gates stay",
    )
    group.add_argument(
        "--metric",
        action="append",
        default=[],
        metavar="NAME",
        help="show this summary or counter beside the time; repeatable",
    )
    group.add_argument(
        "--plot-along", metavar="AXIS", help="plot each benchmark's times against a numeric axis"
    )
    group.add_argument(
        "--plot-along-output",
        metavar="TEMPLATE",
        help="save those plots; fills in {file}, {benchmark}, {device}, {axis} and {pair}",
    )


def _statuses(text: str) -> list[Status]:
    known = {name: status for status in Status for name in (status.name, status.value)}
    names = text.replace(",", " ").upper().split()
    if not names or not known.keys() >= set(names):
        raise ArgumentTypeError(f"{text!r} is not a list of {', '.join(Status.__members__)}")
    return [known[name] for name in names]


def check_report_outputs(
    parser: ArgumentParser, args: Namespace, outputs: Mapping[str, Path] | None = None
) -> None:
    if args.plot_along_output is not None and args.plot_along is None:
        parser.error("--plot-along-output needs --plot-along")
    if args.plot_along == "":
        parser.error("--plot-along needs the name of an axis")
    if args.plot_along:
        import_matplotlib()
        from robustcmp.compare.plots import check_template

        check_template(args.plot_along_output)
    check_outputs(parser, args, outputs=outputs)


def wants_sketches(args: Namespace) -> bool:
    """Whether the rows must keep enough of their samples for the page's charts."""
    return args.html is not None


def deliver_report(report: Report, args: Namespace) -> int:
    if args.label:
        report = replace(report, label=args.label)
    if args.allow_missing:
        report = allow_missing(report, args.allow_missing)
    tripped = report.tripped(args.fail_on)
    statuses, metrics = (tuple(dict.fromkeys(given)) for given in (args.status, args.metric))
    _require_metrics(report.rows, metrics)
    view = View(DISPLAYS[args.display], args.threshold_diff, statuses, metrics)
    status = deliver(document_of(report, view), args, lambda: _draw_plots(report, args))
    if "regression" in tripped and (advice := excuse(report)):
        notice("failed", advice)
    # NVBench's tool exits with 0 here, and its rule is chosen to get its behaviour.
    is_statistical = rule_of(report.settings).is_statistical
    if not status and is_statistical and not judged_among(report.rows, report.tally):
        notice("error", "nothing could be judged: no state has comparable times on both sides")
        return BAD_INPUT
    return status


def _draw_plots(report: Report, args: Namespace) -> None:
    if not (args.plot or args.plot_along):
        return
    from robustcmp.compare.plots import PlotChoices

    given = vars(args)  # Not every command chooses devices.
    devices = given.get("reference_devices") or (), given.get("compare_devices") or ()
    plots = PlotChoices(
        args.plot, args.plot_output, args.plot_along, args.plot_along_output, devices
    )
    interval = interval_caption(report.settings)
    plots.draw(report, interval, dark=args.dark, threshold=args.threshold_diff, tell=notice)


def _require_metrics(rows: Iterable[Row], names: Iterable[str]) -> None:
    """Refuse a name that no row has: it is most likely a typo."""
    known = {name for row in rows for name in row.metrics}
    for name in names:
        if name not in known:
            hint = suggest(name, known) or "; these results hold only times"
            raise RobustcmpError(f"no metric is named {name!r}{hint}")
