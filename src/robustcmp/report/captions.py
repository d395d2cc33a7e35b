"""The words and the order of rows that GitHub's text, the page, plots and notebooks share."""

from collections.abc import Callable, Iterable, Sequence
from math import log

from robustcmp import units
from robustcmp.report.core import Report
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


def leading_status(report: Report) -> Status:
    """The status whose colour stands for the whole report."""
    counts = report.counts
    if report.errors and not counts[Status.SLOW]:
        return Status.UNKNOWN
    telling = Status.SLOW, Status.FAST, Status.SAME, Status.AMBG
    return next((status for status in telling if counts[status]), Status.UNKNOWN)


def axes_caption(row: Row, without: str | None = None) -> str:
    words = [f"{name}={label}" for name, label in row.axis_labels.items() if name != without]
    if row.occurrence:
        words.append(f"#{row.occurrence + 1}")
    return plain(" ".join(words))


def only_gpu(rows: Iterable[Row]) -> str | None:
    """The GPU, or pair of GPUs, that all rows share unless they ran on the CPU."""
    gpus = {devices_of(row) for row in rows if row.cmp_device is not None}
    return plain(gpus.pop()) if len(gpus) == 1 else None


def place_captions(rows: Sequence[Row]) -> Callable[[Row], str]:
    """What names a row's file and devices, as far as these rows differ in them."""
    has_files, gpu = len({row.file for row in rows}) > 1, only_gpu(rows)

    def caption(row: Row) -> str:
        file, devices = plain(row.file or "") if has_files else None, plain(devices_of(row))
        return joined([file, None if devices == gpu else devices])

    return caption


def joined(parts: Iterable[str | None]) -> str:
    return " · ".join(filter(None, parts))


def margin_caption(settings: Settings) -> str | None:
    if settings.rule != "bootstrap":
        return None
    time = f" or {units.prefixed(settings.margin_time, 's')}" if settings.margin_time else ""
    return f"margin {units.percent(settings.margin, 'g')}{time}"


def interval_caption(settings: Settings) -> str:
    if settings.rule == "bootstrap":
        return f"{100 * settings.confidence:g}% interval"
    return f"range by the {settings.rule} rule"
