"""How to make a benchmark program write a result, and run only some of its states."""

import mmap
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Protocol, Self

from robustcmp.model.keys import StateKey
from robustcmp.readers.google_benchmark import instances, state_of
from robustcmp.readers.nvbench import commandline as nvbench
from robustcmp.readers.pytest_benchmark import holds_every_failure, junit_path
from robustcmp.readers.values import Parts, as_program
from robustcmp.support.files import load_json

_DEPTH = 3  # A shell script may start a Python script, which imports the module that measures.
_LONGEST_SCRIPT = 100_000
_PATH = re.compile(r"[\w./+-]+")
_MODULE = r"[ \t]*[\w.]+(?:[ \t]+as[ \t]+\w+)?[ \t]*"
_IMPORT = re.compile(rf"\b(?:from|import)[ \t]({_MODULE}(?:,{_MODULE})*)")
_SPECIAL = re.compile(r"[.[\\()*+?{|^$]")  # In a POSIX expression, nothing else may be escaped.
_LONGEST_FILTER = 10_000  # C++'s std::regex runs out of states or of stack on long expressions.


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
    result_options: tuple[str, ...]  # A user's command must leave these to the runner.
    with_result: Callable[[Sequence[str], Path], list[str]]
    first_run: Callable[[Path], FirstRun]
    own_words: str  # This pattern matches the arguments that only this tool takes.
    signs: tuple[bytes, ...]  # The tool's programs and scripts contain one of these.
    module: str | None  # The tool's Python scripts import this.
    # It makes each state sample for that many seconds. Without it, sides never run at once.
    with_duration: Callable[[Sequence[str], float], list[str]] | None = None
    # Given a result and a log, it makes each state of that result run once between markers.
    with_profile: Callable[[Sequence[str], Path, Path], list[str]] | None = None
    # After exit status 1, it says whether the result is whole and marks the states that failed.
    holds_every_failure: Callable[[Path], bool] = lambda result: False


def _google_with_result(command: Sequence[str], path: Path) -> list[str]:
    return [*command, f"--benchmark_out={path}", "--benchmark_out_format=json"]


@dataclass(frozen=True, slots=True)
class _GoogleListing:
    """The states that a program ran, each with the name that a filter has to match."""

    program: str
    names: tuple[tuple[StateKey, str], ...]

    @classmethod
    def read(cls, result: Path) -> Self:
        root = load_json(result)
        with Parts(result, "the benchmark list"):
            executable = as_program((root.get("context") or {}).get("executable")) or ""
            names = tuple((StateKey.of_state(state_of(one)), one.name) for one in instances(root))
        return cls(PurePosixPath(executable).stem, names)

    def can_narrow(self, command: Sequence[str]) -> bool:
        return True

    def narrow(self, command: Sequence[str], wanted: Collection[StateKey]) -> list[str]:
        """The last filter counts, so this one replaces any that the user gave."""
        chosen = dict.fromkeys(name for state, name in self.names if state in wanted)
        pattern = "|".join(_SPECIAL.sub(r"\\\g<0>", name) for name in chosen)
        if not 0 < len(pattern) <= _LONGEST_FILTER:
            return list(command)
        return [*command, f"--benchmark_filter=^({pattern})$"]


def _pyperf_with_result(command: Sequence[str], path: Path) -> list[str]:
    options = ["--output", str(path), "--copy-env"]  # Its workers would inherit few variables.
    for at, (tool, action) in enumerate(pairwise(command), 2):
        if Path(tool).name == "pyperf" and action == "command":
            # A trailing option would go to the program that is timed.
            return [*command[:at], *options, *command[at:]]
    return [*command, *options]


def _pytest_with_result(command: Sequence[str], path: Path) -> list[str]:
    return [
        *command,
        f"--benchmark-json={path}",
        f"--junitxml={junit_path(path)}",
        "--junit-prefix=",
    ]


NVBENCH = Driver(
    nvbench.RESULT_OPTIONS,
    nvbench.with_result,
    nvbench.Invocation.read,
    r"--stopping-criterion|--min-samples|--no-batch",
    (b"--jsonbin", b"libnvbench", b"cuda.bench"),
    None,
    nvbench.with_duration,
    nvbench.with_profile,
)
DRIVERS = (
    NVBENCH,
    Driver(
        ("--benchmark_out", "--benchmark_out_format"),
        _google_with_result,
        _GoogleListing.read,
        r"--benchmark_.*",
        (b"benchmark_out_format", b"libbenchmark.so", b"libbenchmark_main.so"),
        "google_benchmark",
    ),
    Driver(
        ("--output", "--append"),
        _pyperf_with_result,
        _WholeRun,
        r"(.*/)?pyperf|--(rigorous|inherit-environ|copy-env)(=.*)?",
        (),
        "pyperf",
    ),
    Driver(
        ("--benchmark-json",),
        _pytest_with_result,
        _WholeRun,
        r"(.*/)?pytest|--benchmark-.*",
        (),
        None,
        holds_every_failure=holds_every_failure,
    ),
)


def driver_of(command: Sequence[str], folder: Path | None = None) -> Driver:
    """The driver of the program that `command` starts in `folder`, found without running it."""
    for driver in DRIVERS:
        if any(re.fullmatch(driver.own_words, word) for word in command):
            return driver
    for files in _program_files(command, folder or Path()):
        modules = _imported(" ; ".join([*command, *map(_script, files)]))
        for driver in DRIVERS:
            if driver.module in modules or any(_has_sign(file, driver.signs) for file in files):
                return driver
    return NVBENCH


def _program_files(command: Sequence[str], folder: Path) -> Iterator[list[Path]]:
    """The files that the command names, then those that its scripts name, and so on."""
    words = [*command, *(word for one in command for word in _PATH.findall(one))]
    if command and (found := shutil.which(command[0])) and "/" not in command[0]:
        words.append(found)
    level, seen = _programs(words, [folder]), set()
    for _ in range(_DEPTH):
        level = [path for path in dict.fromkeys(level) if path not in seen]
        seen.update(level)
        yield level
        level = [
            one
            for path in level
            for one in _programs(_PATH.findall(_script(path)), [folder, path.parent])
        ]


def _imported(source: str) -> set[str]:
    """The packages that Python text imports. It may lie in a shell script, so it is not parsed."""
    lists = _IMPORT.findall(re.sub(r"#.*|\\\r?\n", " ", source))
    return {name.split()[0].partition(".")[0] for names in lists for name in names.split(",")}


def _has_sign(path: Path, signs: tuple[bytes, ...]) -> bool:
    try:
        return _search(path.absolute(), path.stat().st_mtime_ns, signs)
    except (OSError, ValueError):  # An empty file cannot be mapped.
        return False


@lru_cache(maxsize=1024)  # Every round asks again, and a program can take a gigabyte.
def _search(path: Path, modified: int, signs: tuple[bytes, ...]) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return any(content.find(sign) >= 0 for sign in signs)


def _programs(words: Iterable[str], folders: Sequence[Path]) -> list[Path]:
    """The words that name a program, a script or a Python module. Data is never searched."""
    names = (
        name
        for word in dict.fromkeys(words)
        for name in (word, word.lstrip("/"), f"{word.replace('.', '/')}.py")
    )
    paths = (folder / name for name in names for folder in folders)
    return [
        path
        for path in paths
        if os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises on overlong names)
        and (path.suffix in (".py", ".sh") or os.access(path, os.X_OK))
    ]


def _script(path: Path) -> str:
    """The text of a script, or nothing for a compiled program."""
    try:
        with path.open("rb") as file:
            text = file.read(_LONGEST_SCRIPT)
    except OSError:
        return ""
    return "" if b"\0" in text else os.fsdecode(text)
