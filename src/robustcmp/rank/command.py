"""`robustcmp rank`."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from robustcmp.compare.options import (
    add_filter_options,
    add_jobs_option,
    add_rename_options,
    add_setting_options,
    keywords_from,
)
from robustcmp.output.console import BAD_INPUT, new_parser, notice
from robustcmp.output.delivery import add_output_options, check_outputs, deliver
from robustcmp.rank.api import rank_with
from robustcmp.rank.document import document_of
from robustcmp.rank.race import RACE_FOLDER
from robustcmp.rank.ranking import Ranking
from robustcmp.run.command import add_round_options, show_failure, split_passed_on
from robustcmp.support.process import ProgramError


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Put candidates in order of their times, and say which of them may be the best.\n"
        "With --programs or --command, race them: those still in doubt run again.\n"
        "Arguments after -- go to the programs.\n\n"
        "exit status: 0 ranked, 1 bad input, 2 bad usage",
        f"  {program} cuda12/ cuda130/ cuda131/\n"
        f"  {program} run1.json run2.json --across Threads,Items\n"
        f"  {program} pass-*/ --across file --baseline base\n"
        f"  {program} --programs 'build/sum.*' --out race/ --budget 10m\n",
    )
    parser.usage = f"{program} [options] [RESULT ...] [-- PROGRAM_OPTION ...]"
    group = parser.add_argument_group("candidates")
    group.add_argument(
        "results",
        nargs="*",
        type=Path,
        metavar="RESULT",
        help="a file or folder for each candidate; with --across, repeated runs",
    )
    group.add_argument(
        "--across",
        action="append",
        metavar="AXES",
        help="the axes that name the candidates, as Threads,Items; also file, benchmark or device",
    )
    group.add_argument("--baseline", metavar="NAME", help="the candidate to beat")
    group.add_argument(
        "--weight", action="append", metavar="AXIS", help="favour this axis's larger values"
    )
    group = parser.add_argument_group("racing (a command is split into words; no shell reads it)")
    group.add_argument("--command", help="the program to race --across, or what starts --programs")
    group.add_argument(
        "--programs", action="append", metavar="GLOB", help="race each match; repeatable"
    )
    add_round_options(parser, has_sides=False)
    add_rename_options(add_filter_options(parser))
    add_setting_options(parser, ("preset", "margin", "confidence"))
    add_jobs_option(parser)
    add_output_options(parser, has_page=True, plot="the candidates' intervals in order")
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    own, passed_on = split_passed_on(arguments)
    args = parser.parse_intermixed_args(own)
    _check_usage(parser, args, passed_on)
    check_outputs(parser, args)
    options = keywords_from(args) | {"results": args.results or None, "arguments": passed_on}
    try:
        ranking = rank_with(options, partial(notice, "rank"))
    except ProgramError as error:
        show_failure(error)
        return BAD_INPUT
    return deliver(document_of(ranking), args, partial(_plot, ranking, args))


def _check_usage(parser: ArgumentParser, args: Namespace, passed_on: list[str]) -> None:
    if (is_race := bool(args.programs or args.command)) == bool(args.results):
        parser.error("give either results to rank, or --programs or --command to race")
    if not is_race and (args.out or args.budget or args.max_rounds or args.resume or passed_on):
        parser.error("--out, --budget, --max-rounds, --resume and -- are for a race")
    if is_race and not args.out:
        parser.error("a race needs --out")
    if is_race and not args.programs and not args.across:
        parser.error("--command needs --across, or --programs to start")
    for path in filter(None, (args.output, args.html, args.plot_output)):
        if is_race and RACE_FOLDER.reserves(args.out, path):
            parser.error(f"{path} would overwrite the race")


def _plot(ranking: Ranking, args: Namespace) -> None:
    if args.plot:
        from robustcmp.output.plots import Plot, draw_plots  # matplotlib is slow to import.
        from robustcmp.rank.plot import draw_ranking

        chart = Plot.chart("ranking plot", args.plot_output, partial(draw_ranking, ranking))
        draw_plots([chart], dark=args.dark)
