"""Seeded simulation of how often `robustcmp run` errs, given that it judges after every round.

    python evaluation/looks.py [ROWS]

Each row gets up to 20 rounds and is never given up. It errs "at the end" if its last verdict is
wrong, and "ever" if any round shows a wrong one, as a run that was stopped right there would.
"""

import sys
from contextlib import nullcontext
from unittest import mock

import numpy as np

from robustcmp.model.measurements import Measurement, State, Summary
from robustcmp.model.settings import Settings
from robustcmp.rules.rounds import series
from robustcmp.rules.rounds.progress import RowProgress
from robustcmp.stats.estimate import Spread

ROUNDS = 20
TIME = 30e-6
DEVIATION = 0.02  # of the samples within a run
ROUND_EFFECT = 0.05  # what a round does to both sides alike


def measurement(time, deviation):
    """A run with only its summary; without a deviation, there is no noise to infer from it."""
    summary = Summary(1000, time, relative_stdev=deviation)
    return Measurement(State("bench", "", 0, (), gpu=summary), "gpu", summary)


def inferred_noise():
    progress = RowProgress(Settings(), Spread(), ROUNDS)
    progress.add(1, measurement(TIME, DEVIATION), measurement(TIME, DEVIATION))
    return progress.verdict().ref.noise


def error_rates(wrong, change, noise, deviation, settings, rows):
    """The shares of rows with a status in `wrong`: at the end, and ever."""
    rng = np.random.default_rng(0)
    logs = rng.normal(0, noise, (rows, ROUNDS, 2)) + rng.normal(0, ROUND_EFFECT, (rows, ROUNDS, 1))
    at_end = ever = 0
    for row in (TIME * np.exp(logs) * [1, 1 + change]).tolist():
        progress, errors = RowProgress(settings, Spread(), ROUNDS), []
        for number, times in enumerate(row, 1):
            progress.add(number, *(measurement(time, deviation) for time in times))
            errors.append(progress.verdict().status in wrong)
            if progress.is_settled or progress.is_repeated_alarm:
                break
        at_end += errors[-1]
        ever += any(errors)
    return at_end / rows, ever / rows


def uncorrected():
    return mock.patch.object(series, "chance_at_look", lambda overall, look: overall)


def main(rows):
    inferred = inferred_noise()
    alarm, plain, bare = ("FAST", "SLOW"), Settings(), Settings(margin=0, margin_time=0)
    questions = {
        "no change: FAST or SLOW": (alarm, 0, plain),
        "no change, no margin: FAST or SLOW": (alarm, 0, bare),
        "2% slower, at the margin: SAME": (("SAME",), 0.02, plain),
        "3% slower: SAME": (("SAME",), 0.03, plain),
    }
    conditions = {
        "noise as inferred": (inferred, DEVIATION, nullcontext),
        "the same, uncorrected": (inferred, DEVIATION, uncorrected),
        "no noise inferred": (inferred, None, nullcontext),
        "noise twice the inferred": (2 * inferred, DEVIATION, nullcontext),
    }
    print(f"{rows} rows a line, inferred noise {inferred:.2%}; wrong at the end (ever)")
    for question, (wrong, change, settings) in questions.items():
        for name, (noise, deviation, context) in conditions.items():
            with context():
                at_end, ever = error_rates(wrong, change, noise, deviation, settings, rows)
            print(f"{question}; {name}: {at_end:.1%} ({ever:.1%})", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
