"""`robustcmp show`."""

from argparse import ArgumentParser
from pathlib import Path

from robustcmp.compare.options import add_filter_options, filters_from
from robustcmp.compare.pairing.filters import Selection
from robustcmp.compare.show.document import document_of
from robustcmp.compare.show.survey import survey
from robustcmp.model.settings import Settings
from robustcmp.output.console import new_parser
from robustcmp.output.delivery import DATA_FORMATS, add_output_options, check_outputs, deliver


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
    add_output_options(parser, exports=DATA_FORMATS)
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    args = parser.parse_intermixed_args(arguments)
    check_outputs(parser, args)
    settings = Settings(timing=args.timing or "gpu")
    found = survey(args.runs, Selection.parse(**filters_from(args)), settings)
    return deliver(document_of(*found), args)
