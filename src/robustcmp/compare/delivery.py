"""The options that say how a report is shown, for every command that ends in one."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from robustcmp.compare.displays.metrics import require_metrics
from robustcmp.compare.displays.registry import DEFAULT_DISPLAY, DISPLAYS
from robustcmp.compare.displays.view import View
from robustcmp.compare.document import document_of
from robustcmp.compare.pictures import add_picture_options, check_pictures, draw_pictures
from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.findings.rows import COMPARISON_GATES, judged_among
from robustcmp.model.rows import Status
from robustcmp.output.console import BAD_INPUT, notice
from robustcmp.output.delivery import DATA_FORMATS, add_output_options, check_outputs, deliver
from robustcmp.support import quantities


def add_report_options(parser: ArgumentParser) -> None:
    group = add_output_options(parser, exports=DATA_FORMATS, has_page=True, gates=COMPARISON_GATES)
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
    add_picture_options(parser)


def _statuses(text: str) -> list[Status]:
    known = {name: status for status in Status for name in (status.name, status.value)}
    names = text.replace(",", " ").upper().split()
    if not names or not known.keys() >= set(names):
        raise ArgumentTypeError(f"{text!r} is not a list of {', '.join(Status.__members__)}")
    return [known[name] for name in names]


def check_report_outputs(
    parser: ArgumentParser, args: Namespace, outputs: Mapping[str, Path] | None = None
) -> None:
    check_pictures(parser, args)
    check_outputs(parser, args, outputs=outputs)


def deliver_report(report: Report, args: Namespace) -> int:
    if args.label:
        report = replace(report, label=args.label)
    report.tripped(args.fail_on)  # It refuses a gate that the report's rule cannot trip.
    statuses, metrics = (tuple(dict.fromkeys(given)) for given in (args.status, args.metric))
    require_metrics(report.rows, metrics)
    view = View(DISPLAYS[args.display], args.threshold_diff, statuses, metrics)
    document = document_of(report, view, dark=args.dark)
    status = deliver(document, args, lambda: draw_pictures(report, args))
    # NVBench's tool exits with 0 here, and its rule is chosen to get its behaviour.
    is_statistical = rule_of(report.settings).is_statistical
    if not status and is_statistical and not judged_among(report.rows, report.tally):
        notice("error", "nothing could be judged: no state has comparable times on both sides")
        return BAD_INPUT
    return status
