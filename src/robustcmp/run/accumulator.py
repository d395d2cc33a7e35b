"""The rows of a run folder, over all its programs and rounds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from robustcmp.compare.comparison import make_report
from robustcmp.compare.pairing.policies import covering, overrides_of
from robustcmp.compare.pairs import ReportPart
from robustcmp.compare.report import Report
from robustcmp.compare.request import Request
from robustcmp.compare.rules import require_statistical
from robustcmp.errors import RobustcmpError
from robustcmp.findings.confirmation import confirm
from robustcmp.model.keys import program_of
from robustcmp.model.reasons import Absence
from robustcmp.model.renames import Renames
from robustcmp.model.rows import Row, Unmatched
from robustcmp.readers.inputs import is_run_folder
from robustcmp.run.manifest import Manifest, ProgramPair
from robustcmp.run.program_rows import OpenRow, ProgramRows
from robustcmp.support import units


class Accumulator:
    """Judges the runs of a manifest. Each call covers every run that has ended by then."""

    def __init__(
        self, manifest: Manifest, wanted: Callable[[Row], bool] = lambda row: True
    ) -> None:
        request = manifest.request
        if request.profile and manifest.experiment.suite:
            request = request._replace(profile=request.profile._replace(names_count=True))
        self._manifest = manifest
        self._request = request
        self._wanted = wanted
        self._programs: dict[str, ProgramRows] = {}
        self._errors: dict[str, str] = {}

    @property
    def size(self) -> int:
        return sum(len(program.rows) for program in self._programs.values())

    def chosen_programs(self) -> list[ProgramPair]:
        """The programs to start. A new one has no counterpart, but must show that it runs."""
        return [
            one
            for one in self._manifest.programs
            if "cmp" in one.commands and self._accepts(one)
            if one.is_paired or not self._is_ignored(one)
        ]

    def open_rows(self) -> list[OpenRow]:
        """The rows that another round may settle or confirm."""
        programs = self.programs()
        rows = iter(confirm([row for program in programs for row in program.rows]))
        return [
            candidate
            for program in programs
            for candidate in program.open_rows([*islice(rows, len(program.rows))])
            if self._wanted(candidate.row)
        ]

    def report(self) -> Report:
        """The report so far. It raises if the options leave nothing to compare."""
        programs, total, request = self.programs(), ReportPart(), self._request
        request.selection.require_files([program.file for program in self._manifest.programs])
        for rows in programs:
            total.add(rows.outcome())
            if not any(run.has_ended for run in rows.program.runs):
                total.errors.append(rows.program.named("has not run yet; --resume goes on"))
        for program in self._manifest.programs:
            if not self._accepts(program):
                total.pass_over(program.file, request)
            elif not program.is_paired:
                self._add_one_sided(program, total)
            elif program.ref_file:
                spellings = program.ref_file, program_of(program.ref_file)
                total.used.update(
                    one for one in request.renames.names.items() if one[0] in spellings
                )
        total.errors += self._errors.values()
        total.warnings += [*self._manifest.warnings, *self._unsettled_warnings(programs)]
        total.warnings += filter(None, [self._manifest.trace_failure])
        if not total.errors:
            request.selection.among(total.catalogue).require_matches(total.catalogue)
        ref, cmp = self._manifest.experiment.side_names()
        return replace(make_report(total, request), ref_paths=ref, cmp_paths=cmp)

    def _accepts(self, program: ProgramPair) -> bool:
        """A lone program's name is known only once it has run."""
        return not program.name or self._request.selection.accepts_file(program.file)

    def programs(self) -> list[ProgramRows]:
        """Each program's rows. In a suite, one that cannot be compared stops no other."""
        manifest = self._manifest
        for program in self.chosen_programs():
            if program.name in self._errors or not program.is_paired:
                continue
            rows = ProgramRows(manifest.folder, program, self._request, manifest.max_rounds)
            try:
                self._programs.setdefault(program.name, rows).catch_up()
            except RobustcmpError as error:
                if not manifest.experiment.suite:
                    raise
                self._errors[program.name] = str(error)
                del self._programs[program.name]
        return list(self._programs.values())

    def _is_ignored(self, program: ProgramPair) -> bool:
        """Whether a policy ignores its whole file. No other can cover a program without rows."""
        return bool(overrides_of(covering(self._request.policies, program.file, "", ())).ignore)

    def _add_one_sided(self, program: ProgramPair, total: ReportPart) -> None:
        total.pass_over(program.file, self._request._replace(renames=Renames()))
        if self._is_ignored(program):
            total.ignored += 1
            return
        (side,) = program.commands
        failure = next((run.failure for run in program.runs), None)
        total.unmatched.append(
            Unmatched(
                side=side,
                file=program.file,
                benchmark="",
                state="",
                device=None,
                message="the other side has no such program",
                lacks=Absence.FILE,
                error=f"the program {failure.fault}" if failure else None,
            )
        )

    def _unsettled_warnings(self, programs: Sequence[ProgramRows]) -> Iterator[str]:
        limit = self._manifest.max_rounds
        if given_up := sum(program.given_up() for program in programs):
            yield (
                f"gave up on {units.count(given_up, 'row')} that would not settle in "
                f"{units.count(limit, 'round')}; --display explain says why"
            )
        if not (still_open := self.open_rows()):
            return
        rounds = [self._programs[row.pair.name].rounds for row in still_open]
        if min(rounds) >= limit:
            cause, remedy = "the most allowed", "--resume with a higher --max-rounds"
        elif self._manifest.is_out_of_time:
            cause, remedy = "when the budget was spent", "--resume"
        else:
            cause, remedy = "where the run stopped", "--resume"
        yield (
            f"{units.count(len(still_open), 'row')} not settled after "
            f"{units.count(max(rounds), 'round')}, {cause}; {remedy} goes on"
        )


def judge_folder(folder: Path, request: Request) -> Report:
    """A run folder's report, under the run's own options wherever the request names none."""
    require_statistical(request.settings, "judging a run folder")
    if not is_run_folder(folder):
        raise RobustcmpError(
            f"{folder}: is not a folder that `robustcmp run` wrote; give two sides to compare"
        )
    manifest = Manifest.read(folder)
    manifest.request = manifest.complete(request)
    if not any(run.has_ended for run in manifest.runs):
        raise RobustcmpError(f"{folder}: holds no finished round; `robustcmp run --resume` goes on")
    return Accumulator(manifest).report()
