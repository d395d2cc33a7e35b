"""A pipe table that GitHub renders and a terminal lines up.

It has the layout of tabulate's `github` format, which NVBench's tools print. Importing tabulate
would add a quarter to the time of comparing one pair.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat

_COLOR = re.compile(r"\x1b\[\d+m")
_ALIGNMENT = {"left": "<", "center": "^", "right": ">"}
HEADER_PADDING = 2


def pipe_table(
    headers: Sequence[str],
    aligns: Sequence[str],
    cells: Sequence[Sequence[str]],
    header_padding: int = HEADER_PADDING,
) -> str:
    """Every header and cell must already be escaped."""
    columns = map(_padded, zip(headers, *cells, strict=True), aligns, repeat(header_padding))
    head, rule, *body = zip(*columns, strict=True)
    lines = [f"| {' | '.join(head)} |", f"|-{'-|-'.join(rule)}-|"]
    return "\n".join(lines + [f"| {' | '.join(row)} |" for row in body])


def _padded(column: Sequence[str], align: str, header_padding: int) -> list[str]:
    """A header, its rule and its cells, all as wide as each other."""
    widths = list(map(text_width, column))
    full, sign = max(widths[0] + header_padding, *widths), _ALIGNMENT[align]
    head, *cells = (
        f"{cell:{sign}{full + len(cell) - width}}"
        for cell, width in zip(column, widths, strict=True)
    )
    return [head, "-" * full, *cells]


def text_width(text: str) -> int:
    """The columns that a terminal gives this text."""
    if "\x1b" in text:
        text = _COLOR.sub("", text)
    return len(text) if text.isascii() else sum(map(_character_width, text))


@lru_cache(maxsize=1024)
def _character_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def on_decimal_points(cells: Sequence[str]) -> list[str]:
    """Pad a right-aligned column at its end, so that the first decimal points line up."""
    tails = [len(cell.partition(".")[2]) for cell in cells]
    longest = max(tails, default=0)
    return [
        cell + " " * (longest - tail) if tail else cell
        for cell, tail in zip(cells, tails, strict=True)
    ]
