"""The page of a comparison: the answer and the findings, then every row."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from robustcmp.compare.displays.captions import interval_caption
from robustcmp.compare.page import memory, table
from robustcmp.compare.page.axes import Axes
from robustcmp.compare.page.compared import what_was_compared
from robustcmp.compare.page.details import ROWS_PER_BLOCK, detail_blocks
from robustcmp.compare.report import Report
from robustcmp.findings.finding import Answer, Finding, Kind
from robustcmp.model.naming import SIDE_NAMES
from robustcmp.model.rows import Status
from robustcmp.output.page import markup
from robustcmp.output.page.document import document
from robustcmp.output.page.packing import columns, link_keys
from robustcmp.support import units
from robustcmp.support.escaping import plain

_SCRIPTS = ("charts.js", "details.js", "grids.js", "main.js")
_MOST_OPEN_FINDINGS = 6
_OWN_SYMBOLS = {"broken": "✕", "accepted": "▲"}
_FINDING_KINDS = {kind: markup.Kind("", kind.tone, kind, _OWN_SYMBOLS.get(kind)) for kind in Kind}


def page(report: Report, *, dark: bool = False) -> str:
    rows = table.most_urgent_first(report)
    axes = Axes(rows)
    records = table.row_records(report, rows, axes)
    measurements = memory.measurements_of(rows, [record["name"] for record in records])
    findings = _findings(report.findings, {id(row): n for n, row in enumerate(rows)}, measurements)
    data = {
        "interval": interval_caption(report.settings),
        "statuses": {key: kind.for_script() for key, kind in (table.KINDS | memory.KINDS).items()},
        "marks": {name: mark.for_script() for name, mark in table.MARKS.items()},
        "findings": findings,
        "axes": axes.for_script(),
        "rows": columns(records),
        "memory": columns(memory.memory_records(measurements)),
        "opensWithMemory": report.tally.answer is Answer.MORE_MEMORY,
        "rowsPerBlock": ROWS_PER_BLOCK,
        "blocks": detail_blocks(report, rows),
    }
    links = [
        (_FINDING_KINDS[finding.kind], markup.finding_link(one["key"], finding.text, one["view"]))
        for finding, one in zip(report.findings, findings, strict=True)
    ]
    counts = Counter(row.status.name for row in rows)
    counts.update(measurement.kind for measurement in measurements)
    parts = {
        "findings": markup.findings_list(links, _MOST_OPEN_FINDINGS),
        "compared": what_was_compared(report),
        "notices": "".join(_notices(report)),
        "filters": markup.filter_cards(table.KINDS, counts, "times grids"),
        "memory_filters": markup.filter_cards(memory.kinds_for(counts), counts, "memory"),
        "memory_tab": '<a data-view="memory">Memory</a>' if measurements else "",
        "axes": markup.options((name, name) for name in axes.varying),
        "axis_orders": markup.options(
            (f"{sign}axis:{name}", f"{name} {arrow}")
            for name in axes.varying
            for sign, arrow in (("", "↑"), ("-", "↓"))
        ),
    }
    return document(
        __name__,
        _SCRIPTS,
        headline=report.headline,
        tone=report.tally.tone,
        parts=parts,
        data=data,
        dark=dark,
    )


def _findings(
    findings: Sequence[Finding[object]],
    places: dict[int, int],
    measurements: Sequence[memory.Measurement],
) -> list[dict[str, Any]]:
    """`places` gives each row's place in the table, by the row's identity."""
    memory_places = {(one.place, one.name): n for n, one in enumerate(measurements)}
    keys = link_keys((finding.text,) for finding in findings)
    return [
        {
            "key": key,
            "title": plain(finding.text),
            "view": "memory" if finding.metric else "times",
            "items": [
                memory_places[place, finding.metric] if finding.metric else place
                for place in (places[id(row)] for row in finding.rows)
            ],
        }
        for key, finding in zip(keys, findings, strict=True)
    ]


def _notices(report: Report) -> Iterator[str]:
    errors, warnings, one_sided = report.errors, report.warnings, list(_one_sided(report))
    yield markup.notice(Status.SLOW, f"{units.count(len(errors), 'file')} not compared", errors)
    yield markup.notice(Status.UNKNOWN, units.count(len(warnings), "warning"), warnings)
    title = f"{units.count(len(one_sided), 'state')} on one side only"
    yield markup.notice(Status.AMBG, title, one_sided)


def _one_sided(report: Report) -> Iterator[str]:
    names = report.names
    for entry in report.unmatched:
        state = f"{names.whole((entry.file, entry.benchmark))} {entry.state}".rstrip()
        yield f"Only on the {SIDE_NAMES[entry.side]} side: {state} ({entry.message})"
