"""What the page, the plots and the notebook table call a row, and which rows they put first."""

from collections.abc import Iterable, Sequence
from math import log

from robustcmp.report.markdown import devices_of
from robustcmp.report.text import plain
from robustcmp.rows import Row, Status
from robustcmp.settings import Settings

# Most urgent first. A symbol stands beside each colour, for those who cannot tell them apart.
SYMBOLS = {
    Status.SLOW: "▲",
    Status.FAST: "▼",
    Status.AMBG: "◆",
    Status.UNKNOWN: "○",
    Status.SAME: "●",
}
_RANKS = {status: rank for rank, status in enumerate(SYMBOLS)}


def urgency(row: Row) -> tuple[int, float]:
    """A sort key: regressions worst first, then improvements best first, and so on."""
    size = abs(log(row.cmp_time) - log(row.ref_time)) if row.ref_time and row.cmp_time else 0
    return _RANKS[row.status], -size


def axes_caption(row: Row, without: str | None = None) -> str:
    words = [f"{name}={label}" for name, label in row.axis_labels.items() if name != without]
    if row.occurrence:
        words.append(f"#{row.occurrence + 1}")
    return plain(" ".join(words))


def places(rows: Sequence[Row]) -> list[str]:
    """For each row, its file and its devices, as far as the rows differ in them."""
    columns = [row.file or "" for row in rows], [devices_of(row) for row in rows]
    telling = [column for column in columns if len(set(column)) > 1]
    return [plain(joined(column[index] for column in telling)) for index in range(len(rows))]


def joined(parts: Iterable[str | None]) -> str:
    return " · ".join(filter(None, parts))


def interval_caption(settings: Settings) -> str:
    if settings.rule == "bootstrap":
        return f"{100 * settings.confidence:g}% interval"
    return f"range by the {settings.rule} rule"
