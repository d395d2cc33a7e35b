"""The output options that commands share, and the delivery of a document as they say."""

import os
import shutil
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ArgumentGroup
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.output import github
from robustcmp.output.console import (
    BAD_INPUT,
    GATE_TRIPPED,
    notice,
    tell_problems,
    wants_color,
    write_out,
)
from robustcmp.output.document import Document, Medium
from robustcmp.output.overwrites import refuse_overlaps
from robustcmp.support.escaping import plain
from robustcmp.support.execution import collector_paused
from robustcmp.support.files import require_writable, write_atomically

DATA_FORMATS = ("json", "csv", "parquet")
_NARROWEST = 80
_FILE_OPTIONS = {"output": "--output", "html": "--html", "plot_output": "--plot-output"}


def add_output_options(
    parser: ArgumentParser,
    *,
    exports: Sequence[str] = ("json",),
    has_page: bool = False,
    plot: str | None = None,
    gates: Collection[str] = (),
) -> _ArgumentGroup:
    """The keywords say what the command offers, and `plot` what its chart shows.

    The command's own output options may join the group that is returned.
    """
    parser.set_defaults(
        exports=exports, has_page=has_page, fail_on=[], html=None, plot=False, plot_output=None
    )
    group = parser.add_argument_group("output")
    group.add_argument(
        "-o",
        "--output",
        type=lambda name: None if name == "-" else Path(name),
        metavar="PATH",
        help="write there, not to standard output",
    )
    group.add_argument(
        "--format",
        choices=("markdown", "comment", *exports),
        help="comment fits a GitHub comment (default: by the suffix of --output, else markdown)",
    )
    if has_page:
        group.add_argument(
            "--html", type=Path, metavar="PATH", help="also write one page that needs no network"
        )
    group.add_argument(
        "--github-summary", action="store_true", help="also append it to $GITHUB_STEP_SUMMARY"
    )
    group.add_argument(
        "--label", type=plain, metavar="TEXT", help="a name for this output: its title on GitHub"
    )
    group.add_argument(
        "--width",
        type=_width,
        metavar="COLUMNS",
        help="fit the text to this width (default: the terminal's; none in a pipe or file)",
    )
    group.add_argument("--no-color", action="store_true", help="emoji instead of colour")
    if plot:
        group.add_argument("--plot", action="store_true", help=f"chart {plot}")
        group.add_argument(
            "--plot-output",
            type=Path,
            metavar="PATH",
            help="save that chart (default: a window, or nvbench_compare.png with no display)",
        )
    if has_page or plot:
        group.add_argument("--dark", action="store_true", help="dark plots; the page starts dark")
    if gates:
        group.add_argument(
            "--fail-on",
            action="append",
            choices=gates,
            help="exit with status 3 if there is any such result; repeatable. "
            "Start with regression",
        )
    return group


def _width(text: str) -> int:
    if not text.isdecimal() or int(text) < _NARROWEST:
        raise ArgumentTypeError(f"{text!r} is not a number of columns from {_NARROWEST} up")
    return int(text)


def output_files(args: Namespace) -> dict[str, Path]:
    """The files that the options name, by option."""
    files = {flag: path for name, flag in _FILE_OPTIONS.items() if (path := getattr(args, name))}
    return files | ({"--github-summary": github.summary_path()} if args.github_summary else {})


def check_outputs(
    parser: ArgumentParser,
    args: Namespace,
    *,
    inputs: Iterable[Path] = (),
    outputs: Mapping[str, Path] | None = None,
) -> None:
    """Refuse an output that cannot be written, before any work is done.

    Every other `Path` among the arguments counts as an input. The keywords add to both kinds.
    """
    if args.format == "parquet" and not args.output:
        parser.error("--format parquet needs --output")
    if _format(args) == "markdown" and not args.format and (suffix := _suffix(args)):
        if suffix in ("html", "htm") and args.has_page:
            parser.error("--output would write Markdown there; for a page, use --html")
        if suffix in ("html", "htm", *DATA_FORMATS):
            parser.error(f"--output would write Markdown there: this command writes no .{suffix}")
    # This happens when PATH is forgotten, and the first input takes its place.
    if args.html and args.html.suffix.lower() == ".json":
        parser.error(f"--html would write a page over {args.html}")
    if args.plot_output and not args.plot:
        parser.error("--plot-output needs --plot")
    if args.plot:
        import_matplotlib()
        from robustcmp.output.plots import check_chart

        check_chart(args.plot_output)
    files = output_files(args) | dict(outputs or {})
    refuse_overlaps(files, [*_input_paths(args), *inputs])
    for path in files.values():
        require_writable(path)


def import_matplotlib() -> None:
    """A plain import fails if MPLBACKEND names a missing backend, as in a notebook's shell."""
    backend = os.environ.pop("MPLBACKEND", None)
    import matplotlib

    if backend:
        with suppress(ValueError):
            matplotlib.rcParams["backend"] = backend


def _input_paths(args: Namespace) -> list[Path]:
    given = (value for name, value in vars(args).items() if name not in _FILE_OPTIONS)
    lists = (value if isinstance(value, list) else [value] for value in given)
    return [item for items in lists for item in items if isinstance(item, Path)]


def deliver(document: Document, args: Namespace, *more_outputs: Callable[[], None]) -> int:
    """Write every output, and only then let errors and gates set the exit status."""
    refuse_overlaps(output_files(args), _input_paths(args))  # The command may have made inputs.
    if args.label:
        document = document._replace(label=args.label)
    failed = {gate: count for gate in args.fail_on if (count := document.counts[gate])}
    steps = [
        lambda: tell_problems(document.warnings, document.errors),
        lambda: _write(document, args),
    ]
    if args.github_summary:
        steps.append(lambda: github.append_summary(document))
    steps += [lambda: github.set_step_outputs(document), lambda: github.annotate(document, failed)]
    if args.html and (page := document.page):
        steps.append(lambda: write_atomically(args.html, page(args.dark)))
    faults = [fault for fault in map(_attempt, [*steps, *more_outputs]) if fault]
    tell_problems((), [str(fault) for fault in faults if isinstance(fault, RobustcmpError)])
    for gate, count in failed.items():
        notice("failed", f"--fail-on {gate}: {document.count_in_words(count)}")
    for fault in faults:
        if isinstance(fault, BrokenPipeError):
            raise fault
    return BAD_INPUT if document.errors or faults else GATE_TRIPPED if failed else 0


def _attempt(step: Callable[[], None]) -> Exception | None:
    """An output that fails, or whose reader has left, stops no other."""
    try:
        step()
    except (RobustcmpError, BrokenPipeError) as fault:
        return fault
    return None


def _suffix(args: Namespace) -> str:
    return args.output.suffix[1:].lower() if args.output else ""


def _format(args: Namespace) -> str:
    return str(args.format or (_suffix(args) if _suffix(args) in args.exports else "markdown"))


@collector_paused()
def _write(document: Document, args: Namespace) -> None:
    if (name := _format(args)) == "markdown":
        content: Iterable[str] | bytes = _markdown(document, args)
    else:
        content = github.comment(document) if name == "comment" else document.exports[name]()
    if isinstance(content, bytes):
        write_atomically(args.output, content)
    elif args.output:
        write_atomically(args.output, content if isinstance(content, str) else "".join(content))
    else:
        write_out(content)


def _markdown(document: Document, args: Namespace) -> Iterable[str]:
    color = not args.output and wants_color(args.no_color)
    if screen := None if args.output or document.has_fixed_layout else _screen():
        width = args.width or max(screen.columns, _NARROWEST)
        return document.render(Medium(width, color), screen.lines)
    return document.render(Medium(args.width, color))


def _screen() -> os.terminal_size | None:
    return shutil.get_terminal_size() if sys.stdout and sys.stdout.isatty() else None
