"""The options that say where a report goes, and its delivery there."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ArgumentGroup
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from robustcmp.compare.displays.layout import render_view
from robustcmp.compare.displays.metrics import require_metrics
from robustcmp.compare.displays.registry import DEFAULT_DISPLAY, DISPLAYS
from robustcmp.compare.displays.view import View
from robustcmp.compare.options import add_output_path
from robustcmp.compare.pictures import add_picture_options, check_pictures, draw_pictures
from robustcmp.compare.pictures import wants_sketches as wants_sketches
from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.errors import RobustcmpError
from robustcmp.findings.rows import COMPARISON_GATES, judged_among
from robustcmp.model.rows import Status
from robustcmp.output import actions
from robustcmp.output.console import BAD_INPUT, GATE_TRIPPED, notice, wants_color, write_out
from robustcmp.support import quantities, units
from robustcmp.support.escaping import plain
from robustcmp.support.files import require_writable, write_whole

_DATA_FORMATS = ("json", "csv", "parquet")
_NARROWEST = 80
_FILE_OPTIONS = {"output": "--output", "html": "--html", "plot_output": "--plot-output"}


def add_output_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--display",
        choices=DISPLAYS,
        default=DEFAULT_DISPLAY.name,
        help="the table (default: %(default)s)",
    )
    group.add_argument(
        "--threshold-diff",
        type=quantities.percent,
        default=0.0,
        metavar="PERCENT",
        help="hide rows that changed by less; counts and gates stay",
    )
    group.add_argument(
        "--status",
        action="extend",
        type=_statuses,
        default=[],
        metavar="LIST",
        help="show only rows with these statuses, such as SLOW,AMBG; counts and gates stay",
    )
    group.add_argument(
        "--metric",
        action="append",
        default=[],
        metavar="NAME",
        help="show this summary or counter beside the time; repeatable",
    )
    add_width(group)
    group.add_argument("--no-color", action="store_true", help="emoji instead of colour")
    group.add_argument(
        "--format",
        choices=("markdown", "comment", *_DATA_FORMATS),
        help="comment fits a GitHub comment (default: by the suffix of --output, else markdown)",
    )
    add_output_path(group)
    group.add_argument(
        "--github-summary",
        action="store_true",
        help="also append the answer and its rows to $GITHUB_STEP_SUMMARY",
    )
    group.add_argument(
        "--label",
        type=plain,
        metavar="TEXT",
        help="a name for this comparison, such as a date: a column in data, a title on GitHub",
    )
    group.add_argument(
        "--fail-on",
        action="append",
        default=[],
        choices=COMPARISON_GATES,
        help="exit with status 3 if there are such rows; repeatable. Start with regression",
    )
    add_picture_options(parser)


def add_width(group: _ArgumentGroup) -> None:
    group.add_argument(
        "--width",
        type=_width,
        metavar="COLUMNS",
        help="fit the report to this width (default: the terminal's; none in a pipe or file)",
    )


def check_outputs(parser: ArgumentParser, args: Namespace) -> None:
    """Refuse an output that cannot be written, before any work is done."""
    if args.format == "parquet" and not args.output:
        parser.error("--format parquet needs --output")
    if not args.format and args.output and args.output.suffix.lower() in (".html", ".htm"):
        parser.error("--output would write Markdown there; for a page, use --html")
    check_pictures(parser, args)
    for path in _distinct_outputs(args):
        require_writable(path)


def _distinct_outputs(args: Namespace) -> list[Path]:
    """The files to be written. Raises if one is an input, or two are the same."""
    outputs = {flag: path for name, flag in _FILE_OPTIONS.items() if (path := getattr(args, name))}
    if (script := getattr(args, "bulk_debug_python", None)) and script.lower() != "stdout":
        outputs["--bulk-debug-python"] = Path(script)
    if args.github_summary:
        outputs["--github-summary"] = actions.summary_path()
    if outputs:
        from robustcmp.output.overwrites import refuse_overlaps

        refuse_overlaps(outputs, _inputs(args))
    return list(outputs.values())


def _inputs(args: Namespace) -> list[Path]:
    """Every other path among the arguments, whichever command they are for."""
    given = (value for name, value in vars(args).items() if name not in _FILE_OPTIONS)
    lists = (value if isinstance(value, list) else [value] for value in given)
    return [item for items in lists for item in items if isinstance(item, Path)]


def deliver(report: Report, args: Namespace) -> int:
    """Write every output, and only then let errors and gates set the exit status."""
    _distinct_outputs(args)  # once more, as `run` has made its results since
    if args.label:
        report = replace(report, label=args.label)
    failures = report.tripped(args.fail_on)
    view = _view(args)
    require_metrics(report.rows, view.metrics)
    steps = [lambda: _tell_problems(report), lambda: _write_report(report, args)]
    if args.github_summary:
        steps.append(lambda: actions.append_summary(lambda room: _summary(report, view, room)))
    steps += [
        lambda: actions.set_step_outputs(lambda: _step_outputs(report)),
        lambda: actions.annotate(report, failures),
        lambda: draw_pictures(report, args),  # last, as a window waits
    ]
    faults = [fault for fault in map(attempt, steps) if fault]
    for fault in faults:
        if isinstance(fault, RobustcmpError):
            notice("error", str(fault))
    for gate, rows in failures.items():
        notice("failed", f"--fail-on {gate}: {units.count(rows, 'row')}")
    for fault in faults:
        if isinstance(fault, BrokenPipeError):
            raise fault
    if report.errors or faults:
        return BAD_INPUT
    if failures:
        return GATE_TRIPPED
    # NVBench's tool exits with 0 here, and its rule is chosen to get its behaviour.
    if not judged_among(report.rows, report.tally) and rule_of(report.settings).is_statistical:
        notice("error", "nothing could be judged: no state has comparable times on both sides")
        return BAD_INPUT
    return 0


def attempt(step: Callable[[], None]) -> Exception | None:
    """An output that fails, or whose reader has left, stops no other."""
    try:
        step()
    except (RobustcmpError, BrokenPipeError) as fault:
        return fault
    return None


def _view(args: Namespace, color: bool = False) -> View:
    statuses, metrics = (tuple(dict.fromkeys(given)) for given in (args.status, args.metric))
    return View(DISPLAYS[args.display], args.threshold_diff, statuses, metrics, color)


def _summary(report: Report, view: View, room: int) -> str:
    from robustcmp.compare.displays.github import summary

    return summary(report, view, room)


def _step_outputs(report: Report) -> str:
    from robustcmp.compare.displays.annotations import step_outputs

    return step_outputs(report)


def _tell_problems(report: Report) -> None:
    for warning in report.warnings:
        notice("warning", warning)
    for error in report.errors:
        notice("error", error)


def _write_report(report: Report, args: Namespace) -> None:
    suffix = args.output.suffix[1:].lower() if args.output else None
    kind = args.format or (suffix if suffix in _DATA_FORMATS else "markdown")
    if kind == "parquet":
        from robustcmp.compare.stored.parquet import to_parquet

        write_whole(args.output, to_parquet(report))
    elif args.output:
        write_whole(args.output, "".join(_text(report, kind, args)))
    else:
        write_out(_text(report, kind, args))
    if kind == "csv" and report.unmatched:
        states = units.count(len(report.unmatched), "state")
        notice("warning", f"CSV leaves out {states} on one side only; JSON and Parquet keep them")


def _text(report: Report, kind: str, args: Namespace) -> Iterable[str]:
    if kind == "json":
        from robustcmp.compare.stored.report import to_json

        return [to_json(report)]
    if kind == "csv":
        from robustcmp.compare.stored.table import to_csv

        return [to_csv(report)]
    if kind == "comment":
        from robustcmp.compare.displays.github import comment

        return [comment(report, _view(args))]
    view = _view(args, color=not args.output and wants_color(args.no_color))
    # Under NVBench's rule the layout stays that of its tool, unless a width is asked for.
    screen = None if args.output or not rule_of(report.settings).is_statistical else _screen()
    if width := args.width or (terminal_width() if screen else None):
        from robustcmp.compare.displays.terminal import render_fitted

        return render_fitted(report, view, width, screen.lines if screen else None)
    return render_view(report, view)


def terminal_width() -> int | None:
    """The columns to fill, or None if standard output is no terminal."""
    return max(screen.columns, _NARROWEST) if (screen := _screen()) else None


def _screen() -> os.terminal_size | None:
    if sys.stdout is None or not sys.stdout.isatty():
        return None
    from shutil import get_terminal_size

    return get_terminal_size()


def _statuses(text: str) -> list[Status]:
    known = {name: status for status in Status for name in (status.name, status.value)}
    names = text.replace(",", " ").upper().split()
    if not names or not known.keys() >= set(names):
        raise ArgumentTypeError(f"{text!r} is not a list of {', '.join(Status.__members__)}")
    return [known[name] for name in names]


def _width(text: str) -> int:
    if not text.isdecimal() or int(text) < _NARROWEST:
        raise ArgumentTypeError(f"{text!r} is not a number of columns from {_NARROWEST} up")
    return int(text)
