"""What the evaluation scripts share."""

import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import score

import robustcmp


@contextmanager
def unpacked(archive: str = "recordings.tar.xz") -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(Path(__file__).with_name(archive)) as tar:
            tar.extractall(folder, filter="data")
        yield Path(folder)


def verdicts(ref: list[Path], cmp: list[Path], **options: Any) -> dict[score.Key, score.Verdict]:
    return {
        score.state_key(row.benchmark, row.state): (row.status, row.change_low, row.change_high)
        for row in robustcmp.compare(ref, cmp, **options).rows
    }


def narrowed(cases: list[score.Case], benchmarks: set[str] | None = None) -> list[score.Case]:
    """The one-run cases, with only the unchanged and changed rows of these benchmarks, or all."""
    kept = [
        score.Case(
            case.ref,
            case.cmp,
            {
                key: truth
                for key, truth in case.truth.items()
                if (benchmarks is None or key[0] in benchmarks)
                and truth[0] in ("unchanged", "changed")
            },
        )
        for case in cases
    ]
    return [case for case in kept if case.truth]


def share(counts: Counter[str], outcome: str) -> float:
    return 100 * counts[outcome] / counts["rows"] if counts["rows"] else float("nan")


def four_figures(title: str, unchanged: Counter[str], changed: Counter[str]) -> str:
    parts = [
        f"{kind}: {counts['rows']:4} rows, {share(counts, outcome):5.1f}% {outcome}, "
        f"{share(counts, 'same'):5.1f}% same"
        for kind, counts, outcome in (
            ("unchanged", unchanged, "alarm"),
            ("changed", changed, "caught"),
        )
        if counts["rows"]
    ]
    return f"{title:28} {'; '.join(parts)}"
