"""Make examples/history from real runs of the operations archive. Dates and commits are made up.

python history_example.py STORE
"""

import hashlib
import json
import sys
from datetime import UTC, datetime, timedelta

import robustcmp
from evaluation.common import unpacked

BENCHMARKS = ("filter", "search", "transpose")
NIGHTS = [
    *(("h100-3", f"base-{run:02}") for run in range(7)),
    *(("h100-3", f"slow3-{run:02}") for run in range(4)),
    *(("h100-3", f"base-{run:02}") for run in range(7, 12)),
    *(("h100-3", f"mixF-{run:02}") for run in range(5)),
    *(("h100-5", f"mixF-{run:02}") for run in range(3)),
]


def main(store: str) -> None:
    with unpacked("operations.tar.xz") as root:
        for night, (machine, name) in enumerate(NIGHTS):
            run = root / machine / "suite_c" / name / "run.json"
            result = json.loads(run.read_text())
            result["benchmarks"] = [b for b in result["benchmarks"] if b["name"] in BENCHMARKS]
            run.write_text(json.dumps(result))
            date = datetime(2026, 3, 1, 2, tzinfo=UTC) + timedelta(days=night)
            commit = hashlib.sha1(bytes([night])).hexdigest()
            robustcmp.record(run.parent, store, commit=commit, date=date, machine=machine)


if __name__ == "__main__":
    main(*sys.argv[1:])
