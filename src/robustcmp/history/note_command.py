"""`robustcmp note`."""

from argparse import ArgumentParser

from robustcmp.compare.options import add_filter_options, filters_from
from robustcmp.history.note_api import note
from robustcmp.output.console import new_parser, write_out
from robustcmp.support import units
from robustcmp.support.escaping import plain


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Say something about a point of a store, or accept the changes up to it.\n"
        "To take a note back, delete its file.",
        f'  {program} perf/ 2026-03-14 "driver 580"\n'
        f'  {program} perf/ 6e14a407fa "bounds checks" --accept -b transpose\n',
    )
    parser.add_argument("store", metavar="STORE", help="a folder, or a URI such as s3://team/perf")
    parser.add_argument(
        "point", metavar="POINT", help="a label; or a commit or a day, for its first point"
    )
    parser.add_argument("text", metavar="TEXT", help="reports and charts show it")
    parser.add_argument(
        "--accept",
        action="store_true",
        help="the changes and losses up to this point are the new normal; later ones are not",
    )
    group = add_filter_options(parser, has_timing=False)
    group.add_argument("--machine", metavar="NAME", help="the note is about this machine alone")
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    args = parser.parse_intermixed_args(arguments)
    options = filters_from(args) | {"accept": args.accept, "machine": args.machine}
    done = note(args.store, args.point, args.text, **options)
    point = done.point.label + (f" on {args.machine}" if args.machine else "")
    states = units.count(done.states, "state")
    if not done.is_new:
        line = f"Nothing to do: the store already holds this note on {point}"
    elif args.accept:
        line = f"Accepted the changes of {states} up to {point}"
    else:
        line = f"Added a note on {states} at {point}"
    write_out(plain(f"{line}, in {done.location}") + "\n")
    return 0
