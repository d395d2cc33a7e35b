"""Tables that GitHub renders and a terminal lines up, and text within a terminal's width."""

import re
from collections.abc import Iterator, Sequence

_COLOR = re.compile(r"\x1b\[\d+m")
_BULLET = re.compile(r" *(- )?")
_WORD = re.compile(r"\[[+-][\d.]+%, [+-][\d.]+%\]\S*|\S+")  # An interval stays on one line.
_GUARD = "\\"  # A line that starts with `::` would be a command to the runner of GitHub Actions.


def pipe_table(
    headers: Sequence[str],
    aligns: Sequence[str],
    cells: Sequence[Sequence[str]],
    *,
    compact: bool = False,
) -> str:
    """Every header and cell must already be escaped. A compact table does not pad its headers."""
    from tabulate import tabulate  # It takes longer to import than a small comparison takes.

    table = tabulate(
        [headers, *cells] if compact else cells,
        () if compact else headers,
        "github",
        colalign=aligns,
        disable_numparse=True,
        preserve_whitespace=True,
    )
    if not compact:
        return table
    rule, head, *body = table.split("\n")  # Without headers, the rule comes first.
    return "\n".join([head, rule, *body])


def fitted_table(
    headers: Sequence[str], aligns: Sequence[str], cells: Sequence[Sequence[str]], width: int
) -> str:
    """Columns with one value move above the table as needed. If that fails, it becomes a list."""
    fixed = [at for at in range(len(headers) - 1) if len({row[at] for row in cells}) == 1]
    for size in range(len(fixed) + 1):
        above = fixed[:size]
        kept = [at for at in range(len(headers)) if at not in above]
        names, sides, *body = ([line[at] for at in kept] for line in (headers, aligns, *cells))
        table = pipe_table(names, sides, body, compact=True)
        if text_width(table.partition("\n")[0]) <= width:
            shared = labelled([headers[at] for at in above], [cells[0][at] for at in above])
            return caption(shared, width) + table
    return wrapped("\n".join(f"- {labelled(headers, row)}" for row in cells), width)


def caption(shared: str, width: int) -> str:
    """The line above a table that gives what all its rows share."""
    return wrapped(f"For {shared}:", width) + "\n\n" if shared else ""


def labelled(headers: Sequence[str], cells: Sequence[str]) -> str:
    """A table's row as an item of a list."""
    pairs = zip(headers, cells, strict=True)
    return ", ".join(f"{header} {cell.strip()}" for header, cell in pairs if cell.strip())


def on_decimal_points(cells: Sequence[str]) -> list[str]:
    """Pad a right-aligned column at its end, so that the first decimal points line up."""
    tails = [len(cell.partition(".")[2]) for cell in cells]
    longest = max(tails, default=0)
    return [
        cell + " " * (longest - tail) if tail else cell
        for cell, tail in zip(cells, tails, strict=True)
    ]


def text_width(text: str) -> int:
    """The columns that a terminal gives this text."""
    from wcwidth import wcswidth

    return int(wcswidth(_COLOR.sub("", text)))


def wrapped(text: str, width: int) -> str:
    """Each line is wrapped on its own, and an item of a list is indented under its first line."""
    return "\n".join(part for line in text.split("\n") for part in _lines(line, width))


def _lines(text: str, width: int) -> Iterator[str]:
    if text_width(text) <= width:
        yield text
        return
    start = match[0] if (match := _BULLET.match(text)) else ""
    indent = " " * len(start)
    line, is_empty = start, True
    for word in _WORD.findall(text, len(start)):
        for piece in _pieces(word, width - len(indent) - len(_GUARD)):
            if is_empty:
                line, is_empty = line + piece, False
            elif text_width(line) + 1 + text_width(piece) <= width:
                line += f" {piece}"
            else:
                yield line
                line = indent + _GUARD * piece.startswith(("::", "#")) + piece
    yield line


def _pieces(word: str, width: int) -> Iterator[str]:
    """A word that is longer than a line is cut wherever it has to be."""
    start = used = 0
    if text_width(word) > width:
        for index, character in enumerate(word):
            used += text_width(character)
            if used > width:
                yield word[start:index]
                start, used = index, text_width(character)
    yield word[start:]
