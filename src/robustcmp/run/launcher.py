"""Starting the programs of a run, and checking what each leaves behind."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import StateKey
from robustcmp.readers.drivers import Driver, FirstRun, driver_of
from robustcmp.readers.registry import read_result
from robustcmp.run import process, worktrees
from robustcmp.run.folder import set_aside
from robustcmp.run.manifest import Manifest
from robustcmp.run.plan import changed_programs
from robustcmp.run.process import Job, ProgramError
from robustcmp.run.program_ledger import change_of_gpu
from robustcmp.run.records import SIDES, PairedRun, Program
from robustcmp.run.rounds.duet import SECONDS_A_STATE
from robustcmp.run.rounds.schedule import Schedule

Workplaces = Callable[[], Mapping[str, Path | None]]


class Launcher:
    def __init__(self, manifest: Manifest, workplaces: Workplaces, hang_after: float) -> None:
        self.seconds = 0.0  # spent on measuring
        self._manifest = manifest
        # They are prepared on first use, so that resuming a finished run builds nothing.
        self.workplaces = cache(workplaces)
        self._hang_after = hang_after
        self._drivers: dict[tuple[str, str], Driver] = {}
        self._first_runs: dict[tuple[str, str], FirstRun] = {}

    def driver(self, program: Program, side: str) -> Driver:
        key = program.name, side
        if key not in self._drivers:
            self._drivers[key] = driver_of(program.commands[side], self.workplaces()[side])
        return self._drivers[key]

    def can_narrow(self, program: Program) -> bool:
        commands = program.runs[0].commands
        return all(self._first_run(program, side).can_narrow(commands[side]) for side in SIDES)

    def can_duet(self, program: Program) -> bool:
        """A program that cannot be narrowed might run its GPU states at once too."""
        can_keep_step = all(self.driver(program, side).with_duration for side in SIDES)
        return process.can_pin() and can_keep_step and self.can_narrow(program)

    def command(
        self, program: Program, side: str, wanted: Collection[StateKey], schedule: Schedule
    ) -> list[str]:
        """The side's command for a later round."""
        command = program.runs[0].commands[side]
        if self.can_narrow(program):
            command = self._first_run(program, side).narrow(command, wanted)
        with_duration = self.driver(program, side).with_duration
        if schedule is Schedule.DUET and with_duration:
            return with_duration(command, SECONDS_A_STATE)
        return command

    def measure(self, program: Program, run: PairedRun, sides: Sequence[str], limit: float) -> None:
        """Run these sides at once, for at most `limit` seconds, and record them if they succeed."""
        results = {side: program.result_path(self._manifest.folder, run, side) for side in sides}
        jobs = [self._job(program, run, side, result) for side, result in results.items()]
        for result in results.values():
            result.parent.mkdir(parents=True, exist_ok=True)
            set_aside(result)
        start = time.monotonic()
        try:
            seconds = process.measure(jobs, hang_after=self._hang_after, deadline=start + limit)
        finally:
            self.seconds += time.monotonic() - start
        words = [word for command in program.commands.values() for word in command]
        if path := next(changed_programs(self._manifest.recipe, words), None):
            raise RobustcmpError(f"{path}: was changed during the run, which would mix two builds")
        for job, (side, result) in zip(jobs, results.items(), strict=True):
            self._check(program, run, side, job, result)
        if not program.name and run.round == 1 and "cmp" in results:
            recorded = self.driver(program, "cmp").first_run(results["cmp"]).program
            program.file = f"{recorded or 'cmp'}.json"
        run.seconds |= dict.fromkeys(sides, round(seconds, 3))

    def _job(self, program: Program, run: PairedRun, side: str, result: Path) -> Job:
        folder = self.workplaces()[side]
        return Job(
            f"{program.name} of the {side} side" if program.name else f"the {side} command",
            self.driver(program, side).with_result(run.commands[side], result.absolute()),
            result.with_suffix(".log"),
            folder,
            worktrees.environment() if folder else None,
            side,
        )

    def _check(self, program: Program, run: PairedRun, side: str, job: Job, path: Path) -> None:
        if not path.exists() or not path.stat().st_size:
            raise ProgramError(job, "wrote no result")
        try:
            result = read_result(path)
        except RobustcmpError as error:
            raise ProgramError(job, f"wrote no usable result: {error}") from None
        if run.round > 1:
            first = read_result(self._first_result(program, side))
            if change := change_of_gpu(first, result):
                raise RobustcmpError(f"{change}; resume on that model, or choose a new folder")

    def _first_result(self, program: Program, side: str) -> Path:
        return program.result_path(self._manifest.folder, program.runs[0], side)

    def _first_run(self, program: Program, side: str) -> FirstRun:
        key = program.name, side
        if key not in self._first_runs:
            path = self._first_result(program, side)
            self._first_runs[key] = self.driver(program, side).first_run(path)
        return self._first_runs[key]
