"""`robustcmp trace`."""

from argparse import ArgumentParser
from pathlib import Path

from robustcmp.kernels.api import trace
from robustcmp.output.console import new_parser, notice, write_out
from robustcmp.run.command import split_passed_on
from robustcmp.support import quantities, units
from robustcmp.support.escaping import plain
from robustcmp.support.process import HANG_AFTER


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Run each state of an NVBench result once, and store beside it what the state launched.\n"
        "Where both sides have a trace, `compare` says which kernel changed, and how.\n"
        "Arguments after -- go to the program; without a -b or -a, it gets those of the result.",
        f"  {program} results/reduce.json --command build/reduce -- -d 0\n"
        f"  {program} results/gemm.json --command 'python gemm.py'\n",
    )
    parser.usage = f"{program} RESULT --command COMMAND [options] [-- PROGRAM_OPTION ...]"
    parser.add_argument("result", type=Path, metavar="RESULT", help="an NVBench result file")
    parser.add_argument(
        "--command", required=True, help="the program that wrote it; no shell reads the command"
    )
    parser.add_argument(
        "--hang-after",
        type=quantities.duration,
        default=HANG_AFTER,
        metavar="TIME",
        help=f"fail if the program writes nothing for this long (default: {HANG_AFTER / 60:g}m)",
    )
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    own, passed_on = split_passed_on(arguments)
    args = parser.parse_args(own)
    traced = trace(args.result, args.command, arguments=passed_on, hang_after=args.hang_after)
    for warning in traced.warnings:
        notice("warning", warning)
    write_out(plain(f"Traced {units.count(traced.states, 'state')} into {traced.path}.") + "\n")
    return 0
