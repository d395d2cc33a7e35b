"""Tables within a width. They give up detail in the order of `Detail`, and then become lists."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from robustcmp.compare.displays.cells import Column, Detail, status_cell
from robustcmp.compare.displays.layout import table_of
from robustcmp.compare.displays.view import View
from robustcmp.compare.rules import Rule
from robustcmp.model.rows import Row
from robustcmp.output.tables import pipe_table, text_width
from robustcmp.output.wrapping import wrapped
from robustcmp.support.escaping import markdown


def fitted_rows(rows: Sequence[Row], view: View, rule: Rule, width: int) -> str:
    labels = rows[0].axis_labels
    fixed = [name for name in labels if all(row.axis_labels[name] == labels[name] for row in rows)]
    tried = None
    for dropped in Detail:
        columns = _columns(view, rule, dropped)
        above = fixed if dropped >= Detail.FIXED_AXES else []
        if tried == (tried := (columns, above)):
            continue
        axes = [name for name in labels if name not in above]
        head, line, *body = table_of(rows, view, axes, columns, header_padding=0).split("\n")
        if len(line) <= width:
            if dropped >= Detail.SENTENCES:
                body = list(_with_notes(body, rows, view, width))
            return _caption(_state(rows[0], above), width) + "\n".join([head, line, *body])
    items = [_item(row, view, rule, width) for row in rows]
    return "\n".join(_with_notes(items, rows, view, width))


def fitted_table(
    headers: Sequence[str], aligns: Sequence[str], cells: Sequence[Sequence[str]], *, width: int
) -> str:
    """Any other table. Its columns with one value move above it, as far as that is needed."""
    fixed = [at for at in range(len(headers) - 1) if len({row[at] for row in cells}) == 1]
    for size in range(len(fixed) + 1):
        above = fixed[:size]
        kept = [at for at in range(len(headers)) if at not in above]
        names, sides, *body = ([line[at] for at in kept] for line in (headers, aligns, *cells))
        table = pipe_table(names, sides, body, header_padding=0)
        if text_width(table.partition("\n")[0]) <= width:
            shared = _labelled([headers[at] for at in above], [cells[0][at] for at in above])
            return _caption(shared, width) + table
    return wrapped("\n".join(f"- {_labelled(headers, row)}" for row in cells), width)


def _columns(view: View, rule: Rule, dropped: Detail) -> list[Column]:
    return [brief for column in view.columns(rule) if (brief := column.without(dropped))]


def _caption(shared: str, width: int) -> str:
    return wrapped(f"For {shared}:", width) + "\n\n" if shared else ""


def _with_notes(lines: Sequence[str], rows: Sequence[Row], view: View, width: int) -> Iterator[str]:
    """Rows that follow each other with the same note share it."""
    noted = zip(map(view.display.note, rows), lines, strict=True)
    for note, group in groupby(noted, itemgetter(0)):
        members = [line for _, line in group]
        yield from members
        if note:
            title = f"Note on these {len(members):,} rows" if len(members) > 1 else "Note"
            yield wrapped(f"  - {title}: {note}", width)


def _state(row: Row, axes: Sequence[str]) -> str:
    return markdown(" ".join(f"{name}={row.axis_labels[name]}" for name in axes))


def _item(row: Row, view: View, rule: Rule, width: int) -> str:
    columns = _columns(view, rule, Detail.SENTENCES)
    cells = _labelled(
        [column.header for column in columns], [column.cells([row])[0] for column in columns]
    )
    status = status_cell(view.display.status(row), view.color)
    text = f"- {status} {_state(row, list(row.axis_labels))}".rstrip() + f": {cells}"
    return wrapped(text, width)


def _labelled(headers: Sequence[str], cells: Sequence[str]) -> str:
    pairs = zip(headers, cells, strict=True)
    return ", ".join(f"{header} {cell.strip()}" for header, cell in pairs if cell.strip())
