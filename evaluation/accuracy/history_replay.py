"""Replay histories morning by morning, and count the mornings on which `--fail-on new` is red.

    python -m evaluation.accuracy.history_replay [CSV | --seeds N]

Without a table, it replays 60 nights of real runs on three H100s, with planted events. With a
table as `real_history.py` takes it, it replays that. Exits 1 if a target is missed.
"""

import argparse
import json
import random
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

import robustcmp
from evaluation.accuracy import real_history, score
from evaluation.accuracy.history import UNCHANGED
from evaluation.common import unpacked
from robustcmp.compare.pairing.filters import Selection
from robustcmp.compare.request import Request
from robustcmp.history.advice import Advice
from robustcmp.history.analysis import analyse
from robustcmp.history.gathering import gather
from robustcmp.history.notes import StoredNote
from robustcmp.history.timeline import Regression

NIGHTS = 60
ACCEPTED, DRIVER, RENAME, FAULT, FIX = 15, 24, 38, 45, 51
EVENTS = {"accepted regression": ACCEPTED, "driver": DRIVER, "rename": RENAME, "fault": FAULT}
DISTURBED_EVERYWHERE, DISTURBED_ON_ONE = 9, 33
MOST_OTHER_MORNINGS = 1
MOST_SPIKES = 5  # This is in percent of the mornings.
AROUND = 5  # This many points before a step, and after a morning, tell whether it stayed.


def factor(night: int, machine: int, benchmark: int) -> float:
    is_disturbed = night == DISTURBED_EVERYWHERE or (night == DISTURBED_ON_ONE and machine == 0)
    causes = {
        1.3: is_disturbed,
        1.2: benchmark == 0 and night >= ACCEPTED,
        1.1: night >= DRIVER,
        1.5: benchmark == 1 and FAULT <= night < FIX,
    }
    return float(np.prod([size for size, applies in causes.items() if applies]))


def replay_nights(root: Path, scratch: Path, *, in_turn: bool, seed: int) -> bool:
    """Each night draws one of a machine's unchanged runs. The team reacts on each red morning."""
    rng, store, rename = random.Random(seed), scratch / "store", {}
    machines = {
        folder.name: [run for run in sorted(folder.glob("*/*/run.json")) if is_unchanged(run)]
        for folder in sorted(root.glob("h100-*"))
    }
    keys = list(score.samples(next(iter(machines.values()))[0]))
    names = list(dict.fromkeys(key[0] for key in keys))
    red, answers = [], []
    for night in range(NIGHTS):
        for index, (machine, runs) in enumerate(machines.items()):
            if in_turn and night % len(machines) != index:
                continue
            factors = {key: factor(night, index, names.index(key[0])) for key in keys}
            result = score.scaled_copy(rng.choice(runs), scratch / f"{night}-{index}", factors)
            if night >= RENAME:
                text = result.read_text().replace(json.dumps(names[2]), '"tiled"')
                result.write_text(text)
            day = date(2026, 1, 1) + timedelta(night)
            robustcmp.record(result.parent, store, label=f"n{night}", date=day, machine=machine)
        history = robustcmp.history(store, rename=rename)
        answers.append(history.answer)
        if not history.tally.tripped(["new"]):
            continue
        red.append(night)
        if event_of(night) == "accepted regression":
            robustcmp.note(store, f"n{night}", "Bounds checks", accept=True, benchmarks=names[0])
        elif event_of(night) == "driver":
            robustcmp.note(store, f"n{night}", "Driver 580", accept=True)
        elif event_of(night) == "rename":
            rename = {names[2]: "tiled"}
    firsts = {event_of(night): night for night in reversed(red)}
    others = [night for night in red if not event_of(night) or firsts[event_of(night)] != night]
    missed = [event for event in EVENTS if event not in firsts]
    is_open = all(answer == "Slower" for answer in answers[FAULT:FIX])
    print(
        f"{'One machine a night' if in_turn else 'Every machine each night'}: red on {red}; "
        f"events missed: {missed or 'none'}; other mornings: {len(others)}; "
        f"the fault stayed open: {is_open}; at the end: {answers[-1]}"
    )
    return not missed and len(others) <= MOST_OTHER_MORNINGS and is_open and not history.regressions


def is_unchanged(run: Path) -> bool:
    return run.parent.name.rsplit("-", 1)[0] in UNCHANGED


def event_of(night: int) -> str | None:
    """A jump of most series is undecided for one morning, so the next one counts too."""
    return next((event for event, first in EVENTS.items() if night - first in (0, 1)), None)


def stays(regression: Regression, values: np.ndarray, morning: int) -> bool:
    """Whether the points after this morning still show half of the step."""
    if (step := regression.step) is None:
        return True
    before = values[max(step.from_point + 1 - AROUND, 0) : step.from_point + 1]
    later = values[morning + 1 : morning + 1 + AROUND]
    return bool(np.log(np.nanmedian(later) / np.nanmedian(before)) > np.log1p(step.change) / 2)


def replay_table(table: Path, *, accepts: bool) -> bool:
    """A spike is a step of the last few points that does not stay."""
    series, counts = real_history.read(table), defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        found = gather(real_history.write_points(series, Path(folder)), "gpu")
    found.stored = len(found.readings)
    for morning in range(AROUND, len(found.readings) - AROUND):
        so_far = replace(found, readings=found.readings[: morning + 1])
        regressions = analyse(so_far, Request(), Advice(), None).regressions
        new = [one for one in regressions if one.is_new]
        is_idle = bool(new) and not any(stays(one, series[one.benchmark], morning) for one in new)
        is_spike = is_idle and any(one.step and morning - one.step.point < AROUND for one in new)
        counts["morning"].update(rows=1, red=bool(new), idle=is_idle, spike=is_spike)
        label = found.readings[morning].point.label
        for one in regressions if accepts else ():
            if stays(one, series[one.benchmark], morning):
                chosen = Selection.parse(one.benchmark)
                found.notes.append(StoredNote(label, None, "", True, chosen, point=morning))
    print(
        f"The team accepts {'what stays' if accepts else 'nothing'}:",
        "red on {red} of {rows} mornings, {idle} for nothing that stays".format(
            **counts["morning"]
        ),
    )
    return not score.report(counts, [("morning", "spike", "<=", MOST_SPIKES)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", type=Path)
    parser.add_argument("--seeds", type=int, default=1, help="how many draws of the nights")
    args = parser.parse_args()
    if args.table:
        is_met = [replay_table(args.table, accepts=accepts) for accepts in (True, False)]
    else:
        with unpacked("operations.tar.xz") as root, tempfile.TemporaryDirectory() as scratch:
            is_met = [
                replay_nights(root, Path(scratch, f"{seed}-{in_turn}"), in_turn=in_turn, seed=seed)
                for seed in range(args.seeds)
                for in_turn in (False, True)
            ]
    return int(not all(is_met))


if __name__ == "__main__":
    sys.exit(main())
