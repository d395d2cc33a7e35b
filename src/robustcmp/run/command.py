"""`robustcmp run`."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace, _ArgumentGroup
from contextlib import suppress
from pathlib import Path

from robustcmp.compare.command import request_from
from robustcmp.compare.delivery import (
    add_report_options,
    check_report_outputs,
    deliver_report,
    wants_sketches,
)
from robustcmp.compare.options import add_judging_options
from robustcmp.errors import RobustcmpError
from robustcmp.output.console import BAD_INPUT, new_parser, notice
from robustcmp.run.accumulator import judge_folder
from robustcmp.run.experiment import Experiment
from robustcmp.run.manifest import RUN_FOLDER
from robustcmp.run.runner import run_experiment
from robustcmp.run.workspace import MAX_ROUNDS, RoundOptions, Workspace
from robustcmp.support import quantities
from robustcmp.support.escaping import plain
from robustcmp.support.process import HANG_AFTER, STALL_FACTOR, ProgramError


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Run benchmark programs in rounds, and rerun the open rows until they are settled.\n"
        "Arguments after -- go to both programs: a -b or -a there chooses what is run,\n"
        "while one before -- only chooses what is judged.\n\n"
        "exit status: 0 compared, 1 bad input or a program failed, 2 bad usage,\n"
        "3 a --fail-on gate tripped",
        f"  {program} --ref-command main/bench --cmp-command pr/bench --out results -- -b reduce\n"
        f"  {program} --git main HEAD --build 'make -j' --command build/bench --out results\n"
        f"  {program} --programs 'bin/cub.bench.*' --ref-dir main --cmp-dir pr --out results\n"
        f"  {program} --command 'python bench.py' --git v1 v2 --out results --budget 10m\n",
    )
    parser.usage = f"{program} [options] --out FOLDER [-- PROGRAM_OPTION ...]"
    group = parser.add_argument_group("programs (a command is split into words; no shell reads it)")
    group.add_argument("--ref-command", metavar="COMMAND", help="the reference side's program")
    group.add_argument("--cmp-command", metavar="COMMAND", help="the compare side's program")
    group.add_argument("--ref-dir", metavar="FOLDER", help="where the reference --programs are")
    group.add_argument("--cmp-dir", metavar="FOLDER", help="where the compare --programs are")
    group.add_argument(
        "--git",
        nargs=2,
        metavar=("REF", "CMP"),
        help="run each side in a worktree of its revision; your checkout stays as it is",
    )
    add_program_options(group, "the program of each side that has none of its own")
    add_round_options(parser)
    add_judging_options(parser)
    add_report_options(parser)
    return parser


def add_program_options(group: _ArgumentGroup, command_help: str) -> None:
    group.add_argument("--command", help=command_help)
    group.add_argument(
        "--programs",
        action="append",
        default=[],
        metavar="GLOB",
        help="run every program that matches, through the command if there is one; may be repeated",
    )
    group.add_argument("--build", metavar="SCRIPT", help="a shell command to build each worktree")


def add_round_options(parser: ArgumentParser, *, has_sides: bool = True) -> None:
    group = parser.add_argument_group("rounds")
    group.add_argument(
        "--out", type=Path, required=has_sides, metavar="FOLDER", help="keeps every result and log"
    )
    group.add_argument("--resume", action="store_true", help="go on with the run in that folder")
    group.add_argument(
        "--budget",
        type=quantities.duration,
        metavar="TIME",
        help="stop after measuring this long, as 10m; the first round is always finished",
    )
    group.add_argument(
        "--max-rounds",
        type=quantities.positive_whole,
        metavar="N",
        help=f"stop after this many rounds (default: {MAX_ROUNDS})",
    )
    group.add_argument(
        "--hang-after",
        type=quantities.duration,
        default=HANG_AFTER,
        metavar="TIME",
        help=f"fail if a program writes nothing for this long, or if it or a build writes no file "
        f"for {STALL_FACTOR} times as long (default: {HANG_AFTER / 60:g}m)",
    )
    if not has_sides:
        return
    group.add_argument(
        "--duet",
        action=BooleanOptionalAction,
        help="measure open CPU-only rows with both sides at once on one core (default: yes)",
    )
    group.add_argument(
        "--trace",
        action=BooleanOptionalAction,
        help="trace the kernels of changed rows, to say how they differ (default: yes)",
    )


def round_options(args: Namespace) -> RoundOptions:
    return RoundOptions(
        args.out, args.resume, args.budget, args.max_rounds, args.hang_after, args.duet, args.trace
    )


def split_passed_on(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The command's own arguments, and those after `--`, which are for the programs."""
    own = arguments.index("--") if "--" in arguments else len(arguments)
    return arguments[:own], arguments[own + 1 :]


def show_failure(error: ProgramError) -> None:
    notice("error", error.cause)
    for line in error.tail:
        print(f"  | {plain(line.expandtabs())}", file=sys.stderr)


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    own, passed_on = split_passed_on(arguments)
    args = parser.parse_args(own)
    ref, cmp = _side_commands(parser, args)
    for path in filter(None, (args.output, args.html, args.plot_output)):
        if RUN_FOLDER.reserves(args.out, path):
            parser.error(f"{plain(str(path))} would overwrite the run")
    workspace = Workspace(RUN_FOLDER, round_options(args), lambda line: notice("run", line))
    request = request_from(args, sketches=wants_sketches(args))
    check_report_outputs(parser, args)
    experiment = Experiment.parse(
        ref, cmp, passed_on, args.programs, args.git, args.build, args.ref_dir, args.cmp_dir
    )
    try:
        report, failures = run_experiment(workspace, experiment, request)
    except ProgramError as error:
        show_failure(error)
        if error.side != "cmp" or not error.has_started:
            return BAD_INPUT
        # The change broke the program, which the summary and the gates should say.
        with suppress(RobustcmpError):
            return deliver_report(judge_folder(args.out, request), args) or BAD_INPUT
        return BAD_INPUT
    for failure in failures:
        show_failure(failure)
    return deliver_report(report, args) or (BAD_INPUT if failures else 0)


def _side_commands(parser: ArgumentParser, args: Namespace) -> tuple[str | None, str | None]:
    ref, cmp = (
        args.command if one is None else one for one in (args.ref_command, args.cmp_command)
    )
    folders = [folder for folder in (args.ref_dir, args.cmp_dir) if folder is not None]
    if args.programs and len(folders) != (0 if args.git else 2):
        parser.error("--programs needs either --ref-dir and --cmp-dir, or --git")
    if folders and not args.programs:
        parser.error("--ref-dir and --cmp-dir need --programs")
    if not args.programs and (ref is None or cmp is None):
        parser.error("give --ref-command and --cmp-command, one --command for both, or --programs")
    if None not in (args.command, args.ref_command, args.cmp_command):
        parser.error("--command has no effect beside both --ref-command and --cmp-command")
    if args.build is not None and not args.git:
        parser.error("--build needs --git")
    return ref, cmp
