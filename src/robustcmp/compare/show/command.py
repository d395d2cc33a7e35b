"""`robustcmp show`."""

from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby

from robustcmp.compare.options import add_filter_options, filters_from
from robustcmp.compare.pairing.filters import Selection
from robustcmp.compare.show.api import survey
from robustcmp.compare.show.table import ShownState, Survey, to_csv, to_json, to_parquet
from robustcmp.history.location import as_location
from robustcmp.model.naming import device_title
from robustcmp.model.rows import Status
from robustcmp.model.settings import Settings
from robustcmp.output.console import new_parser
from robustcmp.output.delivery import DATA_FORMATS, add_output_options, check_outputs, deliver
from robustcmp.output.document import Block, Document, Medium
from robustcmp.support import units
from robustcmp.support.units import amount


def build_parser(program: str) -> ArgumentParser:
    parser = new_parser(
        program,
        "Describe one result by itself: each state's time with its 99% interval, time per\n"
        "element, throughput, share of peak bandwidth, clock, other metrics, and anything to\n"
        "beware of.",
        f"  {program} run.json\n  {program} results/ -b reduce -a Elements=2^24\n"
        f"  {program} results/ -o results.parquet\n",
    )
    parser.add_argument(
        "runs",
        nargs="+",
        type=as_location,
        metavar="RUN",
        help="a result file, a folder or a store; several are repeated runs",
    )
    group = parser.add_argument_group("a store")
    group.add_argument("--point", help="its level at this label, commit or day (default: newest)")
    group.add_argument("--machine", metavar="NAME", help="take only this machine's points")
    add_filter_options(parser)
    add_output_options(parser, exports=DATA_FORMATS)
    return parser


def run(parser: ArgumentParser, arguments: list[str]) -> int:
    args = parser.parse_intermixed_args(arguments)
    check_outputs(parser, args)
    settings = Settings(timing=args.timing or "gpu")
    selection = Selection.parse(**filters_from(args))
    return deliver(
        _document(survey(args.runs, args.point, args.machine, selection, settings)), args
    )


def _time(shown: ShownState) -> str:
    time, high = shown.time, shown.side.high
    if time is None or high is None:
        return units.duration(time)
    return f"{units.duration(time)} ± {units.percent(high / time - 1)}"


def _per_element(shown: ShownState) -> str:
    elements, time = shown.state.elements, shown.time
    return units.prefixed(time / elements, "s") if time and elements else ""


def _throughput(shown: ShownState) -> str:
    elements, time = shown.state.elements, shown.time
    return units.prefixed(elements / time, "/s") if time and elements else ""


def _bandwidth(shown: ShownState) -> str:
    rate = shown.side.bytes_per_second
    return units.prefixed(rate, "B/s") if rate else ""


def _share_of_peak(shown: ShownState) -> str:
    peak = shown.device and shown.device.number("global_memory_bus_bandwidth")
    rate = shown.side.bytes_per_second
    return units.percent(rate / peak) if rate and peak else ""


_COLUMNS: dict[str, Callable[[ShownState], str]] = {
    "Time": _time,
    "Per Element": _per_element,
    "Throughput": _throughput,
    "Bandwidth": _bandwidth,
    "Of Peak": _share_of_peak,
    "Clock": lambda shown: units.megahertz(shown.side.clock) if shown.side.clock else "",
    "Samples": lambda shown: str(shown.side.samples or ""),
}


def _document(found: Survey) -> Document:
    states = found.states
    benchmarks = len({(shown.file, shown.state.benchmark) for shown in states})
    size = units.count(len(states), "state")
    return Document(
        name="results",
        headline=f"{size} in {units.count(benchmarks, 'benchmark')}",
        tone=Status.SAME,
        blocks=partial(_blocks, found),
        warnings=found.warnings,
        errors=found.errors,
        has_fixed_layout=True,
        exports={
            "json": partial(to_json, found),
            "csv": partial(to_csv, states),
            "parquet": partial(to_parquet, found),
        },
    )


def _blocks(found: Survey, medium: Medium) -> Iterator[Block | str]:
    if found.level:
        yield medium.paragraph(f"The level of {found.level}.")
    states = found.states
    name_files = len({shown.file for shown in states}) > 1
    for (file, benchmark), members in groupby(states, lambda r: (r.file, r.state.benchmark)):
        yield medium.heading(benchmark)
        if name_files:
            yield medium.paragraph(f"File: {file}")
        for (device, axes), group in groupby(members, _table_key):
            yield medium.heading(device, 2)
            yield Block.of_table(_table(axes, list(group), medium), "state")


def _table_key(shown: ShownState) -> tuple[str, list[str]]:
    device = device_title(shown.state.device, shown.side)
    return device, [axis.name for axis in shown.state.axes]


def _table(axes: Sequence[str], states: Sequence[ShownState], medium: Medium) -> str:
    escape = medium.escape
    metrics = [{one.name: amount(one.value, one.unit) for one in r.state.metrics} for r in states]
    columns = [
        *((header, "right", list(map(cell, states))) for header, cell in _COLUMNS.items()),
        *(
            (escape(name), "right", [own.get(name, "") for own in metrics])
            for name in dict.fromkeys(name for own in metrics for name in own)
        ),
        ("Notes", "left", [escape("; ".join(shown.notes)) for shown in states]),
    ]
    headers, aligns, filled = zip(*(column for column in columns if any(column[2])), strict=True)
    labels = [[escape(axis.label) for axis in shown.state.axes] for shown in states]
    return medium.table(
        [*map(escape, axes), *headers],
        [*["center"] * len(axes), *aligns],
        [[*own, *cells] for own, *cells in zip(labels, *filled, strict=True)],
    )
