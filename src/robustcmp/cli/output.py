"""The options that say where a report goes, and its delivery there."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from robustcmp import units
from robustcmp.cli import values
from robustcmp.cli.console import BAD_INPUT, GATE_TRIPPED, notice, wants_color, write_out
from robustcmp.files import require_writable, write_whole
from robustcmp.report.cells import DISPLAYS
from robustcmp.report.core import Report
from robustcmp.report.gates import GATES, tripped

_FORMATS = ("markdown", "json")


def add_output_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--display", choices=DISPLAYS, default="intervals", help="the table (default: intervals)"
    )
    group.add_argument(
        "--threshold-diff",
        type=values.percent,
        default=0.0,
        metavar="PERCENT",
        help="hide rows that changed by less; counts and gates stay",
    )
    group.add_argument("--no-color", action="store_true", help="emoji instead of colour")
    group.add_argument(
        "--format", choices=_FORMATS, help="default: by the suffix of --output, else markdown"
    )
    group.add_argument(
        "-o", "--output", type=Path, metavar="PATH", help="write there, not to standard output"
    )
    group.add_argument(
        "--fail-on",
        action="append",
        default=[],
        choices=GATES,
        help="exit with status 3 if there are such rows; repeatable",
    )


def check_outputs(parser: ArgumentParser, args: Namespace) -> None:
    """Refuse an output that cannot be written, before any work is done."""
    if args.output:
        require_writable(args.output)


def wants_sketches(args: Namespace) -> bool:
    return False


def deliver(report: Report, args: Namespace) -> int:
    """Write every output, and only then let errors and gates set the exit status."""
    for warning in report.warnings:
        notice("warning", warning)
    for error in report.errors:
        notice("error", error)
    if (args.format or (args.output and args.output.suffix[1:].lower())) == "json":
        text = report.to_json()
    else:
        color = not args.output and wants_color(args.no_color)
        text = report.render(args.display, color=color, threshold=args.threshold_diff)
    if args.output:
        write_whole(args.output, text)
    else:
        write_out(text)
    failures = tripped(report, args.fail_on)
    for gate, rows in failures.items():
        notice("failed", f"--fail-on {gate}: {units.count(rows, 'row')}")
    if report.errors:
        return BAD_INPUT
    return GATE_TRIPPED if failures else 0
