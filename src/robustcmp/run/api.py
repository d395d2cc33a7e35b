"""`robustcmp.run`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from robustcmp.compare.api import make_request
from robustcmp.compare.pairing.filters import Benchmarks
from robustcmp.compare.report import Report
from robustcmp.readers.programs import Command
from robustcmp.run.experiment import Experiment
from robustcmp.run.manifest import RUN_FOLDER
from robustcmp.run.runner import run_experiment
from robustcmp.run.workspace import RoundOptions, Workspace
from robustcmp.support.files import PathLike
from robustcmp.support.process import HANG_AFTER


def run(
    ref_command: Command | None = None,
    cmp_command: Command | None = None,
    *,
    out: PathLike,
    arguments: str | Sequence[PathLike] = (),
    programs: str | Sequence[str] = (),
    ref_dir: PathLike | None = None,
    cmp_dir: PathLike | None = None,
    git: tuple[str, str] | None = None,
    build: str | None = None,
    budget: float | None = None,
    max_rounds: int | None = None,
    hang_after: float = HANG_AFTER,
    resume: bool = False,
    duet: bool | None = None,
    trace: bool | None = None,
    benchmarks: Benchmarks = (),
    axes: str | Sequence[str] = (),
    files: str | Sequence[str] = (),
    rename: Mapping[str, str] | str | Sequence[str] = (),
    ignore_axes: str | Sequence[str] = (),
    ref_devices: Sequence[int] | None = None,
    cmp_devices: Sequence[int] | None = None,
    ignore_devices: bool = False,
    preset: str | None = None,
    config: PathLike | None = None,
    timing: str | None = None,
    margin: float | None = None,
    margin_time: float | None = None,
    confidence: float | None = None,
    same_confidence: float | None = None,
    seed: int | None = None,
    noise: PathLike | None = None,
    different_machines: bool | None = None,
) -> Report:
    """Run benchmark programs in rounds, and rerun the open rows until they are settled.

    The options from `benchmarks` on are those of `compare`. `compare(out)` gives the report again.

    Args:
        ref_command: A program and its arguments: a list, or text to split. No shell reads it.
        cmp_command: The same for the other side. Left out, both sides have one command.
        out: The folder that keeps every result and log.
        arguments: The benchmark tool's options, for both sides.
        programs: Patterns such as "bin/cub.bench.*", for a suite. A side's command is then
            optional, and launches each program, as "python" would.
        ref_dir, cmp_dir: The folders in which a suite's programs are found, unless `git` is given.
        git: Two revisions of the current repository; each side runs in a worktree of its own.
        build: A shell command that builds each worktree.
        budget: Seconds of measuring. The first round is always finished.
        max_rounds: At most 50. Left out, 20, or what the resumed run had.
        hang_after: Seconds without output after which a program counts as hung.
        resume: Go on with the run in `out`, if there is one.
        duet: Whether to measure open CPU-only rows with both sides at once on one core. Left out,
            they are, unless the resumed run said otherwise.
        trace: Whether to trace the kernels of changed rows at the end. Left out, likewise.

    Raises:
        RobustcmpError: On bad options, or if a program fails that is not part of a suite.
            Finished runs stay in `out`.
    """
    request = make_request(locals())
    options = RoundOptions(Path(out), resume, budget, max_rounds, hang_after, duet, trace)
    cmp = ref_command if cmp_command is None else cmp_command
    experiment = Experiment.parse(
        ref_command, cmp, arguments, programs, git, build, ref_dir, cmp_dir
    )
    report, _ = run_experiment(Workspace(RUN_FOLDER, options), experiment, request)
    return report
