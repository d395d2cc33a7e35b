"""An outcome as a table in a notebook, which supplies the style."""

from collections.abc import Iterable, Sequence
from html import escape

from robustcmp.conclusions.outcome import Outcome
from robustcmp.conclusions.urgency import urgency
from robustcmp.model.naming import axes_caption
from robustcmp.model.rows import Row
from robustcmp.render.captions import joined, place_captions
from robustcmp.render.markdown.cells import EMOJI, change_with_interval
from robustcmp.support import units
from robustcmp.support.escaping import plain

_MOST_ROWS = 60
_MOST_NOTES = 10
_HEADERS = ("Benchmark", "State", "Ref", "Cmp", "Change", "Status")


def notebook_table(report: Outcome) -> str:
    rows, notes = report.rows, []
    if len(rows) > _MOST_ROWS:
        notes.append(
            f"The {_MOST_ROWS} most urgent of {len(rows):,} rows; to_pandas() has them all."
        )
        rows = tuple(sorted(rows, key=urgency)[:_MOST_ROWS])
    notes += _notes("errors", "Not compared", report.errors)
    notes += _notes("warnings", "Warning", report.warnings)
    one_sided = [f"{e.benchmark} {e.state} ({e.message})" for e in report.unmatched]
    notes += _notes("unmatched", "On one side only", one_sided)
    place_of = place_captions(report.rows)
    body = "".join(f"<tr>{_tags('td', _cells(row, place_of(row)))}</tr>" for row in rows)
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{_tags("p", [report.headline])}'
        f"<table><thead><tr>{_tags('th', _HEADERS)}</tr></thead><tbody>{body}</tbody></table>"
        f"{_tags('p', notes)}</div>"
    )


def _cells(row: Row, place: str) -> list[str]:
    return [
        row.benchmark,
        joined([axes_caption(row), place]),
        units.duration(row.ref_time),
        units.duration(row.cmp_time),
        change_with_interval(row) or row.message,
        f"{EMOJI[row.status]} {row.status}",
    ]


def _notes(attribute: str, title: str, entries: Sequence[str]) -> list[str]:
    notes = [f"{title}: {entry}" for entry in entries[:_MOST_NOTES]]
    if len(entries) > _MOST_NOTES:
        notes.append(f"And {len(entries) - _MOST_NOTES:,} more in .{attribute}.")
    return notes


def _tags(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(plain(text))}</{tag}>" for text in texts)
