"""Score robustcmp.history on simulated years: long series, and noise that real nights may have.

    python -m evaluation.accuracy.history_simulated

Prints one line per target and exits 1 if any is missed.
"""

import json
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow

import robustcmp
from evaluation.accuracy import score
from robustcmp.history import recording
from robustcmp.history.store import Store
from robustcmp.model.points import Point

NIGHTS = 365
SERIES = 500  # of each kind of noise
DEVIATION = 0.02  # as large as the margin, so that the margin hides no false alarm
STEPS = 6
STEP_SIZES = (4, 10)  # in deviations
LEAST_GAP = 10  # nights between steps
STATES_A_FILE = 160

Noise = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]


def correlated(shocks: np.ndarray, correlation: float) -> np.ndarray:
    values = shocks.copy()
    for night in range(1, values.shape[1]):
        values[:, night] *= (1 - correlation**2) ** 0.5
        values[:, night] += correlation * values[:, night - 1]
    return values


def heavy(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return rng.standard_t(3, shape) / 3**0.5


NOISES: dict[str, Noise] = {
    "independent": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": heavy,
    "5% spikes": lambda rng, shape: rng.normal(size=shape) + 15 * (rng.random(shape) < 0.05),
    "r = 0.5": lambda rng, shape: correlated(rng.normal(size=shape), 0.5),
    "r = 0.8": lambda rng, shape: correlated(rng.normal(size=shape), 0.8),
    "r = 0.6, heavy": lambda rng, shape: correlated(heavy(rng, shape), 0.6),
    "slow wander": lambda rng, shape: (
        (correlated(rng.normal(size=shape), 0.9) + rng.normal(size=shape)) / 2**0.5
    ),
}
TARGETS = [
    *((name, "alarm", "<=", 1) for name in NOISES),
    *((name, "found", ">=", 96) for name in ("independent steps", "heavy tails steps")),
    *((f"{name} steps", "extra", "<=", 2) for name in ("independent", "heavy tails")),
]


def write_store(folder: Path, times: np.ndarray, *, in_full: bool = False) -> None:
    """`times` has a row a state. `in_full` adds the CPU times and sketches of real results."""
    quantities = ["gpu", "cpu"] if in_full else ["gpu"]
    rows = [
        {
            "file": f"program{state // STATES_A_FILE}.json",
            "in_folder": True,
            "device": "GPU",
            "benchmark": "base",
            "state": " ".join(f"{name}={value}" for name, value in axes.items()),
            "axes": json.dumps(axes),
            "axis_labels": json.dumps({name: str(value) for name, value in axes.items()}),
            "occurrence": 0,
            "quantity": quantity,
            "unit": "seconds",
            "is_averaged": False,
            "series_id": recording.identifier(state, quantity),
            "run_id": state // STATES_A_FILE,
            "basis": "samples",
        }
        for state in range(len(times))
        for axes in [{"T": f"T{state % STATES_A_FILE // 16}", "Size": state % 16}]
        for quantity in quantities
    ]
    names = pyarrow.Table.from_pylist(rows, recording.ROW_SCHEMA)
    store = Store(folder)
    for night, column in enumerate(times.T):
        values = np.repeat(column, len(quantities))
        shares = {"value": 1, "mean": 1.001, "q1": 0.99, "median": 1, "q3": 1.01, "noise": 10}
        columns = {name: pyarrow.array(values * share) for name, share in shares.items()}
        if in_full:
            deciles = np.outer(values, np.linspace(0.97, 1.03, 11)).astype(np.float32).ravel()
            columns["deciles"] = pyarrow.FixedSizeListArray.from_arrays(deciles, 11)
        table = names
        for name, array in columns.items():
            field = table.field(name)
            table = table.set_column(table.column_names.index(name), field, array.cast(field.type))
        date = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=night)
        point = Point(label=f"{date:%Y-%m-%d}", commit=f"{night:07x}", date=date)
        store.add(recording.to_parquet(point, table), date, night)


def plant_steps(rng: np.random.Generator, noise: np.ndarray) -> list[dict[int, float]]:
    """Add steps to `noise`, and return each series' sizes by their nights."""
    planted = []
    for values in noise:
        room = len(values) - LEAST_GAP * (STEPS + 1)
        nights = np.sort(rng.integers(room, size=STEPS)) + LEAST_GAP * np.arange(1, STEPS + 1)
        sizes = rng.uniform(*STEP_SIZES, STEPS) * rng.choice((-1, 1), STEPS)
        planted.append(dict(zip(nights.tolist(), sizes, strict=True)))
        for night, size in planted[-1].items():
            values[night:] += size
    return planted


def changes_in(noise: np.ndarray) -> dict[int, list]:
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        write_store(Path(folder), 1e-3 * np.exp(DEVIATION * noise))
        for change in robustcmp.history(folder).changes:
            found[change.series].append(change)
    return found


def main() -> int:
    counts: dict[str, Counter] = defaultdict(Counter)
    for seed, (name, make) in enumerate(NOISES.items()):
        rng = np.random.default_rng(seed)
        counts[name].update(rows=SERIES, alarm=len(changes_in(make(rng, (SERIES, NIGHTS)))))
        # Half the series stay flat, as the typical series tells how nights are correlated.
        noise = make(rng, (SERIES, NIGHTS))
        planted, found = plant_steps(rng, noise[::2]), changes_in(noise)
        tally = counts[f"{name} steps"]
        for steps, series in zip(planted, range(0, SERIES, 2), strict=True):
            own = found[series]
            hits = [one for one in own if steps.get(one.point, 0) * one.change > 0]
            tally.update(rows=STEPS, found=len(hits), extra=max(len(own) - STEPS, 0))
            tally["near"] += sum(
                any(one.from_point < night <= one.to_point for one in own) for night in steps
            )
            tally["covered"] += sum(
                one.change_low <= np.expm1(DEVIATION * steps[one.point]) <= one.change_high
                for one in hits
            )
        shares = (100 * tally[key] / tally["rows"] for key in ("found", "near", "extra"))
        print(
            "{:16} steps: {:5.1f}% at their night, {:5.1f}% within the range given, {:.1f}% extra;"
            " {:.1f}% of the intervals hold".format(
                name, *shares, 100 * tally["covered"] / tally["found"]
            )
        )
    return int(score.report(counts, TARGETS) > 0)


if __name__ == "__main__":
    sys.exit(main())
