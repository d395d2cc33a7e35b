"""Google Benchmark's command line, narrowed to chosen states of a run that it has already made."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from robustcmp.model.keys import StateKey
from robustcmp.readers.google_benchmark.results import instances, state_of
from robustcmp.readers.values import Parts, as_program
from robustcmp.support.files import load_json

RESULT_OPTIONS = ("--benchmark_out", "--benchmark_out_format")
_SPECIAL = re.compile(r"[.[\\()*+?{|^$]")  # In a POSIX expression, nothing else may be escaped.
_LONGEST_FILTER = 10_000  # C++'s std::regex runs out of states or of stack on long expressions.


def with_result(command: Sequence[str], path: Path) -> list[str]:
    return [*command, f"--benchmark_out={path}", "--benchmark_out_format=json"]


@dataclass(frozen=True, slots=True)
class Listing:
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
