"""Running round after round, until the rows are settled or a limit is reached."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

from robustcmp.compare.report import Report
from robustcmp.compare.request import Request
from robustcmp.compare.rules import require_statistical
from robustcmp.errors import RobustcmpError
from robustcmp.kernels.probe import NoProbeError, probe_library
from robustcmp.kernels.tracing import trace_result
from robustcmp.model.keys import StateKey
from robustcmp.model.rows import Row, Status
from robustcmp.readers.programs import Program, require_unchanged
from robustcmp.readers.registry import read_result
from robustcmp.run.accumulator import Accumulator
from robustcmp.run.duet import SECONDS_A_STATE, Schedule
from robustcmp.run.environment import worktree_environment
from robustcmp.run.experiment import SIDES, Experiment
from robustcmp.run.manifest import Failure, Manifest, PairedRun, ProgramPair
from robustcmp.run.program_rows import OpenRow, change_of_gpu
from robustcmp.run.threads import ThreadWatch
from robustcmp.run.workspace import Workspace
from robustcmp.support import units
from robustcmp.support.git import short_hash
from robustcmp.support.process import OutOfTimeError, ProgramError, can_pin


def run_experiment(
    workspace: Workspace, experiment: Experiment, request: Request
) -> tuple[Report, list[ProgramError]]:
    """The report, and the failures of programs after which the run could go on."""
    require_statistical(request.settings, "robustcmp run")
    with workspace:
        manifest = _earlier_run(workspace, experiment)
        if manifest:
            manifest.resume(experiment, request)
        else:
            manifest = Manifest(workspace.folder, experiment, request)
            manifest.warnings += experiment.warnings()
        manifest.adopt(workspace.options)
        build = partial(_build_sides, workspace, manifest)
        runner = Runner(workspace, manifest, build, workspace.announce)
        runner.run()
        runner.trace()
        return runner.report(), runner.failures


def _build_sides(workspace: Workspace, manifest: Manifest) -> dict[str, Path]:
    script, trees = manifest.experiment.build, {}
    for side, commit in (manifest.experiment.commits or {}).items():
        if script:
            workspace.announce(f"building {side}, commit {short_hash(commit)}")
        trees[side] = f"worktree-{side}"
        workspace.build(trees[side], commit, script, f"the {side} build", f"build-{side}.log")
    return workspace.checkouts(trees, manifest.warn)


def _earlier_run(workspace: Workspace, experiment: Experiment) -> Manifest | None:
    """The run to resume. One that has no results is dropped, so a mended command starts afresh."""
    if not workspace.has_record:
        return None
    manifest = Manifest.read(workspace.folder)
    change = experiment.change_since(manifest.experiment)
    if not any(run.seconds for run in manifest.runs):
        return None
    if change and not workspace.options.resume and not any(r.is_finished for r in manifest.runs):
        return None
    workspace.require_resumable(change)
    return manifest


class Runner:
    """Carries out the run that a manifest describes, and saves it after every process.

    Args:
        build: Gives the built folder of each side that has a worktree. It is called only if a
            program has to start, so that resuming a finished run builds nothing.
        wanted: Says of an open row whether more rounds should be spent on it.
        narrow_to: An earlier run of the same commands, and those of its rows to run in round 1.
    """

    def __init__(
        self,
        workspace: Workspace,
        manifest: Manifest,
        build: Callable[[], Mapping[str, Path]],
        announce: Callable[[str], None],
        wanted: Callable[[Row], bool] = lambda row: True,
        narrow_to: tuple[Manifest, Collection[Row]] | None = None,
    ) -> None:
        self.failures: list[ProgramError] = []
        self._workspace = workspace
        self._manifest = manifest
        self._checkouts = cache(build)
        self._announce = announce
        self._wanted = wanted
        self._narrow_to = narrow_to
        self._accumulator = Accumulator(manifest, wanted)
        self._open: Sequence[OpenRow] = ()

    def run(self) -> None:
        manifest = self._manifest
        self._join_renamed(manifest.programs)
        pairs = self._accumulator.chosen_programs()
        has_first_round = pairs and all(one.runs and one.runs[0].is_finished for one in pairs)
        if has_first_round:
            self._accumulator.report()  # It raises before a mistyped option is saved.
        manifest.save()
        try:
            if not has_first_round:
                self._run_first_round()
            self._open = self._accumulator.open_rows()
            for pair in self._accumulator.chosen_programs():
                if not pair.runs[-1].failure:
                    self._finish(pair, pair.runs[-1])  # It may have been interrupted.
            while self._run_next_round():
                pass
        except OutOfTimeError:
            manifest.is_out_of_time = True
            manifest.save()

    def trace(self) -> None:
        """Record what the changed states launch, beside the results of round 1.

        Each trace is a process of its own. No revision is built for this alone.
        """
        manifest, failures = self._manifest, []
        is_built = not manifest.experiment.commits or self._checkouts.cache_info().currsize
        todo = [rows for rows in self._accumulator.programs() if rows.unexplained("cmp")]
        if not (manifest.trace and is_built and todo):
            return
        for rows in todo:
            try:
                for side in SIDES:
                    self._trace_side(rows.program, side, rows.unexplained(side))
            except RobustcmpError as error:
                failures.append(
                    f"changed rows are not explained, as they cannot be traced: {error}"
                )
                if isinstance(error, NoProbeError):
                    break
        manifest.trace_failure = next(iter(failures), None)
        manifest.save()
        self._accumulator = Accumulator(manifest, self._wanted)

    def report(self) -> Report:
        return self._accumulator.report()

    def _trace_side(self, pair: ProgramPair, side: str, states: Collection[StateKey]) -> None:
        program, hang_after = self._program(pair, side), self._workspace.options.hang_after
        probe_library(program.command, program.folder)  # It raises before any work is announced.
        self._announce(pair.named(f"tracing {units.count(len(states), 'changed state')}, {side}"))
        traced = trace_result(program, self._first_result(pair, side), states, hang_after)
        for warning in traced.warnings:
            self._manifest.warn(warning)

    def _program(self, pair: ProgramPair, side: str) -> Program:
        title = f"{pair.name} of the {side} side" if pair.name else f"the {side} command"
        folder = self._checkouts().get(side)
        environment = worktree_environment(folder, pair.commands[side]) if folder else None
        return Program.of(pair.commands[side], title, folder, environment, side)

    def _run_first_round(self) -> None:
        manifest = self._manifest
        if not manifest.programs:
            manifest.programs = self._find_programs()
            if self._narrow_to:
                manifest.programs = list(self._narrow_programs(*self._narrow_to))
        for pair in self._accumulator.chosen_programs():
            if not pair.runs:
                commands = {side: pair.commands[side] for side in SIDES if side in pair.commands}
                pair.runs.append(PairedRun(1, commands))
            self._finish(pair, pair.runs[0])
        try:
            self._accumulator.report()
        except RobustcmpError:
            # Filters, devices or a profile that do not fit would be taken up by each --resume.
            settings = replace(manifest.request.settings, noise_profile=None)
            manifest.request = Request(settings=settings)
            manifest.save()
            raise

    def _find_programs(self) -> list[ProgramPair]:
        experiment = self._manifest.experiment
        if not (suite := experiment.suite):
            return [ProgramPair("", "cmp.json", experiment.commands)]  # Its result will name it.
        patterns, by_file = " or ".join(map(repr, suite.patterns)), dict[str, ProgramPair]()
        for side in SIDES:
            if not (commands := experiment.suite_commands(side, self._checkouts().get(side))):
                place = suite.folders[side] if suite.folders else f"the {side} revision's worktree"
                advice = "; a worktree holds only what git tracks and --build makes"
                raise RobustcmpError(
                    f"no executable in {place} matches {patterns}{'' if suite.folders else advice}"
                )
            for name, command in commands.items():
                stem = name.removesuffix(".py")
                file = f"{name if stem in commands else stem}.json"
                by_file.setdefault(file, ProgramPair(name, file, {})).commands[side] = command
        pairs = [by_file[file] for file in sorted(by_file)]
        self._join_renamed(pairs)
        if not any(pair.is_paired for pair in pairs):
            raise RobustcmpError(
                f"no program that matches {patterns} has the same name on both sides"
            )
        return pairs

    def _join_renamed(self, pairs: list[ProgramPair]) -> None:
        """Each program that only the reference side has joins the one that bears its new name."""
        new = {pair.file: pair for pair in pairs if "ref" not in pair.commands}
        gone = {pair.file: pair for pair in pairs if "cmp" not in pair.commands}
        moved = self._manifest.request.renames.between_files(gone, new).files
        for old in gone.values():
            if partner := new.pop(moved.get(old.file, old.file), None):
                partner.commands, partner.ref_file = old.commands | partner.commands, old.file
                partner.runs.clear()  # It may have run alone.
                pairs.remove(old)

    def _narrow_programs(self, earlier: Manifest, rows: Collection[Row]) -> Iterator[ProgramPair]:
        """The programs that had these rows in the earlier run, changed to run little else."""
        by_name = {pair.name: pair for pair in earlier.programs}
        for pair in self._manifest.programs:
            before = by_name.get(pair.name)
            own = [row for row in rows if before and row.file == before.file]
            if not before or not own:
                continue
            # With renames, a row does not tell what each side's program calls its state.
            if pair.is_paired and not earlier.request.renames:
                result = before.result_path(earlier.folder, before.runs[0], "cmp")
                states = {StateKey.of(row).bare() for row in own}
                narrowed = {
                    side: self._program(pair, side).narrowed(result, states) for side in SIDES
                }
                pair.commands = {side: list(one.command) for side, one in narrowed.items()}
            yield pair

    def _run_next_round(self) -> bool:
        """Give each program with open rows one more round, if any can have one."""
        limit = self._manifest.max_rounds
        self._open = [
            row for row in self._accumulator.open_rows() if row.pair.runs[-1].round < limit
        ]
        if not self._open:
            return False
        chosen = choose_rows(self._open, self._workspace.seconds_left)
        if not chosen and self._workspace.seconds:
            raise OutOfTimeError
        by_file: dict[str, list[OpenRow]] = {}
        # A --resume always tries one row, or the same command might never get any further.
        for row in chosen or self._open[:1]:
            by_file.setdefault(row.pair.file, []).append(row)
        for rows in by_file.values():
            self._rerun(rows[0].pair, rows)
        return True

    def _rerun(self, pair: ProgramPair, rows: Sequence[OpenRow]) -> None:
        number = pair.runs[-1].round + 1
        # The sides take turns at going first, so that a steady drift favours neither.
        order = SIDES if number % 2 else SIDES[::-1]
        programs = {side: self._program(pair, side) for side in order}
        first = {side: self._first_result(pair, side) for side in order}
        can_narrow = all(programs[side].can_narrow(first[side]) for side in order)
        if not can_narrow:
            self._manifest.warn(
                pair.named(
                    "every round ran in full, "
                    "as the command line could not be narrowed to the open rows"
                )
            )
        # A program that cannot be narrowed would run its GPU states at once too.
        can_duet = self._manifest.duet and can_narrow and can_pin()
        can_duet &= all(program.driver.with_duration for program in programs.values())
        for schedule in Schedule.DUET, Schedule.INTERLEAVED:
            is_duet = schedule is Schedule.DUET
            if not (own := [row for row in rows if (can_duet and row.suits_duet) == is_duet]):
                continue
            commands = {}
            for side, program in programs.items():
                states = {row.keys[side] for row in own}
                command = (program.narrowed(first[side], states) if can_narrow else program).command
                if is_duet and program.driver.with_duration:
                    command = program.driver.with_duration(command, SECONDS_A_STATE)
                commands[side] = list(command)
            titles = list(dict.fromkeys(row.title for row in own))
            pair.runs.append(PairedRun(number, commands, schedule, titles))
            self._finish(pair, pair.runs[-1])

    def _finish(self, pair: ProgramPair, run: PairedRun) -> None:
        """Start the sides that have no result yet."""
        waiting = [side for side in run.commands if side not in run.seconds]
        is_duet = run.schedule is Schedule.DUET
        try:
            for sides in [waiting] if waiting and is_duet else [[side] for side in waiting]:
                self._measure(pair, run, sides)
                self._manifest.save()
        except ProgramError as error:
            is_alone = not self._manifest.experiment.suite
            if error.side is None or (is_alone and not error.has_started):
                raise
            run.failure = Failure(error.side, error.fault)
            self._manifest.save()
            if is_duet:
                return  # Two at once may lack memory, say, so the rows go on interleaved.
            if is_alone:
                raise
            self.failures.append(error)

    def _measure(self, pair: ProgramPair, run: PairedRun, sides: Sequence[str]) -> None:
        threads = ThreadWatch()
        observer = threads.observe if run.round == 1 else None
        programs = {
            pair.result_path(self._manifest.folder, run, side): replace(
                self._program(pair, side), command=run.commands[side], observer=observer
            )
            for side in sides
        }
        self._announce(self._progress(pair, run, sides))
        spent = self._workspace.seconds
        try:
            # Without the whole first round there is nothing to report.
            self._workspace.measure(programs, within_budget=run.round > 1)
        except ProgramError as error:
            if not all(one.failed_only_in_states(error, path) for path, one in programs.items()):
                raise
            if error.side == "cmp" and error.title not in (one.title for one in self.failures):
                self.failures.append(error)
        seconds = self._workspace.seconds - spent
        require_unchanged(chain(*pair.commands.values()), self._manifest.experiment.programs)
        for side, (path, program) in zip(sides, programs.items(), strict=True):
            result = program.read(path)
            if run.round > 1:
                if change := change_of_gpu(read_result(self._first_result(pair, side)), result):
                    raise RobustcmpError(f"{change}; resume on that model, or choose a new folder")
                continue
            run.threaded += threads.threaded_states(result)
            if side == "cmp" and not pair.name:
                pair.file = f"{program.driver.first_run(path).program or 'cmp'}.json"
        run.seconds |= dict.fromkeys(sides, round(seconds, 3))

    def _first_result(self, pair: ProgramPair, side: str) -> Path:
        return pair.result_path(self._manifest.folder, pair.runs[0], side)

    def _progress(self, pair: ProgramPair, run: PairedRun, sides: Sequence[str]) -> str:
        limit, left = self._manifest.max_rounds, self._workspace.seconds_left
        who = sides[0] if len(sides) == 1 else "both sides at once"
        where = filter(None, [f"round {run.round} of at most {limit}", pair.name, who])
        news = ["the chosen rows" if self._narrow_to else "all rows"]
        if run.round > 1:
            news = [f"{len(self._open):,} of {units.count(self._accumulator.size, 'row')} open"]
            left = min(left, sum(row.seconds for row in self._open) * (limit - run.round + 1))
        if 0 < left < math.inf:
            minutes, seconds = divmod(math.ceil(left), 60)
            news.append(f"up to {minutes}:{seconds:02} left")
        return f"{', '.join(where)}: {', '.join(news)}"


def choose_rows(rows: Sequence[OpenRow], seconds: float) -> list[OpenRow]:
    """The rows that `seconds` can be expected to settle: FAST and SLOW first, then the cheapest.

    Rerunning every open row would spend most of a small budget on slow and noisy rows, and leave
    them open all the same. A row that is passed over is considered again for the next round.
    """

    def priority(one: OpenRow) -> tuple[bool, float]:
        return one.row.status not in (Status.FAST, Status.SLOW), one.seconds * one.rounds_needed

    chosen: list[OpenRow] = []
    promised = 0.0  # The chosen rows are expected to need this long, over all their rounds.
    for row in sorted(rows, key=priority):
        if promised + row.seconds <= seconds:
            chosen.append(row)
            promised += row.seconds * row.rounds_needed
    return chosen
