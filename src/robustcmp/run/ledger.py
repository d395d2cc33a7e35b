"""The rows of a run folder, over all its programs and rounds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from robustcmp.compare.pairing.policies import covering, terms_of
from robustcmp.compare.partial import PartialOutcome
from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.findings.confirmation import confirm
from robustcmp.model.keys import program_of
from robustcmp.model.reasons import Absence
from robustcmp.model.renames import Renames
from robustcmp.model.rows import Row, Unmatched
from robustcmp.run.manifest import Manifest
from robustcmp.run.program_ledger import OpenRow, ProgramLedger
from robustcmp.run.recognition import is_run_folder
from robustcmp.run.records import Program
from robustcmp.support import units


class Ledger:
    """It follows the manifest: each answer covers every run that has ended by then."""

    def __init__(
        self, manifest: Manifest, request: Request, wanted: Callable[[Row], bool] | None = None
    ) -> None:
        if request.profile and manifest.recipe.suite:
            request = replace(request, profile=replace(request.profile, names_count=True))
        self._manifest = manifest
        self._request = request
        self._wanted = wanted
        self._ledgers: dict[int, ProgramLedger] = {}  # by the program's identity
        self._errors: dict[int, str] = {}

    @property
    def size(self) -> int:
        return sum(len(ledger.rows) for ledger in self._ledgers.values())

    def chosen_programs(self) -> list[Program]:
        """Those that both sides have, and that the filters keep."""
        return [one for one in self._manifest.programs if one.is_paired and self._accepts(one)]

    def open_rows(self) -> list[OpenRow]:
        """The rows that another round may settle, or confirm in spite of the number of rows."""
        ledgers = self._catch_up()
        rows = iter(confirm([row for ledger in ledgers for row in ledger.rows]))
        return [
            candidate
            for ledger in ledgers
            for candidate in ledger.open_rows([*islice(rows, len(ledger.rows))])
            if self._wanted is None or self._wanted(candidate.row)
        ]

    def outcome(self) -> PartialOutcome:
        ledgers, total, request = self._catch_up(), PartialOutcome(), self._request
        request.selection.require_files([program.file for program in self._manifest.programs])
        for ledger in ledgers:
            total.add(ledger.outcome())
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
        total.warnings += [*self._manifest.warnings, *self._unfinished_business(ledgers)]
        if not total.errors:
            request.selection.among(total.catalogue).require_matches(total.catalogue)
        return total

    def _accepts(self, program: Program) -> bool:
        """A lone program's name is known only once it has run."""
        return not program.name or self._request.selection.accepts_file(program.file)

    def _catch_up(self) -> list[ProgramLedger]:
        """In a suite, a program whose results cannot be compared stops no other."""
        manifest = self._manifest
        for program in self.chosen_programs():
            key = id(program)
            if key not in self._ledgers and key not in self._errors:
                self._ledgers[key] = ProgramLedger(
                    manifest.folder, program, self._request, manifest.max_rounds
                )
        for key, ledger in list(self._ledgers.items()):
            try:
                ledger.catch_up()
            except RobustcmpError as error:
                if not manifest.recipe.suite:
                    raise
                self._errors[key] = str(error)
                del self._ledgers[key]
        return list(self._ledgers.values())

    def _add_one_sided(self, program: Program, total: PartialOutcome) -> None:
        """Such a program is never started, so only a policy for its whole file can ignore it."""
        policies = covering(self._request.policies, program.file, "", ())
        total.pass_over(program.file, replace(self._request, renames=Renames()))
        if terms_of(policies).ignore:
            total.ignored += 1
            return
        (side,) = program.commands
        total.unmatched.append(
            Unmatched(
                side=side,
                file=program.file,
                benchmark="",
                state="",
                device=None,
                message="the other side has no such program",
                lacks=Absence.FILE,
            )
        )

    def _unfinished_business(self, ledgers: Sequence[ProgramLedger]) -> Iterator[str]:
        limit = self._manifest.max_rounds
        if given_up := sum(ledger.given_up() for ledger in ledgers):
            yield (
                f"gave up on {units.count(given_up, 'row')} that would not settle in "
                f"{units.count(limit, 'round')}; --display explain says why"
            )
        if not (still_open := self.open_rows()):
            return
        rounds = [self._ledgers[id(row.program)].rounds for row in still_open]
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


def judge_folder(folder: Path, request: Request) -> tuple[PartialOutcome, Request]:
    """The rows, and the request with the settings under which they were judged."""
    if not is_run_folder(folder):
        raise RobustcmpError(
            f"{folder}: is not a folder that `robustcmp run` wrote; give two sides to compare"
        )
    manifest = Manifest.read(folder)
    request = manifest.complete(request)
    if not any(run.has_ended for program in manifest.programs for run in program.runs):
        raise RobustcmpError(f"{folder}: holds no finished round; `robustcmp run --resume` goes on")
    return Ledger(manifest, request).outcome(), request


def sides_of_folder(folder: Path) -> list[tuple[str, ...]]:
    """An outcome's `ref_paths` and `cmp_paths`, which do not depend on where the folder lies."""
    return Manifest.read(folder).recipe.side_names()
