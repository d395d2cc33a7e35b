"""Round after round, until the rows are settled or a limit is reached."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from robustcmp.conclusions.outcome import Outcome
from robustcmp.engine.comparison import make_outcome
from robustcmp.engine.ledger import Ledger
from robustcmp.errors import RobustcmpError
from robustcmp.readers.drivers import FirstRun, driver_of
from robustcmp.readers.registry import read_result
from robustcmp.rules.registry import require_statistical
from robustcmp.rules.request import Request
from robustcmp.runner import worktrees
from robustcmp.runner.folder import claim, set_aside
from robustcmp.runner.plan import Plan, changed_programs
from robustcmp.runner.process import Job, OutOfTimeError, ProgramError, execute
from robustcmp.stored.manifest import SIDES, Manifest, Round
from robustcmp.support import units

Announce = Callable[[str], None]


def settle(plan: Plan, request: Request, announce: Announce = lambda line: None) -> Outcome:
    require_statistical(request.settings, "robustcmp run")
    try:
        with claim(plan, request) as manifest, ExitStack() as cleanup:
            return _Loop(plan, manifest, announce, cleanup).finish()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RobustcmpError(f"{error.filename or plan.out}: {error.strerror}") from None


class _Loop:
    def __init__(
        self, plan: Plan, manifest: Manifest, announce: Announce, cleanup: ExitStack
    ) -> None:
        self._plan = plan
        self._manifest = manifest
        self._announce = announce
        self._cleanup = cleanup
        self._ledger = Ledger(manifest, manifest.request)
        self._spent = 0.0  # on measuring, since the start or the latest --resume

    def finish(self) -> Outcome:
        manifest, ledger = self._manifest, self._ledger
        self._judge()
        manifest.save()  # only now, so that a mistyped option does not replace those that work
        for side in manifest.recipe.commits or ():
            self._cleanup.callback(worktrees.remove, self._tree(side))  # also what a kill left
        try:
            while ledger.rounds < manifest.max_rounds and (
                not ledger.rounds or ledger.open_points()
            ):
                self._play(ledger.rounds + 1)
                self._judge_new_round()
        except OutOfTimeError:
            manifest.is_out_of_time = True
            manifest.save()
        return self._report()

    def _report(self) -> Outcome:
        return make_outcome(self._ledger.outcome(), self._manifest.request)

    def _judge(self) -> None:
        self._ledger.catch_up()
        if self._ledger.rounds and not self._ledger.size:
            self._report()  # which raises, and says why there is no row

    def _judge_new_round(self) -> None:
        try:
            self._judge()
        except RobustcmpError:
            if self._ledger.rounds == 1:
                # Filters, devices or a profile that do not fit would be taken up by each --resume.
                settings = replace(self._manifest.request.settings, noise_profile=None)
                self._manifest.request = Request(settings=settings)
                self._manifest.save()
            raise

    def _play(self, number: int) -> None:
        rounds = self._manifest.rounds
        if len(rounds) >= number and not rounds[number - 1].seconds:
            del rounds[number - 1 :]  # never begun, so it is planned for the rows open now
        if len(rounds) < number:
            # The first round of a --resume is always tried, or the same command might never go on.
            if self._spent and self._forecast() > self._budget_left():
                raise OutOfTimeError
            rounds.append(self._new_round(number))
        current = rounds[number - 1]
        for side, command in current.commands.items():
            if side not in current.seconds:
                current.seconds[side] = round(self._measure(number, side, command), 3)
                self._manifest.save()

    def _new_round(self, number: int) -> Round:
        commands = self._manifest.recipe.commands
        order = SIDES if number % 2 else SIDES[::-1]  # so that a steady drift favours neither
        if number == 1:
            return Round({side: commands[side] for side in order})
        wanted = set(self._ledger.open_points())
        if all(self._first_runs[side].can_narrow(commands[side]) for side in SIDES):
            return Round({s: self._first_runs[s].narrow(commands[s], wanted) for s in order})
        warning = "every round ran in full, as the program saw other -b options than were given"
        if warning not in self._manifest.warnings:
            self._manifest.warnings.append(warning)
        return Round({side: commands[side] for side in order})

    def _measure(self, number: int, side: str, command: list[str]) -> float:
        folder, result = self._workplaces[side], self._manifest.result_path(number, side)
        self._announce(self._progress(number, side))
        result.parent.mkdir(exist_ok=True)
        set_aside(result)
        driver = driver_of(command, folder)
        job = Job(
            f"the {side} command",
            driver.with_result(command, result.absolute()),
            result.with_suffix(".log"),
            folder,
            worktrees.environment() if folder else None,
        )
        # Without the whole first round there is nothing to report.
        deadline = None if number == 1 else time.monotonic() + self._budget_left()
        seconds = execute(job, hang_after=self._plan.hang_after, deadline=deadline)
        self._spent += seconds
        if path := next(changed_programs(self._manifest.recipe), None):
            raise RobustcmpError(f"{path}: was changed during the run, which would mix two builds")
        if not result.exists() or not result.stat().st_size:
            raise ProgramError(f"{job.title} wrote no result", job.log)
        try:
            read_result(result)
        except RobustcmpError as error:
            raise ProgramError(f"{job.title} wrote no usable result: {error}", job.log) from None
        if (number, side) == (1, "cmp"):
            self._manifest.file = f"{driver.first_run(result).program or side}.json"
        return seconds

    @cached_property
    def _first_runs(self) -> dict[str, FirstRun]:
        commands, places = self._manifest.recipe.commands, self._workplaces
        return {
            side: driver_of(commands[side], places[side]).first_run(
                self._manifest.result_path(1, side)
            )
            for side in SIDES
        }

    @cached_property
    def _workplaces(self) -> dict[str, Path | None]:
        """Where each side runs. Both are built before either is timed."""
        recipe = self._manifest.recipe
        places: dict[str, Path | None] = dict.fromkeys(SIDES)
        for side, commit in (recipe.commits or {}).items():
            places[side] = folder = worktrees.check_out(commit, self._tree(side))
            if recipe.build:
                self._announce(f"building {side}, commit {commit[:12]}")
                log = self._manifest.folder / f"build-{side}.log"
                worktrees.build(f"the {side} build", recipe.build, folder, log)
        return places

    def _tree(self, side: str) -> Path:
        return self._manifest.folder.absolute() / f"worktree-{side}"

    def _budget_left(self) -> float:
        return (self._plan.budget or math.inf) - self._spent

    def _forecast(self) -> float:
        """The seconds of the next round, were each state to take as long as in the latest."""
        number = self._ledger.rounds
        states = len(read_result(self._manifest.result_path(number, "cmp")).states)
        share = min(1, len(self._ledger.open_points()) / max(states, 1))
        return share * sum(self._manifest.rounds[number - 1].seconds.values())

    def _progress(self, number: int, side: str) -> str:
        limit, left = self._manifest.max_rounds, self._budget_left()
        parts = [f"round {number} of at most {limit}, {side}"]
        if number == 1:
            parts.append("all rows")
        else:
            still_open = len(self._ledger.open_points())
            parts.append(f"{still_open:,} of {units.count(self._ledger.size, 'row')} open")
            runs_left = 2 * (limit - number + 1) - len(self._manifest.rounds[-1].seconds)
            left = min(left, self._forecast() * runs_left / 2)
        if 0 < left < math.inf:
            minutes, seconds = divmod(math.ceil(left), 60)
            parts.append(f"up to {minutes}:{seconds:02} left")
        return ": ".join(parts[:2]) + "".join(f", {part}" for part in parts[2:])
