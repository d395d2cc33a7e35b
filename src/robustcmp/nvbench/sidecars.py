"""A state's samples: found beside the result, and trusted only if its summaries agree."""

import math
import os
import re
import stat
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from robustcmp.model import Floats, Loaded, Measurement, Result, Sidecar, State, Summary

MAX_SAMPLES = 50_000_000
_TOLERANCE = 1e-5  # summaries come from 64-bit samples, sidecars hold 32 bits
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_FILE_NAME = re.compile(r"\w[\w.-]*\.bin")


class _UnusableError(Exception):
    pass


def is_sidecar_folder(name: str) -> bool:
    return name.endswith("-bin")


def lacks_samples(state: State, timing: str) -> bool:
    """Whether --jsonbin would have kept samples of this timing, and was not used."""
    return state.times is None and _sampled_summary(state, timing) is not None


def measure(result: Result, state: State, timing: str, warn: Callable[[str], None]) -> Measurement:
    """One timing of `state` with its samples. `warn` hears of any sidecar that is left out."""
    if state.device is None and timing == "gpu":
        timing = "cpu"
    times = load_frequencies = None
    if state.times and (sampled := _sampled_summary(state, timing)):
        try:
            expected = sampled if sampled.size else sampled._replace(size=state.times.size)
            times = _load(result.path, "-bin", state.times, expected)
        except _UnusableError as problem:
            warn(f"sample sidecar {problem}; judged from the summaries")
    # Entry i belongs to time i, so frequencies are no use alone. A single run records none.
    clocks = state.frequencies
    if times and clocks and (clocks.size or not clocks.recorded_name):
        load_frequencies = partial(
            _frequencies, result.path, clocks, len(times.values), state, warn
        )
    return Measurement(
        state=state,
        timing=timing,
        summary=getattr(state, timing),
        device=None if state.device is None else result.devices[state.device],
        usual_overhead=result.usual_overhead,
        path=result.path,
        times=times.values if times else None,
        times_path=times.path if times else None,
        load_frequencies=load_frequencies,
    )


def _frequencies(
    result: Path, sidecar: Sidecar, size: int, state: State, warn: Callable[[str], None]
) -> Loaded | None:
    try:
        return _load(result, "-freqs-bin", sidecar, Summary(size, state.clock))
    except _UnusableError as problem:
        warn(f"frequency sidecar {problem}; the mean clock stands in")
        return None


def _sampled_summary(state: State, timing: str) -> Summary | None:
    """The summary of `timing`, if that is the timing whose samples NVBench can keep."""
    if timing == "batch" or state.skip_reason is not None:
        return None
    summary = state.cpu if state.device is None else state.gpu if timing == "gpu" else None
    return summary if summary and summary.size != 0 else None


def _load(result: Path, suffix: str, sidecar: Sidecar, expected: Summary) -> Loaded:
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
        path = f"{folder}{os.sep}{name}"  # pathlib would take longer than the read
        try:
            return Loaded(path, _checked(_read(folder, path, sidecar.size), expected))
        except (FileNotFoundError, NotADirectoryError, ValueError):  # ValueError: NUL in a name
            continue
        except OSError as error:
            problem = f"cannot be read ({error.strerror})"
        except MemoryError:
            problem = "does not fit in memory"
        except _UnusableError as error:
            problem = str(error)
    raise _UnusableError(problem)


def _folders(result: Path, suffix: str, recorded: str) -> Iterator[str]:
    yield from _beside(result, suffix, recorded)
    if result.is_symlink():  # as latest.json often is
        yield from _beside(result.resolve(), suffix, recorded)


@lru_cache(maxsize=64)
def _beside(result: Path, suffix: str, recorded: str) -> tuple[str, ...]:
    """The folder of a result that was renamed with its folders, then of one renamed alone."""
    names = dict.fromkeys([result.name + suffix, Path(recorded).name])
    return tuple(str(result.parent / name) for name in names if name.endswith(suffix))


def _read(folder: str, path: str, size: int) -> bytes:
    status = os.lstat(path)
    if not stat.S_ISREG(status.st_mode) or stat.S_ISLNK(os.lstat(folder).st_mode):
        raise _UnusableError("is a link, or not a regular file in a folder beside the result")
    if status.st_size > 4 * MAX_SAMPLES:
        raise _UnusableError(f"is over the limit of {MAX_SAMPLES:,} samples")
    if status.st_size == 0:
        raise _UnusableError("is empty")
    if status.st_size != 4 * size:
        raise _UnusableError("has the wrong length, so it is cut or from another run")
    descriptor = os.open(path, _READ_ONLY)  # a file object would take longer than the read
    try:
        return os.read(descriptor, status.st_size)
    finally:
        os.close(descriptor)


def _checked(content: bytes, expected: Summary) -> Floats:
    if len(content) != 4 * (expected.size or 0):
        raise _UnusableError("has the wrong length, so it is cut or from another run")
    stored = np.frombuffer(content, "<f4")
    least, greatest = stored.item(stored.argmin()), stored.item(stored.argmax())  # beats min()
    if not 0 <= least <= greatest < math.inf:
        raise _UnusableError("holds NaN, infinite or negative values")
    values = stored.astype(np.float64)
    mean = float(np.add.reduce(values)) / len(values)
    for found, stated in (
        (mean, expected.mean),
        (least, expected.minimum),
        (greatest, expected.maximum),
    ):
        if stated is not None and not math.isclose(found, stated, rel_tol=_TOLERANCE):
            raise _UnusableError("does not match the summaries, so it is from another run")
    return values
