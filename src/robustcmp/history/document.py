"""A history as Markdown: the answer, then the findings by point, the newest first."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from robustcmp.compare.displays.captions import margin_caption
from robustcmp.history import wording
from robustcmp.history.answer import GATES, answer, series_name
from robustcmp.history.events import Describer, severity
from robustcmp.history.export import to_json
from robustcmp.history.sparklines import sparkline
from robustcmp.history.timeline import Change, Timeline
from robustcmp.model.rows import Status
from robustcmp.output.document import Document, Medium
from robustcmp.output.tables import pipe_table, text_width
from robustcmp.support.escaping import shorten

_MOST_LINES = 8  # of one finding; the JSON and the page have the rest
_MOST_SERIES = 4
_MOST_TABLES = 20  # Older findings are told in words alone.
_SPARKLINE = 32
_LONGEST_NAME = 100
_LONGEST_LINE = 500
_TONES = {
    "No change found": Status.SAME,
    "Faster": Status.FAST,
    "Undecided": Status.AMBG,
    "Incomplete": Status.UNKNOWN,
}


def document_of(timeline: Timeline, page: Callable[[bool], str] | None = None) -> Document:
    words, headline = answer(timeline)
    facts = f"{timeline.settings.timing} timing", margin_caption(timeline.settings)
    return Document(
        name="history",
        headline=headline,
        tone=tone_of(words),
        blocks=partial(_Blocks, timeline),
        warnings=timeline.warnings,
        errors=timeline.errors,
        facts=list(filter(None, facts)),
        exports={"json": partial(to_json, timeline)},
        page=page,
        counts={gate: count(timeline) for gate, count in GATES.items()},
        count_in_words="{:,} series".format,
    )


def tone_of(answer: str) -> Status:
    return _TONES.get(answer, Status.SLOW)


class _Blocks:
    def __init__(self, timeline: Timeline, medium: Medium) -> None:
        self._timeline, self._medium = timeline, medium
        self._describer = Describer(timeline.series)
        self._disturbed = [one.point for one in timeline.disturbed]

    def __iter__(self) -> Iterator[str]:
        timeline, describe = self._timeline, self._describer.lines
        if timeline.broken:
            lines = (
                f"{self._name(one.series)}, since {wording.point_name(timeline, one.point)}: "
                f"{one.message}"
                for one in timeline.broken
            )
            yield self._block("Broken", self._list(lines))
        if timeline.missing:
            lines = (self._name(index) for index in timeline.missing)
            yield self._block("Missing from the newest point", self._list(lines))
        if jumps := timeline.unconfirmed:
            heading = (
                f"{wording.point_name(timeline, max(one.point for one in jumps))}: unconfirmed"
            )
            note = self._medium.paragraph(
                "Only the newest point shows this. The next one will tell."
            )
            yield self._block(heading, self._list(describe(jumps)), self._table(jumps), note)
        for place, event in enumerate(timeline.findings):
            span = wording.event_span(timeline, event)
            changes = [timeline.changes[index] for index in event.changes]
            # The finding that this one undoes has the same series in its table.
            is_repeat = all(one.undoes and one.change < 0 for one in changes)
            yield self._block(
                wording.event_heading(timeline, event),
                self._list(event.descriptions),
                None if is_repeat or place >= _MOST_TABLES else self._table(changes),
                span and self._medium.paragraph(span),
                event.bisect and self._medium.command(event.bisect),
            )
        notes = [
            (one.point, wording.disturbance_text(timeline, one), ()) for one in timeline.disturbed
        ]
        others = [
            (one.point, wording.setup_text(timeline, one), describe(one.changes))
            for one in timeline.setup_changes
        ]
        if notes or others:
            lines = (
                self._medium.paragraph(text, "- ")
                + (f"\n{self._list(own, bullet='  - ')}" if own else "")
                for _, text, own in sorted([*notes, *others], reverse=True)
            )
            yield self._block("Not the code", "\n".join(lines))

    def _block(self, heading: str, *parts: str | None) -> str:
        return "\n\n".join([self._medium.heading(heading), *filter(None, parts)])

    def _list(self, lines: Iterable[str], bullet: str = "- ") -> str:
        shortened = [shorten(line, _LONGEST_LINE) for line in lines]
        return self._medium.items(shortened, _MOST_LINES, bullet)

    def _name(self, index: int) -> str:
        series = self._timeline.series[index]
        name = series_name(series, self._describer.names)
        return (
            f"{name} on {series.device}"
            if series.device and self._describer.has_several_models
            else name
        )

    def _table(self, changes: Sequence[Change]) -> str:
        """The worst few. On a narrow terminal the sparklines shrink first, and then the names."""
        worst = sorted(changes, key=severity, reverse=True)
        worst, width = worst[:_MOST_SERIES], self._medium.width
        names = [self._name(one.series) for one in worst]
        sizes = [wording.change_text(one) for one in worst]
        spark, longest = _SPARKLINE, _LONGEST_NAME
        if width:
            room = width - len("|  |  |  |") - max(len("  Change"), *map(len, sizes))
            spark = min(max(room - max(map(len, names)), _SPARKLINE // 2), _SPARKLINE)
            longest = max(room - spark, len("Series  "))
        cells = [
            (
                self._cell(name, longest),
                sparkline(self._timeline.series[one.series], one, self._disturbed, spark),
                size,
            )
            for name, one, size in zip(names, worst, sizes, strict=True)
        ]
        more = len(changes) - len(worst)
        header = f"Series ({len(worst)} of {len(changes):,})" if more else "Series"
        return pipe_table((header, "Points", "Change"), ("left", "left", "right"), cells)

    def _cell(self, name: str, width: int) -> str:
        """Names differ at both ends: in the benchmark, and in the last axis."""
        cell, kept = self._medium.escape(name), min(len(name), width)
        while text_width(cell) > width and (kept := kept - 1) > 1:
            cell = self._medium.escape(f"{name[: kept // 2]}…{name[-kept // 2 :]}")
        return cell
