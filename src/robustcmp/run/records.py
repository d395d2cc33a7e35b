"""What a run folder's manifest records: what is measured, and each process that has run."""

import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from robustcmp.run.rounds.schedule import Schedule
from robustcmp.stats.sequential import MAX_ANALYSES

SIDES = ("ref", "cmp")

SideName = Annotated[str, Meta(pattern=f"^({'|'.join(SIDES)})$")]
Commands = Annotated[dict[SideName, list[str]], Meta(min_length=len(SIDES))]
_BySide = Annotated[dict[SideName, str], Meta(min_length=len(SIDES))]
# A manifest may come from anyone, so a program's name must not lead out of the folder.
_ProgramName = Annotated[str, Meta(pattern=r"(?s)^(?!/|(.*/)?\.\.(/|$))")]


@dataclass(frozen=True, slots=True)
class Suite:
    """Where a suite's programs are found, and what follows each on its command line."""

    patterns: list[str]
    folders: _BySide | None  # None where each side has a worktree
    arguments: list[str]


@dataclass(frozen=True, slots=True)
class Recipe:
    """What is measured. Runs of different recipes never share a folder."""

    commands: Commands  # each side's whole command; in a suite, only what precedes a program
    commits: _BySide | None = None
    build: str | None = None
    programs: dict[str, str] = field(default_factory=dict)  # a digest of each file that is run
    suite: Suite | None = None

    def side_names(self) -> list[tuple[str, ...]]:
        """What a report says was compared: each side's commit, folder or command."""
        names = (
            self.commits
            or (self.suite and self.suite.folders)
            or {side: shlex.join(command) for side, command in self.commands.items()}
        )
        return [(os.fsencode(names[side]).decode(errors="replace"),) for side in SIDES]


@dataclass(frozen=True, slots=True)
class Failure:
    side: SideName
    fault: str  # completes a sentence about the program, as "failed with status 7"


@dataclass(slots=True)
class PairedRun:
    """One process a side. A round of a program has at most one such pair for each schedule."""

    round: Annotated[int, Meta(gt=0, le=MAX_ANALYSES)]
    commands: Commands  # in the order in which the sides start
    schedule: Schedule = Schedule.IN_TURN
    states: list[str] = field(default_factory=list)  # the titles of the rows that it was run for
    seconds: dict[SideName, float] = field(default_factory=dict)  # of the sides that finished
    failure: Failure | None = None

    @property
    def is_finished(self) -> bool:
        return all(side in self.seconds for side in SIDES)

    @property
    def has_ended(self) -> bool:
        return self.is_finished or self.failure is not None

    @property
    def total_seconds(self) -> float:
        """The two sides of a duet share their time."""
        combine = max if self.schedule is Schedule.DUET else sum
        return float(combine([0.0, *self.seconds.values()]))


@dataclass(slots=True)
class Program:
    name: _ProgramName  # empty outside a suite
    file: str  # the name that its rows carry, as in reduce.json
    commands: Annotated[dict[SideName, list[str]], Meta(min_length=1)]  # of the sides that have it
    runs: list[PairedRun] = field(default_factory=list)
    ref_file: str = ""  # the reference side's name for it, if it was renamed

    @property
    def is_paired(self) -> bool:
        return len(self.commands) == len(SIDES)

    def result_path(self, folder: Path, run: PairedRun, side: str) -> Path:
        own = folder / "programs" / self.name if self.name else folder
        suffix = "-duet" if run.schedule is Schedule.DUET else ""
        return own / f"round-{run.round:02}" / f"{side}{suffix}.json"
