"""The lines that say what was compared: each side's paths, devices and runs, and the settings."""

from collections.abc import Sequence

from robustcmp.compare.displays.captions import interval_caption, joined, margin_caption
from robustcmp.compare.report import Report
from robustcmp.model.rows import Side
from robustcmp.output.page.markup import setting, text
from robustcmp.support import units

_MOST_OPEN_PATHS = 3


def what_was_compared(report: Report) -> str:
    rows = report.rows
    # A run folder, and the input of `--across`, hold both sides.
    shared, ref_paths = ((), report.ref_paths) if report.cmp_paths else (report.ref_paths, ())
    lines = {
        "From": _paths(shared),
        "Ref": _side(ref_paths, [(row.ref_device, row.ref) for row in rows]),
        "Cmp": _side(report.cmp_paths, [(row.cmp_device, row.cmp) for row in rows]),
        "Label": text(report.label or ""),
        "Judged by": text(_settings(report)),
    }
    return setting(lines)


def _side(paths: Sequence[str], sides: Sequence[tuple[int | None, Side]]) -> str:
    devices = dict.fromkeys(
        "CPU" if device is None else f"[{device}] {side.device_name}" for device, side in sides
    )
    runs = sorted({side.runs for _, side in sides} - {0})
    least = f"{runs[0]:,} to " if len(runs) > 1 else ""
    count = f"{least}{units.count(runs[-1], 'run')}" if runs else None
    return joined([_paths(paths), text(", ".join(devices)), count])


def _paths(paths: Sequence[str]) -> str:
    codes = [f"<code>{text(path)}</code>" for path in paths]
    if len(codes) <= _MOST_OPEN_PATHS:
        return ", ".join(codes)
    first, *rest = codes
    return f"<details><summary>{first} and {len(rest):,} more</summary>{', '.join(rest)}</details>"


def _settings(report: Report) -> str:
    settings = report.settings
    return joined([
        settings.across and f"across {settings.across}",
        f"{settings.timing} timing" if settings.timing != "gpu" else None,
        margin_caption(settings),
        interval_caption(settings),
        settings.noise_profile and "calibrated noise",
    ])  # fmt: skip
