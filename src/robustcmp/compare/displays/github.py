"""The step summary and the comment: the answer first, then the rows that a reviewer needs most."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum, auto
from itertools import islice
from urllib.parse import quote

from robustcmp._version import __version__
from robustcmp.compare.displays.captions import (
    interval_caption,
    joined,
    margin_caption,
)
from robustcmp.compare.displays.cells import EMOJI
from robustcmp.compare.displays.findings import MOST_FINDINGS, finding_item
from robustcmp.compare.displays.github_tables import (
    CELL_LIMIT,
    Table,
    memory_table,
    name_columns,
    one_sided_table,
    prose,
    row_table,
)
from robustcmp.compare.displays.layout import has_several_files
from robustcmp.compare.displays.registry import DEFAULT_DISPLAY, DISPLAYS
from robustcmp.compare.displays.view import View
from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.findings.finding import Kind
from robustcmp.findings.rows import MemoryChange, memory_of, urgency
from robustcmp.model.naming import devices_of
from robustcmp.model.rows import Row
from robustcmp.output.fitting import COMMENT_LIMIT, Section, fit, size_of
from robustcmp.support import units
from robustcmp.support.escaping import plain, shorten, unlinked

_OPEN_ROWS = 15  # of each kind; more would bury what follows
_OPEN_WARNINGS = 5


class _Rank(IntEnum):
    """What is kept first when space runs out. A warning can void every row, so it outlasts them."""

    FINDINGS = auto()
    WARNINGS = auto()
    ERRORS = auto()
    MORE_WARNINGS = auto()
    HARM = auto()
    MORE_HARM = auto()
    IMPROVEMENTS = auto()
    REST = auto()  # in the order shown


def comment(report: Report, view: View) -> str:
    """Its first line is a marker, which differs between labels."""
    label = quote(shorten(plain(report.label or ""), CELL_LIMIT))
    marker = f"<!-- robustcmp-report{':' if label else ''}{label} -->\n"
    return marker + summary(report, view, COMMENT_LIMIT - size_of(marker))


def summary(report: Report, view: View, limit: int) -> str:
    """At most `limit` bytes; nothing, if not even the answer fits."""
    if view.display.has_legacy_verdicts:  # sections go by status, which those would contradict
        view = view._replace(display=DEFAULT_DISPLAY)
    title = f"## {prose(report.label)}\n\n" if report.label else ""
    answer = f"{title}{EMOJI[report.tally.tone]} **{prose(report.headline, 1000)}**\n\n"
    footer = f"{note}\n\n" if (note := view.hidden_note(report.rows)) else ""
    if text := fit(answer, list(_sections(report, view)), footer + _footer(report), limit):
        return text
    answer += f"Left out to fit GitHub's size limit: {units.count(len(report.rows), 'row')}.\n"
    return answer if size_of(answer) <= limit else ""


def _footer(report: Report) -> str:
    settings = report.settings
    facts = [f"robustcmp {__version__}", f"{settings.rule} rule", f"{settings.timing} timing"]
    if margin := margin_caption(settings):
        facts += [margin, interval_caption(settings)]
    if settings.across:
        facts.append(f"across {settings.across}")
    if len(devices := {devices_of(row) for row in report.rows}) == 1:
        facts += devices
    return f"<sub>{prose(joined(facts))}</sub>\n"


def _sections(report: Report, view: View) -> Iterator[Section]:
    """In the order shown."""
    tally, names, rule = report.tally, name_columns(report), rule_of(report.settings)

    def rows(title: str, noun: str, chosen: Iterable[Row], columns: View = view) -> Section:
        shown = sorted(filter(view.shows, chosen), key=urgency)
        return _section(title, noun, len(shown), row_table(shown, names, columns, rule))

    def memory(title: str, noun: str, changes: Sequence[MemoryChange]) -> Section:
        return _section(title, noun, len(changes), memory_table(changes, names))

    items = (f"- {unlinked(finding_item(finding))}\n" for finding in report.findings)
    findings = _section("", "finding", len(report.findings), ("", items))
    yield from _split(findings, MOST_FINDINGS, _Rank.FINDINGS, _Rank.MORE_HARM)
    warnings = _list("Warnings", "warning", report.warnings)
    yield from _split(warnings, _OPEN_WARNINGS, _Rank.WARNINGS, _Rank.MORE_WARNINGS)
    for harm in (
        rows("Broken", "broken row", tally.members(Kind.BROKEN)),
        rows("Regressions", "regression", tally.members(Kind.SLOWER)),
        memory("Memory growth", "memory increase", memory_of(tally, Kind.MEMORY)),
        rows("No longer timed", "untimed row", tally.members(Kind.UNTIMED)),
    ):
        yield from _split(harm, _OPEN_ROWS, _Rank.HARM, _Rank.MORE_HARM)
    errors = _list("Not compared", "error", report.errors)
    yield from _split(errors, _OPEN_ROWS, _Rank.ERRORS, _Rank.MORE_HARM)
    gains = rows("Improvements", "improvement", tally.members(Kind.FASTER))
    yield from _split(gains, _OPEN_ROWS, _Rank.IMPROVEMENTS, _Rank.REST)

    yield rows(
        "Unconfirmed",
        "unconfirmed row",
        tally.members(Kind.UNCONFIRMED_SLOWER, Kind.UNCONFIRMED_FASTER),
    )
    accepted = tally.members(Kind.ACCEPTED, Kind.ACCEPTED_UNCONFIRMED)
    yield rows("Accepted", "accepted row", accepted)
    yield rows("Undecided", "undecided row", tally.members(Kind.AMBIGUOUS))
    one_sided = one_sided_table(report.unmatched, has_several_files(report))
    yield _section("On one side only", "one-sided state", len(report.unmatched), one_sided)
    others = memory_of(tally, Kind.ACCEPTED_MEMORY, Kind.AMBIGUOUS_MEMORY, Kind.LESS_MEMORY)
    yield memory("Other changes in memory", "memory change", others)
    yield rows(
        "Not timed",
        "untimed row",
        [*tally.members(Kind.NEVER_TIMED), *tally.members(Kind.MEMORY_ONLY)],
    )
    yield rows("Unchanged", "unchanged row", tally.members(Kind.SAME))
    for other in (other for other in DISPLAYS.values() if other is not view.display):
        how = (
            "as the legacy rule judges them"
            if other.has_legacy_verdicts
            else f"in the {other.name} display"
        )
        yield rows(f"All rows {how}", f"{other.name}-display row", report.rows, View(other))


def _section(title: str, noun: str, size: int, table: Table) -> Section:
    header, lines = table
    return Section(title=title, noun=noun, size=size, header=header, lines=lines, rank=_Rank.REST)


def _list(title: str, noun: str, messages: Sequence[str]) -> Section:
    # The fixed first word keeps a message from opening a block of its own, such as a quote.
    lines = (f"- {noun.capitalize()}: {prose(message, 1000)}\n" for message in messages)
    return _section(title, noun, len(messages), ("", lines))


def _split(whole: Section, most: int, rank: _Rank, later: _Rank) -> Iterator[Section]:
    """The first lines open, and the rest collapsed."""
    lines, size = iter(whole.lines), min(whole.size, most)
    yield replace(whole, rank=rank, size=size, lines=list(islice(lines, size)), collapsed=False)
    title = f"More {whole.noun}s"
    yield replace(whole, title=title, rank=later, size=whole.size - size, lines=lines)
