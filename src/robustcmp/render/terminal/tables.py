"""Tables within a width. They give up detail in the order of `Detail`, and then become lists."""

from collections.abc import Sequence

from robustcmp.model.rows import Row
from robustcmp.render.markdown.cells import Column, Detail, status_cell
from robustcmp.render.markdown.layout import table_of
from robustcmp.render.markdown.pipe_table import pipe_table, text_width
from robustcmp.render.markdown.view import View
from robustcmp.render.terminal.wrapping import wrapped
from robustcmp.rules.registry import Rule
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
                body = [
                    text + _note(row, view, width) for row, text in zip(rows, body, strict=True)
                ]
            caption = f"{wrapped('For ' + _state(rows[0], above) + ':', width)}\n\n" * bool(above)
            return caption + "\n".join([head, line, *body])
    return "\n".join(_item(row, view, rule, width) for row in rows)


def fitted_table(
    headers: Sequence[str], aligns: Sequence[str], cells: Sequence[Sequence[str]], *, width: int
) -> str:
    """Any other table, whole if it fits, and else as one item a row."""
    table = pipe_table(headers, aligns, cells, header_padding=0)
    if text_width(table.partition("\n")[0]) <= width:
        return table
    return wrapped("\n".join(f"- {_labelled(headers, row)}" for row in cells), width)


def _columns(view: View, rule: Rule, dropped: Detail) -> list[Column]:
    return [brief for column in view.columns(rule) if (brief := column.without(dropped))]


def _note(row: Row, view: View, width: int) -> str:
    note = view.display.note(row)
    return "\n" + wrapped(f"  - Note: {note}", width) if note else ""


def _state(row: Row, axes: Sequence[str]) -> str:
    return markdown(" ".join(f"{name}={row.axis_labels[name]}" for name in axes))


def _item(row: Row, view: View, rule: Rule, width: int) -> str:
    columns = _columns(view, rule, Detail.SENTENCES)
    cells = _labelled(
        [column.header for column in columns], [column.cells([row])[0] for column in columns]
    )
    status = status_cell(view.display.status(row), view.color)
    text = f"- {status} {_state(row, list(row.axis_labels))}".rstrip() + f": {cells}"
    return wrapped(text, width) + _note(row, view, width)


def _labelled(headers: Sequence[str], cells: Sequence[str]) -> str:
    pairs = zip(headers, cells, strict=True)
    return ", ".join(f"{header} {cell.strip()}" for header, cell in pairs if cell.strip())
