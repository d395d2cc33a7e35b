"""False alarms on the tables that the scripts of examples/timings write.

Each table holds ten processes of unchanged code on one H100. They are dealt to two sides, which are
compared as they are, and again with every time of one side a tenth longer.
"""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from robustcmp import compare

TABLES = Path(__file__).parents[1] / "data/timings"
DEALS = 45  # This is the number of pairs among ten runs.


def deals(runs, size):
    if size == 1:
        return [([one], [other]) for one, other in combinations(runs, 2)]
    rng = np.random.default_rng(0)
    return [np.split(rng.permutation(runs)[: 2 * size], 2) for _ in range(DEALS)]


def score(table, size):
    """The percentages of rows with an alarm, of rows called SAME, of gates tripped, and caught."""
    (time,) = table.filter(like="time_").columns
    unchanged, slower, gates = [], [], []
    for sides in deals(table.run.unique().tolist(), size):
        ref, cmp = (table[table.run.isin(runs)] for runs in sides)
        report = compare(ref, cmp)
        unchanged += [row.status for row in report.rows]
        gates.append(bool(report.tripped(["regression"])))
        slower += [row.status for row in compare(ref, cmp.assign(**{time: 1.1 * cmp[time]})).rows]
    alarms, same = np.isin(unchanged, ["FAST", "SLOW"]), np.isin(unchanged, ["SAME"])
    return [100 * np.mean(one) for one in (alarms, same, gates, np.isin(slower, ["SLOW"]))]


def main():
    print("table   runs  alarm   same   gate  +10% caught")
    for path in sorted(TABLES.glob("*.csv.xz")):
        table = pd.read_csv(path)
        for size in 1, 3, 5:
            cells = "".join(f"{share:7.1f}" for share in score(table, size))
            print(f"{path.name.partition('.')[0]:8}{size:4}{cells}", flush=True)


if __name__ == "__main__":
    main()
