"""A report as a document."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

from robustcmp.compare.displays.captions import interval_caption, margin_caption
from robustcmp.compare.displays.github import annotations, github_blocks
from robustcmp.compare.displays.layout import text_blocks
from robustcmp.compare.displays.view import View, display_named
from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.errors import RobustcmpError
from robustcmp.findings.finding import Answer
from robustcmp.findings.rows import COMPARISON_GATES, NEED_CONFIRMATION
from robustcmp.model.naming import devices_of
from robustcmp.model.rows import Status
from robustcmp.output.console import notice
from robustcmp.output.document import Block, Document, Medium
from robustcmp.support import units


def document_of(report: Report, view: View) -> Document:
    def blocks(medium: Medium) -> Iterable[Block | str]:
        yield from map(medium.paragraph, report.store_points)
        yield from (github_blocks if medium.on_github else text_blocks)(report, view, medium)

    return Document(
        name="report",
        headline=report.headline,
        tone=report.tally.tone,
        blocks=blocks,
        findings=report.findings,
        warnings=report.warnings,
        errors=report.errors,
        label=report.label,
        facts=_facts(report),
        has_fixed_layout=not rule_of(report.settings).is_statistical,
        is_all_clear=report.tally.answer is Answer.NO_CHANGE and not view.statuses,
        exports={
            "json": report.to_json,
            "csv": partial(_csv, report),
            "parquet": partial(_parquet, report),
        },
        page=partial(_page, report),
        counts=_counts(report),
        annotations=partial(annotations, report),
    )


def render(report: Report, display: str, *, color: bool, threshold: float) -> Iterator[str]:
    if not 0 <= threshold < math.inf:
        raise RobustcmpError(f"the threshold must be finite and not negative, not {threshold}")
    return document_of(report, View(display_named(display), threshold)).render(Medium(color=color))


def _facts(report: Report) -> list[str]:
    settings = report.settings
    facts = [f"{settings.rule} rule", f"{settings.timing} timing"]
    if margin := margin_caption(settings):
        facts += [margin, interval_caption(settings)]
    if settings.across:
        facts.append(f"across {settings.across}")
    if len(devices := {devices_of(row) for row in report.rows}) == 1:
        facts += devices
    return facts


def _counts(report: Report) -> dict[str, int]:
    counts = report.tally.gate_counts(COMPARISON_GATES)
    if not rule_of(report.settings).is_statistical:
        counts = {gate: count for gate, count in counts.items() if gate not in NEED_CONFIRMATION}
    return counts | {"same": report.counts[Status.SAME]}


# Most comparisons need none of these three, so each imports its library only when called.


def _csv(report: Report) -> str:
    from robustcmp.compare.stored.table import to_csv

    if report.unmatched:
        states = units.count(len(report.unmatched), "state")
        notice("warning", f"CSV leaves out {states} on one side only; JSON and Parquet keep them")
    return to_csv(report)


def _parquet(report: Report) -> bytes:
    from robustcmp.compare.stored.parquet import to_parquet

    return to_parquet(report)


def _page(report: Report, dark: bool) -> str:
    from robustcmp.compare.page import page

    return page(report, dark=dark)
