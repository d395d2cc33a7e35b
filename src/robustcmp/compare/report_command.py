"""`robustcmp report`."""

from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

from robustcmp.compare.delivery import add_report_options, check_report_outputs, deliver_report
from robustcmp.compare.stored.loading import load_report
from robustcmp.output.console import new_parser


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Merge reports that were saved as JSON or Parquet, and render or gate them.\n"
        "The results are not needed, and no row is judged again.\n\n"
        "exit status: 0 done, 1 bad input, 2 bad usage, 3 a --fail-on gate tripped",
        f"  {program} report.json --display explain\n"
        f"  {program} shards/*.json --github-summary --fail-on regression\n"
        f"  {program} shards/*.json --label 2026-03-01 -o nightly/2026-03-01.parquet\n",
    )
    parser.usage = f"{program} [options] REPORT [REPORT ...]"
    parser.add_argument(
        "reports", nargs="+", type=Path, metavar="REPORT", help="a .json or .parquet report"
    )
    add_report_options(parser)
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    args = parser.parse_intermixed_args(arguments)
    check_report_outputs(parser, args)
    report = load_report(*args.reports)
    if args.label:  # It replaces the labels of the reports that the rows came from.
        report = replace(report, rows=tuple(replace(row, label=None) for row in report.rows))
    return deliver_report(report, args)
