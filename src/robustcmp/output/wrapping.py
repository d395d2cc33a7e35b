"""Sentences broken into lines, by the columns that a terminal gives each character."""

import re
from collections.abc import Iterator

from robustcmp.output.tables import text_width

_BULLET = re.compile(r" *(- )?")
_WORD = re.compile(r"\[[+-][\d.]+%, [+-][\d.]+%\]\S*|\S+")  # an interval stays on one line
_SHELTER = "\\"  # a line that starts with `::` is a command to the runner of GitHub Actions


def wrapped(text: str, width: int) -> str:
    """Each line on its own; the further lines of a list's item are indented under its first."""
    return "\n".join(part for line in text.split("\n") for part in _lines(line, width))


def _lines(text: str, width: int) -> Iterator[str]:
    if text_width(text) <= width:
        yield text
        return
    start = match[0] if (match := _BULLET.match(text)) else ""
    indent = " " * len(start)
    line, is_empty = start, True
    for word in _WORD.findall(text, len(start)):
        for piece in _pieces(word, width - len(indent) - len(_SHELTER)):
            if is_empty:
                line, is_empty = line + piece, False
            elif text_width(line) + 1 + text_width(piece) <= width:
                line += f" {piece}"
            else:
                yield line
                line = indent + _SHELTER * piece.startswith(("::", "#")) + piece
    yield line


def _pieces(word: str, width: int) -> Iterator[str]:
    """A word that is longer than a line is cut wherever it has to be."""
    start = used = 0
    if text_width(word) > width:
        for place, character in enumerate(word):
            used += text_width(character)
            if used > width:
                yield word[start:place]
                start, used = place, text_width(character)
    yield word[start:]
