"""Compare unchanged passes from a host that neither the model nor the answer was made with.

python -m evaluation.accuracy.held_out
"""

from collections import Counter
from itertools import combinations

import robustcmp
from evaluation.common import unpacked


def main() -> None:
    with unpacked("held-out.tar.xz") as folder:
        passes = sorted(folder.glob("*/*/base-*"))
        reports = [robustcmp.compare(ref, cmp) for ref, cmp in combinations(passes, 2)]
    statuses = Counter(str(row.status) for report in reports for row in report.rows)
    print(f"{len(reports)} pairs:", dict(Counter(report.answer for report in reports)))
    print(f"{statuses.total()} rows:", dict(statuses))


if __name__ == "__main__":
    main()
