"""Seeded simulation of how often `robustcmp run` errs, given that it judges after every round.

    python -m evaluation.accuracy.sequential_errors [ROWS]

Each row gets up to 20 rounds and is never given up. It errs "at the end" if its last verdict is
wrong, and "ever" if any round shows a wrong one, as a run that was stopped right there would.
"""

import sys
from contextlib import nullcontext
from unittest import mock

import numpy as np

from robustcmp.judge.evidence import Prior
from robustcmp.model.measurements import Measurement, State, Summary
from robustcmp.model.settings import Settings
from robustcmp.run import rounds
from robustcmp.run.rounds import RowProgress

ROUNDS = 20
TIME = 30e-6
DEVIATION = 0.04  # of the samples within a run
ROUND_EFFECT = 0.05  # what a round does to both sides alike
FREEDOM = 2.5  # as heavy as the tails of whole operations in the recordings
DISTURBED_SHARE, DISTURBANCE = 0.05, 1.5


def measurement(time, deviation):
    """A run with only its summary; without a deviation, there is no noise to infer from it."""
    summary = Summary(1000, time, relative_stdev=deviation)
    return Measurement(State("bench", "", 0, (), gpu=summary), "gpu", summary)


def inferred_noise():
    """The scale of the change within one round."""
    progress = RowProgress(Settings(), Prior(), ROUNDS)
    progress.add(1, measurement(TIME, DEVIATION), measurement(TIME, DEVIATION))
    return progress.series.evidence.ratio.error


def normal(rng, rows):
    return rng.normal(size=(rows, ROUNDS))


def heavy(rng, rows):
    return rng.standard_t(FREEDOM, (rows, ROUNDS))


def uneven(rng, rows):
    """One round is as heavy-tailed as before, but a row that is noisy stays noisy."""
    return normal(rng, rows) / np.sqrt(rng.chisquare(FREEDOM, (rows, 1)) / FREEDOM)


def disturbed(rng, rows):
    hits = rng.choice(
        [-1, 0, 1],
        (rows, ROUNDS),
        p=[DISTURBED_SHARE / 2, 1 - DISTURBED_SHARE, DISTURBED_SHARE / 2],
    )
    return heavy(rng, rows) + hits * np.log(DISTURBANCE) / inferred_noise()


def twice_as_heavy(rng, rows):
    return 2 * heavy(rng, rows)


def error_rates(wrong, change, settings, draw, rows, deviation=DEVIATION):
    """The shares of rows with a status in `wrong`: at the end, and ever."""
    rng = np.random.default_rng(0)
    before = TIME * np.exp(rng.normal(0, ROUND_EFFECT, (rows, ROUNDS)))
    after = before * (1 + change) * np.exp(inferred_noise() * draw(rng, rows))
    at_end = ever = 0
    for row in np.stack([before, after], axis=2).tolist():
        progress, errors = RowProgress(settings, Prior(), ROUNDS), []
        for number, times in enumerate(row, 1):
            progress.add(number, *(measurement(time, deviation) for time in times))
            errors.append(progress.series.verdicts[-1].status in wrong)
            if progress.is_settled or progress.is_repeated_alarm:
                break
        at_end += errors[-1]
        ever += any(errors)
    return at_end / rows, ever / rows


def uncorrected():
    return mock.patch.object(rounds, "alpha_at_analysis", lambda overall, analysis: overall)


def main(rows):
    alarm, plain, bare = ("FAST", "SLOW"), Settings(), Settings(margin=0, margin_time=0)
    questions = {
        "no change: FAST or SLOW": (alarm, 0, plain),
        "no change, no margin: FAST or SLOW": (alarm, 0, bare),
        "2% slower, at the margin: SAME": (("SAME",), 0.02, plain),
        "3% slower: SAME": (("SAME",), 0.03, plain),
    }
    conditions = {
        "normal": (normal, DEVIATION, nullcontext),
        "heavy tails": (heavy, DEVIATION, nullcontext),
        "heavy tails, uncorrected": (heavy, DEVIATION, uncorrected),
        "heavy tails among rows": (uneven, DEVIATION, nullcontext),
        "heavy tails and disturbed rounds": (disturbed, DEVIATION, nullcontext),
        "heavy tails, none inferred": (heavy, None, nullcontext),
        "heavy tails, twice the inferred": (twice_as_heavy, DEVIATION, nullcontext),
    }
    print(f"{rows} rows a line, inferred noise {inferred_noise():.2%}; wrong at the end (ever)")
    for question, case in questions.items():
        for name, (draw, deviation, context) in conditions.items():
            with context():
                at_end, ever = error_rates(*case, draw, rows, deviation)
            print(f"{question}; {name}: {at_end:.1%} ({ever:.1%})", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
