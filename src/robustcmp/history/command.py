"""`robustcmp history`."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path

from robustcmp.compare.options import (
    add_filter_options,
    add_rename_options,
    add_setting_options,
    keywords_from,
)
from robustcmp.errors import RobustcmpError
from robustcmp.history.api import history_of
from robustcmp.history.document import document_of
from robustcmp.history.findings import HISTORY_GATES
from robustcmp.history.location import RECORDING_NAME
from robustcmp.history.timeline import Timeline
from robustcmp.output.console import new_parser
from robustcmp.output.delivery import add_output_options, check_outputs, deliver, output_files
from robustcmp.support import quantities


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Say what is slower now than it should be, and since when.",
        f"  {program} perf/ --html history.html --fail-on new\n"
        f"  {program} perf/ tonight/ --fail-on regression\n"
        f"  {program} nightly/*/\n",
    )
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="STORE_OR_RESULT",
        help="a store that `record` wrote; or result files or folders, the oldest first",
    )
    parser.add_argument(
        "--machine",
        metavar="NAME",
        help="where the results after a store ran (default: the host that they name, "
        "else the store's machine that fits them best)",
    )
    add_rename_options(add_filter_options(parser))
    add_setting_options(parser, ("preset", "margin", "margin_time", "confidence"))
    group = add_output_options(parser, has_page=True, gates=HISTORY_GATES)
    group.add_argument(
        "--recent",
        type=quantities.positive_whole,
        metavar="N",
        help="the gates cover only slowdowns that arose or grew in the last N points",
    )
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    args = parser.parse_intermixed_args(arguments)
    for flag, path in output_files(args).items():
        if RECORDING_NAME.fullmatch(path.name):
            raise RobustcmpError(f"{path}: {flag} would overwrite a recording")
    check_outputs(parser, args, inputs=map(Path, args.sources))
    found = history_of(args.sources, keywords_from(args))
    return deliver(document_of(found, partial(_page, found)), args)


def _page(timeline: Timeline, dark: bool) -> str:
    from robustcmp.history.page import history_page  # Most calls do not need it.

    return history_page(timeline, dark=dark)
