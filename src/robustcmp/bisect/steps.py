"""Carrying out each step of the search as a run of two builds, in a folder of its own."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from robustcmp.bisect.bisection import Commit, key_of
from robustcmp.bisect.folder import BISECT_FOLDER, BisectRecord, StoredStep, step_folder
from robustcmp.bisect.search import Purpose, Rows, Span, Step, UnusableCommitError
from robustcmp.compare.report import Report
from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import StateKey
from robustcmp.model.renames import Renames
from robustcmp.model.rows import Row
from robustcmp.readers.inputs import is_run_folder
from robustcmp.run.experiment import Experiment
from robustcmp.run.manifest import Manifest
from robustcmp.run.runner import Runner
from robustcmp.run.workspace import Workspace
from robustcmp.support.git import short_hash
from robustcmp.support.process import OutOfTimeError, ProgramError

_ACTIVITIES = {
    Purpose.ENDS: "measuring the ends, {cmp} against {ref}",
    Purpose.REPEAT: "measuring the changed rows again",
    Purpose.PROBE: "trying {cmp} against {ref}, {suspects} suspects left",
    Purpose.CONFIRM: "confirming {cmp} against {ref}",
    Purpose.REMAINDER: "looking for the rest of the change, {cmp} against {ref}",
    Purpose.REVERT: "checking that the change is still there, {cmp} against {ref}",
}


class MeasuredStep(NamedTuple):
    report: Report
    manifest: Manifest


class StepRunner:
    def __init__(
        self,
        workspace: Workspace,
        record: BisectRecord,
        commits: Sequence[Commit],
        experiment: Experiment,
        request: Request,
    ) -> None:
        self.measured: dict[tuple[Purpose, int, int], MeasuredStep] = {}
        self._workspace = workspace
        self._record = record
        self._commits = commits
        self._experiment = experiment
        self._request = request
        self._building: Commit | None = None  # It stays set if its build fails.
        self._skipped_earlier = set(record.skipped)  # These were skipped before this --resume.
        self._retried: set[str] = set()

    @property
    def ends(self) -> MeasuredStep:
        return self.measured[Purpose.ENDS, 0, len(self._commits) - 1]

    def measure(self, step: Step) -> Sequence[Row]:
        """Carry out a step of the search. One that the folder already holds is only judged."""
        if step.purpose in (Purpose.PROBE, Purpose.REVERT):
            return self._probe(step)
        if step.purpose is not Purpose.CONFIRM:
            return self._run(step, is_narrowed=step.purpose is not Purpose.ENDS)[0]
        try:
            # All rows run, so that the findings can say which of them the commit left alone.
            return self._run(step, is_narrowed=False)[0]
        except ProgramError as error:
            if self._building:
                raise
            self._workspace.announce(f"only the followed rows can be confirmed: {error.summary}")
            return self._run(step, is_narrowed=True)[0]

    def retry_skipped(self, ranges: Iterable[Span]) -> bool:
        """Have the commits within these ranges tried again, if an earlier attempt skipped them.

        Their fault may have been the machine's, such as a full disk. False if there are none.
        """
        within = {one.commit for span in ranges for one in self._commits[span.before : span.after]}
        self._retried = within & self._skipped_earlier
        self._skipped_earlier -= within
        for commit in self._retried:
            del self._record.skipped[commit]
        self._record.save(self._workspace.folder)
        return bool(self._retried)

    def _probe(self, step: Step) -> Sequence[Row]:
        """Measure a commit that may not build or run, and skip it if so.

        The reference has worked before, so a failure there is the machine's, and ends the search.
        """
        commit = self._commits[step.cmp]
        if commit.commit in self._record.skipped:
            raise UnusableCommitError
        try:
            rows, failures = self._run(step, is_narrowed=True)
        except RobustcmpError as error:
            is_of_reference = isinstance(error, ProgramError) and error.side == "ref"
            if is_of_reference or self._building not in (None, commit):
                raise
            raise self._skip(commit, error) from None
        for failure in failures:
            if failure.side == "ref":
                raise failure
        if all(row.change is None for row in rows if key_of(row) in step.rows):
            missing = RobustcmpError("it gave no time for the rows that changed")
            raise self._skip(commit, next(iter(failures), missing))
        return rows

    def _run(self, step: Step, *, is_narrowed: bool) -> tuple[Sequence[Row], list[ProgramError]]:
        workspace, self._building = self._workspace, None
        if workspace.seconds_left <= 0:
            raise OutOfTimeError
        ref, cmp = self._commits[step.ref], self._commits[step.cmp]
        number, manifest = self._manifest(step, is_narrowed)

        def announce(line: str) -> None:
            workspace.announce(f"step {number}: {line}")

        def build() -> dict[str, Path]:
            names = {"ref": short_hash(ref.commit), "cmp": short_hash(cmp.commit)}
            announce(_ACTIVITIES[step.purpose].format(**names, suspects=step.suspects))
            trees = {"ref": self._build(ref, beside=cmp), "cmp": self._build(cmp, beside=ref)}
            return workspace.checkouts(trees, manifest.warn)

        relabel = _relabeller(step.rows, manifest.request.renames)
        narrow_to = (self.ends.manifest, list(step.rows.values())) if is_narrowed else None
        runner = Runner(
            workspace, manifest, build, announce, lambda row: step.is_open(relabel(row)), narrow_to
        )
        runner.run()
        if step.purpose is Purpose.CONFIRM:
            runner.trace()
        report = runner.report()
        report = replace(report, rows=tuple(map(relabel, report.rows)))
        self.measured[step.purpose, step.ref, step.cmp] = MeasuredStep(report, manifest)
        if manifest.is_out_of_time:
            raise OutOfTimeError
        return report.rows, runner.failures

    def _manifest(self, step: Step, is_narrowed: bool) -> tuple[int, Manifest]:
        """The step's number, and its manifest: the stored one if there is something to resume."""
        commits = {"ref": self._commits[step.ref].commit, "cmp": self._commits[step.cmp].commit}
        stored = StoredStep(step.purpose, **commits, rows=_digest(step.rows, is_narrowed))
        is_known = stored in self._record.steps
        if not is_known:
            self._record.steps.append(stored)
            self._record.save(self._workspace.folder)
        number = self._record.steps.index(stored) + 1
        folder = step_folder(self._workspace.folder, number)
        # The first step remembers the options, so a resumed search need not repeat them.
        first = None if step.purpose is Purpose.ENDS else self.ends.manifest
        request = first.request if first else self._request
        experiment = replace(self._experiment, commits=commits)
        earlier = Manifest.read(folder) if is_known and is_run_folder(folder) else None
        if step.purpose is Purpose.PROBE and commits["cmp"] in self._retried:
            earlier = None
        if earlier and any(run.seconds for run in earlier.runs):
            manifest = earlier
            manifest.resume(experiment, request)
        else:
            manifest = Manifest(folder, experiment, request)
        manifest.adopt(first or self._workspace.options)
        return number, manifest

    def _build(self, commit: Commit, beside: Commit) -> str:
        """Build the commit in one of the two worktrees, incrementally, and return which."""
        workspace, script = self._workspace, self._experiment.build
        trees = {workspace.built.get(tree): tree for tree in BISECT_FOLDER.worktrees}
        if (tree := trees.get(commit.commit)) is None:
            tree = next(one for one in BISECT_FOLDER.worktrees if one != trees.get(beside.commit))
            workspace.announce(f"{'building' if script else 'checking out'} {commit}")
            self._record.builds += 1
            self._record.save(workspace.folder)
            name, self._building = short_hash(commit.commit), commit
            workspace.build(
                tree, commit.commit, script, f"the build of {name}", f"build-{name}.log"
            )
            self._building = None
        return tree

    def _skip(self, commit: Commit, error: RobustcmpError) -> UnusableCommitError:
        reason = error.summary if isinstance(error, ProgramError) else str(error)
        self._record.skipped[commit.commit] = reason
        self._record.save(self._workspace.folder)
        self._workspace.announce(f"skipping {short_hash(commit.commit)}: {reason}")
        return UnusableCommitError()


def _digest(rows: Rows, is_narrowed: bool) -> str:
    """A stored step is found again by this digest, so it is part of the folder's format."""
    names = (
        (row.file, row.benchmark, row.state, row.occurrence, row.cmp_device, row.timing)
        for row in rows.values()
    )
    return hashlib.sha256(repr((is_narrowed, sorted(map(repr, names)))).encode()).hexdigest()[:16]


def _relabeller(followed: Rows, renames: Renames) -> Callable[[Row], Row]:
    """Gives a row from before a renaming the name of the one followed row that it became."""

    def new_name(row: Row) -> StateKey:
        return renames.assumed(StateKey.of_row(row).without(renames.ignored_axes))

    by_new_name = defaultdict(list)
    for row in followed.values() if renames else ():
        by_new_name[new_name(row)].append(row)

    def relabel(row: Row) -> Row:
        matches = by_new_name.get(new_name(row), ())
        if key_of(row) in followed or len(matches) != 1:
            return row
        (new,) = matches
        return replace(
            row,
            benchmark=new.benchmark,
            state=new.state,
            axes=new.axes,
            axis_labels=new.axis_labels,
        )

    return relabel
