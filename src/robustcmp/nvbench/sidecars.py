"""A state's samples: found beside the result, and trusted only if its summaries agree."""

import math
import stat
from pathlib import Path

import numpy as np

from robustcmp.model import Floats, Measurement, Result, Sidecar, State, Summary

MAX_SAMPLES = 50_000_000
_TOLERANCE = 1e-5  # summaries come from 64-bit samples, sidecars hold 32 bits


class _UnusableError(Exception):
    pass


def is_sidecar_folder(name: str) -> bool:
    return name.endswith("-bin")


def measure(result: Result, state: State, timing: str) -> tuple[Measurement, list[str]]:
    """One timing of `state` with its samples, and what was wrong with any sidecar left out."""
    if state.device is None and timing == "gpu":
        timing = "cpu"
    summary = {"gpu": state.gpu, "cpu": state.cpu, "batch": state.batch}[timing]
    times = times_path = frequencies = frequencies_path = None
    problems = []
    is_sampled = timing == ("cpu" if state.device is None else "gpu")
    if is_sampled and state.times and summary and summary.size and state.skip_reason is None:
        try:
            times_path, times = _load(result.path, "-bin", state.times, summary)
        except _UnusableError as problem:
            problems.append(f"sample sidecar {problem}; judged from the summaries")
        if state.frequencies and state.frequencies.size:
            expected = Summary(summary.size, state.clock)
            try:
                frequencies_path, frequencies = _load(
                    result.path, "-freqs-bin", state.frequencies, expected
                )
            except _UnusableError as problem:
                problems.append(f"frequency sidecar {problem}; the mean clock stands in")
    measurement = Measurement(
        state=state,
        timing=timing,
        summary=summary,
        device=None if state.device is None else result.devices[state.device],
        usual_overhead=result.usual_overhead,
        path=result.path,
        times=times,
        frequencies=frequencies,
        times_path=times_path,
        frequencies_path=frequencies_path,
    )
    return measurement, problems


def _load(result: Path, suffix: str, sidecar: Sidecar, expected: Summary) -> tuple[Path, Floats]:
    # The recorded path is another machine's, or a stranger's: only its last two names count.
    *parents, name = sidecar.recorded_name.replace("\\", "/").split("/")
    folders = [result.name + suffix]  # a result renamed together with its folders
    if parents and parents[-1].endswith(suffix) and parents[-1] not in folders:
        folders.append(parents[-1])
    problem = _UnusableError("is missing")
    for folder in folders:
        path = result.parent.joinpath(folder, name)
        try:
            return path, _read(path, sidecar.size, expected)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            continue
        except OSError as error:
            problem = _UnusableError(f"cannot be read ({error.strerror})")
        except _UnusableError as error:
            problem = error
    raise problem


def _read(path: Path, size: int, expected: Summary) -> Floats:
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode) or path.parent.is_symlink():
        raise _UnusableError("is not a regular file in a folder beside the result")
    if status.st_size > 4 * MAX_SAMPLES:
        raise _UnusableError(f"is over the limit of {MAX_SAMPLES:,} samples")
    if status.st_size == 0:
        raise _UnusableError("is empty")
    if status.st_size != 4 * size or size != expected.size:
        raise _UnusableError("has the wrong length, so it is cut or from another run")
    with np.errstate(invalid="ignore"):  # a signalling NaN warns when it is widened
        values = np.frombuffer(path.read_bytes(), "<f4").astype(np.float64)
    least, greatest = values.min(), values.max()
    if not 0 <= least <= greatest < math.inf:
        raise _UnusableError("holds NaN, infinite or negative values")
    found = (values.sum() / size, least, greatest)
    for value, stated in zip(
        found, (expected.mean, expected.minimum, expected.maximum), strict=True
    ):
        if stated is not None and not math.isclose(value, stated, rel_tol=_TOLERANCE):
            raise _UnusableError("does not match the summaries, so it is from another run")
    return values
