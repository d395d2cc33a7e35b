"""The page of a comparison: the answer and the findings, then every row."""

from collections.abc import Iterator, Sequence
from typing import Any

from robustcmp.compare.displays.captions import interval_caption, joined, margin_caption
from robustcmp.compare.page import table
from robustcmp.compare.page.details import ROWS_PER_BLOCK, detail_blocks
from robustcmp.compare.page.table import Axes
from robustcmp.compare.report import Report
from robustcmp.findings.finding import Answer, Finding
from robustcmp.model.naming import SIDE_NAMES, device_title
from robustcmp.model.rows import Side
from robustcmp.output.page import cards_of, finding_badge, render_page
from robustcmp.output.page.data import columns, link_keys
from robustcmp.support import units
from robustcmp.support.escaping import plain

_SCRIPTS = ("charts.js", "details.js", "grids.js", "main.js")


def page(report: Report, *, dark: bool = False) -> str:
    ordered = table.most_urgent_first(report.tally)
    kinds, rows = [kind for kind, _ in ordered], [row for _, row in ordered]
    axes = Axes(rows)
    records = table.row_records(report, kinds, rows, axes)
    measurements = table.memory_records(rows, [record["name"] for record in records])
    findings = _findings(report.findings, {id(row): n for n, row in enumerate(rows)}, measurements)
    badges = *table.BADGES.items(), *table.MEMORY_BADGES.items()
    data = {
        "interval": interval_caption(report.settings),
        "statuses": {key: badge.for_script() for key, badge in badges},
        "marks": {name: mark.for_script() for name, mark in table.MARKS.items()},
        "findings": findings,
        "axes": axes.for_script(),
        "rows": columns(records),
        "memory": columns(measurements),
        "opensWithMemory": report.tally.answer is Answer.MORE_MEMORY,
        "rowsPerBlock": ROWS_PER_BLOCK,
        "blocks": detail_blocks(report, rows),
    }
    # The cards count rows, as the headline does, though a row may have several measurements.
    memory_kinds = [kind for _, kind in {(one["row"], one["status"]) for one in measurements}]
    memory_cards = cards_of(table.MEMORY_BADGES, memory_kinds, table.USUAL_MEMORY_KINDS)
    return render_page(
        __name__,
        _SCRIPTS,
        answer=report.answer,
        headline=report.headline,
        tone=report.tally.tone,
        data=data,
        dark=dark,
        report=report,
        findings=[
            {"badge": finding_badge(finding.kind), "explanation": finding.explanation, **record}
            for finding, record in zip(report.findings, findings, strict=True)
        ],
        ref=_side_facts([(row.ref_device, row.ref) for row in rows]),
        cmp=_side_facts([(row.cmp_device, row.cmp) for row in rows]),
        judged_by=_settings(report),
        one_sided=list(_one_sided(report)),
        cards=cards_of(table.BADGES, kinds, table.USUAL_KINDS),
        memory_cards=measurements and memory_cards,
        axes=axes.varying,
    )


def _side_facts(sides: Sequence[tuple[int | None, Side]]) -> str:
    """The devices of one side, and its number of runs."""
    devices = dict.fromkeys(device_title(device, side) for device, side in sides)
    runs = sorted({side.runs for _, side in sides} - {0})
    least = f"{runs[0]:,} to " if len(runs) > 1 else ""
    return joined([", ".join(devices), f"{least}{units.count(runs[-1], 'run')}" if runs else None])


def _settings(report: Report) -> str:
    settings = report.settings
    return joined([
        settings.across and f"across {settings.across}",
        f"{settings.timing} timing" if settings.timing != "gpu" else None,
        margin_caption(settings),
        interval_caption(settings),
        settings.noise_profile and "calibrated noise",
    ])  # fmt: skip


def _findings(
    findings: Sequence[Finding[object]],
    indices: dict[int, int],
    measurements: Sequence[dict[str, Any]],
) -> list[dict[str, Any]]:
    """`indices` gives each row's index in the table, by the row's identity."""
    memory_indices = {(one["row"], one["metric"]): one["key"] for one in measurements}
    keys = link_keys((finding.text,) for finding in findings)
    return [
        {
            "key": key,
            "title": plain(finding.text),
            "view": "memory" if finding.metric else "times",
            "items": [
                memory_indices[index, plain(finding.metric)] if finding.metric else index
                for index in (indices[id(row)] for row in finding.rows)
            ],
        }
        for key, finding in zip(keys, findings, strict=True)
    ]


def _one_sided(report: Report) -> Iterator[str]:
    names = report.names
    for entry in report.unmatched:
        state = f"{names.whole((entry.file, entry.benchmark))} {entry.state}".rstrip()
        yield f"Only on the {SIDE_NAMES[entry.side]} side: {state} ({entry.message})"
