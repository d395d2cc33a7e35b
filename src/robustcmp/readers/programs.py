"""Finding benchmark programs, starting one for chosen states, and reading its result."""

import glob
import hashlib
import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Self, TypeAlias

from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import StateKey
from robustcmp.model.measurements import Result
from robustcmp.readers.drivers import Driver, driver_of
from robustcmp.readers.registry import read_result
from robustcmp.support.files import PathLike
from robustcmp.support.process import Job, ProgramError
from robustcmp.support.variables import mask_command, mask_script

Command: TypeAlias = PathLike | Sequence[PathLike]

_SHELL_OPERATORS = {"&&", "||", "|", ";", ">", ">>", "<", "2>&1"}
_RECORDED_COMMAND = re.compile(rb'(?<="command":)"(?:[^"\\]|\\.)*"')


@dataclass(frozen=True, slots=True)
class Program:
    """A benchmark program with its arguments, and the driver of the tool that it is built on."""

    command: Sequence[str]
    driver: Driver
    title: str  # Messages call it this, such as "the ref command".
    folder: Path | None  # It starts there, or else in the current folder.
    environment: Mapping[str, str] | None
    side: str | None
    observer: Callable[[int], None] | None = None  # Each of its jobs gets this.

    @classmethod
    def of(
        cls,
        command: Sequence[str],
        title: str = "the command",
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
        side: str | None = None,
    ) -> Self:
        return cls(command, driver_of(command, folder), title, folder, environment, side)

    def can_narrow(self, result: Path) -> bool:
        return self.driver.first_run(result).can_narrow(self.command)

    def narrowed(self, result: Path, states: Collection[StateKey]) -> Self:
        """This program, which wrote `result`, set to run as little besides `states` as it can."""
        return replace(self, command=self.driver.first_run(result).narrow(self.command, states))

    def job(self, result: Path) -> Job:
        """The job that writes `result`, with its log beside it."""
        command = self.driver.with_result(self.command, result.absolute())
        log = result.with_suffix(".log")
        return Job(
            self.title, command, log, self.folder, self.environment, self.side, self.observer
        )

    def mask_result(self, result: Path) -> None:
        """`pyperf command` records the command that it timed, with the values of its variables."""

        def masked(found: re.Match[bytes]) -> bytes:
            return json.dumps(mask_script(json.loads(found[0]))).encode()

        if mask_command(self.command) != list(self.command):
            with suppress(FileNotFoundError, ValueError):  # `read` reports a damaged result.
                result.write_bytes(_RECORDED_COMMAND.sub(masked, result.read_bytes()))

    def read(self, result: Path) -> Result:
        """What that job wrote. A missing or damaged result is the program's failure."""
        if not result.exists() or not result.stat().st_size:
            raise ProgramError(self.job(result), "wrote no result")
        try:
            return read_result(result)
        except RobustcmpError as error:
            raise ProgramError(self.job(result), f"wrote no usable result: {error}") from None

    def failed_only_in_states(self, error: ProgramError, result: Path) -> bool:
        """Whether the job's result can be used all the same, as after a failed test of pytest."""
        try:
            return (
                error.status == 1
                and bool(self.read(result))
                and self.driver.holds_every_failure(result)
            )
        except RobustcmpError:
            return False


def split_command(command: Command) -> list[str]:
    try:
        if isinstance(command, str):
            return shlex.split(command)
        if isinstance(command, os.PathLike):
            return [os.path.join(os.curdir, command)]  # noqa: PTH118 (Path drops the ./)
        return [os.fspath(word) for word in command]
    except (TypeError, ValueError) as error:
        raise RobustcmpError(f"a command cannot be split into words: {error}") from None


def check_command(words: Sequence[str]) -> None:
    """Refuse a command that chooses its own result file, or that expects a shell."""
    taken = driver_of(words).result_options if words else ()
    for word in words:
        if word.partition("=")[0] in taken:
            raise RobustcmpError(f"leave out {word}: robustcmp chooses where each result goes")
        if word in _SHELL_OPERATORS:
            raise RobustcmpError(f"no shell reads a command, so {word!r} cannot be part of it")


def find_programs(patterns: Sequence[str], folder: Path, *, has_launcher: bool) -> dict[str, str]:
    """The paths within `folder` of the executables that match, by name.

    A Python script counts too if something launches it. A name is the path without the folder
    that all patterns start with.
    """
    root = os.path.abspath(folder)  # noqa: PTH100 (Path.absolute keeps `..`)
    parents = (PurePosixPath(pattern).parent.parts for pattern in patterns)
    fixed = (takewhile(lambda part: glob.escape(part) == part, parts) for parts in parents)
    start = os.path.commonpath([os.path.normpath(PurePosixPath(root, *parts)) for parts in fixed])
    matches = {
        os.path.relpath(PurePosixPath(root, match), start): os.path.normpath(match)
        for pattern in patterns
        for match in glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    }
    return {
        name: match
        for name, match in sorted(matches.items())
        if (folder / match).is_file()
        and (os.access(folder / match, os.X_OK) or (has_launcher and match.endswith(".py")))
    }


def digests_of(words: Iterable[str]) -> dict[str, str]:
    """A digest of each program that these words name, by which a rebuild is noticed."""
    return {path: _digest(path) for path in named_programs(words)}


def require_unchanged(words: Iterable[str], digests: Mapping[str, str]) -> None:
    for path in digests.keys() & set(words):
        if not Path(path).is_file() or _digest(path) != digests[path]:
            raise RobustcmpError(f"{path}: was changed during the run, which would mix two builds")


def named_programs(words: Iterable[str]) -> Iterator[str]:
    """The executables and Python scripts that the words of a command name by their paths."""
    for word in dict.fromkeys(words):
        is_program = word.endswith(".py") or ("/" in word and shutil.which(word))
        if is_program and os.path.isfile(word) and os.access(word, os.R_OK):  # noqa: PTH113
            yield word


def _digest(path: str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
