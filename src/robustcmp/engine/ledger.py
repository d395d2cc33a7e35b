"""The rows of a run folder, over all its programs and rounds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from robustcmp.engine.groups import PartialOutcome
from robustcmp.engine.program_ledger import OpenRow, ProgramLedger
from robustcmp.errors import RobustcmpError
from robustcmp.model.reasons import Absence
from robustcmp.model.rows import Row, Unmatched
from robustcmp.rules.request import Request
from robustcmp.stored.manifest import Manifest
from robustcmp.stored.run_folder import is_run_folder
from robustcmp.stored.runs import Program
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
        """Those that both sides have."""
        return [program for program in self._manifest.programs if program.is_paired]

    def open_rows(self) -> list[OpenRow]:
        """The rows that another round may settle."""
        return [
            open_row
            for ledger in self._catch_up()
            for row, open_row in ledger.open_rows([True] * len(ledger.rows))
            if self._wanted is None or self._wanted(row)
        ]

    def outcome(self) -> PartialOutcome:
        ledgers, total = self._catch_up(), PartialOutcome()
        for part in (ledger.outcome() for ledger in ledgers):
            total.rows += part.rows
            total.unmatched += part.unmatched
            total.warnings += part.warnings
            total.errors += part.errors
            total.catalogue |= part.catalogue
        total.errors += self._errors.values()
        total.unmatched += self._one_sided_programs()
        total.warnings += [*self._manifest.warnings, *self._unfinished_business(ledgers)]
        if not total.errors:
            self._request.selection.require_matches(total.catalogue)
        return total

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

    def _one_sided_programs(self) -> Iterator[Unmatched]:
        for program in self._manifest.programs:
            if not program.is_paired:
                (side,) = program.commands
                yield Unmatched(
                    side=side,
                    file=program.file,
                    benchmark="",
                    state="",
                    device=None,
                    message="the other side has no such program",
                    lacks=Absence.FILE,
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
