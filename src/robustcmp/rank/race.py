"""A race: round after round, only the candidates that are still in doubt run again."""

import math
import random
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import StateKey
from robustcmp.model.settings import Settings
from robustcmp.rank.ranking import Gain, Ranking, make_ranking
from robustcmp.rank.standings import Scores, Standings, compare_with_the_best, estimate_scores
from robustcmp.rank.timings import (
    FILE,
    StateTiming,
    Timings,
    TimingTable,
    find_baseline,
    timings_of,
)
from robustcmp.readers.programs import Program, digests_of, require_unchanged
from robustcmp.run.workspace import MAX_ROUNDS, FolderLayout, Workspace
from robustcmp.stats.estimate import Estimate
from robustcmp.stats.sequential import alpha_at_analysis
from robustcmp.support import units
from robustcmp.support.files import write_whole
from robustcmp.support.formats import Format, to_plain
from robustcmp.support.process import OutOfTimeError, ProgramError
from robustcmp.support.variables import mask_command, secret_digest

RACE_FOLDER = FolderLayout("race", "race.json", ("round-*", "final-*"))
FINAL_ROUNDS = 5  # So many times, the winner and its rival are measured afresh.

# A program's name becomes part of a path within the folder, and must not lead out of it.
_Name = Annotated[str, Meta(pattern=r"^(?!/)(?!(.*/)?\.\.(/|$))[^\x00]+$")]


@dataclass(frozen=True, slots=True)
class Heat:
    """One process that has ended. Its result lies in the folder of its stage."""

    stage: Annotated[str, Meta(pattern=r"^(round|final)-[0-9-]+$")]
    program: _Name
    seconds: Annotated[float, Meta(ge=0)]
    failure: str | None = None


@dataclass(frozen=True, slots=True)
class RaceRecord:
    """What is raced, and what has run. The values of variables are masked."""

    commands: dict[_Name, list[str]]
    secrets: Annotated[str, Meta(pattern="^[0-9a-f:]*$")]
    programs: dict[str, str]  # A digest of each file that is run.
    across: list[str]
    heats: list[Heat] = field(default_factory=list)

    @classmethod
    def of(
        cls, commands: Mapping[str, Sequence[str]], across: Sequence[str], like: Self | None
    ) -> Self:
        words = [word for command in commands.values() for word in command]
        masked = {name: mask_command(command) for name, command in commands.items()}
        secrets = secret_digest(words, like=like.secrets if like else None)
        return cls(masked, secrets, digests_of(words), list(across))

    def change_since(self, old: Self) -> str | None:
        if (old.commands, old.across) != (self.commands, self.across):
            return "it raced other programs, arguments or axes"
        if old.secrets != self.secrets:
            return "a variable that a command sets had another value"
        changed = (path for path, one in old.programs.items() if self.programs.get(path) != one)
        return next((f"{path} has changed" for path in changed), None)


RACE = Format("robustcmp-race", 1, "race record", RaceRecord)


class Race:
    """A resumed race takes the same steps again, and reads each heat that has run already."""

    def __init__(
        self,
        workspace: Workspace,
        commands: Mapping[str, Sequence[str]],
        across: Sequence[str],
        weight_axes: Sequence[str],
        request: Request,
    ) -> None:
        self._workspace, self._request = workspace, request
        self._across, self._weight_axes = across, weight_axes
        self._programs = {name: Program.of(words, name) for name, words in commands.items()}
        self._path = workspace.folder / RACE_FOLDER.record
        old = RACE.read(self._path) if workspace.has_record else None
        self._record = RaceRecord.of(commands, across, old)
        if old and old.heats:
            workspace.require_resumable(self._record.change_since(old))
            self._record = old
        self._heats = {(heat.stage, heat.program): heat for heat in self._record.heats}
        self._first: dict[str, list[StateTiming]] = {}  # What each program timed in round 1.
        self._save()

    def run(self, wanted_baseline: str | None) -> Ranking:
        options, settings = self._workspace.options, self._request.settings
        if self._across == [FILE]:  # A mistyped name should not cost a whole round.
            find_baseline(wanted_baseline, list(self._programs))
        timings, rounds = Timings(self._request.noise_model), 1
        self._stage("round-01", 0, None, timings)
        self._request.selection.require_matches(timings.catalogue)
        baseline = find_baseline(wanted_baseline, timings.names())
        while True:
            table = timings.table(self._weight_axes, baseline)
            standings, indices = after_round(rounds, table.scores, settings)
            doubtful = [table.names[index] for index in indices]
            stage = f"round-{rounds + 1:02}"
            is_begun = any(heat.stage == stage for heat in self._record.heats)
            goes_on = is_begun or (doubtful and rounds < (options.max_rounds or MAX_ROUNDS))
            if goes_on and self._stage(
                stage, rounds, doubtful, timings, self._final_seconds(table)
            ):
                rounds += 1
                continue
            finalists, fresh = self._final(table, standings, baseline)
            if not (failed := fresh.broken.keys() & finalists):
                break
            timings.broken |= {name: fresh.broken[name] for name in failed}
        warnings = list(self._request.warnings)
        if doubtful:
            warnings.append(
                f"{len(doubtful):,} candidates still in doubt after "
                f"{units.count(rounds, 'round')}; --resume goes on, up to --max-rounds"
            )
        gain = self._gain(finalists, fresh) if finalists else None
        return make_ranking(table, standings, baseline, settings, gain=gain, warnings=warnings)

    def _final(
        self, table: TimingTable, standings: Standings, baseline: str | None
    ) -> tuple[list[str], Timings]:
        """Run the winner again beside the baseline, or else the runner-up.

        The winner was chosen partly for its luck, so only new runs can say what it gains.
        """
        fresh, order = Timings(self._request.noise_model), standings.scores.argsort(kind="stable")
        winner, *rivals = (table.names[index] for index in order)
        if not rivals:
            return [], fresh
        finalists = [winner, baseline if baseline and baseline in rivals else rivals[0]]
        # A race that went on, or that has other finalists, needs another final.
        raced = sum(heat.stage.startswith("round") for heat in self._record.heats)
        final = f"final-{raced}-{zlib.crc32(ascii(finalists).encode())}"
        for run in range(FINAL_ROUNDS):
            if not fresh.broken.keys() & finalists:
                self._stage(f"{final}-{run + 1}", run, finalists, fresh)
        return finalists, fresh

    def _gain(self, finalists: Sequence[str], fresh: Timings) -> Gain:
        table = fresh.table(self._weight_axes, finalists[0])
        for name in table.excluded.keys() & finalists:
            raise RobustcmpError(f"measured afresh, {name} {table.excluded[name].message}")
        means, errors, dof = estimate_scores(table.scores)
        winner, rival = map(table.names.index, finalists)
        change = means[winner] - means[rival]
        estimate = Estimate(change, math.hypot(errors[winner], errors[rival]), dof)
        width = estimate.half_width(self._request.settings.confidence)
        return Gain(
            against=finalists[1],
            change=math.expm1(change),
            change_low=math.expm1(change - width),
            change_high=math.expm1(change + width),
            runs=FINAL_ROUNDS,
        )

    def _final_seconds(self, table: TimingTable) -> float:
        first = [heat.seconds for heat in self._record.heats if heat.stage == "round-01"]
        return 2 * FINAL_ROUNDS * sum(first) / (len(table.names) + len(table.excluded))

    def _stage(
        self,
        stage: str,
        run: int,
        candidates: Collection[str] | None,
        timings: Timings,
        reserve: float | None = None,
    ) -> bool:
        """Measure these candidates, or all, and say whether any was.

        With a `reserve`, it stops where only those seconds of the budget are left.
        """
        chosen = set(candidates or ())
        # No program keeps its place in the order, where a drift of the machine would favour it.
        order = random.Random(stage).sample(list(self._programs), len(self._programs))
        is_announced = has_run = False
        for name in order:
            states = {
                one.recorded_as for one in self._first.get(name, ()) if one.candidate in chosen
            }
            if (stage, name) not in self._heats:
                if candidates is not None and not states:
                    continue
                if reserve is not None and self._workspace.seconds_left <= reserve:
                    continue
                if not is_announced:
                    self._announce(stage, candidates)
                    is_announced = True
                if not self._measure(stage, name, states, within_budget=reserve is not None):
                    continue
            self._read(self._heats[stage, name], run, timings)
            has_run = True
        return has_run

    def _announce(self, stage: str, candidates: Collection[str] | None) -> None:
        if candidates is None:
            self._workspace.announce(f"round 1: {units.count(len(self._programs), 'program')}")
        elif stage.startswith("round"):
            number = int(stage.rpartition("-")[2])
            self._workspace.announce(f"round {number}: {len(candidates):,} candidates in doubt")
        elif stage.endswith("-1"):
            self._workspace.announce(f"measuring {' and '.join(candidates)} afresh")

    def _measure(
        self, stage: str, name: str, states: Collection[StateKey], *, within_budget: bool
    ) -> bool:
        program, result = self._programs[name], self._result(stage, name)
        require_unchanged(program.command, self._record.programs)
        first = self._result("round-01", name)
        # A program that is one candidate runs whole, so that each run of it is like the first.
        if states and self._across != [FILE] and program.can_narrow(first):
            program = program.narrowed(first, states)
        failure, start = None, self._workspace.seconds
        try:
            self._workspace.measure({result: program}, within_budget=within_budget)
            program.read(result)
        except OutOfTimeError:
            return False
        except ProgramError as error:
            if not program.failed_only_in_states(error, result):
                if self._across != [FILE] or not error.has_started:
                    raise
                failure = error.fault
        heat = self._heats[stage, name] = Heat(
            stage, name, self._workspace.seconds - start, failure
        )
        self._record.heats.append(heat)
        self._save()
        return True

    def _read(self, heat: Heat, run: int, timings: Timings) -> None:
        name, path = heat.program, self._result(heat.stage, heat.program)
        if heat.failure:
            timings.broken.setdefault(name, f"{heat.failure}; see {path.with_suffix('.log')}")
            return
        result = self._programs[name].read(path)
        found = timings_of(result, f"{name}.json", None, self._across, self._request)
        self._first.setdefault(name, found.timings)
        timings.add(found, run)

    def _result(self, stage: str, name: str) -> Path:
        return self._workspace.folder / stage / f"{name}.json"

    def _save(self) -> None:
        write_whole(self._path, RACE.to_json(to_plain(self._record)))


def after_round(number: int, scores: Scores, settings: Settings) -> tuple[Standings, list[int]]:
    """The standings, and the candidates that run again; none, if the race is over.

    A tied candidate is in doubt while it lies beyond the margin from the leader, or may truly be
    that far ahead. The leader runs beside those.
    """
    standings = compare_with_the_best(scores, alpha_at_analysis(1 - settings.confidence, number))
    behind, errors, leader = standings.behind, standings.errors, standings.leader
    may_lead_by = standings.critical * np.hypot(errors, errors[leader]) - behind
    in_doubt = standings.tied & (np.maximum(behind, may_lead_by) > math.log1p(settings.margin))
    in_doubt[leader] = False
    return standings, [leader, *np.flatnonzero(in_doubt).tolist()] if in_doubt.any() else []
