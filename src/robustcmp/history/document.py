"""A history as Markdown: the answer, then the findings by point, the newest first."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from robustcmp._version import __version__
from robustcmp.compare.displays.captions import margin_caption
from robustcmp.history import wording
from robustcmp.history.answer import answer, series_name
from robustcmp.history.events import Describer, severity
from robustcmp.history.sparklines import sparkline
from robustcmp.history.timeline import Change, Timeline
from robustcmp.output.fitting import COMMENT_LIMIT, size_of
from robustcmp.output.tables import pipe_table, text_width
from robustcmp.output.wrapping import wrapped
from robustcmp.support.escaping import markdown, plain, shorten, unlinked

_MOST_LINES = 8  # of one finding; the JSON and the page have the rest
_MOST_SERIES = 4
_MOST_TABLES = 20  # Older findings are told in words alone.
_SPARKLINE = 32
_LONGEST_NAME = 100
_LONGEST_LINE = 500
_LONG_REPORT = 30  # lines, after which a terminal no longer shows the answer
_SIGNS = {"No change found": "🔵", "Faster": "🟢", "Undecided": "🟡", "Incomplete": "🟡"}


class _Style(NamedTuple):
    escape: Callable[[str], str]
    heading: str
    width: int | None = None

    def prose(self, text: str, bullet: str = "") -> str:
        text = self.escape(shorten(text, _LONGEST_LINE))
        # A name at the start of a line could open a heading, a quotation or a list.
        text = f"\\{text}" if text.startswith(("#", ">", "+", "-", "::")) else text
        return wrapped(bullet + text, self.width) if self.width else bullet + text


def render(timeline: Timeline, width: int | None = None) -> str:
    """For a terminal of this width, or for a file."""
    style = _Style(markdown, "#", width)
    lead = style.prose(answer(timeline).text)
    text = "\n\n".join([lead, *_Blocks(timeline, style)]) + "\n"
    return f"{text}\n{lead}\n" if width and text.count("\n") > _LONG_REPORT else text


def comment(timeline: Timeline) -> str:
    marker = "<!-- robustcmp-history -->\n"
    return marker + (summary(timeline, COMMENT_LIMIT - size_of(marker)) or "")


def summary(timeline: Timeline, limit: int) -> str | None:
    """At most `limit` bytes, for which the oldest findings go first; None if nothing fits."""
    style = _Style(lambda text: unlinked(markdown(text)), "###")
    words, text = answer(timeline)
    blocks = _Blocks(timeline, style)
    facts = f"robustcmp {__version__}", f"{timeline.settings.timing} timing"
    footer = f"<sub>{', '.join(filter(None, (*facts, margin_caption(timeline.settings))))}</sub>\n"
    note = "The rest is left out to fit GitHub's size limit."
    kept = [f"{_SIGNS.get(words, '🔴')} **{style.prose(text)}**"]
    room = limit - size_of("\n\n".join([*kept, note, footer]))
    if room < 0:
        return None
    for block in (*blocks.problems(), *blocks):
        room -= size_of(block) + 2
        kept.append(block if room >= 0 else note)
        if room < 0:
            break
    return "\n\n".join([*kept, footer])


class _Blocks:
    def __init__(self, timeline: Timeline, style: _Style) -> None:
        self._timeline, self._style = timeline, style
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
            yield self._block("Broken", self._list(lines, len(timeline.broken)))
        if timeline.missing:
            lines = (self._name(index) for index in timeline.missing)
            yield self._block(
                "Missing from the newest point", self._list(lines, len(timeline.missing))
            )
        if jumps := timeline.unconfirmed:
            heading = (
                f"{wording.point_name(timeline, max(one.point for one in jumps))}: unconfirmed"
            )
            note = self._style.prose("Only the newest point shows this. The next one will tell.")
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
                span and self._style.prose(span),
                event.bisect and f"    {plain(event.bisect)}",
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
                self._style.prose(text, "- ")
                + (f"\n{self._list(own, bullet='  - ')}" if own else "")
                for _, text, own in sorted([*notes, *others], reverse=True)
            )
            yield self._block("Not the code", "\n".join(lines))

    def problems(self) -> Iterator[str]:
        for heading, lines in (
            ("Errors", self._timeline.errors),
            ("Warnings", self._timeline.warnings),
        ):
            if lines:
                yield self._block(heading, self._list(lines))

    def _block(self, heading: str, *parts: str | None) -> str:
        return "\n\n".join(
            [f"{self._style.heading} {self._style.escape(heading)}", *filter(None, parts)]
        )

    def _list(self, lines: Iterable[str], size: int | None = None, bullet: str = "- ") -> str:
        if size is None:
            size = len(lines := list(lines))
        shown = list(islice(lines, _MOST_LINES))
        if size > len(shown):
            shown.append(f"and {size - len(shown):,} more")
        return "\n".join(self._style.prose(line, bullet) for line in shown)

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
        worst, width = worst[:_MOST_SERIES], self._style.width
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
        cell, kept = self._style.escape(name), min(len(name), width)
        while text_width(cell) > width and (kept := kept - 1) > 1:
            cell = self._style.escape(f"{name[: kept // 2]}…{name[-kept // 2 :]}")
        return cell
