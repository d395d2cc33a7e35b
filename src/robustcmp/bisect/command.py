"""`robustcmp bisect`."""

import shutil
import sys
from argparse import ArgumentParser, Namespace

from robustcmp.bisect.document import render_bisection
from robustcmp.bisect.export import to_json
from robustcmp.bisect.hunt import KEPT, hunt
from robustcmp.bisect.outcome import BisectOutcome
from robustcmp.compare.config import OPTIONS
from robustcmp.compare.options import add_judging_options, add_output_path, request_from
from robustcmp.output import actions
from robustcmp.output.console import BAD_INPUT, new_parser, notice, write_out
from robustcmp.output.overwrites import refuse_overlaps
from robustcmp.run.command import (
    add_program_options,
    add_round_options,
    show_failure,
    split_passed_on,
)
from robustcmp.run.folder import is_kept_by_run
from robustcmp.run.plan import Plan
from robustcmp.run.process import ProgramError
from robustcmp.support.escaping import plain, unlinked
from robustcmp.support.files import require_writable, write_whole

_NARROWEST = 40  # columns


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Find the commits between GOOD and BAD that changed a benchmark's times.\n"
        "Each step builds a commit in a worktree, and measures it against a kept build in rounds.\n"
        "Arguments after -- go to the program: a -b or -a there chooses what is run.\n\n"
        "exit status: 0 searched, whatever was found; 1 bad input, or an end failed; 2 bad usage",
        f"  {program} v1.2 main --build 'make -j' --command build/reduce --out hunt -- -b sum\n"
        f"  {program} v1.2 main --build 'make -j' --programs 'bin/*.bench' --out hunt --budget 1h\n"
        f"  {program} HEAD~20 HEAD --command 'python bench.py' --out hunt -o culprits.json\n",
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
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format",
        choices=("markdown", "json"),
        help="default: by the suffix of --output, else markdown",
    )
    add_output_path(group)
    group.add_argument(
        "--github-summary", action="store_true", help="also append it to $GITHUB_STEP_SUMMARY"
    )
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    own, passed_on = split_passed_on(arguments)
    args = parser.parse_args(own)
    if args.command is None and not args.programs:
        parser.error("give --command or --programs")
    plan = Plan(
        ref_command=args.command,
        cmp_command=args.command,
        out=args.out,
        arguments=passed_on,
        programs=args.programs,
        git=(args.good, args.bad),
        build=args.build,
        budget=args.budget,
        max_rounds=args.max_rounds,
        hang_after=args.hang_after,
        resume=args.resume,
        duet=args.duet,
    )
    request = request_from(args)
    _check_outputs(parser, args)
    try:
        outcome = hunt(plan, request, lambda line: notice("bisect", line))
    except ProgramError as error:
        show_failure(error)
        return BAD_INPUT
    except KeyboardInterrupt:
        notice("bisect", f"interrupted; finished runs stay in {plan.out}, and --resume goes on")
        raise
    _deliver(outcome, args)
    return 0


def _check_outputs(parser: ArgumentParser, args: Namespace) -> None:
    """Refuse an output that cannot be written, before anything is built."""
    outputs = {"--output": args.output} if args.output else {}
    if args.output and is_kept_by_run(args.out, args.output, KEPT):
        parser.error(f"{plain(str(args.output))} would overwrite the search")
    if args.github_summary:
        outputs["--github-summary"] = actions.summary_path()
    refuse_overlaps(outputs, [path for path in (args.config, args.noise) if path])
    for path in outputs.values():
        require_writable(path)


def _deliver(outcome: BisectOutcome, args: Namespace) -> None:
    for warning in outcome.warnings:
        notice("warning", warning)
    is_json_file = args.output and args.output.suffix.lower() == ".json"
    is_json = args.format == "json" if args.format else is_json_file
    is_terminal = not args.output and sys.stdout is not None and sys.stdout.isatty()
    width = max(shutil.get_terminal_size().columns, _NARROWEST) if is_terminal else None
    text = to_json(outcome) if is_json else render_bisection(outcome, width=width)
    try:
        if args.output:
            write_whole(args.output, text)
        else:
            write_out(text)
    finally:
        if args.github_summary:
            actions.append_summary(lambda room: _summary(outcome, room))


def _summary(outcome: BisectOutcome, room: int) -> str:
    whole = unlinked(render_bisection(outcome, with_warnings=True))
    headline = whole.partition("\n")[0] + "\n"
    return next((text for text in (whole, headline) if len(text.encode()) <= room), "")
