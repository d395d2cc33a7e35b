"""`robustcmp history`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from robustcmp.compare.delivery import add_width, attempt, terminal_width
from robustcmp.compare.options import (
    add_filter_options,
    add_output_path,
    add_rename_options,
    add_setting_options,
    keywords_from,
)
from robustcmp.errors import RobustcmpError
from robustcmp.history import document as layout
from robustcmp.history import export as data
from robustcmp.history.answer import GATES
from robustcmp.history.api import history_of
from robustcmp.history.location import RECORDING_NAME
from robustcmp.history.timeline import Timeline
from robustcmp.output import actions
from robustcmp.output.console import BAD_INPUT, GATE_TRIPPED, new_parser, notice, write_out
from robustcmp.output.overwrites import refuse_overlaps
from robustcmp.support import quantities
from robustcmp.support.files import require_writable, write_whole


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Find when each state's time or memory stepped or drifted.",
        f"  {program} perf/ --html history.html --fail-on regression --recent 7\n"
        f"  {program} nightly/*/\n",
    )
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="STORE_OR_RESULT",
        help="a store that `record` wrote; or result files or folders, the oldest first",
    )
    add_rename_options(add_filter_options(parser))
    add_setting_options(parser, ("preset", "margin", "margin_time", "confidence"))
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format",
        choices=("markdown", "comment", "json"),
        help="comment fits a GitHub comment (default: by the suffix of --output, else markdown)",
    )
    add_output_path(group)
    add_width(group)
    group.add_argument("--html", type=Path, metavar="PATH", help="also write one offline page")
    group.add_argument(
        "--github-summary", action="store_true", help="also append it to $GITHUB_STEP_SUMMARY"
    )
    group.add_argument(
        "--fail-on",
        action="append",
        default=[],
        choices=GATES,
        help="exit with status 3 if there are such series; repeatable",
    )
    group.add_argument(
        "--recent",
        type=quantities.positive_whole,
        metavar="N",
        help="the answer and the gates cover changes in the last N points (default: all)",
    )
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    args = parser.parse_intermixed_args(arguments)
    _check_outputs(parser, args)
    found = history_of(args.sources, keywords_from(args))
    for level, messages in ("warning", found.warnings), ("error", found.errors):
        for message in messages:
            notice(level, message)
    steps = [lambda: _write(found, args), lambda: actions.set_step_outputs(lambda: _outputs(found))]
    if args.github_summary:
        steps.append(lambda: actions.append_summary(lambda room: layout.summary(found, room)))
    if args.html:
        steps.append(lambda: _write_page(found, args.html))
    faults = [fault for fault in map(attempt, steps) if fault]
    failures = {gate: size for gate in args.fail_on if (size := GATES[gate](found))}
    for gate, size in failures.items():
        notice("failed", f"--fail-on {gate}: {size:,} series")
    for fault in sorted(faults, key=lambda fault: isinstance(fault, BrokenPipeError)):
        if not isinstance(fault, RobustcmpError):
            raise fault
        notice("error", str(fault))
    return BAD_INPUT if found.errors or faults else GATE_TRIPPED if failures else 0


def _check_outputs(parser: ArgumentParser, args: Namespace) -> None:
    suffix = args.output.suffix.lower() if args.output and not args.format else None
    if suffix in (".html", ".htm", ".csv", ".parquet"):
        parser.error("--output writes Markdown or JSON; for a page, use --html")
    summary = actions.summary_path() if args.github_summary else None
    given = {"--output": args.output, "--html": args.html, "--github-summary": summary}
    outputs = {flag: path for flag, path in given.items() if path}
    refuse_overlaps(outputs, [*map(Path, args.sources), *filter(None, [args.config])])
    for flag, path in outputs.items():
        if RECORDING_NAME.fullmatch(path.name):
            raise RobustcmpError(f"{path}: {flag} would overwrite a recording")
        require_writable(path)


def _write(found: Timeline, args: Namespace) -> None:
    is_json = args.output and args.output.suffix.lower() == ".json"
    kind = args.format or ("json" if is_json else "markdown")
    if kind == "markdown":
        text = layout.render(found, args.width or (None if args.output else terminal_width()))
    else:
        text = data.to_json(found) if kind == "json" else layout.comment(found)
    if args.output:
        write_whole(args.output, text)
    else:
        write_out(text)


def _write_page(found: Timeline, path: Path) -> None:
    from robustcmp.history.page import history_page  # Most calls do not need it.

    write_whole(path, history_page(found))


def _outputs(found: Timeline) -> str:
    """Numbers only: workflows paste outputs into scripts, where a name could be a command."""
    counts = {gate: count(found) for gate, count in GATES.items()} | {"errors": len(found.errors)}
    return "".join(f"{name}={count}\n" for name, count in counts.items())
