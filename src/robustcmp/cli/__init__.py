"""Arguments in, exit status out. Each command is a module with `build_parser` and `run`."""

import argparse
import atexit
import gc
import importlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from robustcmp.errors import RobustcmpError
from robustcmp.output.console import (
    BAD_INPUT,
    INTERRUPTED,
    PIPE_CLOSED,
    discard_output,
    new_parser,
    notice,
)
from robustcmp.support.execution import collector_paused
from robustcmp.support.variables import mask_message


class _Command(NamedTuple):
    module: str  # It is imported only when the command runs.
    purpose: str


COMMANDS = {
    "compare": _Command(
        "compare.command", "label each state of two results FAST, SLOW, SAME or AMBG"
    ),
    "run": _Command(
        "run.command", "run two benchmark programs, and rerun the open rows until they are settled"
    ),
    "bisect": _Command("bisect.command", "find the commits that changed a benchmark's times"),
    "rank": _Command("rank.command", "put many candidates in order, or race them"),
    "trace": _Command("kernels.command", "record what each state launches, to explain changes"),
    "record": _Command(
        "history.record_command", "add results to a store, as one point of its history"
    ),
    "history": _Command("history.command", "find when each state stepped or drifted"),
    "note": _Command("history.note_command", "annotate a point of a store, or accept its changes"),
    "report": _Command("compare.report_command", "merge saved reports, and render or gate them"),
    "show": _Command("compare.show.command", "describe one result by itself"),
    "calibrate": _Command(
        "compare.calibration.command", "learn each state's noise from runs of unchanged code"
    ),
}
# The arguments of these hold commands, which may give a variable a secret value.
_STARTING_PROGRAMS = {COMMANDS[name].module for name in ("run", "bisect", "rank", "trace")}

_OBJECTS_PER_COLLECTION = 200_000  # Commands make many objects that last, and hardly any cycles.

_EXAMPLES = """\
  robustcmp compare main.json pr.json
  robustcmp compare results/main results/pr --fail-on slow
  robustcmp show run.json
  robustcmp compare --help
"""


def main(argv: Sequence[str] | None = None) -> int:
    """The `robustcmp` command."""
    return _guarded(_dispatch, argv)


def compare_robust(argv: Sequence[str] | None = None) -> int:
    """The `nvbench-compare-robust` command."""
    return _guarded(partial(_run, "compare.command", "nvbench-compare-robust"), argv)


def compare_legacy(argv: Sequence[str] | None = None) -> int:
    """The `nvbench-compare-legacy` command."""
    return _guarded(partial(_run, "compat.legacy_command", "nvbench-compare-legacy"), argv)


def _dispatch(arguments: list[str]) -> int:
    commands = "".join(f"\n  {name:<11}{one.purpose}" for name, one in COMMANDS.items())
    parser = new_parser(
        "robustcmp",
        f"Did this change make my GPU code faster, slower, or neither?\n\ncommands:{commands}",
        _EXAMPLES,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.usage = f"robustcmp [--help] [--version] {{{','.join(COMMANDS)}}} ..."
    command = parser.parse_args(arguments[:1]).command
    return _run(COMMANDS[command].module, f"robustcmp {command}", arguments[1:])


def _run(module_name: str, program: str, arguments: list[str]) -> int:
    with collector_paused(), _one_blas_thread():
        module = importlib.import_module(f"robustcmp.{module_name}")
        gc.freeze()  # Modules stay for good, so no collection need search them.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # The system takes back all memory anyway.
    parser = module.build_parser(program)
    if module_name in _STARTING_PROGRAMS:
        parser.masked_arguments = arguments
    try:
        status: int = module.run(parser, arguments)
    except RobustcmpError as error:
        raise RobustcmpError(mask_message(str(error), parser.masked_arguments)) from None
    return status


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """numpy's idle threads would spin beside the workers. It reads this once, as it loads."""
    name = "OPENBLAS_NUM_THREADS"
    is_ours = name not in os.environ
    os.environ.setdefault(name, "1")
    try:
        yield
    finally:
        if is_ours:  # Benchmark programs must not inherit it.
            del os.environ[name]


def _guarded(command: Callable[[list[str]], int], argv: Sequence[str] | None) -> int:
    """Turn every way that a command can end into an exit status, never a traceback."""
    try:
        try:
            return command(list(sys.argv[1:] if argv is None else argv))
        except SystemExit as stop:  # argparse ends like this, with its help still unflushed.
            if sys.stdout:
                sys.stdout.flush()
            return int(stop.code or 0)
    except (RobustcmpError, MemoryError) as error:
        notice("error", str(error) or "out of memory")
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        discard_output()
        return PIPE_CLOSED
