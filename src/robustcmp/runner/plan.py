"""What `run` was asked to do, checked before anything is built or written."""

import hashlib
import math
import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from robustcmp.errors import RobustcmpError
from robustcmp.readers.drivers import driver_of
from robustcmp.runner import worktrees
from robustcmp.stats.sequential import MOST_LOOKS
from robustcmp.stored.manifest import SIDES, Recipe
from robustcmp.support.paths import PathLike

Command: TypeAlias = PathLike | Sequence[PathLike]

MAX_ROUNDS = 20
HANG_AFTER = 600.0

_SHELL_OPERATORS = {"&&", "||", "|", ";", ">", ">>", "<", "2>&1"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    ref_command: Command
    cmp_command: Command
    out: Path
    arguments: Command
    git: Sequence[str] | None
    build: str | None
    budget: float | None
    max_rounds: int | None
    hang_after: float
    resume: bool

    def __post_init__(self) -> None:
        if os.name != "posix":
            raise RobustcmpError("running programs needs Linux; on Windows, use WSL")
        if self.max_rounds not in (None, *range(1, MOST_LOOKS + 1)):
            raise RobustcmpError(f"max rounds must be 1 to {MOST_LOOKS}, not {self.max_rounds!r}")
        _require_seconds("the time after which a program hangs", self.hang_after)
        if self.budget is not None:
            _require_seconds("the budget", self.budget)
        if self.git is not None and (isinstance(self.git, str) or len(self.git) != len(SIDES)):
            raise RobustcmpError(f"git takes two revisions, not {self.git!r}")
        if self.build is not None and self.git is None:
            raise RobustcmpError("a build command needs two git revisions to build")

    def recipe(self) -> Recipe:
        own = {"ref": _words(self.ref_command), "cmp": _words(self.cmp_command)}
        if not all(own.values()):
            raise RobustcmpError("a command is empty")
        commands = {side: words + _words(self.arguments) for side, words in own.items()}
        taken = {name for words in commands.values() for name in driver_of(words).result_options}
        for word in (*commands["ref"], *commands["cmp"]):
            if word in taken:
                raise RobustcmpError(f"leave out {word}: every result goes into {self.out}")
            if word in _SHELL_OPERATORS:
                raise RobustcmpError(f"no shell reads a command, so {word!r} cannot be part of it")
        if self.git is None:
            programs = {path: _digest(path) for words in own.values() for path in _programs(words)}
            return Recipe(commands, programs=programs)
        commits = dict(zip(SIDES, map(worktrees.commit_of, self.git), strict=True))
        return Recipe(commands, commits, self.build)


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
    for path in dict.fromkeys(_programs([*recipe.commands["ref"], *recipe.commands["cmp"]])):
        if Path(path).is_absolute() and worktrees.is_in_checkout(path):
            yield (
                f"{path} is your checkout's file, the same for both revisions; "
                "name it by a relative path to run each revision's own"
            )
    if worktrees.has_uncommitted_changes():
        yield "uncommitted changes in the checkout are not measured"


def changed_programs(recipe: Recipe) -> Iterator[str]:
    for path, digest in recipe.programs.items():
        if not Path(path).is_file() or _digest(path) != digest:
            yield path


def _digest(path: str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
