"""One search from start to end: its folder, its steps, and what they found."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

from robustcmp.bisect.commits import line_between
from robustcmp.bisect.folder import RECORD, Question, Record, step_folder
from robustcmp.bisect.outcome import (
    BisectOutcome,
    Commit,
    CommitRange,
    Culprit,
    SkippedCommit,
    key_of,
    short_hash,
)
from robustcmp.bisect.search import Purpose, Span, Trace, search
from robustcmp.bisect.steps import Steps
from robustcmp.compare.request import Request
from robustcmp.compare.rules import require_statistical
from robustcmp.errors import RobustcmpError
from robustcmp.model.rows import Status
from robustcmp.run.folder import locked
from robustcmp.run.plan import Plan, doubts
from robustcmp.run.recognition import holds_rounds
from robustcmp.support import units

KEPT = (RECORD, "step-*", "worktree-*", "build-*.log")  # what a search writes into its folder


def hunt(
    plan: Plan, request: Request, announce: Callable[[str], None] = lambda line: None
) -> BisectOutcome:
    """Search between the plan's two revisions, the good one and the bad one."""
    require_statistical(request.settings, "robustcmp bisect")
    assert plan.git is not None
    commits, warnings = line_between(*plan.git)
    recipe = plan.recipe()
    warnings += doubts(recipe)
    good, bad = commits[0].commit, commits[-1].commit
    command = [*recipe.commands["cmp"], *(recipe.suite.arguments if recipe.suite else ())]
    with locked(plan.out):
        record = _record(plan, Question(good, bad, command, list(plan.programs), plan.build))
        steps = Steps(commits, record, plan, request, announce)
        try:
            trace = search(len(commits) - 1, steps.measure)
        finally:
            steps.builds.remove()
    return BisectOutcome(
        good=commits[0],
        bad=commits[-1],
        searched=len(commits) - 1,
        builds=record.builds,
        ends_headline=steps.ends.outcome.headline,
        rows=tuple(trace.followed.values()),
        culprits=tuple(_culprit(span, commits, steps) for span in trace.culprits),
        ranges=tuple(
            CommitRange(
                parent=commits[span.before].commit,
                commits=tuple(commits[span.before + 1 : span.after + 1]),
                cause=cause,
                rows=tuple(span.rows.values()),
            )
            for span, cause in trace.ranges
        ),
        skipped=tuple(
            SkippedCommit(**asdict(commit), reason=record.skipped[commit.commit])
            for commit in commits
            if commit.commit in record.skipped
        ),
        warnings=tuple(dict.fromkeys([*warnings, *_warnings(trace, steps)])),
        is_finished=trace.is_finished,
    )


def _culprit(span: Span, commits: Sequence[Commit], steps: Steps) -> Culprit:
    outcome, folder = steps.measured[Purpose.CONFIRM, span.before, span.after]
    described = (row for finding in outcome.findings for row in finding.rows)
    return Culprit(
        **asdict(commits[span.after]),
        parent=commits[span.before].commit,
        findings=outcome.findings,
        rows=tuple({key_of(row): row for row in (*span.rows.values(), *described)}.values()),
        folder=str(folder),
    )


def _warnings(trace: Trace, steps: Steps) -> Iterator[str]:
    ends, folder = steps.ends
    yield from (*ends.errors, *ends.warnings)
    not_followed = {
        "changed between the ends once, but not again": len(trace.unrepeated),
        "stayed undecided between the ends": ends.counts[Status.AMBG],
        "had no time at one end or both": ends.counts[Status.UNKNOWN],
        "existed at one end only": len(ends.unmatched),
    }
    for reason, rows in not_followed.items():
        if rows:
            yield f"not followed: {units.count(rows, 'row')} that {reason}; see {folder}"


def _record(plan: Plan, question: Question) -> Record:
    folder = plan.out
    if not (folder / RECORD).exists():
        for pattern in "*.json", *KEPT:
            if path := next(folder.glob(pattern), None):
                raise RobustcmpError(
                    f"{folder}: holds {path.name}, but no search; choose a new folder"
                )
        return Record(question)
    record = Record.read(folder)
    change = next(_changes(record.question, question), None)
    if len(record.steps) <= 1 and not holds_rounds(step_folder(folder, 1)):
        # Nothing has been measured, so a mended command may take the folder over.
        return Record(question) if change else record
    if not plan.resume:
        raise RobustcmpError(f"{folder}: holds a search; add --resume, or choose a new folder")
    if change:
        raise RobustcmpError(f"{folder}: cannot be resumed, as {change}; choose a new folder")
    return record


def _changes(old: Question, new: Question) -> Iterator[str]:
    if (old.good, old.bad) != (new.good, new.bad):
        yield f"it searched from {short_hash(old.good)} to {short_hash(old.bad)}"
    if old.command != new.command:
        yield f"the command was `{shlex.join(old.command)}`"
    if old.programs != new.programs:
        yield f"the programs were {' '.join(old.programs) or 'not given'}"
    if old.build != new.build:
        yield f"the build command was `{old.build}`" if old.build else "it had no build command"
