"""How to make a benchmark program write a result, and run only some of its states."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from robustcmp.model.measurements import Coordinates
from robustcmp.readers.nvbench import commandline


class FirstRun(Protocol):
    """What a program's first, full run says about how to run a part of it."""

    @property
    def program(self) -> str:
        """The program's name, or nothing if the result does not record it."""

    def can_narrow(self, command: Sequence[str]) -> bool: ...

    def narrow(self, command: Sequence[str], wanted: Collection[Coordinates]) -> list[str]:
        """`command`, which made this run, changed to run little but the wanted states."""


class Driver(NamedTuple):
    result_options: tuple[str, ...]  # which a user's command must leave to the runner
    with_result: Callable[[Sequence[str], Path], list[str]]
    first_run: Callable[[Path], FirstRun]


NVBENCH = Driver(commandline.RESULT_OPTIONS, commandline.with_result, commandline.Invocation.read)


def driver_of(command: Sequence[str], folder: Path | None = None) -> Driver:
    """The driver of the program that `command` starts in `folder`."""
    return NVBENCH
