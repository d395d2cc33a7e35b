"""A history as Markdown: the answer, what is open and what to do about it, then what happened."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import median

import numpy as np

from robustcmp.compare.displays.captions import margin_caption
from robustcmp.findings.finding import Answer, Finding, Kind
from robustcmp.history import wording
from robustcmp.history.export import to_json
from robustcmp.history.findings import Grouper, gate_counts, headline
from robustcmp.history.timeline import Change, Regression, Series, Timeline
from robustcmp.output.document import Document, Medium
from robustcmp.output.tables import pipe_table, text_width
from robustcmp.support.escaping import shorten

_MOST_LINES = 8  # The JSON and the page have the rest of a list.
_MOST_SERIES = 4
_MOST_TABLES = 10  # Lesser findings are told in words alone.
_MOST_LOGGED = 30
_SPARKLINE = 32
_BLOCKS = "▁▂▃▄▅▆▇█"
_DISTURBED = "×"
_LONGEST_NAME = 100
_LONGEST_LINE = 500
_OPEN = {
    Kind.BROKEN: "broken",
    Kind.SLOWER: "slower",
    Kind.MEMORY: "more memory",
    Kind.MISSING: "missing",
    Kind.UNTIMED: "no longer timed",
}


def document_of(timeline: Timeline, page: Callable[[bool], str] | None = None) -> Document:
    facts = f"{timeline.settings.timing} timing", margin_caption(timeline.settings)
    return Document(
        name="history",
        headline=headline(timeline),
        tone=timeline.tally.tone,
        blocks=partial(_Blocks, timeline),
        warnings=timeline.warnings,
        errors=timeline.errors,
        facts=list(filter(None, facts)),
        is_all_clear=timeline.tally.answer is Answer.NO_CHANGE,
        exports={"json": partial(to_json, timeline)},
        page=page,
        counts=gate_counts(timeline),
        count_in_words="{:,} series".format,
    )


def brief(timeline: Timeline) -> str:
    """The answer and the worst open findings, which is as much as a notebook's cell should show."""
    findings = [
        replace(one, text=f"{one.text}, {wording.since(timeline, one.members[0])}")
        for one in timeline.tally.listed
    ]
    medium = Medium()
    return f"{medium.paragraph(headline(timeline))}\n\n{medium.findings(findings)}".rstrip() + "\n"


class _Blocks:
    def __init__(self, timeline: Timeline, medium: Medium) -> None:
        self._timeline, self._medium = timeline, medium
        self._grouper = Grouper(timeline.series)

    def __iter__(self) -> Iterator[str]:
        timeline, findings = self._timeline, self._timeline.tally.listed
        for index, finding in enumerate(findings):
            yield self._open(finding, has_table=index < _MOST_TABLES)
        if len(findings) > 1 and (command := timeline.advice.accept_all(timeline.regressions)):
            yield self._block("To accept all that is open", self._medium.command(command))
        opened = {one.series for one in timeline.regressions if one.seen_once}
        if jumps := [one for one in timeline.unconfirmed if one.series not in opened]:
            point = wording.point_name(timeline, max(one.point for one in jumps))
            yield self._block(
                f"Unconfirmed: {point}",
                self._list(self._grouper.lines(jumps)),
                self._table(jumps),
                self._medium.paragraph("Too few points show this. The next one will tell."),
            )
        if entries := sorted(self._log(), key=lambda entry: -entry[0]):
            lines = [
                "\n".join(filter(None, (self._list([text]), self._list(details, "  - "))))
                for _, text, details in entries[:_MOST_LOGGED]
            ]
            if older := len(entries) - len(lines):
                lines.append(self._list([f"and {older:,} more, which the page and the JSON have"]))
            yield self._block("What happened", "\n".join(lines))

    def _open(self, finding: Finding[Regression], *, has_table: bool) -> str:
        timeline, medium = self._timeline, self._medium
        worst, remarks, commands = wording.remedy(timeline, finding)
        age = "New" if finding.is_new else "Open"
        return self._block(
            f"{age}: {_OPEN[finding.kind]} {wording.since(timeline, worst)}",
            self._list([finding.text]),
            self._table(finding.members) if has_table and worst.step else None,
            medium.paragraph(" ".join(remarks)),
            "\n".join(map(medium.command, commands)),
        )

    def _log(self) -> Iterator[tuple[int, str, Sequence[str]]]:
        """Each entry has its point, a line, and the lines under it."""
        timeline = self._timeline
        for note in timeline.notes:
            yield note.point, wording.note_text(timeline, note), ()
        for event in timeline.findings:
            yield event.to_point, wording.event_heading(timeline, event), event.descriptions
        for one in timeline.disturbed:
            yield one.point, wording.disturbance_text(timeline, one), ()
        for new in timeline.setup_changes:
            yield new.point, wording.setup_text(timeline, new), self._grouper.lines(new.changes)

    def _block(self, heading: str, *parts: str | None) -> str:
        return "\n\n".join([self._medium.heading(heading), *filter(None, parts)])

    def _list(self, lines: Iterable[str], bullet: str = "- ") -> str:
        shortened = [shorten(line, _LONGEST_LINE) for line in lines]
        return self._medium.items(shortened, _MOST_LINES, bullet)

    def _table(self, members: Sequence[Change | Regression]) -> str:
        """The worst few. On a narrow terminal the sparklines shrink first, and then the names."""
        worst = sorted(members, key=wording.severity, reverse=True)[:_MOST_SERIES]
        names = list(map(self._grouper.name, worst))
        sizes = list(map(wording.change_text, worst))
        spark, longest = _SPARKLINE, _LONGEST_NAME
        if width := self._medium.width:
            room = width - len("|  |  |  |") - max(len("  Change"), *map(len, sizes))
            spark = min(max(room - max(map(len, names)), _SPARKLINE // 2), _SPARKLINE)
            longest = max(room - spark, len("Series  "))
        cells = [
            (self._cell(name, longest), self._sparkline(one, spark), size)
            for name, one, size in zip(names, worst, sizes, strict=True)
        ]
        header = f"Series ({len(worst)} of {len(members):,})" if members[len(worst) :] else "Series"
        return pipe_table((header, "Points", "Change"), ("left", "left", "right"), cells)

    def _cell(self, name: str, width: int) -> str:
        """Names differ at both ends: in the benchmark, and in the last axis."""
        cell, kept = self._medium.escape(name), min(len(name), width)
        while text_width(cell) > width and (kept := kept - 1) > 1:
            cell = self._medium.escape(f"{name[: kept // 2]}…{name[-kept // 2 :]}")
        return cell

    def _sparkline(self, one: Change | Regression, width: int) -> str:
        step = one if isinstance(one, Change) else one.step
        series = self._timeline.series[one.series]
        disturbed = [] if series.metric else [own.point for own in self._timeline.disturbed]
        return sparkline(series, step.from_point if step else 0, disturbed, width)


def sparkline(series: Series, since: int, disturbed: Sequence[int], width: int) -> str:
    """From before the point `since` to the newest. A character may be a median of several."""
    points = np.flatnonzero(~np.isnan(series.values))
    points = points[-max(width, int((points >= since).sum()) * 4 // 3) :]
    heights = []
    for group in np.array_split(points, min(width, len(points))):
        values = series.values[group[~np.isin(group, disturbed)]].tolist()
        heights.append(median(values) if values else math.nan)
    known = [height for height in heights if not math.isnan(height)]
    low, high = min(known, default=0), max(known, default=0)
    scale = (len(_BLOCKS) - 1) / (high - low) if high > low else 0
    return "".join(
        _DISTURBED if math.isnan(height) else _BLOCKS[round((height - low) * scale)]
        for height in heights
    )
