"""The step summary and the comment: the answer first, then the rows that a reviewer needs most."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from urllib.parse import quote

from robustcmp._version import __version__
from robustcmp.conclusions.outcome import Outcome
from robustcmp.conclusions.urgency import urgency
from robustcmp.model.naming import SIDE_NAMES, axes_caption, devices_of
from robustcmp.model.rows import Row, Status, Unmatched
from robustcmp.render.captions import interval_caption, joined, leading_status, margin_caption
from robustcmp.render.github.fitting import COMMENT_LIMIT, Section, fit, size_of
from robustcmp.render.markdown.cells import EMOJI, Column, status_cell
from robustcmp.render.markdown.displays import DEFAULT_DISPLAY, DISPLAYS, Display
from robustcmp.render.markdown.layout import has_several_files
from robustcmp.rules.registry import rule_of
from robustcmp.support import units
from robustcmp.support.escaping import code_cell, markdown, plain, shorten, unlinked

_OPEN_ROWS = 15  # of regressions, and of improvements; more would bury what follows
_CELL_LIMIT = 400  # so that no name takes the room of many rows


def comment(report: Outcome, display: str, threshold: float) -> str:
    """Its first line is a marker, which differs between labels."""
    label = quote(shorten(plain(report.label or ""), _CELL_LIMIT))
    marker = f"<!-- robustcmp-report{':' if label else ''}{label} -->\n"
    return marker + summary(report, display, threshold, COMMENT_LIMIT - size_of(marker))


def summary(report: Outcome, name: str, threshold: float, limit: int) -> str:
    """At most `limit` bytes; nothing, if not even the answer fits."""
    # Sections go by status, which the legacy display's verdicts would contradict.
    display = DEFAULT_DISPLAY if DISPLAYS[name].has_legacy_verdicts else DISPLAYS[name]
    rows = [row for row in report.rows if display.shows(row, threshold)]
    title = f"## {_prose(report.label)}\n\n" if report.label else ""
    answer = f"{title}{EMOJI[leading_status(report)]} **{_prose(report.headline, 1000)}**\n\n"
    lead = answer
    if hidden := len(report.rows) - len(rows):
        least = units.percent(threshold, "g")
        lead += f"Hidden: {units.count(hidden, 'row')} that changed by less than {least}.\n\n"
    sections = list(_sections(report, rows, display))
    if text := fit(lead, sections, _footer(report), limit):
        return text
    answer += f"Left out to fit GitHub's size limit: {units.count(len(report.rows), 'row')}.\n"
    return answer if size_of(answer) <= limit else ""


def _footer(report: Outcome) -> str:
    settings = report.settings
    facts = [f"robustcmp {__version__}", f"{settings.rule} rule", f"{settings.timing} timing"]
    if margin := margin_caption(settings):
        facts += [margin, interval_caption(settings)]
    if settings.across:
        facts.append(f"across {settings.across}")
    if len(devices := {devices_of(row) for row in report.rows}) == 1:
        facts += devices
    return f"<sub>{_prose(joined(facts))}</sub>\n"


def _sections(report: Outcome, rows: Sequence[Row], display: Display) -> Iterator[Section]:
    """In the order shown."""
    names = _name_columns(report)

    def table(
        title: str, noun: str, rank: int, rows: Sequence[Row], display: Display = display
    ) -> Section:
        columns = display.columns(rule_of(report.settings))
        header = _header(
            *((name, "left") for name in names),
            *((column.header, column.align) for column in columns),
            ("Status", "left"),
        )
        lines = (_row_line(row, names, columns, display) for row in rows)
        return Section(
            title=title, noun=noun, rank=rank, size=len(rows), header=header, lines=lines
        )

    everything = sorted(rows, key=urgency)
    slow, fast, undecided, untimed, same = (
        [row for row in everything if row.status is status]
        for status in (Status.SLOW, Status.FAST, Status.AMBG, Status.UNKNOWN, Status.SAME)
    )
    for noun, rank, changed in ("regression", 0, slow), ("improvement", 3, fast):
        title = f"{noun.capitalize()}s" if len(changed) <= _OPEN_ROWS else f"Largest {noun}s"
        yield replace(table(title, noun, rank, changed[:_OPEN_ROWS]), collapsed=False)
        yield table(f"More {noun}s", noun, rank + 2, changed[_OPEN_ROWS:])
    yield replace(_list("Not compared", "error", 1, report.errors), collapsed=False)
    yield table("Undecided", "undecided row", 6, undecided)
    yield _one_sided(report.unmatched, has_several_files(report), 7)
    yield table("Not timed", "untimed row", 8, untimed)
    yield _list("Warnings", "warning", 9, report.warnings)
    yield table("Unchanged", "unchanged row", 10, same)
    for other in (other for other in DISPLAYS.values() if other is not display):
        how = (
            "as the legacy rule judges them"
            if other.has_legacy_verdicts
            else f"in the {other.name} display"
        )
        yield table(f"All rows {how}", f"{other.name}-display row", 11, everything, other)


def _name_columns(report: Outcome) -> dict[str, Callable[[Row], str]]:
    """What tells this report's rows apart."""
    names: dict[str, Callable[[Row], str]] = {"Benchmark": lambda row: row.benchmark}
    if any(row.axes or row.occurrence for row in report.rows):
        names["State"] = axes_caption
    if has_several_files(report):
        names["File"] = lambda row: row.file or ""
    if len({devices_of(row) for row in report.rows}) > 1:
        names["Device"] = devices_of
    return names


def _row_line(
    row: Row, names: dict[str, Callable[[Row], str]], columns: Sequence[Column], display: Display
) -> str:
    remedy = row.remedy and shorten(row.remedy, _CELL_LIMIT)
    row = replace(
        row,
        message=shorten(row.message, _CELL_LIMIT),
        reason=shorten(row.reason, _CELL_LIMIT),
        remedy=remedy,
    )
    return _line(
        *(_name(name(row)) for name in names.values()),
        *(unlinked(column.cells([row])[0].strip()) for column in columns),
        status_cell(display.status(row), False),
    )


def _one_sided(entries: Sequence[Unmatched], name_files: bool, rank: int) -> Section:
    headers = "Benchmark", "State", *["File"] * name_files, "Only in", "Why"
    lines = (
        _line(
            *map(_name, (entry.benchmark, entry.state, *[entry.file or ""] * name_files)),
            SIDE_NAMES[entry.side],
            _prose(entry.message),
        )
        for entry in entries
    )
    return Section(
        title="On one side only",
        noun="one-sided state",
        rank=rank,
        size=len(entries),
        header=_header(*((header, "left") for header in headers)),
        lines=lines,
    )


def _list(title: str, noun: str, rank: int, messages: Sequence[str]) -> Section:
    # The fixed first word keeps a message from opening a block of its own, such as a quote.
    lines = (f"- {noun.capitalize()}: {_prose(message, 1000)}\n" for message in messages)
    return Section(title=title, noun=noun, rank=rank, size=len(messages), lines=lines)


def _header(*columns: tuple[str, str]) -> str:
    rules = ("--:" if align == "right" else ":--" for _, align in columns)
    return _line(*(header for header, _ in columns)) + _line(*rules)


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |\n"


def _name(text: str) -> str:
    return code_cell(shorten(text, _CELL_LIMIT))


def _prose(text: str, limit: int = _CELL_LIMIT) -> str:
    return unlinked(markdown(shorten(text, limit)))
