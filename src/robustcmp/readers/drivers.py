"""How to make a benchmark program write a result, and run only some of its states."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from robustcmp.model.keys import StateKey
from robustcmp.readers import pyperf, pytest_benchmark
from robustcmp.readers.google_benchmark import commandline as google_benchmark
from robustcmp.readers.nvbench import arguments, commandline
from robustcmp.readers.program_files import contains, program_files


class FirstRun(Protocol):
    """What a program's first, full run says about how to run a part of it."""

    @property
    def program(self) -> str:
        """The program's name, or nothing if the result does not record it."""

    def can_narrow(self, command: Sequence[str]) -> bool: ...

    def narrow(self, command: Sequence[str], wanted: Collection[StateKey]) -> list[str]:
        """`command`, which made this run, changed to run little but the wanted states."""


class _WholeRun:
    """The first run of a program that has no way to run only some of its states."""

    program = ""

    def __init__(self, result: Path) -> None:
        pass

    def can_narrow(self, command: Sequence[str]) -> bool:
        return True  # Running everything is then no surprise to warn of.

    def narrow(self, command: Sequence[str], wanted: Collection[StateKey]) -> list[str]:
        return list(command)


class Driver(NamedTuple):
    result_options: tuple[str, ...]  # which a user's command must leave to the runner
    with_result: Callable[[Sequence[str], Path], list[str]]
    first_run: Callable[[Path], FirstRun]
    own_words: str  # a pattern for the words of a command that only this tool takes
    signs: tuple[bytes, ...]  # that its programs or scripts contain
    # It makes each state sample for that many seconds. Without it, sides never run at once.
    with_duration: Callable[[Sequence[str], float], list[str]] | None = None


NVBENCH = Driver(
    arguments.RESULT_OPTIONS,
    arguments.with_result,
    commandline.Invocation.read,
    r"--stopping-criterion|--min-samples|--no-batch",
    (b"--jsonbin", b"libnvbench", b"cuda.bench"),
    arguments.with_duration,
)
DRIVERS = (
    NVBENCH,
    Driver(
        google_benchmark.RESULT_OPTIONS,
        google_benchmark.with_result,
        google_benchmark.Listing.read,
        r"--benchmark_.*",
        (
            b"benchmark_out_format",
            b"libbenchmark.so",
            b"libbenchmark_main.so",
            b"import google_benchmark",
            b"from google_benchmark",
        ),
    ),
    Driver(
        pyperf.RESULT_OPTIONS,
        pyperf.with_result,
        _WholeRun,
        r"(.*/)?pyperf|--(rigorous|inherit-environ|copy-env)(=.*)?",
        (b"import pyperf", b"from pyperf"),
    ),
    Driver(
        pytest_benchmark.RESULT_OPTIONS,
        pytest_benchmark.with_result,
        _WholeRun,
        r"(.*/)?pytest|--benchmark-.*",
        (),
    ),
)


def driver_of(command: Sequence[str], folder: Path | None = None) -> Driver:
    """The driver of the program that `command` starts in `folder`, found without running it."""
    for driver in DRIVERS:
        if any(re.fullmatch(driver.own_words, word) for word in command):
            return driver
    for files in program_files(command, folder or Path()):
        for driver in DRIVERS:
            if any(contains(file, driver.signs) for file in files):
                return driver
    return NVBENCH
