"""What `run` was asked to do, checked before anything is built or written."""

import hashlib
import math
import os
import shlex
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from robustcmp.errors import RobustcmpError
from robustcmp.readers.drivers import driver_of
from robustcmp.run import worktrees
from robustcmp.run.records import SIDES, Recipe, Suite
from robustcmp.run.suite import pair_programs
from robustcmp.stats.sequential import MAX_ANALYSES
from robustcmp.support.paths import PathLike

Command: TypeAlias = PathLike | Sequence[PathLike]

MAX_ROUNDS = 20
HANG_AFTER = 600.0

_SHELL_OPERATORS = {"&&", "||", "|", ";", ">", ">>", "<", "2>&1"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """In a suite a side's command, if it has one, launches each of its programs."""

    ref_command: Command | None
    cmp_command: Command | None
    out: Path
    arguments: Command = ()
    programs: Sequence[str] = ()  # the patterns that choose a suite's programs
    ref_dir: PathLike | None = None
    cmp_dir: PathLike | None = None
    git: Sequence[str] | None = None
    build: str | None = None
    budget: float | None = None
    max_rounds: int | None = None
    hang_after: float = HANG_AFTER
    resume: bool = False
    duet: bool | None = None

    def __post_init__(self) -> None:
        if os.name != "posix":
            raise RobustcmpError("running programs needs Linux; on Windows, use WSL")
        if self.max_rounds not in (None, *range(1, MAX_ANALYSES + 1)):
            raise RobustcmpError(f"max rounds must be 1 to {MAX_ANALYSES}, not {self.max_rounds!r}")
        _require_seconds("the time after which a program hangs", self.hang_after)
        if self.budget is not None:
            _require_seconds("the budget", self.budget)
        if self.git is not None and (isinstance(self.git, str) or len(self.git) != len(SIDES)):
            raise RobustcmpError(f"git takes two revisions, not {self.git!r}")
        if self.build is not None and self.git is None:
            raise RobustcmpError("a build command needs two git revisions to build")
        self._check_programs()

    def _check_programs(self) -> None:
        folders = [folder for folder in (self.ref_dir, self.cmp_dir) if folder is not None]
        if not self.programs:
            if folders:
                raise RobustcmpError("a side's folder needs a pattern that chooses its programs")
            if self.ref_command is None or self.cmp_command is None:
                raise RobustcmpError("give a command for each side, or the programs of a suite")
            return
        if len(folders) != (0 if self.git else len(SIDES)):
            raise RobustcmpError("a suite needs either a folder for each side or two git revisions")
        for pattern in self.programs:
            if not isinstance(pattern, str) or Path(pattern).anchor or ".." in Path(pattern).parts:
                raise RobustcmpError(
                    f"the pattern {pattern!r} must be text that lies within each side's folder"
                )
        for folder in folders:
            if not Path(folder).is_dir():
                raise RobustcmpError(f"{folder}: is not a folder")

    def recipe(self) -> Recipe:
        own = {"ref": _words(self.ref_command or ()), "cmp": _words(self.cmp_command or ())}
        if not self.programs and not all(own.values()):
            raise RobustcmpError("a command is empty")
        arguments = _words(self.arguments)
        whole = {side: words + arguments for side, words in own.items()}
        for words in whole.values():
            self._check_words(words)
        suite = self._suite(arguments)
        commands = own if suite else whole
        if self.git is not None:
            commits = dict(zip(SIDES, map(worktrees.commit_of, self.git), strict=True))
            return Recipe(commands, commits, self.build, suite=suite)
        recipe = Recipe(commands, suite=suite)
        if suite:
            programs = pair_programs(recipe, dict.fromkeys(SIDES))
            named = [command for one in programs for command in one.commands.values()]
        else:
            named = list(own.values())
        paths = dict.fromkeys(path for words in named for path in _programs(words))
        return replace(recipe, programs={path: _digest(path) for path in paths})

    def _suite(self, arguments: list[str]) -> Suite | None:
        if not self.programs:
            return None
        folders = None
        if self.ref_dir is not None and self.cmp_dir is not None:
            folders = {"ref": os.fspath(self.ref_dir), "cmp": os.fspath(self.cmp_dir)}
        return Suite(list(self.programs), folders, arguments)

    def _check_words(self, words: Sequence[str]) -> None:
        taken = driver_of(words).result_options if words else ()
        for word in words:
            if word.partition("=")[0] in taken:
                raise RobustcmpError(f"leave out {word}: every result goes into {self.out}")
            if word in _SHELL_OPERATORS:
                raise RobustcmpError(f"no shell reads a command, so {word!r} cannot be part of it")


def _require_seconds(name: str, value: object) -> None:
    if not isinstance(value, int | float) or not 0 < value <= math.inf:
        raise RobustcmpError(f"{name} must be a positive number of seconds, not {value!r}")


def _words(command: Command) -> list[str]:
    try:
        if isinstance(command, str):
            return shlex.split(command)
        if isinstance(command, os.PathLike):
            return [os.path.join(os.curdir, command)]  # noqa: PTH118 (Path drops the ./)
        return [os.fspath(word) for word in command]
    except (TypeError, ValueError) as error:
        raise RobustcmpError(f"{command!r} cannot be split into words: {error}") from None


def _programs(words: Sequence[str]) -> Iterator[str]:
    """The executables and Python scripts that a command names by their paths."""
    for word in words:
        is_program = word.endswith(".py") or ("/" in word and shutil.which(word))
        if is_program and os.path.isfile(word) and os.access(word, os.R_OK):  # noqa: PTH113
            yield word


def doubts(recipe: Recipe) -> Iterator[str]:
    """Where revisions would not measure what the user probably means."""
    if not recipe.commits:
        return
    if len(set(recipe.commits.values())) == 1 and recipe.commands["ref"] == recipe.commands["cmp"]:
        commit = recipe.commits["ref"][:12]
        yield f"both revisions are commit {commit}, so it is compared with itself"
    for path in dict.fromkeys(_programs([*recipe.commands["ref"], *recipe.commands["cmp"]])):
        if Path(path).is_absolute() and worktrees.is_in_checkout(path):
            yield (
                f"{path} is your checkout's file, the same for both revisions; "
                "name it by a relative path to run each revision's own"
            )
    if worktrees.has_uncommitted_changes():
        yield "uncommitted changes in the checkout are not measured"


def changed_programs(recipe: Recipe, words: Collection[str]) -> Iterator[str]:
    """Those among the words that are no longer the files with which the run began."""
    for path, digest in recipe.programs.items():
        if path in words and (not Path(path).is_file() or _digest(path) != digest):
            yield path


def _digest(path: str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
