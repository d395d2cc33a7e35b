"""Which words of NVBench's command line belong to one benchmark, and which to the whole run.

Each -b adds a benchmark, the same one again if need be. Most options apply to the latest -b, or to
all benchmarks if they come before the first.
"""

from collections.abc import Collection, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

RESULT_OPTIONS = ("--jsonbin", "--json")

_BENCHMARK_OPTIONS = ("-b", "--benchmark")
_CRITERION_OPTION = "--stopping-criterion"
_BUILT_IN_CRITERIA = ("stdrel", "entropy", "sample-count")
_BENCHMARK_FLAGS = ("--profile", "--no-batch", "--run-once", "--disable-blocking-kernel")
_BENCHMARK_SETTINGS = (
    *_BENCHMARK_OPTIONS,
    _CRITERION_OPTION,
    "-a",
    "--axis",
    "-d",
    "--device",
    "--devices",
    "--batch-target-time",
    "--cold-max-warmup-walltime",
    "--cold-warmup-runs",
    "--max-angle",
    "--max-noise",
    "--min-r2",
    "--min-samples",
    "--min-time",
    "--skip-time",
    "--target-samples",
    "--throttle-recovery-delay",
    "--throttle-threshold",
    "--timeout",
)
_RUN_OPTIONS = (
    "--color",
    "--csv",
    "--lgc",
    "--lock-gpu-clocks",
    "--markdown",
    "--md",
    "--persistence-mode",
    "--pm",
    "--quiet",
)
# Enough that the timeout ends nearly every state, and few enough for a sidecar of 400 kB.
_MOST_SAMPLES = 100_000


class Sections(NamedTuple):
    head: list[str]  # the program, and the options before the first -b
    blocks: list[list[str]]  # each -b with its own options
    tail: list[str]  # options that stood among the blocks, but concern the whole run


def with_result(command: Sequence[str], path: Path) -> list[str]:
    return [*command, RESULT_OPTIONS[0], str(path)]


def with_duration(command: Sequence[str], seconds: float) -> list[str]:
    """A command with -b options, changed so that each state is sampled for this long."""
    # The options end each block, as they must override those that the user gave there.
    options = ["--min-samples", str(_MOST_SAMPLES), "--timeout", f"{seconds:g}"]
    ends = [0, *_block_starts(command)[1:], len(command)]
    return [word for start, end in pairwise(ends) for word in (*command[start:end], *options)]


def benchmarks_named(words: Sequence[str]) -> list[str]:
    return [words[start + 1] for start in _block_starts(words)]


def split(command: Sequence[str], count: int, received: Collection[str]) -> Sections:
    """Split a command at its last `count` -b options; NVBench itself saw the `received` words.

    An earlier -b belongs to a launcher, as in `python -b bench.py`.
    """
    starts = _block_starts(command)[-count:]
    sections = Sections(list(command[: starts[0]]), [], [])
    for start, end in pairwise([*starts, len(command)]):
        block: list[str] = []
        words = iter(command[start:end])
        has_own_criterion = _names_own_criterion([*sections.head, *command[start:end]])
        for word in words:
            # A program's own stopping criterion adds settings whose names we cannot know.
            is_of_criterion = has_own_criterion and word.startswith("--") and word in received
            if word in _BENCHMARK_FLAGS:
                block.append(word)
            elif word in _BENCHMARK_SETTINGS or (is_of_criterion and word not in _RUN_OPTIONS):
                block += [word, *islice(words, 1)]
            else:
                sections.tail.append(word)
        sections.blocks.append(block)
    return sections


def _block_starts(words: Sequence[str]) -> list[int]:
    return [at for at, word in enumerate(words[:-1]) if word in _BENCHMARK_OPTIONS]


def _names_own_criterion(words: Sequence[str]) -> bool:
    names = [name for option, name in pairwise(words) if option == _CRITERION_OPTION]
    return bool(names) and names[-1] not in _BUILT_IN_CRITERIA
