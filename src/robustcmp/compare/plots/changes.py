"""The chart of `--plot`: a bar for each row's change, with its interval and margin."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from robustcmp.compare.displays.captions import joined, only_gpu, place_captions
from robustcmp.findings.rows import urgency
from robustcmp.model.naming import axes_caption
from robustcmp.model.rows import Row, Status
from robustcmp.output.plots import MARKERS, Changes, Theme, scale_changes, set_heading
from robustcmp.output.symbols import SYMBOLS
from robustcmp.support import units
from robustcmp.support.escaping import plain

MOST_BARS = 100
_LONGEST_LABEL = 90
_BAR_INCHES = 0.25
_CHARACTER_INCHES = 0.075
_OVERVIEW_INCHES = 2.4


def draw_changes(
    rows: Sequence[Row], total: int, interval: str, figure: Figure, theme: Theme
) -> None:
    """`rows` are those to draw, out of the report's `total`."""
    chosen = sorted(range(len(rows)), key=lambda index: urgency(rows[index]))[:MOST_BARS]
    named = [rows[index] for index in sorted(chosen)]
    place_of = place_captions(rows)
    labels = [
        _elided(joined([plain(row.benchmark), axes_caption(row), place_of(row)])) for row in named
    ]
    width = 7.5 + _CHARACTER_INCHES * max(map(len, labels))
    height = _BAR_INCHES * max(len(named), 3)
    notes = [f"Whiskers: {interval}."]
    if any(row.margin for row in rows):
        notes.append("Shaded: the margin.")
    if len(rows) < total:
        notes.append(f"Hidden or not judged: {units.count(total - len(rows), 'row')}.")
    if len(named) < len(rows):
        figure.set_size_inches(width, height + _OVERVIEW_INCHES + 2.2)
        overview, bars = figure.subplots(2, height_ratios=(_OVERVIEW_INCHES, height))
        _draw_overview(overview, rows, theme)
        notes.insert(0, f"The {len(named)} most urgent rows.")
    else:
        figure.set_size_inches(width, height + 1.4)
        bars = figure.subplots()
    _draw_bars(bars, named, labels, theme)
    bars.set_title(" ".join(notes))
    set_heading(figure, _elided(joined(["Change in time", only_gpu(rows)])))


def _draw_bars(axes: Axes, rows: Sequence[Row], labels: Sequence[str], theme: Theme) -> None:
    changes, lines = Changes.of(rows), np.arange(len(rows))
    colors = [theme.statuses[row.status] for row in rows]
    margins = np.nan_to_num(changes.margin)
    axes.barh(lines, 2 * margins, 1, -margins, color=theme.faint, alpha=0.14, linewidth=0)
    bars = axes.barh(lines, changes.value, 0.56, color=colors)
    for bar, row in zip(bars, rows, strict=True):
        bar.set_alpha(0.85 if row.status in (Status.SLOW, Status.FAST) else 0.4)
    axes.hlines(lines, changes.low, changes.high, theme.ink, linewidth=1)
    for end in changes.low, changes.high:
        axes.plot(end, lines, "|", color=theme.ink, markersize=5)
    axes.axvline(0, color=theme.faint, linewidth=0.8)
    for line in range(1, len(rows)):
        if len({(row.file, row.benchmark) for row in rows[line - 1 : line + 1]}) > 1:
            axes.axhline(line - 0.5, color=theme.rule, linewidth=0.8)
    for line, (row, color) in enumerate(zip(rows, colors, strict=True)):
        verdict = f"{SYMBOLS[row.status]} {row.status}  {units.change_in_words(row.change or 0)}"
        axes.text(1.01, line, verdict, transform=axes.get_yaxis_transform(), va="center", c=color)
    scale_changes(axes, "x", changes, 13)
    axes.set_yticks(lines, labels)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel("← faster     slower →")


def _draw_overview(axes: Axes, rows: Sequence[Row], theme: Theme) -> None:
    rows = sorted(rows, key=lambda row: row.change or 0)
    changes, ranks = Changes.of(rows), np.arange(len(rows))
    axes.vlines(ranks, changes.low, changes.high, theme.rule, linewidth=0.6, rasterized=True)
    for status, marker in reversed(MARKERS.items()):  # The most urgent are drawn on top.
        if (chosen := np.array([row.status is status for row in rows])).any():
            axes.plot(
                ranks[chosen],
                changes.value[chosen],
                marker,
                color=theme.statuses[status],
                markersize=3,
                label=f"{status} {chosen.sum():,}",
                rasterized=True,
            )
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), reverse=True, markerscale=2)
    scale_changes(axes, "y", changes, 7)
    axes.set_title(f"All {len(rows):,} rows, in order of their change.")


def _elided(label: str) -> str:
    """Both ends stay, as rows of one benchmark differ at the end."""
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"
