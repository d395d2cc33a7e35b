"""The chart of `rank --plot`: each candidate's interval, the best on top."""

import numpy as np
from matplotlib.figure import Figure

from robustcmp.model.rows import Status
from robustcmp.output.plots import Changes, Theme, scale_changes, set_heading
from robustcmp.rank.ranking import Ranking
from robustcmp.support import units
from robustcmp.support.escaping import plain, shorten

_MOST_LINES = 100
_LONGEST_LABEL = 60
_LINE_INCHES = 0.22
_CHARACTER_INCHES = 0.075


def draw_ranking(ranking: Ranking, figure: Figure, theme: Theme) -> None:
    shown = ranking.candidates[:_MOST_LINES]
    labels = [
        shorten(plain(one.name), _LONGEST_LABEL) + " (baseline)" * (one.name == ranking.baseline)
        for one in shown
    ]
    width = 6.5 + _CHARACTER_INCHES * max(map(len, labels))
    figure.set_size_inches(width, _LINE_INCHES * max(len(shown), 4) + 1.4)
    axes, lines = figure.subplots(), np.arange(len(shown))
    shares = [(one.change, one.change_low, one.change_high, 0) for one in shown]
    changes, tied = Changes(*np.log1p(shares).T), np.array([one.tied for one in shown])
    for chosen, status, marker, label in (
        (tied, Status.FAST, "*", "May be the best"),
        (~tied, Status.AMBG, "o", "Beaten"),
    ):
        if chosen.any():
            color = theme.statuses[status]
            axes.hlines(lines[chosen], changes.low[chosen], changes.high[chosen], color, alpha=0.5)
            axes.plot(changes.value[chosen], lines[chosen], marker, color=color, label=label)
    scale_changes(axes, "x", changes, 13)
    axes.set_yticks(lines, labels)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    axes.set_xlabel("Behind the best")
    axes.legend(loc="upper right")
    among = f"{len(shown):,} of " * (len(shown) < len(ranking.candidates))
    among += units.count(len(ranking.candidates), "candidate")
    axes.set_title(f"The intervals hold together at {units.percent(ranking.confidence, 'g')}.")
    set_heading(figure, f"Ranking of {among}")
