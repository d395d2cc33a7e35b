"""An outcome as a table in a notebook, which supplies the style."""

from collections.abc import Iterable, Sequence
from html import escape

from robustcmp.compare.displays.captions import joined, place_captions
from robustcmp.compare.displays.cells import standing
from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.findings.rows import urgency
from robustcmp.model.naming import axes_caption
from robustcmp.model.rows import Row, change_text, time_text
from robustcmp.output.symbols import EMOJI
from robustcmp.support.escaping import plain

_MOST_ROWS = 60
_MOST_NOTES = 10
_HEADERS = ("Benchmark", "State", "Ref", "Cmp", "Change", "Status")


def notebook_table(report: Report) -> str:
    rows, notes = report.rows, []
    if len(rows) > _MOST_ROWS:
        notes.append(
            f"The {_MOST_ROWS} most urgent of {len(rows):,} rows; to_pandas() has them all."
        )
        rows = tuple(sorted(rows, key=urgency)[:_MOST_ROWS])
    notes += _notes("errors", "Not compared: ", report.errors)
    notes += _notes("warnings", "Warning: ", report.warnings)
    one_sided = [f"{e.benchmark} {e.state} ({e.message})" for e in report.unmatched]
    notes += _notes("unmatched", "On one side only: ", one_sided)
    place_of = place_captions(report.rows)
    can_confirm = rule_of(report.settings).is_statistical
    lines = (_tags("td", _cells(row, place_of(row), can_confirm)) for row in rows)
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    texts = [joined([each.text, each.explanation]) for each in report.findings]
    findings = _tags("li", _notes("findings", "", texts))
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{_tags("p", [report.headline])}'
        f"{f'<ul>{findings}</ul>' if findings else ''}"
        f"<table><thead><tr>{_tags('th', _HEADERS)}</tr></thead><tbody>{body}</tbody></table>"
        f"{_tags('p', notes)}</div>"
    )


def _cells(row: Row, place: str, can_confirm: bool) -> list[str]:
    change = change_text(row), standing(row) if can_confirm else ""
    return [
        row.benchmark,
        joined([axes_caption(row), place]),
        time_text(row.ref_time, row.ref),
        time_text(row.cmp_time, row.cmp),
        "; ".join(filter(None, change)) or row.message,
        f"{EMOJI[row.status]} {row.status}",
    ]


def _notes(attribute: str, title: str, entries: Sequence[str]) -> list[str]:
    notes = [title + entry for entry in entries[:_MOST_NOTES]]
    if len(entries) > _MOST_NOTES:
        notes.append(f"And {len(entries) - _MOST_NOTES:,} more in .{attribute}.")
    return notes


def _tags(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(plain(text))}</{tag}>" for text in texts)
