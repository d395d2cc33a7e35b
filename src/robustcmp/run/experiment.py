"""What a run measures: each side's command or suite, and the revisions that are built."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Self

from msgspec import Meta

from robustcmp.errors import RobustcmpError
from robustcmp.readers.programs import (
    Command,
    check_command,
    digests_of,
    find_programs,
    named_programs,
    split_command,
)
from robustcmp.support.files import PathLike
from robustcmp.support.git import commit_of, has_uncommitted_changes, is_in_checkout, short_hash
from robustcmp.support.variables import mask_command, mask_script, secret_digest

SIDES = ("ref", "cmp")

SideName = Annotated[str, Meta(pattern=f"^({'|'.join(SIDES)})$")]
Commands = Annotated[dict[SideName, list[str]], Meta(min_length=len(SIDES))]
_BySide = Annotated[dict[SideName, str], Meta(min_length=len(SIDES))]


@dataclass(frozen=True, slots=True)
class Suite:
    """Where a suite's programs are found, and what follows each on its command line."""

    patterns: list[str]
    folders: _BySide | None  # It is None if each side has a worktree.
    arguments: list[str]


@dataclass(frozen=True, slots=True)
class Experiment:
    """What is run on each side. The results of different experiments never share a folder."""

    commands: Commands  # In a suite, these hold only the words before a program.
    commits: _BySide | None = None
    build: str | None = None
    programs: dict[str, str] = field(default_factory=dict)  # Each file that is run has a digest.
    suite: Suite | None = None
    # This digest stands for the values of the commands' variables, which are never stored.
    secrets: Annotated[str, Meta(pattern="^[0-9a-f:]*$")] | None = None

    @classmethod
    def parse(
        cls,
        ref_command: Command | None,
        cmp_command: Command | None,
        arguments: Command,
        programs: str | Sequence[str],
        git: Sequence[str] | None,
        build: str | None,
        ref_dir: PathLike | None = None,
        cmp_dir: PathLike | None = None,
    ) -> Self:
        """Check the options of `run`, before anything is built or written."""
        if git is not None and (isinstance(git, str) or len(git) != len(SIDES)):
            raise RobustcmpError(f"git takes two revisions, not {git!r}")
        if build is not None and git is None:
            raise RobustcmpError("a build command needs two git revisions to build")
        patterns = [programs] if isinstance(programs, str) else list(programs)
        given = zip(SIDES, (ref_dir, cmp_dir), strict=True)
        folders = {side: os.fspath(folder) for side, folder in given if folder is not None}
        own = {"ref": split_command(ref_command or ()), "cmp": split_command(cmp_command or ())}
        if patterns:
            _check_suite(patterns, folders, has_git=bool(git))
        elif folders:
            raise RobustcmpError("a side's folder needs a pattern that chooses its programs")
        elif ref_command is None or cmp_command is None:
            raise RobustcmpError("give a command for each side, or the programs of a suite")
        elif not all(own.values()):
            raise RobustcmpError("a command is empty")
        words = split_command(arguments)
        whole = {side: command + words for side, command in own.items()}
        for command in whole.values():
            check_command(command)
        suite = Suite(patterns, folders or None, words) if patterns else None
        commits = dict(zip(SIDES, map(commit_of, git), strict=True)) if git else None
        experiment = cls(own if suite else whole, commits, build, suite=suite).with_digest()
        if commits:
            return experiment
        found = (experiment.suite_commands(side).values() for side in SIDES)
        commands = [one for side in found for one in side] if suite else own.values()
        return replace(experiment, programs=digests_of(chain(*commands)))

    def with_digest(self) -> Self:
        has_values = self.masked() != self
        return replace(self, secrets=secret_digest(self._words())) if has_values else self

    def masked(self) -> Self:
        """A copy without the values of variables, which may be shown and stored."""
        return replace(
            self,
            commands={side: mask_command(words) for side, words in self.commands.items()},
            build=self.build and mask_script(self.build),
            suite=self.suite and replace(self.suite, arguments=mask_command(self.suite.arguments)),
        )

    def words_of(self, side: str) -> list[str]:
        return [*self.commands[side], *(self.suite.arguments if self.suite else ())]

    def _words(self) -> list[str]:
        return [*self.words_of("ref"), *self.words_of("cmp"), self.build or ""]

    def suite_commands(self, side: str, checkout: Path | None = None) -> dict[str, list[str]]:
        """The command of each program that a side has, by the program's name."""
        assert self.suite is not None
        launcher, suite = self.commands[side], self.suite
        prefix = suite.folders[side] if suite.folders else os.curdir
        found = find_programs(suite.patterns, checkout or Path(prefix), has_launcher=bool(launcher))
        return {
            name: [*launcher, f"{prefix.rstrip('/')}/{path}", *suite.arguments]
            for name, path in found.items()
        }

    def side_names(self) -> list[tuple[str, ...]]:
        """What a report says was compared: each side's commit, folder or command."""
        names = (
            self.commits
            or (self.suite and self.suite.folders)
            or {side: shlex.join(command) for side, command in self.masked().commands.items()}
        )
        return [(os.fsencode(names[side]).decode(errors="replace"),) for side in SIDES]

    def warnings(self) -> Iterator[str]:
        """Say where the revisions would not measure what the user probably means."""
        if not self.commits:
            return
        ref, cmp = (self.commands[side] for side in SIDES)
        if self.commits["ref"] == self.commits["cmp"] and ref == cmp:
            commit = short_hash(self.commits["ref"])
            yield f"both revisions are commit {commit}, so it is compared with itself"
        for path in named_programs([*ref, *cmp]):
            if Path(path).is_absolute() and is_in_checkout(path):
                yield (
                    f"{path} is your checkout's file, the same for both revisions; "
                    "name it by a relative path to run each revision's own"
                )
        if has_uncommitted_changes():
            yield "uncommitted changes in the checkout are not measured"

    def change_since(self, old: Self) -> str | None:
        """The first way in which a stored experiment differs, as a reason not to resume it."""
        new = self.masked()
        if old.suite and old.suite != new.suite:
            folders = " and ".join((old.suite.folders or {}).values()) or "each worktree"
            return (
                f"it ran `{shlex.join([*old.suite.patterns, *old.suite.arguments])}` in {folders}"
            )
        if new.suite and not old.suite:
            return "it ran one program, not a suite"
        for side in SIDES:
            if old.commands[side] != new.commands[side]:
                return f"the {side} command was `{shlex.join(old.commands[side])}`"
        if old.commits != new.commits:
            commits = " and ".join(map(short_hash, (old.commits or {}).values()))
            return f"it measured the commits {commits}" if commits else "it ran without git"
        if old.build != new.build:
            return (
                f"the build command was `{old.build}`" if old.build else "it had no build command"
            )
        if old.secrets and old.secrets != secret_digest(self._words(), like=old.secrets):
            return "a variable that a command sets had another value"
        for path, digest in old.programs.items():
            if new.programs.get(path) != digest:
                return f"{path} has changed"
        added = sorted(new.programs.keys() - old.programs.keys())
        return f"{added[0]} is new" if added and new.suite else None


def _check_suite(patterns: Sequence[str], folders: Mapping[str, str], *, has_git: bool) -> None:
    if len(folders) != (0 if has_git else len(SIDES)):
        raise RobustcmpError("a suite needs either a folder for each side or two git revisions")
    for pattern in patterns:
        if not isinstance(pattern, str) or Path(pattern).anchor or ".." in Path(pattern).parts:
            raise RobustcmpError(
                f"the pattern {pattern!r} must be text that lies within each side's folder"
            )
    for folder in folders.values():
        if not Path(folder).is_dir():
            raise RobustcmpError(f"{folder}: is not a folder")
