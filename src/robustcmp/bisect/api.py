"""`robustcmp.bisect`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from pathlib import Path

from robustcmp.bisect.bisection import (
    Bisection,
    Commit,
    CommitRange,
    Culprit,
    SkippedCommit,
    key_of,
)
from robustcmp.bisect.commits import first_parents, likely_reverts
from robustcmp.bisect.folder import BISECT_FOLDER, BisectRecord
from robustcmp.bisect.search import Purpose, SearchResult, Span, search
from robustcmp.bisect.steps import StepRunner
from robustcmp.compare.api import make_request
from robustcmp.compare.pairing.filters import Benchmarks
from robustcmp.compare.request import Request
from robustcmp.compare.rules import require_statistical
from robustcmp.findings.finding import Kind
from robustcmp.model.rows import Status
from robustcmp.readers.programs import Command
from robustcmp.run.experiment import Experiment
from robustcmp.run.workspace import RoundOptions, Workspace
from robustcmp.support import units
from robustcmp.support.files import PathLike
from robustcmp.support.process import HANG_AFTER


def bisect(
    good: str,
    bad: str,
    command: Command | None = None,
    *,
    out: PathLike,
    build: str | None = None,
    arguments: str | Sequence[PathLike] = (),
    programs: str | Sequence[str] = (),
    budget: float | None = None,
    max_rounds: int | None = None,
    hang_after: float = HANG_AFTER,
    resume: bool = False,
    duet: bool | None = None,
    trace: bool | None = None,
    benchmarks: Benchmarks = (),
    axes: str | Sequence[str] = (),
    files: str | Sequence[str] = (),
    rename: Mapping[str, str] | str | Sequence[str] = (),
    ignore_axes: str | Sequence[str] = (),
    ref_devices: Sequence[int] | None = None,
    cmp_devices: Sequence[int] | None = None,
    ignore_devices: bool = False,
    preset: str | None = None,
    config: PathLike | None = None,
    timing: str | None = None,
    margin: float | None = None,
    margin_time: float | None = None,
    confidence: float | None = None,
    same_confidence: float | None = None,
    seed: int | None = None,
    noise: PathLike | None = None,
) -> Bisection:
    """Find the commits of the current repository that changed a benchmark's times.

    The keywords are those of `run`. `budget` holds for all steps together, and `max_rounds` for
    each of them.

    Args:
        good: The older revision.
        bad: The newer revision, whose first parents are searched.
        command: The program and its arguments, as it is run in each commit's worktree.

    Raises:
        RobustcmpError: On bad options, or if one of the two ends does not build or run.
    """
    request = make_request(locals())
    options = RoundOptions(Path(out), resume, budget, max_rounds, hang_after, duet, trace)
    experiment = Experiment.parse(command, command, arguments, programs, (good, bad), build)
    return find_culprits(Workspace(BISECT_FOLDER, options), good, bad, experiment, request)


def find_culprits(
    workspace: Workspace, good: str, bad: str, experiment: Experiment, request: Request
) -> Bisection:
    require_statistical(request.settings, "robustcmp bisect")
    commits, warnings = first_parents(good, bad)
    warnings += experiment.warnings()
    ends = {"ref": commits[0].commit, "cmp": commits[-1].commit}
    experiment = replace(experiment, commits=ends)
    with workspace:
        record = BisectRecord.open(workspace, experiment)
        steps = StepRunner(workspace, record, commits, experiment, request)
        while True:
            found = search(len(commits) - 1, steps.measure, partial(likely_reverts, commits))
            if not (found.is_finished and steps.retry_skipped(span for span, _ in found.ranges)):
                break
    return Bisection(
        good=commits[0],
        bad=commits[-1],
        searched=len(commits) - 1,
        builds=record.builds,
        ends_headline=steps.ends.report.headline,
        rows=tuple(found.followed.values()),
        culprits=tuple(_culprit(span, commits, steps) for span in found.culprits),
        ranges=tuple(
            CommitRange(
                parent=commits[span.before].commit,
                commits=tuple(commits[span.before + 1 : span.after + 1]),
                cause=cause,
                rows=tuple(span.rows.values()),
            )
            for span, cause in found.ranges
        ),
        skipped=tuple(
            SkippedCommit(**asdict(commit), reason=record.skipped[commit.commit])
            for commit in commits
            if commit.commit in record.skipped
        ),
        warnings=tuple(dict.fromkeys([*warnings, *_warnings(found, commits, steps)])),
        is_finished=found.is_finished,
    )


def _culprit(span: Span, commits: Sequence[Commit], steps: StepRunner) -> Culprit:
    report, manifest = steps.measured[Purpose.CONFIRM, span.before, span.after]
    findings = tuple(one for one in report.findings if one.kind is not Kind.UNDECIDED)
    described = (row for finding in findings for row in finding.rows)
    return Culprit(
        **asdict(commits[span.after]),
        parent=commits[span.before].commit,
        findings=findings,
        rows=tuple({key_of(row): row for row in (*span.rows.values(), *described)}.values()),
        folder=str(manifest.folder),
        is_speedup=not report.confirmed_slow
        and all((row.change or 0) < 0 for row in span.rows.values()),
    )


def _warnings(found: SearchResult, commits: Sequence[Commit], steps: StepRunner) -> Iterator[str]:
    ends, manifest = steps.ends
    yield from (*ends.errors, *ends.warnings)
    failures = (step.manifest.trace_failure for step in steps.measured.values())
    yield from islice(filter(None, failures), 1)
    for change, revert in found.undone:
        yield (
            f"not named: a change in {units.count(len(change.rows), 'row')} that came with "
            f"{commits[change.after]}, and went with {commits[revert.after]}"
        )
    not_followed = {
        "changed between the ends once, but not again": len(found.unrepeated),
        "stayed undecided between the ends": ends.counts[Status.AMBG],
        "had no time at one end or both": ends.counts[Status.UNKNOWN],
        "existed at one end only": len(ends.unmatched),
    }
    for reason, rows in not_followed.items():
        if rows:
            yield f"not followed: {units.count(rows, 'row')} that {reason}; see {manifest.folder}"
