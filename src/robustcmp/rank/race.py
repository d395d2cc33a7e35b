"""A race: round after round, only the candidates that are still in doubt run again."""

import math
import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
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
    ResultTimings,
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
from robustcmp.support.files import write_atomically
from robustcmp.support.formats import Format, to_plain
from robustcmp.support.process import OutOfTimeError, ProgramError
from robustcmp.support.variables import mask_command, secret_digest

RACE_FOLDER = FolderLayout("race", "race.json", ("round-*", "final-*"))
FINAL_ROUNDS = 5  # So many times, the winner and its rival are measured afresh.
_FIRST_ROUND = "round-01"

# A program's name becomes part of a path within the folder, and must not lead out of it.
_Name = Annotated[str, Meta(pattern=r"^(?!/)(?!(.*/)?\.\.(/|$))[^\x00]+$")]


@dataclass(frozen=True, slots=True)
class Trial:
    """One run of one program. Its result lies in the folder of its stage."""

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
    finals: list[tuple[str, str]] = field(default_factory=list)  # Each has a winner and a rival.
    trials: list[Trial] = field(default_factory=list)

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
    """Each step follows from the trials so far, so a resumed race reads those and goes on."""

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
        if old and old.trials:
            workspace.require_resumable(self._record.change_since(old))
            self._record = old
        self._timings = Timings(request.noise_model)
        self._found: dict[str, dict[str, ResultTimings | None]] = {}  # by stage and program
        for trial in self._record.trials:
            self._add(trial)
        self._save()

    def run(self, wanted_baseline: str | None) -> Ranking:
        options, settings = self._workspace.options, self._request.settings
        if self._across == [FILE]:  # A mistyped name should not cost a whole round.
            find_baseline(wanted_baseline, list(self._programs))
        programs = units.count(len(self._programs), "program")
        self._stage(_FIRST_ROUND, f"round 1: {programs}")
        self._request.selection.require_matches(self._timings.catalogue)
        baseline = find_baseline(wanted_baseline, self._timings.names())
        while True:
            rounds = sum(stage.startswith("round") for stage in self._found)
            table = self._timings.table(self._weight_axes, baseline)
            standings, indices = after_round(rounds, table.scores, settings)
            doubtful = [table.names[index] for index in indices]
            if doubtful and rounds < (options.max_rounds or MAX_ROUNDS):
                news = f"round {rounds + 1}: {len(doubtful):,} candidates in doubt"
                reserve = self._final_seconds(table)
                if self._stage(f"round-{rounds + 1:02}", news, doubtful, reserve):
                    continue
            final = self._choose_final(table, standings, baseline)
            # A final's runs count like any others, so they can reopen the race.
            if final is None or not self._run_final(final):
                break
        if final is not None and table.names[standings.leader] not in self._record.finals[final]:
            # The winner's luck is gone and the new leader's is not, so the lead stays where it was.
            earlier = [stage for stage in self._found if stage not in _final_stages(final)]
            table = (
                self._collect(earlier, table.names)
                .table(self._weight_axes, baseline)
                ._replace(excluded=table.excluded)
            )
            standings, _ = after_round(rounds, table.scores, settings)
        warnings = list(self._request.warnings)
        if doubtful:
            warnings.append(
                f"{len(doubtful):,} candidates still in doubt after "
                f"{units.count(rounds, 'round')}; --resume goes on, up to --max-rounds"
            )
        gain = None if final is None else self._gain(final, table.names[standings.leader])
        return make_ranking(table, standings, baseline, settings, gain=gain, warnings=warnings)

    def _choose_final(
        self, table: TimingTable, standings: Standings, baseline: str | None
    ) -> int | None:
        """The index of the final in which the winner meets the baseline, or else the runner-up.

        The winner was chosen partly for its luck, so only new runs can say what it gains.
        """
        leader, *rivals = (table.names[index] for index in standings.scores.argsort(kind="stable"))
        if not rivals:
            return None
        finals, latest = self._record.finals, self._record.trials[-1].stage
        ranked, tied = set(table.names), set(compress(table.names, standings.tied))
        for index, pair in enumerate(finals):
            # The final that has just ended stands while its winner is tied. Otherwise equal
            # candidates would take the lead in turn, final after final.
            stands = leader in pair or (latest in _final_stages(index) and pair[0] in tied)
            if stands and ranked >= set(pair) and (baseline in pair or baseline not in ranked):
                return index
        finals.append((leader, baseline if baseline and baseline in rivals else rivals[0]))
        return len(finals) - 1

    def _run_final(self, index: int) -> bool:
        """Run what is left of it, and say whether anything was."""
        finalists, has_run = self._record.finals[index], False
        for stage in _final_stages(index):
            if not self._timings.failures.keys() & finalists:
                news = None if has_run else f"measuring {' and '.join(finalists)} afresh"
                has_run |= self._stage(stage, news, finalists)
        return has_run

    def _collect(self, stages: Sequence[str], candidates: Collection[str]) -> Timings:
        """What these stages measured of these candidates."""
        timings, chosen = Timings(self._request.noise_model), set(candidates)
        for stage in stages:
            for found in filter(None, self._found[stage].values()):
                own = [one for one in found.timings if one.candidate in chosen]
                timings.add(found._replace(timings=own), stage)
        return timings

    def _gain(self, index: int, leader: str) -> Gain:
        finalists = sorted(self._record.finals[index], key=lambda name: name != leader)
        table = self._collect(_final_stages(index), finalists).table(self._weight_axes, None)
        if lost := [name for name in finalists if name not in table.names]:
            raise RobustcmpError(f"measured afresh, {lost[0]} no longer has a time in every state")
        means, errors, dof = estimate_scores(table.scores)
        winner, rival = map(table.names.index, finalists)
        change = means[winner] - means[rival]
        estimate = Estimate(change, math.hypot(errors[winner], errors[rival]), dof)
        width = estimate.half_width(self._request.settings.confidence)
        return Gain(
            name=finalists[0],
            against=finalists[1],
            change=math.expm1(change),
            change_low=math.expm1(change - width),
            change_high=math.expm1(change + width),
            runs=FINAL_ROUNDS,
        )

    def _final_seconds(self, table: TimingTable) -> float:
        first = [trial.seconds for trial in self._record.trials if trial.stage == _FIRST_ROUND]
        return 2 * FINAL_ROUNDS * sum(first) / (len(table.names) + len(table.excluded))

    def _stage(
        self,
        stage: str,
        news: str | None,
        candidates: Collection[str] | None = None,
        reserve: float | None = None,
    ) -> bool:
        """Run the programs that these candidates, or all, still need, and say whether any ran.

        With a `reserve`, it stops where only those seconds of the budget are left.
        """
        before, chosen = len(self._record.trials), set(candidates or ())
        # No program keeps its place in the order, where a drift of the machine would favour it.
        for name in random.Random(stage).sample(list(self._programs), len(self._programs)):
            timings = self._first_timings(name)
            states = {one.recorded_as for one in timings if one.candidate in chosen}
            if name in self._found.get(stage, ()) or (chosen and not states):
                continue
            if reserve is not None and self._workspace.seconds_left <= reserve:
                break
            if news and len(self._record.trials) == before:
                self._workspace.announce(news)
            try:
                trial = self._measure(stage, name, states, within_budget=reserve is not None)
            except OutOfTimeError:
                break
            self._record.trials.append(trial)
            self._save()
            self._add(trial)
        return len(self._record.trials) > before

    def _measure(
        self, stage: str, name: str, states: Collection[StateKey], *, within_budget: bool
    ) -> Trial:
        program, result = self._programs[name], self._result(stage, name)
        require_unchanged(program.command, self._record.programs)
        first = self._result(_FIRST_ROUND, name)
        # A program that is one candidate runs whole, so that each run of it is like the first.
        if states and self._across != [FILE] and program.can_narrow(first):
            program = program.narrowed(first, states)
        failure, start = None, self._workspace.seconds
        try:
            self._workspace.measure({result: program}, within_budget=within_budget)
            program.read(result)
        except ProgramError as error:
            if not program.failed_only_in_states(error, result):
                if FILE not in self._across or not error.has_started:
                    raise
                failure = error.fault
        return Trial(stage, name, self._workspace.seconds - start, failure)

    def _add(self, trial: Trial) -> None:
        name, path, found = trial.program, self._result(trial.stage, trial.program), None
        if name not in self._programs:
            raise RobustcmpError(f"{self._path}: is damaged, as it raced no program {name!r}")
        if trial.failure:
            failure = f"{trial.failure}; see {path.with_suffix('.log')}"
            for candidate in [one.candidate for one in self._first_timings(name)] or [name]:
                self._timings.failures.setdefault(candidate, failure)
        else:
            result = self._programs[name].read(path)
            found = timings_of(result, f"{name}.json", None, self._across, self._request)
            self._timings.add(found, trial.stage)
        self._found.setdefault(trial.stage, {})[name] = found

    def _first_timings(self, name: str) -> list[StateTiming]:
        found = self._found.get(_FIRST_ROUND, {}).get(name)
        return found.timings if found else []

    def _result(self, stage: str, name: str) -> Path:
        return self._workspace.folder / stage / f"{name}.json"

    def _save(self) -> None:
        write_atomically(self._path, RACE.to_json(to_plain(self._record)))


def _final_stages(index: int) -> list[str]:
    return [f"final-{index + 1}-{run + 1}" for run in range(FINAL_ROUNDS)]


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
