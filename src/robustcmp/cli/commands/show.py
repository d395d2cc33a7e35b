"""`robustcmp show`."""

from argparse import ArgumentParser
from pathlib import Path

from robustcmp.cli.console import BAD_INPUT, new_parser, notice, write_out
from robustcmp.cli.options import add_filter_options, filters_from
from robustcmp.engine.survey import survey
from robustcmp.model.settings import Settings
from robustcmp.pairing.filters import Selection
from robustcmp.render.markdown.overview import render_overview


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Describe one result by itself: each state's time with its 99% interval, time per\n"
        "element, throughput, share of peak bandwidth, clock, and anything to beware of.",
        f"  {program} run.json\n  {program} results/ -b reduce -a Elements=2^24\n",
    )
    parser.add_argument(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="a result file or a folder; several are repeated runs",
    )
    add_filter_options(parser)
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    args = parser.parse_intermixed_args(arguments)
    settings = Settings(timing=args.timing or "gpu")
    readings, warnings, errors = survey(args.runs, Selection.parse(**filters_from(args)), settings)
    for level, messages in ("warning", warnings), ("error", errors):
        for message in messages:
            notice(level, message)
    write_out(render_overview(readings))
    return BAD_INPUT if errors else 0
