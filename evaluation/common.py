"""What the evaluation scripts share."""

import tarfile
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import robustcmp
from evaluation.accuracy import score
from robustcmp.compare.pairing.states import Recorded
from robustcmp.compare.sampling import Sampler
from robustcmp.judge.decide import decide
from robustcmp.judge.evidence import Prior, Sides, estimate_changes
from robustcmp.judge.runs import Basis, Run, basis_of, reduce_run, summarize_all
from robustcmp.judge.verdict import Verdict
from robustcmp.model.settings import Settings
from robustcmp.readers.registry import read_result

SCORED = tuple(score.TARGETS)
ARCHIVES = (*SCORED, "recordings-h200.tar.xz")

# The benchmarks that are not kernels. A CPU time shows as such in its result.
KINDS = ("kernels", "operations", "transfers", "CPU times")
_OPERATIONS = {"group_by", "filter", "search", "thrust_reduce_sync"}
_TRANSFERS = {"transfer", "download", "host_to_device", "device_to_host", "bidirectional"}


@contextmanager
def unpacked(archive: str = "recordings.tar.xz") -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(Path(__file__).with_name("data") / archive) as tar:
            tar.extractall(folder, filter="data")
        yield Path(folder)


def verdicts(ref: list[Path], cmp: list[Path], **options: Any) -> dict[score.Key, score.Verdict]:
    return {
        score.state_key(row.benchmark, row.state): (row.status, row.change_low, row.change_high)
        for row in robustcmp.compare(ref, cmp, **options).rows
    }


@cache
def reduced(path: Path, basis: Basis = Basis.SAMPLES) -> dict[score.Key, Run]:
    """Every state of a run that has samples, read once however often it is judged."""
    result = read_result(path)
    measurements = Sampler("gpu").measure(Recorded(result, state) for state in result.states)
    return {
        score.state_key(one.state.benchmark, one.state.name): reduce_run(summary, basis)
        for one, summary in zip(measurements, summarize_all(measurements), strict=True)
        if basis_of(summary) is Basis.SAMPLES
    }


def judge_row(
    case: score.Case, key: score.Key, prior: Prior, basis: Basis = Basis.SAMPLES
) -> Verdict | None:
    """The default rule's verdict, or None if throttling left a side without samples."""
    ref, cmp = (
        [run for path in side if (run := reduced(path, basis).get(key))]
        for side in (case.ref, case.cmp)
    )
    if not ref or not cmp:
        return None
    return decide(estimate_changes([Sides(ref, cmp, basis, prior)])[0], Settings())


def kind_of(key: score.Key, run: Run) -> str:
    if not run.summary.uses_gpu:
        return "CPU times"
    if key[0] in _OPERATIONS or "thrust.bench" in run.summary.source:
        return "operations"
    return "transfers" if key[0] in _TRANSFERS else "kernels"


def outcomes(verdict: Verdict, change: float) -> dict[str, int]:
    """What one row adds to the counts of its class, as in the scoreboard."""
    return {
        "rows": 1,
        "same": verdict.status == "SAME",
        "alarm": verdict.status in ("FAST", "SLOW"),
        "caught": verdict.status == ("SLOW" if change > 0 else "FAST"),
        "reversed": verdict.status == ("FAST" if change > 0 else "SLOW"),
        "covered": verdict.change_low
        <= change
        <= verdict.change_high
        <= verdict.change_low + score.WIDEST,
    }


def tally(
    cases: Iterable[score.Case],
    prior_of: Callable[[score.Case, score.Key], Prior] = lambda case, key: Prior(),
    basis: Basis = Basis.SAMPLES,
) -> dict[tuple[str, str | None], Counter[str]]:
    """The counts by class and kind of row. The kind None holds all rows of the class."""
    counts: dict[tuple[str, str | None], Counter[str]] = defaultdict(Counter)
    for case in cases:
        for key, (truth, change) in case.truth.items():
            if verdict := judge_row(case, key, prior_of(case, key), basis):
                run = next(run for path in case.ref if (run := reduced(path, basis).get(key)))
                for kind in (None, kind_of(key, run)):
                    counts[truth, kind].update(outcomes(verdict, change))
    return counts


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
        f"{kind}: {counts['rows']:5} rows, {share(counts, outcome):5.1f}% {outcome}, "
        f"{share(counts, 'same'):5.1f}% same"
        for kind, counts, outcome in (
            ("unchanged", unchanged, "alarm"),
            ("changed", changed, "caught"),
        )
        if counts["rows"]
    ]
    return f"{title:30} {'; '.join(parts)}"


def target(title: str, figure: float, relation: str, limit: float) -> bool:
    """Print a percentage beside its target, and say whether it meets it."""
    met = figure <= limit if relation == "<=" else figure >= limit
    print(f"{title:66} {figure:6.2f}%  target {relation} {limit}% {'' if met else 'MISSED'}")
    return met
