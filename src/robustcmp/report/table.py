"""A pipe table that GitHub renders and a terminal lines up."""

from collections.abc import Sequence

from tabulate import tabulate


def pipe_table(
    headers: Sequence[str], aligns: Sequence[str], cells: Sequence[Sequence[str]]
) -> str:
    """Every header and cell must already be escaped."""
    return tabulate(
        cells,
        headers,
        tablefmt="github",
        colalign=aligns,
        disable_numparse=True,
        preserve_whitespace=True,
    )


def on_decimal_points(cells: Sequence[str]) -> list[str]:
    """Pad a right-aligned column at its end, so that the first decimal points line up."""
    tails = [len(cell.partition(".")[2]) for cell in cells]
    longest = max(tails, default=0)
    return [
        cell + " " * (longest - tail) if tail else cell
        for cell, tail in zip(cells, tails, strict=True)
    ]
