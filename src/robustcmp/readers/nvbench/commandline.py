"""NVBench's command line, narrowed to chosen states of a run that it has already made.

Each -b adds a benchmark, the same one again if need be. Most options apply to the latest -b, or to
all benchmarks if they come before the first. The last -a for an axis replaces its values.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self, TypeAlias

from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import StateKey
from robustcmp.model.measurements import Scalar, State
from robustcmp.readers.nvbench.sidecars import SidecarFolders
from robustcmp.readers.nvbench.states import read_states
from robustcmp.support.files import load_json

RESULT_OPTIONS = ("--jsonbin", "--json")

_BENCHMARK_OPTIONS = ("-b", "--benchmark")
_STATE_OPTIONS = (*_BENCHMARK_OPTIONS, "-a", "--axis")
_DEVICE_OPTIONS = ("-d", "--device", "--devices")
_TABLE_OPTIONS = ("--csv", "--markdown", "--md")
# These apply to the latest -b, and to nothing else.
_BENCHMARK_SETTINGS = (
    *_STATE_OPTIONS,
    *_DEVICE_OPTIONS,
    "--batch-target-time",
    "--cold-max-warmup-walltime",
    "--cold-warmup-runs",
    "--disable-blocking-kernel",
    "--disable-persisting-l2-cache",
    "--max-angle",
    "--max-noise",
    "--min-r2",
    "--min-samples",
    "--min-time",
    "--no-batch",
    "--profile",
    "--run-once",
    "--skip-time",
    "--stopping-criterion",
    "--target-samples",
    "--throttle-recovery-delay",
    "--throttle-threshold",
    "--timeout",
)
_RUN_OPTIONS = (
    *_TABLE_OPTIONS,
    "-q",
    "--color",
    "--lgc",
    "--lock-gpu-clocks",
    "--persistence-mode",
    "--pm",
    "--quiet",
)
# With this many samples the timeout ends nearly every state, and a sidecar takes 400 kB at most.
_MOST_SAMPLES = 100_000

_OPTION = re.compile(r"--?[A-Za-z]")
_READ_AS_INDEX = re.compile(r"\s*[+-]?\d")  # by std::stoll, which ignores what follows
_AXIS_NAME = re.compile(r"[^\s\[:=]([^\[:=\n\r]*[^\s\[:=])?")
_VALUE = re.compile(r"[^\s,\]]([^,\]\n\r]*[^\s,\]])?")

_Box: TypeAlias = tuple[frozenset[str], ...]  # some values of each axis; all their combinations


class _Axis(NamedTuple):
    name: str
    is_type: bool
    is_power: bool
    values: tuple[str, ...]  # as -a takes them, repeats included

    def spell(self, value: Scalar) -> str:
        return str(int(value).bit_length() - 1) if self.is_power else str(value)

    def can_select(self, axis_value: Scalar) -> bool:
        value = self.spell(axis_value)
        if self.is_type and self.values.count(value) > 1:
            return False  # -a would reach only the first type of that name.
        has_range_sign = ":" in value and not self.is_type
        return bool(_VALUE.fullmatch(value)) and value in self.values and not has_range_sign

    def option(self, chosen: Collection[str]) -> list[str]:
        values = [value for value in self.values if value in chosen]
        if len(values) == 1 and ":" in values[0]:
            values *= 2  # Alone it reads as a range, and a type that is listed twice runs once.
        return ["-a", f"{self.name}{'[pow2]' if self.is_power else ''}=[{','.join(values)}]"]


class _Benchmark(NamedTuple):
    name: str
    axes: tuple[_Axis, ...]
    states: tuple[State, ...]

    def selections(self, wanted: Collection[StateKey], *, once: bool) -> Iterator[list[str]]:
        """Lists of -a options that together give each wanted state once.

        With `once` there is exactly one list, though other states then have to run too.
        """
        states = [state for state in self.states if StateKey.of_state(state) in wanted]
        if once and not states:
            states = [*self.states[:1]]
        chosen = [{axis.name: axis.value for axis in state.axes} for state in states]
        usable = [  # An axis that -a cannot express keeps all its values.
            axis
            for axis in self.axes
            if _AXIS_NAME.fullmatch(axis.name)
            and all(axis.name in one and axis.can_select(one[axis.name]) for one in chosen)
        ]
        cells = (tuple(frozenset([a.spell(one[a.name])]) for a in usable) for one in chosen)
        boxes = _merge(list(dict.fromkeys(cells)), len(usable))
        if once:
            boxes = [tuple(frozenset().union(*values) for values in zip(*boxes, strict=True))]
        for box in boxes:
            yield [
                word
                for axis, values in zip(usable, box, strict=False)
                if values != set(axis.values)
                for word in axis.option(values)
            ]


def _merge(boxes: list[_Box], dimensions: int) -> list[_Box]:
    """Join boxes that differ along one axis only, which keeps them disjoint."""
    for place in reversed(range(dimensions)):
        along: dict[tuple[_Box, _Box], frozenset[str]] = {}
        for box in boxes:
            others = box[:place], box[place + 1 :]
            along[others] = along.get(others, frozenset()) | box[place]
        boxes = [(*before, values, *after) for (before, after), values in along.items()]
    return boxes


@dataclass(frozen=True, slots=True)
class Invocation:
    """What a program was asked, as its result records it, and what it ran in return."""

    argv: tuple[str, ...]
    benchmarks: tuple[_Benchmark, ...]

    @classmethod
    def read(cls, result: Path) -> Self:
        document = load_json(result)
        try:
            argv = tuple(map(str, (document.get("meta") or {}).get("argv") or ()))
            return cls(argv, tuple(_benchmark(result, one) for one in document["benchmarks"] or ()))
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            raise RobustcmpError(f"{result}: has a malformed axis list ({error!r})") from None

    @property
    def program(self) -> str:
        """A name such as cub.bench.reduce.sum keeps its last part, which is no extension."""
        name = PurePosixPath(self.argv[0]).name if self.argv else ""
        return re.sub(r"\.(py|exe|out)$", "", name)

    def can_narrow(self, command: Sequence[str]) -> bool:
        """False if a wrapper has added a -b, which would run beside ours and hide the indices."""
        seen, given = _benchmarks_named(self.argv), _benchmarks_named(command)
        if not seen:
            return bool(self.argv)
        return given[-len(seen) :] == seen and len(seen) == len(self.benchmarks)

    def narrow(self, command: Sequence[str], wanted: Collection[StateKey]) -> list[str]:
        """`command`, which made this run, changed to run little but the wanted states."""
        if not self.can_narrow(command):
            return list(command)
        if _benchmarks_named(self.argv):
            head, blocks, tail = _split(command, len(self.benchmarks), self.argv)
        else:
            head, tail = list(command), []
            blocks = [["-b", self._handle(index)] for index in range(len(self.benchmarks))]
        # An option that we do not know may concern its benchmark or the whole run. Either way it
        # acts as before if it stays in its place, and is neither left out nor repeated.
        narrowed = [
            word
            for block, benchmark in zip(blocks, self.benchmarks, strict=True)
            for options in benchmark.selections(wanted, once=_has_unknown_option(block))
            for word in (*block, *options)
        ]
        return [*head, *narrowed, *tail]

    def _handle(self, index: int) -> str:
        name = self.benchmarks[index].name
        is_first = all(earlier.name != name for earlier in self.benchmarks[:index])
        return name if is_first and not _READ_AS_INDEX.match(name) else str(index)


def _benchmark(result: Path, entry: Any) -> _Benchmark:
    axes: dict[str, _Axis] = {}
    for axis in map(_axis, entry.get("axes") or ()):
        axes.setdefault(axis.name, axis)  # -a reaches only the first axis of a name.
    states = read_states(SidecarFolders(result), entry)
    return _Benchmark(str(entry["name"]), tuple(axes.values()), tuple(states))


def _axis(entry: Any) -> _Axis:
    kind = entry["type"]
    # A float's input string is rounded; JSON holds null for one that is not finite.
    values = tuple(
        str(float(one["value"]))
        if kind == "float64" and one.get("value") is not None
        else str(one["input_string"])
        for one in entry.get("values") or ()
        if one.get("is_active", True)
    )
    return _Axis(str(entry["name"]), kind == "type", entry.get("flags") == "pow2", values)


class _Sections(NamedTuple):
    head: list[str]  # the program, and the options before the first -b
    blocks: list[list[str]]  # each -b with its own options
    tail: list[str]  # options that stood among the blocks, but concern the whole run


def with_result(command: Sequence[str], path: Path) -> list[str]:
    return [*command, RESULT_OPTIONS[0], str(path)]


def with_duration(command: Sequence[str], seconds: float) -> list[str]:
    """A command with -b options, changed so that each state is sampled for this long."""
    options = ["--min-samples", str(_MOST_SAMPLES), "--timeout", f"{seconds:g}"]
    return _with_options(command, options)


def with_profile(command: Sequence[str], result: Path, log: Path) -> list[str]:
    """A command that runs each state of `result` once, and logs the start of each.

    It writes none of the user's tables, which would otherwise get the times of this run.
    """
    words = [
        word
        for before, word in pairwise(["", *command])
        if before not in _TABLE_OPTIONS and word not in _TABLE_OPTIONS
    ]
    if not any(word in _STATE_OPTIONS for word in words):
        has_devices = any(word in _DEVICE_OPTIONS for word in words)
        options = _STATE_OPTIONS if has_devices else (*_STATE_OPTIONS, *_DEVICE_OPTIONS)
        recorded = pairwise(Invocation.read(result).argv)
        words += [word for pair in recorded if pair[0] in options for word in pair]
    return [*_with_options(words, ["--profile"]), "--md", str(log)]


def _with_options(command: Sequence[str], options: Sequence[str]) -> list[str]:
    """The options end each block, as they must override those that the user gave there."""
    ends = [0, *_block_starts(command)[1:], len(command)]
    return [word for start, end in pairwise(ends) for word in (*command[start:end], *options)]


def _benchmarks_named(words: Sequence[str]) -> list[str]:
    return [words[start + 1] for start in _block_starts(words)]


def _split(command: Sequence[str], count: int, received: Collection[str]) -> _Sections:
    """Split a command at its last `count` -b options; NVBench itself saw the `received` words.

    An earlier -b belongs to a launcher, as in `python -b bench.py`.
    """
    starts = _block_starts(command)[-count:]
    sections = _Sections(list(command[: starts[0]]), [], [])
    for start, end in pairwise([*starts, len(command)]):
        block: list[str] = []
        target = block
        for word in command[start:end]:
            if _OPTION.match(word) and not (block and block[-1] in _BENCHMARK_OPTIONS):
                # The program itself may take options, which never reach NVBench.
                is_own = word in _BENCHMARK_SETTINGS or (
                    word in received and word not in _RUN_OPTIONS
                )
                target = block if is_own else sections.tail
            target.append(word)
        sections.blocks.append(block)
    return sections


def _block_starts(words: Sequence[str]) -> list[int]:
    return [at for at, word in enumerate(words[:-1]) if word in _BENCHMARK_OPTIONS]


def _has_unknown_option(block: Sequence[str]) -> bool:
    return any(_OPTION.match(word) and word not in _BENCHMARK_SETTINGS for word in block)
