"""A Report as a table in a notebook."""

from html import escape

from robustcmp import units
from robustcmp.report.cells import EMOJI, change_with_interval
from robustcmp.report.core import Report
from robustcmp.report.text import plain
from robustcmp.rows import Row


def notebook_table(report: Report) -> str:
    rows = "".join(map(_line, report.rows))
    return f"<p>{_text(report.headline)}</p><table>{rows}</table>"


def _line(row: Row) -> str:
    cells = (
        row.benchmark,
        row.state,
        units.duration(row.ref_time),
        units.duration(row.cmp_time),
        change_with_interval(row),
        f"{EMOJI[row.status]} {row.status}",
    )
    return f"<tr>{''.join(f'<td>{_text(cell)}</td>' for cell in cells)}</tr>"


def _text(text: str) -> str:
    return escape(plain(text))
