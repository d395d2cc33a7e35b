"""`robustcmp compare`, which is also `nvbench-compare-robust`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from robustcmp.compare.api import compare_request, make_request
from robustcmp.compare.config import read_config
from robustcmp.compare.delivery import (
    add_report_options,
    check_report_outputs,
    deliver_report,
    wants_sketches,
)
from robustcmp.compare.displays.view import View, display_named
from robustcmp.compare.options import (
    add_jobs_option,
    add_judging_options,
    keywords_from,
)
from robustcmp.compare.request import Request
from robustcmp.compare.rules import require_statistical
from robustcmp.findings.rows import NEED_CONFIRMATION
from robustcmp.history.location import Location, PointChoice, as_location
from robustcmp.output.console import new_parser, progress_bar, write_out
from robustcmp.readers.inputs import is_run_folder
from robustcmp.support.files import write_atomically


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Label each state of two NVBench results FAST, SLOW, SAME or AMBG.\n"
        "Record them with --jsonbin, so that their samples are kept.\n\n"
        "exit status: 0 compared, 1 bad input, 2 bad usage, 3 a --fail-on gate tripped",
        f"  {program} main.json pr.json\n"
        f"  {program} main/ pr/ --display explain -b reduce -a N=2^20\n"
        f"  {program} main/ pr/ --margin 5% --fail-on regression\n"
        f"  {program} --ref-runs a1.json a2.json --cmp-runs b1.json b2.json\n"
        f"  {program} perf/ pr/ --machine gpu-7\n"
        f"  {program} run.json --across Impl=simple,cub\n",
    )
    parser.usage = f"{program} [options] REF CMP"
    group = parser.add_argument_group("inputs")
    group.add_argument(
        "inputs",
        nargs="*",
        type=as_location,
        metavar="REF CMP",
        help="two result files or two folders; either side may be a store",
    )
    for side, name in ("ref", "reference"), ("cmp", "compare"):
        group.add_argument(
            f"--{side}-runs",
            nargs="+",
            action="extend",
            type=Path,
            metavar="RUN",
            help=f"repeated runs of the {name} side, in place of {side.upper()}",
        )
    group.add_argument(
        "--across",
        metavar="AXIS=A,B",
        help="compare two values of an axis, or benchmark=A,B, within one result; "
        "several inputs are repeated runs",
    )
    group = parser.add_argument_group("a store as a side")
    for side in "ref", "cmp":
        group.add_argument(
            f"--{side}-point",
            metavar="POINT",
            help="a label, commit or day (default: the nearest recorded ancestor, else the newest)",
        )
    group.add_argument(
        "--machine",
        metavar="NAME",
        help="where the other side ran (default: the host that it names, else any of the store's)",
    )
    add_judging_options(parser)
    add_jobs_option(parser)
    add_report_options(parser)
    group = parser.add_argument_group("looking closer")
    group.add_argument(
        "--dump-config", action="store_true", help="print the effective settings as TOML, and exit"
    )
    group.add_argument(
        "--bulk-debug-python",
        metavar="PATH",
        help="write a script that loads each shown row's samples; `stdout` appends it there",
    )
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    args = parser.parse_intermixed_args(arguments)
    if args.dump_config:
        write_out(read_config(keywords_from(args)).to_toml())
        return 0
    ref, cmp = _sides(parser, args)
    sketches = wants_sketches(args) or args.bulk_debug_python is not None
    request = request_from(args, sketches=sketches)
    for gate in NEED_CONFIRMATION:
        if gate in args.fail_on:
            require_statistical(request.settings, f"--fail-on {gate}")
    script_path = _script_path(parser, args)
    check_report_outputs(parser, args, {"--bulk-debug-python": script_path} if script_path else {})
    with progress_bar("Comparing") as progress:
        choice = PointChoice(args.ref_point, args.cmp_point, args.machine)
        report = compare_request(ref, cmp, request, choice, progress)
    if args.bulk_debug_python is None:
        return deliver_report(report, args)
    from robustcmp.compat.debug_script import bulk_script

    view = View(display_named(args.display), args.threshold_diff, tuple(args.status))
    parts = view.arrange(report.rows)
    script = bulk_script(report.rows, (table for part in parts for table in part.tables))
    if script_path:
        write_atomically(script_path, script)
    status = deliver_report(report, args)
    if not script_path:
        write_out(script)
    return status


def request_from(args: Namespace, *, sketches: bool = False) -> Request:
    return make_request(keywords_from(args))._replace(sketches=sketches)


def _script_path(parser: ArgumentParser, args: Namespace) -> Path | None:
    """The file for `--bulk-debug-python`, checked before any work; None for standard output."""
    if args.bulk_debug_python is None:
        return None
    if args.bulk_debug_python.lower() == "stdout":
        if not args.output and args.format not in (None, "markdown"):
            parser.error(f"--bulk-debug-python stdout would spoil --format {args.format}")
        return None
    path = Path(args.bulk_debug_python)
    if path.suffix.lower() == ".json":  # as when PATH is forgotten, and an input takes its place
        parser.error("--bulk-debug-python needs a file of its own")
    return path


def _sides(parser: ArgumentParser, args: Namespace) -> tuple[list[Location], list[Location]]:
    inputs: list[Location] = list(args.inputs)
    if args.across is not None:
        if args.cmp_runs or not (inputs or args.ref_runs):
            parser.error("--across takes the runs of one side")
        return inputs + (args.ref_runs or []), []
    is_alone = len(inputs) == 1 and not args.ref_runs and not args.cmp_runs
    if is_alone and (args.cmp_point or is_run_folder(Path(args.inputs[0]))):
        return inputs, []
    if len(inputs) != (not args.ref_runs) + (not args.cmp_runs):
        parser.error("give two sides: REF or --ref-runs, and CMP or --cmp-runs")
    return args.ref_runs or inputs[:1], args.cmp_runs or inputs[-1:]
