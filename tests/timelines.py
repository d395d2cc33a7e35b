"""A small history with one of everything, written out so that no detector decides what it holds."""

from datetime import UTC, datetime, timedelta

import numpy as np

from robustcmp.findings.finding import Finding, Kind, Tally
from robustcmp.history.findings import Grouper
from robustcmp.history.timeline import (
    Change,
    DisturbedPoint,
    Event,
    Note,
    Regression,
    Series,
    SetupChange,
    Timeline,
)
from robustcmp.model.points import Point
from robustcmp.support.frozen import FrozenDict

NIGHTS, STEP, DISTURBED, NEW_MACHINE, NOTED = 40, 25, 10, 32, 2


def commit(night):
    return f"{night:02}" * 20


def series(number, levels, name="bench", **fields):
    values = levels * np.exp(np.random.default_rng(number).normal(0, 0.004, len(levels)))
    values[DISTURBED : DISTURBED + 1] *= 3
    names = {"axes": FrozenDict(N=number), "axis_labels": FrozenDict(N=str(number))}
    names |= {"file": "run.json", "benchmark": name, "state": f"N={number}", "device": "H100"}
    return Series(values=values, levels=levels, margin=0.02, **{"noise": 0.004} | names | fields)


def _change(every, index, first, last, kind="step"):
    before, after = every[index].levels[[first, last]].tolist()
    change = after / before - 1
    span = {"point": first + 1, "from_point": first, "to_point": last, "kind": kind}
    span |= {"from_commit": commit(first), "to_commit": commit(last)}
    sizes = {"change": change, "change_low": change - 0.01, "change_high": change + 0.01}
    names = every[index].names()
    return span, Change(series=index, before=before, after=after, **names, **span, **sizes)


def timeline(name="bench"):
    """Series N=0 to 5: steady, 20% slower, drifting faster, broken, memory from nothing, a jump."""
    nights, flat = np.arange(NIGHTS), np.full(NIGHTS, 1e-4)
    every = (
        series(0, flat, name),
        series(1, flat * np.where(nights >= STEP, 1.2, 1), name),
        series(2, flat * np.interp(nights, (2, 20), (1, 0.9)), name),
        series(3, np.where(nights < 37, flat, np.nan), name),
        series(4, np.where(nights >= 5, 2.0**20, 0), name, metric="peak"),
        series(5, flat * np.where(nights == NIGHTS - 1, 1.5, 1), name),
    )
    moves = _change(every, 2, 2, 20, "drift"), _change(every, 1, STEP - 1, STEP)
    events = (
        Event(changes=(place,), descriptions=(name,), undone=False, bisect=f"hunt {name}", **span)
        for place, (span, _) in enumerate(moves)
    )
    step = moves[1][1]
    gap = {name: getattr(step, name) for name in ("before", "after", "change", "series", "point")}
    regressions = (
        Regression(**every[3].names(), series=3, kind=Kind.BROKEN, point=37, message=name),
        Regression(**step.names(), **gap, kind=Kind.SLOWER, step=step, bisect=f"hunt {name}"),
    )
    others = {Kind.FASTER: every[2:3], Kind.UNDECIDED: every[5:], Kind.SAME: every[::4]}
    findings = [Finding(kind=kind, members=members) for kind, members in others.items()]
    start = datetime(2026, 3, 1, tzinfo=UTC)
    return Timeline(
        points=tuple(
            Point(label=f"{name}-{n}", commit=commit(n), date=start + timedelta(n), machine=name)
            for n in range(NIGHTS)
        ),
        series=every,
        changes=tuple(change for _, change in moves),
        findings=tuple(events)[::-1],
        unconfirmed=(_change(every, 5, NIGHTS - 2, NIGHTS - 1)[1],),
        disturbed=(DisturbedPoint(point=DISTURBED, share=1, change=2),),
        setup_changes=(SetupChange(point=NEW_MACHINE, kind="machine", before="old", after=name),),
        regressions=regressions,
        notes=(Note(point=NOTED, text=name),),
        tally=Tally([*Grouper(every).findings(regressions), *findings]),
    )
