"""The whole report within a width. A long one ends with its answer again."""

from collections.abc import Iterator
from functools import partial

from robustcmp.compare.displays.captions import joined
from robustcmp.compare.displays.layout import answer_blocks, closing_blocks, opening_blocks
from robustcmp.compare.displays.metrics import memory_section
from robustcmp.compare.displays.terminal_tables import fitted_rows, fitted_table
from robustcmp.compare.displays.view import View
from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.model.naming import devices_of
from robustcmp.output.wrapping import wrapped
from robustcmp.support import units
from robustcmp.support.escaping import markdown, plain

_WARNINGS_REPEATED = 3


def render_fitted(report: Report, view: View, width: int, height: int | None) -> Iterator[str]:
    """`height` is that of the screen, if there is one."""
    lines = len(report.warnings)  # which went to standard error, above the report
    for place, block in enumerate(_blocks(report, view, width)):
        yield "\n" * bool(place) + block + "\n"
        lines += block.count("\n") + 2
    if height is not None and lines > height:
        yield from (f"\n{wrapped(block, width)}\n" for block in _again(report, view))


def _blocks(report: Report, view: View, width: int) -> Iterator[str]:
    wrap = partial(wrapped, width=width)
    rule, names = rule_of(report.settings), report.names
    yield from map(wrap, opening_blocks(report, view))
    for file, benchmark, tables in view.arrange(report.rows):
        for table in tables:
            title = joined([names.whole((file, benchmark)), devices_of(table[0])])
            yield wrap(f"# {markdown(title)}")
            yield fitted_rows(table, view, rule, width)
    if memory := memory_section(report.rows, table=partial(fitted_table, width=width)):
        yield wrap(memory)
    yield from map(wrap, closing_blocks(report, view))
    yield wrap(view.display.summarise(report))


def _again(report: Report, view: View) -> Iterator[str]:
    warnings = [f"- Warning: {plain(text)}" for text in report.warnings[:_WARNINGS_REPEATED]]
    if more := len(report.warnings) - len(warnings):
        warnings.append(f"- And {units.count(more, 'more warning')}, above the report.")
    if warnings:
        yield "\n".join(warnings)
    yield from answer_blocks(report, view)
