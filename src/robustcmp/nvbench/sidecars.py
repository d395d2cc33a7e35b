"""A state's samples: found beside the result, and trusted only if its summaries agree."""

import math
import os
import re
import stat
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from robustcmp.model import Floats, Measurement, Result, Sidecar, State, Summary

MAX_SAMPLES = 50_000_000
_TOLERANCE = 1e-5  # summaries come from 64-bit samples, sidecars hold 32 bits
_FILE_NAME = re.compile(r"\w[\w.-]*\.bin")


class _UnusableError(Exception):
    pass


def is_sidecar_folder(name: str) -> bool:
    return name.endswith("-bin")


def lacks_samples(state: State, timing: str) -> bool:
    """Whether --jsonbin would have kept samples of this timing, and was not used."""
    return state.times is None and _sampled_summary(state, timing) is not None


def measure(result: Result, state: State, timing: str) -> tuple[Measurement, list[str]]:
    """One timing of `state` with its samples, and what was wrong with any sidecar left out."""
    if state.device is None and timing == "gpu":
        timing = "cpu"
    times = times_path = frequencies = frequencies_path = None
    problems = []
    if state.times and (sampled := _sampled_summary(state, timing)):
        try:
            times_path, times = _load(result.path, "-bin", state.times, sampled)
        except _UnusableError as problem:
            problems.append(f"sample sidecar {problem}; judged from the summaries")
    # Entry i belongs to time i, so frequencies are no use alone. A single run records none.
    clocks = state.frequencies
    if times is not None and clocks and (clocks.size or not clocks.recorded_name):
        try:
            frequencies_path, frequencies = _load(
                result.path, "-freqs-bin", clocks, Summary(len(times), state.clock)
            )
        except _UnusableError as problem:
            problems.append(f"frequency sidecar {problem}; the mean clock stands in")
    measurement = Measurement(
        state=state,
        timing=timing,
        summary={"gpu": state.gpu, "cpu": state.cpu, "batch": state.batch}[timing],
        device=None if state.device is None else result.devices[state.device],
        usual_overhead=result.usual_overhead,
        path=result.path,
        times=times,
        frequencies=frequencies,
        times_path=times_path,
        frequencies_path=frequencies_path,
    )
    return measurement, problems


def _sampled_summary(state: State, timing: str) -> Summary | None:
    """The summary of `timing`, if that is the timing whose samples NVBench can keep."""
    if timing == "batch" or state.skip_reason is not None:
        return None
    summary = state.cpu if state.device is None else state.gpu if timing == "gpu" else None
    return summary if summary and summary.size else None


def _load(result: Path, suffix: str, sidecar: Sidecar, expected: Summary) -> tuple[Path, Floats]:
    if not sidecar.recorded_name:
        raise _UnusableError("is not named, as when NVBench fails to write it")
    if sidecar.size > MAX_SAMPLES:
        raise _UnusableError(f"is over the limit of {MAX_SAMPLES:,} samples")
    # The recorded path is another machine's, or a stranger's: only its last two names count.
    parents, _, name = sidecar.recorded_name.replace("\\", "/").rpartition("/")
    if not _FILE_NAME.fullmatch(name):
        raise _UnusableError("is not a .bin file in a folder beside the result")
    problem = "is missing"
    for folder in _folders(result, suffix, parents):
        path = folder / name
        try:
            return path, _checked(_read(folder, path, sidecar.size), expected)
        except (FileNotFoundError, NotADirectoryError, ValueError):  # ValueError: NUL in a name
            continue
        except OSError as error:
            problem = f"cannot be read ({error.strerror})"
        except MemoryError:
            problem = "does not fit in memory"
        except _UnusableError as error:
            problem = str(error)
    raise _UnusableError(problem)


def _folders(result: Path, suffix: str, recorded: str) -> Iterator[Path]:
    yield from _beside(result, suffix, recorded)
    if result.is_symlink():  # as latest.json often is
        yield from _beside(result.resolve(), suffix, recorded)


@lru_cache(maxsize=64)
def _beside(result: Path, suffix: str, recorded: str) -> tuple[Path, ...]:
    """The folder of a result that was renamed with its folders, then of one renamed alone."""
    names = dict.fromkeys([result.name + suffix, Path(recorded).name])
    return tuple(result.parent / name for name in names if name.endswith(suffix))


def _read(folder: Path, path: Path, size: int) -> bytes:
    status = os.lstat(path)
    if not stat.S_ISREG(status.st_mode) or stat.S_ISLNK(os.lstat(folder).st_mode):
        raise _UnusableError("is a link, or not a regular file in a folder beside the result")
    if status.st_size > 4 * MAX_SAMPLES:
        raise _UnusableError(f"is over the limit of {MAX_SAMPLES:,} samples")
    if status.st_size == 0:
        raise _UnusableError("is empty")
    if status.st_size != 4 * size:
        raise _UnusableError("has the wrong length, so it is cut or from another run")
    with path.open("rb", buffering=0) as file:
        return file.read(status.st_size)


def _checked(content: bytes, expected: Summary) -> Floats:
    if len(content) != 4 * (expected.size or 0):
        raise _UnusableError("has the wrong length, so it is cut or from another run")
    with np.errstate(invalid="ignore"):  # a signalling NaN warns when it is widened
        values = np.frombuffer(content, "<f4").astype(np.float64)
    least, greatest = values.item(values.argmin()), values.item(values.argmax())  # beats min()
    if not 0 <= least <= greatest < math.inf:
        raise _UnusableError("holds NaN, infinite or negative values")
    mean = float(values.sum()) / len(values)
    for found, stated in (
        (mean, expected.mean),
        (least, expected.minimum),
        (greatest, expected.maximum),
    ):
        if stated is not None and not math.isclose(found, stated, rel_tol=_TOLERANCE):
            raise _UnusableError("does not match the summaries, so it is from another run")
    return values
