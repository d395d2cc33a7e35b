"""A pipe table that GitHub renders and a terminal lines up."""

from collections.abc import Sequence

from tabulate import tabulate


def pipe_table(
    headers: Sequence[str], aligns: Sequence[str], cells: Sequence[Sequence[str]]
) -> str:
    """Every header and cell must already be escaped."""
    return tabulate(cells, headers, tablefmt="github", colalign=aligns, disable_numparse=True)
