"""The search's steps, each carried out as a run of two builds in a folder of its own."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from robustcmp.bisect.builds import BuildError, Builds
from robustcmp.bisect.folder import Record, StoredStep, step_folder
from robustcmp.bisect.outcome import Commit, key_of, short_hash
from robustcmp.bisect.renamed import Relabeller
from robustcmp.bisect.search import BudgetSpentError, Purpose, Step, UnusableCommitError
from robustcmp.compare.report import Report
from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.model.rows import Row
from robustcmp.run.loop import Guide, Settlement, settle
from robustcmp.run.manifest import Manifest
from robustcmp.run.plan import Plan
from robustcmp.run.process import ProgramError

_ACTIVITIES = {
    Purpose.ENDS: "measuring the ends, {cmp} against {ref}",
    Purpose.REPEAT: "measuring the changed rows again",
    Purpose.PROBE: "trying {cmp} against {ref}, {suspects} suspects left",
    Purpose.CONFIRM: "confirming {cmp} against {ref}",
    Purpose.REMAINDER: "looking for the rest of the change, {cmp} against {ref}",
}


class Measured(NamedTuple):
    outcome: Report
    folder: Path


class Steps:
    def __init__(
        self,
        commits: Sequence[Commit],
        record: Record,
        plan: Plan,
        request: Request,
        announce: Callable[[str], None],
    ) -> None:
        self.measured: dict[tuple[Purpose, int, int], Measured] = {}
        self.builds = Builds(plan, self._count_build)
        self._commits = commits
        self._record = record
        self._plan = plan
        self._request = request
        self._announce = announce
        self._spent = 0.0  # on measuring, since the start or the latest --resume

    @property
    def ends(self) -> Measured:
        return self.measured[Purpose.ENDS, 0, len(self._commits) - 1]

    def measure(self, step: Step) -> Sequence[Row]:
        """The `Measure` of the search. A step that the folder already holds is only judged."""
        try:
            if step.purpose is Purpose.PROBE:
                return self._probe(step)
            if step.purpose is Purpose.CONFIRM:
                return self._confirm(step)
            return self._run(step, is_narrowed=step.purpose is not Purpose.ENDS).outcome.rows
        except BuildError as failure:
            raise failure.cause from None

    def _probe(self, step: Step) -> Sequence[Row]:
        """Only the commit on trial is ever skipped.

        The kept one has worked before, so a failure there is the machine's, and ends the search.
        """
        commit = self._commits[step.cmp]
        if commit.commit in self._record.skipped:
            raise UnusableCommitError
        try:
            settlement = self._run(step, is_narrowed=True)
        except BuildError as failure:
            if failure.commit != commit:
                raise
            raise self._skip(commit, failure.cause) from None
        except RobustcmpError as error:
            if isinstance(error, ProgramError) and error.side == "ref":
                raise
            raise self._skip(commit, error) from None
        for crash in settlement.failures:
            if crash.side == "ref":
                raise crash
        rows = settlement.outcome.rows
        if all(row.change is None for row in rows if key_of(row) in step.rows):
            missing = RobustcmpError("it gave no time for the rows that changed")
            raise self._skip(commit, next(iter(settlement.failures), missing))
        return rows

    def _confirm(self, step: Step) -> Sequence[Row]:
        """All rows run, so that the findings can say which of them the commit left alone."""
        try:
            return self._run(step, is_narrowed=False).outcome.rows
        except ProgramError as error:
            self._announce(f"only the followed rows can be confirmed: {_first_line(error)}")
            return self._run(step, is_narrowed=True).outcome.rows

    def _run(self, step: Step, *, is_narrowed: bool) -> Settlement:
        ref, cmp = self._commits[step.ref], self._commits[step.cmp]
        followed = repr((is_narrowed, sorted(map(repr, step.rows)))).encode()
        digest = hashlib.sha256(followed).hexdigest()[:16]
        stored, budget = StoredStep(step.purpose, ref.commit, cmp.commit, digest), self._time_left()
        is_known = stored in self._record.steps
        if not is_known:
            self._record.steps.append(stored)
            self._record.save(self._plan.out)
        number = self._record.steps.index(stored) + 1
        folder = step_folder(self._plan.out, number)

        def places() -> dict[str, Path]:
            names = {"ref": short_hash(ref.commit), "cmp": short_hash(cmp.commit)}
            activity = _ACTIVITIES[step.purpose].format(**names, suspects=step.suspects)
            self._announce(f"step {number}: {activity}")
            return self.builds.folders(ref, cmp)

        relabel = Relabeller(step.rows, self._request.renames)
        settlement = settle(
            replace(
                self._plan,
                out=folder,
                git=(ref.commit, cmp.commit),
                budget=budget,
                resume=is_known,
            ),
            self._request,
            lambda line: self._announce(f"step {number}: {line}"),
            Guide(
                places=places,
                wanted=lambda row: step.is_open(relabel(row)),
                only=(self.ends.folder, list(step.rows.values())) if is_narrowed else None,
            ),
        )
        self._spent += settlement.seconds
        outcome = replace(settlement.outcome, rows=tuple(map(relabel, settlement.outcome.rows)))
        self.measured[step.purpose, step.ref, step.cmp] = Measured(outcome, folder)
        if step.purpose is Purpose.ENDS:
            self._adopt_options(folder)
        if settlement.is_out_of_time:
            raise BudgetSpentError
        return settlement._replace(outcome=outcome)

    def _time_left(self) -> float | None:
        if self._plan.budget is None:
            return None
        if self._spent >= self._plan.budget:
            raise BudgetSpentError
        return self._plan.budget - self._spent

    def _adopt_options(self, ends: Path) -> None:
        """The first step remembers the options, so a resumed search need not repeat them."""
        manifest = Manifest.read(ends)
        self._request = manifest.complete(self._request)
        self._plan = replace(self._plan, max_rounds=manifest.max_rounds, duet=manifest.duet)

    def _count_build(self, commit: Commit) -> None:
        self._announce(f"{'building' if self._plan.build else 'checking out'} {commit}")
        self._record.builds += 1
        self._record.save(self._plan.out)

    def _skip(self, commit: Commit, error: RobustcmpError) -> UnusableCommitError:
        self._record.skipped[commit.commit] = reason = _first_line(error)
        self._record.save(self._plan.out)
        self._announce(f"skipping {short_hash(commit.commit)}: {reason}")
        return UnusableCommitError()


def _first_line(error: RobustcmpError) -> str:
    """A program's error goes on with the end of its log, for which a list has no room."""
    return str(error).partition("\n")[0].removesuffix(" ends:")
