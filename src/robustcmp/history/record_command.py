"""`robustcmp record`."""

from argparse import ArgumentParser
from pathlib import Path

from robustcmp.history.record_api import record
from robustcmp.output.console import BAD_INPUT, new_parser, notice, write_out
from robustcmp.support import units
from robustcmp.support.escaping import plain


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Add results to a store, as one point of its history. Several recordings with one label\n"
        "and machine are shards or repeated runs of that point.",
        f"  {program} results/ --store perf/ --machine gpu-7\n"
        f"  {program} old/ --store s3://team/perf --commit v2.4 --date 2026-03-14\n",
    )
    parser.add_argument(
        "results", nargs="+", type=Path, metavar="RESULT", help="files, folders or tables"
    )
    parser.add_argument("--store", required=True, help="a folder, or a URI such as s3://team/perf")
    for flag, metavar, text in (
        ("--label", "TEXT", "the point's name (default: the day and the commit)"),
        ("--commit", "REVISION", "default: the one that the results name, else the checkout's"),
        (
            "--date",
            "DATE",
            "it orders the points; ISO 8601, UTC without a zone "
            "(default: the one that the results name, else now)",
        ),
        ("--machine", "NAME", "default: the host that the results name, if any"),
    ):
        parser.add_argument(flag, metavar=metavar, help=text)
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    done = record(**vars(parser.parse_intermixed_args(arguments)))
    for level, messages in ("warning", done.warnings), ("error", done.errors):
        for message in messages:
            notice(level, message)
    point = done.point.label + (f" on {done.point.machine}" if done.point.machine else "")
    if len(done.points) > 1:
        point = f"{len(done.points):,} points, the newest {point},"
    verb = "Recorded" if done.is_new else "Nothing to do: the store already holds these"
    write_out(
        plain(f"{verb} {units.count(done.states, 'state')} as {point} in {done.location}") + "\n"
    )
    return BAD_INPUT if done.errors else 0
