"""`robustcmp bisect`."""

from argparse import ArgumentParser

from robustcmp.bisect.api import find_culprits
from robustcmp.bisect.document import document_of
from robustcmp.bisect.folder import BISECT_FOLDER
from robustcmp.compare.command import request_from
from robustcmp.compare.config import OPTIONS
from robustcmp.compare.options import add_judging_options
from robustcmp.output.console import BAD_INPUT, new_parser, notice
from robustcmp.output.delivery import add_output_options, check_outputs, deliver
from robustcmp.run.command import (
    add_program_options,
    add_round_options,
    round_options,
    show_failure,
    split_passed_on,
)
from robustcmp.run.experiment import Experiment
from robustcmp.run.workspace import Workspace
from robustcmp.support.escaping import plain
from robustcmp.support.process import ProgramError


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Find the commits between GOOD and BAD that changed a benchmark's times.\n"
        "Each step builds a commit in a worktree, and measures it against a kept build in rounds.\n"
        "Arguments after -- go to the program: a -b or -a there chooses what is run.\n\n"
        "exit status: 0 searched, whatever was found; 1 bad input, or an end failed; 2 bad usage",
        f"  {program} v1.2 main --build 'make -j' --command build/reduce --out out -- -b sum\n"
        f"  {program} v1.2 main --build 'make -j' --programs 'bin/*.bench' --out out --budget 1h\n"
        f"  {program} HEAD~20 HEAD --command 'python bench.py' --out out -o culprits.json\n",
    )
    parser.usage = f"{program} GOOD BAD [options] --out FOLDER [-- PROGRAM_OPTION ...]"
    parser.add_argument("good", metavar="GOOD", help="a revision from before the change")
    parser.add_argument("bad", metavar="BAD", help="a revision from after it")
    add_program_options(
        parser.add_argument_group("programs (a command is split into words; no shell reads it)"),
        "the program, as it is run in each commit's worktree",
    )
    add_round_options(parser)
    # Only one rule judges rounds, and one command runs every commit on one machine.
    add_judging_options(parser, OPTIONS.keys() - {"rule", "different_machines"})
    add_output_options(parser)
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    own, passed_on = split_passed_on(arguments)
    args = parser.parse_args(own)
    if args.command is None and not args.programs:
        parser.error("give --command or --programs")
    workspace = Workspace(BISECT_FOLDER, round_options(args), lambda line: notice("bisect", line))
    request = request_from(args)
    if args.output and BISECT_FOLDER.reserves(args.out, args.output):
        parser.error(f"{plain(str(args.output))} would overwrite the search")
    check_outputs(parser, args)
    ends = args.good, args.bad
    experiment = Experiment.parse(
        args.command, args.command, passed_on, args.programs, ends, args.build
    )
    try:
        bisection = find_culprits(workspace, *ends, experiment, request)
    except ProgramError as error:
        show_failure(error)
        return BAD_INPUT
    return deliver(document_of(bisection), args)
