"""The words and the order of rows that GitHub's text, the page, plots and notebooks share."""

from collections.abc import Callable, Iterable, Sequence

from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.model.naming import devices_of
from robustcmp.model.rows import Row
from robustcmp.model.settings import Settings
from robustcmp.support import units
from robustcmp.support.escaping import plain


def has_several_files(report: Report) -> bool:
    files = {row.file for row in report.rows} | {entry.file for entry in report.unmatched}
    return len(files) + len(report.errors) > 1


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
    if not rule_of(settings).is_statistical:
        return None
    time = f" or {units.prefixed(settings.margin_time, 's')}" if settings.margin_time else ""
    return f"margin {units.percent(settings.margin, 'g')}{time}"


def interval_caption(settings: Settings) -> str:
    if rule_of(settings).is_statistical:
        return f"{100 * settings.confidence:g}% interval"
    return f"range by the {settings.rule} rule"
