"""`robustcmp calibrate`."""

from argparse import ArgumentParser
from pathlib import Path

from robustcmp.compare.calibration.api import calibrate
from robustcmp.output.console import new_parser, notice, write_out
from robustcmp.support.escaping import plain


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Learn each state's noise between runs, from runs of unchanged code.\n"
        "Ten runs or more, spread over the machines and hours that CI uses, give a good profile.",
        f"  {program} nightly/*/run.json --output noise.json\n"
        "  robustcmp compare main.json pr.json --noise noise.json\n",
    )
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="result files or folders")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="PATH", help="the profile to write"
    )
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    args = parser.parse_intermixed_args(arguments)
    for warning in calibrate(args.runs, args.output):
        notice("warning", warning)
    write_out(plain(f"Wrote {args.output}; use it with --noise.") + "\n")
    return 0
