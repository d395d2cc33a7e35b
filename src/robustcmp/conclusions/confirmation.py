"""Which FAST and SLOW rows stand after correcting for the number of rows."""

from collections.abc import Sequence
from dataclasses import replace

from robustcmp.model.rows import Row, Status

FAMILY_ALARM_RATE = 0.01  # the chance that any row of unchanged code is confirmed, each way


def confirm(rows: Sequence[Row]) -> tuple[Row, ...]:
    """The rows with `confirmed` set, which depends on all of them and so is never kept."""
    judged = sum([row.status is not Status.UNKNOWN for row in rows])

    def stands(row: Row) -> bool:
        return (
            row.status in (Status.SLOW, Status.FAST)
            and row.p_value is not None
            and row.p_value / 2 <= FAMILY_ALARM_RATE / judged
        )

    return tuple(
        row if row.confirmed == stands(row) else replace(row, confirmed=not row.confirmed)
        for row in rows
    )
