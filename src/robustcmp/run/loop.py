"""Round after round, until the rows are settled or a limit is reached."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from robustcmp.compare.comparison import make_outcome
from robustcmp.compare.report import Report
from robustcmp.compare.request import Request
from robustcmp.compare.rules import require_statistical
from robustcmp.errors import RobustcmpError
from robustcmp.model.rows import Row
from robustcmp.run import priorities, workplaces
from robustcmp.run.folder import claim
from robustcmp.run.launcher import Launcher
from robustcmp.run.ledger import Ledger
from robustcmp.run.manifest import Manifest
from robustcmp.run.plan import Plan, doubts
from robustcmp.run.process import OutOfTimeError, ProgramError
from robustcmp.run.program_ledger import OpenRow
from robustcmp.run.programs import list_programs, narrow_to
from robustcmp.run.records import SIDES, Failure, PairedRun, Program
from robustcmp.run.rounds.schedule import Schedule
from robustcmp.run.suite import join_renamed
from robustcmp.support import units

Announce = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class Guide:
    """How a caller that makes many runs, as bisecting does, keeps each of them short."""

    # Gives each side's folder, already built. It is called only if a program has to start.
    places: Callable[[], Mapping[str, Path]] | None = None
    # Says of an open row whether more rounds should be spent on it.
    wanted: Callable[[Row], bool] | None = None
    # An earlier run of the same commands, and those of its rows that the first round should run.
    only: tuple[Path, Collection[Row]] | None = None


class Settlement(NamedTuple):
    outcome: Report
    seconds: float  # that this call spent on measuring
    is_out_of_time: bool
    failures: tuple[ProgramError, ...]  # of a suite's programs; a lone program's is raised


def settle(
    plan: Plan,
    request: Request,
    announce: Announce = lambda line: None,
    guide: Guide = Guide(),
) -> Settlement:
    require_statistical(request.settings, "robustcmp run")
    try:
        with claim(plan, request) as manifest, ExitStack() as cleanup:
            return _Loop(plan, manifest, announce, guide).finish(cleanup)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RobustcmpError(f"{error.filename or plan.out}: {error.strerror}") from None


class _Loop:
    def __init__(self, plan: Plan, manifest: Manifest, announce: Announce, guide: Guide) -> None:
        self._plan = plan
        self._manifest = manifest
        self._announce = announce
        self._guide = guide
        prepare = partial(workplaces.prepare, manifest, plan.hang_after, announce)
        self._launcher = Launcher(manifest, guide.places or prepare, plan.hang_after)
        self._ledger = Ledger(manifest, manifest.request, guide.wanted)
        self._failures: list[ProgramError] = []
        self._open: Sequence[OpenRow] = ()

    def finish(self, cleanup: ExitStack) -> Settlement:
        manifest = self._manifest
        join_renamed(manifest.programs, manifest.request.renames)
        if self._has_first_round():
            self._require_rows()
        if not self._guide.places:
            for doubt in () if manifest.programs else doubts(manifest.recipe):
                manifest.warn(doubt)
            cleanup.callback(workplaces.remove, manifest)
        manifest.save()  # only now, so that a mistyped option does not replace those that work
        try:
            if not self._has_first_round():
                self._play_first_round()
            self._finish_interrupted_runs()
            while self._play_round():
                pass
        except OutOfTimeError:
            manifest.is_out_of_time = True
            manifest.save()
        return Settlement(
            self._outcome(), self._launcher.seconds, manifest.is_out_of_time, tuple(self._failures)
        )

    def _outcome(self) -> Report:
        outcome = make_outcome(self._ledger.outcome(), self._manifest.request)
        ref, cmp = self._manifest.recipe.side_names()
        return replace(outcome, ref_paths=ref, cmp_paths=cmp)

    def _require_rows(self) -> None:
        """Raises, and says why, if the options leave nothing to compare."""
        self._outcome()

    def _has_first_round(self) -> bool:
        programs = self._ledger.chosen_programs()
        return bool(programs) and all(one.runs and one.runs[0].is_finished for one in programs)

    def _play_first_round(self) -> None:
        manifest = self._manifest
        if not manifest.programs:
            manifest.programs = list_programs(manifest, self._launcher)
            if self._guide.only:
                folder, rows = self._guide.only
                manifest.programs = [*narrow_to(folder, rows, manifest.programs, self._launcher)]
        for program in self._ledger.chosen_programs():
            if not program.runs:
                program.runs.append(PairedRun(1, {side: program.commands[side] for side in SIDES}))
            self._play(program, program.runs[0])
        try:
            self._require_rows()
        except RobustcmpError:
            # Filters, devices or a profile that do not fit would be taken up by each --resume.
            settings = replace(manifest.request.settings, noise_profile=None)
            manifest.request = Request(settings=settings)
            manifest.save()
            raise

    def _finish_interrupted_runs(self) -> None:
        self._open = self._ledger.open_rows()
        for program in self._ledger.chosen_programs():
            if not program.runs[-1].failure:
                self._play(program, program.runs[-1])

    def _play_round(self) -> bool:
        """Give each program with open rows one more round, if any can have one."""
        limit = self._manifest.max_rounds
        self._open = [row for row in self._ledger.open_rows() if row.program.runs[-1].round < limit]
        if not self._open:
            return False
        chosen = priorities.choose(self._open, self._budget_left())
        if not chosen and self._launcher.seconds:
            raise OutOfTimeError
        by_program: dict[str, list[OpenRow]] = {}
        # A --resume always tries one row, or the same command might never get any further.
        for row in chosen or self._open[:1]:
            by_program.setdefault(row.program.file, []).append(row)
        for rows in by_program.values():
            self._play_rows(rows[0].program, rows)
        return True

    def _play_rows(self, program: Program, rows: Sequence[OpenRow]) -> None:
        number = program.runs[-1].round + 1
        order = SIDES if number % 2 else SIDES[::-1]  # so that a steady drift favours neither side
        can_duet = self._manifest.duet and self._launcher.can_duet(program)
        if not self._launcher.can_narrow(program):
            self._manifest.warn(
                f"{program.name}{program.name and ': '}every round ran in full, "
                "as the command line could not be narrowed to the open rows"
            )
        for schedule in Schedule.DUET, Schedule.IN_TURN:
            is_duet = schedule is Schedule.DUET
            if own := [row for row in rows if (can_duet and row.suits_duet) == is_duet]:
                wanted = {side: {row.coordinates[side] for row in own} for side in order}
                commands = {
                    side: self._launcher.command(program, side, coordinates, schedule)
                    for side, coordinates in wanted.items()
                }
                titles = list(dict.fromkeys(row.title for row in own))
                program.runs.append(PairedRun(number, commands, schedule, titles))
                self._play(program, program.runs[-1])

    def _play(self, program: Program, run: PairedRun) -> None:
        waiting = [side for side in run.commands if side not in run.seconds]
        is_duet = run.schedule is Schedule.DUET
        try:
            for sides in [waiting] if waiting and is_duet else [[side] for side in waiting]:
                self._launcher.workplaces()  # a build announces itself first
                self._announce(self._progress(program, run, sides))
                # Without the whole first round there is nothing to report.
                limit = math.inf if run.round == 1 else self._budget_left()
                self._launcher.measure(program, run, sides, limit)
                self._manifest.save()
        except ProgramError as error:
            is_alone = not self._manifest.recipe.suite
            if error.side is None or (is_alone and not error.has_started):
                raise
            run.failure = Failure(error.side, error.fault)
            self._manifest.save()
            if is_duet:
                return  # two at once may lack memory, say, so the rows go on in turn
            if is_alone:
                raise
            self._failures.append(error)

    def _budget_left(self) -> float:
        return (self._plan.budget or math.inf) - self._launcher.seconds

    def _progress(self, program: Program, run: PairedRun, sides: Sequence[str]) -> str:
        limit, left = self._manifest.max_rounds, self._budget_left()
        where = [f"round {run.round} of at most {limit}"]
        if program.name:
            where.append(program.name)
        where.append(sides[0] if len(sides) == 1 else "both sides at once")
        news = ["the chosen rows" if self._guide.only else "all rows"]
        if run.round > 1:
            news = [f"{len(self._open):,} of {units.count(self._ledger.size, 'row')} open"]
            left = min(left, sum(row.seconds for row in self._open) * (limit - run.round + 1))
        if 0 < left < math.inf:
            minutes, seconds = divmod(math.ceil(left), 60)
            news.append(f"up to {minutes}:{seconds:02} left")
        return f"{', '.join(where)}: {', '.join(news)}"
