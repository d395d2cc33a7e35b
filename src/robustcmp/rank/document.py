"""A ranking as Markdown and as a page."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from robustcmp.model.rows import Status
from robustcmp.output.document import Block, Document, Medium
from robustcmp.support import units
from robustcmp.support.escaping import shorten

if TYPE_CHECKING:
    from robustcmp.rank.ranking import Candidate, Ranking

_SIDE_BY_SIDE = 8  # More columns than this no longer fit a screen.
_MOST_SHOWN = 50  # The page and the JSON have all.
_LONGEST_CELL = 200
_BEST_MARK = "★"


class Grid(NamedTuple):
    """A table in plain text, which Markdown and the page both show."""

    headers: list[str]
    aligns: list[str]
    rows: list[list[str]]

    def as_markdown(self, medium: Medium) -> str:
        def cells(texts: Sequence[str]) -> list[str]:
            return [medium.escape(shorten(text, _LONGEST_CELL)) for text in texts]

        return medium.table(cells(self.headers), self.aligns, list(map(cells, self.rows)))


def document_of(ranking: "Ranking") -> Document:
    return Document(
        name="ranking",
        headline=ranking.headline,
        tone=_tone(ranking),
        blocks=partial(_blocks, ranking),
        warnings=ranking.warnings,
        errors=ranking.errors,
        exports={"json": ranking.to_json},
        page=partial(_page, ranking),
    )


def brief(ranking: "Ranking", most: int) -> str:
    """The answer and the leaders, for a notebook."""
    medium = Medium()
    table = _candidates(ranking, ranking.candidates[:most]).as_markdown(medium)
    return "\n\n".join([medium.paragraph(ranking.headline), table, *_rest(ranking, most)])


def _tone(ranking: "Ranking") -> Status:
    has_winner = len(ranking.tied) == 1 < len(ranking.candidates)
    return Status.FAST if ranking.beats_baseline or has_winner else Status.SAME


def _blocks(ranking: "Ranking", medium: Medium) -> Iterator[Block | str]:
    yield from map(medium.paragraph, _notes(ranking))
    shown = [
        one
        for index, one in enumerate(ranking.candidates)
        if index < _MOST_SHOWN or one.name == ranking.baseline
    ]
    yield Block.of_table(_candidates(ranking, shown).as_markdown(medium), "candidate")
    yield from map(medium.wrap, _rest(ranking, len(shown)))
    if ranking.excluded:
        yield medium.heading("Not ranked")
        yield medium.items(_exclusions(ranking), _MOST_SHOWN)
    if grid := _side_by_side(ranking):
        yield medium.heading("Side by side")
        yield Block.of_table(grid.as_markdown(medium), "state", rank=1)


def _rest(ranking: "Ranking", shown: int) -> Iterator[str]:
    if (more := len(ranking.candidates) - shown) > 0:
        yield f"And {units.count(more, 'slower candidate')}; the page and the data have them all."


def _notes(ranking: "Ranking") -> Iterator[str]:
    if gain := ranking.gain:
        change = units.change_with_interval(gain.change, gain.change_low, gain.change_high)
        yield (
            f"Measured afresh in {units.count(gain.runs, 'round')}, "
            f"{gain.name} against {gain.against}: {change}."
        )
    mean = "geometric mean" if len(set(ranking.weights)) == 1 else "weighted geometric mean"
    over = units.count(len(ranking.states), "state")
    time = f"Time is the {mean} over {over}. " if len(ranking.states) > 1 else ""
    confidence = units.percent(ranking.confidence, "g")
    yield f"{time}{_BEST_MARK} marks those that may be the best, at {confidence} confidence."


def _candidates(ranking: "Ranking", shown: Sequence["Candidate"]) -> Grid:
    def behind(one: "Candidate") -> str:
        text = units.change_with_interval(one.change, one.change_low, one.change_high)
        return text if one.change_high else "best"

    def against(one: "Candidate") -> str:
        is_baseline = one.name == ranking.baseline
        return "baseline" if is_baseline else units.change_in_words(one.baseline_change or 0)

    def worst(one: "Candidate") -> str:
        change = units.change_in_words(one.worst_change or 0)
        return f"{change} at {one.worst_state}" if one.worst_state else ""

    columns: list[tuple[str, str, Callable[[Candidate], str]]] = [
        ("Candidate", "left", lambda one: f"{one.name} {_BEST_MARK}" if one.tied else one.name),
        ("Time", "right", lambda one: units.duration(one.time)),
        ("Behind the best", "left", behind),
    ]
    if len({one.runs for one in ranking.candidates}) > 1:
        columns.append(("Runs", "right", lambda one: str(one.runs)))
    if ranking.beats_baseline is not None:
        columns.append(("Vs. baseline", "right", against))
        columns += [("Worst state", "left", worst)] * (len(ranking.states) > 1)
    headers, aligns, cells = zip(*columns, strict=True)
    return Grid(list(headers), list(aligns), [[cell(one) for cell in cells] for one in shown])


def _side_by_side(ranking: "Ranking") -> Grid | None:
    candidates = ranking.candidates
    if len(candidates) > _SIDE_BY_SIDE or len(ranking.states) == 1:
        return None
    rows = []
    for state, *times in zip(ranking.states, *(one.times for one in candidates), strict=True):
        marks = ["best " if time == min(times) else "" for time in times]
        rows.append([state, *(m + units.duration(t) for m, t in zip(marks, times, strict=True))])
    names = [one.name for one in candidates]
    return Grid(["State", *names], ["left", *["right"] * len(names)], rows)


def _exclusions(ranking: "Ranking") -> list[str]:
    return [shorten(f"{one.name} {one.message}", 2 * _LONGEST_CELL) for one in ranking.excluded]


def _page(ranking: "Ranking", dark: bool) -> str:
    from robustcmp.output.page import render_page  # Jinja2 is slow to import.

    candidates = ranking.candidates
    # On this scale a candidate that is far behind leaves room for the close ones.
    ends = [
        [math.asinh(10 * math.log1p(end)) for end in (one.change_low, one.change, one.change_high)]
        for one in candidates
    ]
    widest = max(map(max, ends)) or 1
    return render_page(
        __package__,
        answer=ranking.answer,
        headline=ranking.headline,
        tone=_tone(ranking),
        dark=dark,
        ranking=ranking,
        notes=list(_notes(ranking)),
        exclusions=_exclusions(ranking),
        table=_candidates(ranking, candidates),
        intervals=[[f"{100 * end / widest:.1f}%" for end in own] for own in ends],
        side_by_side=_side_by_side(ranking),
    )
