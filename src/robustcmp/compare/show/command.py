"""`robustcmp show`."""

from argparse import ArgumentParser
from pathlib import Path

from robustcmp.compare.options import add_filter_options, add_output_path, filters_from
from robustcmp.compare.pairing.filters import Selection
from robustcmp.compare.show import table as results_table
from robustcmp.compare.show.document import render_overview
from robustcmp.compare.show.reading import Reading
from robustcmp.compare.show.survey import survey
from robustcmp.model.settings import Settings
from robustcmp.output.console import BAD_INPUT, new_parser, notice, write_out
from robustcmp.support.files import require_writable, write_whole

_DATA_FORMATS = ("csv", "json", "parquet")


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Describe one result by itself: each state's time with its 99% interval, time per\n"
        "element, throughput, share of peak bandwidth, clock, other metrics, and anything to\n"
        "beware of.",
        f"  {program} run.json\n  {program} results/ -b reduce -a Elements=2^24\n"
        f"  {program} results/ -o results.parquet\n",
    )
    parser.add_argument(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="a result file or a folder; several are repeated runs",
    )
    add_filter_options(parser)
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format",
        choices=("markdown", *_DATA_FORMATS),
        help="the data formats have a column for each axis and metric "
        "(default: by the suffix of --output, else markdown)",
    )
    add_output_path(group)
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    args = parser.parse_intermixed_args(arguments)
    suffix = args.output.suffix[1:].lower() if args.output else None
    kind = args.format or (suffix if suffix in _DATA_FORMATS else "markdown")
    if kind == "parquet" and not args.output:
        parser.error("--format parquet needs --output")
    if args.output:
        from robustcmp.output.overwrites import refuse_overlaps

        refuse_overlaps({"--output": args.output}, args.runs)
        require_writable(args.output)
    settings = Settings(timing=args.timing or "gpu")
    readings, warnings, errors = survey(args.runs, Selection.parse(**filters_from(args)), settings)
    for level, messages in ("warning", warnings), ("error", errors):
        for message in messages:
            notice(level, message)
    if kind == "parquet":
        write_whole(args.output, results_table.to_parquet(readings, warnings, errors))
    elif args.output:
        write_whole(args.output, _text(kind, readings, warnings, errors))
    else:
        write_out(_text(kind, readings, warnings, errors))
    return BAD_INPUT if errors else 0


def _text(kind: str, readings: list[Reading], warnings: list[str], errors: list[str]) -> str:
    if kind == "json":
        return results_table.to_json(readings, warnings, errors)
    return results_table.to_csv(readings) if kind == "csv" else render_overview(readings)
