"""`robustcmp.trace`."""

from collections.abc import Sequence

from robustcmp.errors import RobustcmpError
from robustcmp.kernels.tracing import Traced, trace_result
from robustcmp.readers.programs import Command, Program, check_command, split_command
from robustcmp.support.files import PathLike, as_path
from robustcmp.support.process import HANG_AFTER


def trace(
    result: PathLike,
    command: Command,
    *,
    arguments: str | Sequence[PathLike] = (),
    hang_after: float = HANG_AFTER,
) -> Traced:
    """Run each state of an NVBench result once, and store beside it what each launched.

    `compare` explains its findings wherever both sides have such a trace.

    Args:
        result: The result file.
        command: The program that wrote it: a list, or text to split. No shell reads it.
        arguments: Further options for the program. Without a -b or -a, it gets those of the result.
        hang_after: Seconds without output after which the program counts as hung.

    Returns:
        The sidecar's `path`, the number of `states` in it, and any `warnings`.

    Raises:
        RobustcmpError: If the program fails or cannot be traced. An earlier trace then stays.
    """
    path, words = as_path(result), split_command(command)
    if not words:
        raise RobustcmpError("the command is empty")
    if path.is_dir():
        raise RobustcmpError(f"{path}: is a folder; trace each result in it with its own program")
    if not hang_after > 0:
        raise RobustcmpError(f"hang_after must be a positive time, not {hang_after}")
    program = Program.of([*words, *split_command(arguments)])
    check_command(program.command)
    return trace_result(program, path, hang_after=hang_after)
