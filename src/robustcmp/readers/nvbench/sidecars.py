"""A state's samples: found beside the result, and trusted only if its summaries agree."""

import math
import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robustcmp.errors import UnusableSamplesError
from robustcmp.model.measurements import Floats, Loaded, Summary

MAX_SAMPLES = 50_000_000
_TOLERANCE = 1e-5  # summaries come from 64-bit samples, sidecars hold 32 bits
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_FILE_NAME = re.compile(r"\w[\w.-]*\.bin")


class _Folder(NamedTuple):
    path: str
    is_link: bool


class SidecarFolders:
    """The folders beside one result. Each is looked up once, however many states it serves."""

    def __init__(self, result: Path) -> None:
        self._result = result
        self._found: dict[tuple[str, str], list[_Folder]] = {}

    def named(self, suffix: str, recorded: str) -> list[_Folder]:
        """The folder of a result that was renamed with its folders, then of one renamed alone."""
        if (suffix, recorded) not in self._found:
            results = [self._result]
            if self._result.is_symlink():  # as latest.json often is
                results.append(self._result.resolve())
            paths = (
                str(result.parent / name)
                for result in results
                for name in dict.fromkeys([result.name + suffix, Path(recorded).name])
                if name.endswith(suffix)
            )
            self._found[suffix, recorded] = [
                _Folder(path, os.path.islink(path))  # noqa: PTH114 (it never raises)
                for path in paths
            ]
        return self._found[suffix, recorded]


class Sidecar(NamedTuple):
    """Where a result says that a state's samples are. The name is untrusted."""

    folders: SidecarFolders
    suffix: str  # that the sidecars' folder adds to the result's name
    recorded_name: str
    size: int

    @property
    def is_empty(self) -> bool:
        return bool(self.recorded_name) and not self.size

    def load(self, expected: Summary) -> Loaded:
        if not self.recorded_name:
            raise UnusableSamplesError("is not named, as when NVBench fails to write it")
        if self.size > MAX_SAMPLES:
            raise UnusableSamplesError(f"is over the limit of {MAX_SAMPLES:,} samples")
        # The path may be another machine's, or hostile, so only its last two parts are used.
        parents, _, name = self.recorded_name.replace("\\", "/").rpartition("/")
        if not _FILE_NAME.fullmatch(name):
            raise UnusableSamplesError("is not a .bin file in a folder beside the result")
        problem = "is missing"
        for folder in self.folders.named(self.suffix, parents):
            path = f"{folder.path}{os.sep}{name}"  # pathlib would take longer than the read
            try:
                return Loaded(path, _checked(_read(folder, path, self.size), expected))
            except (FileNotFoundError, NotADirectoryError, ValueError):  # ValueError: NUL in a name
                continue
            except OSError as error:
                problem = f"cannot be read ({error.strerror})"
            except MemoryError:
                problem = "does not fit in memory"
            except UnusableSamplesError as error:
                problem = str(error)
        raise UnusableSamplesError(problem)


def is_sidecar_folder(name: str) -> bool:
    return name.endswith("-bin")


def _read(folder: _Folder, path: str, size: int) -> bytes:
    status = os.lstat(path)
    if not stat.S_ISREG(status.st_mode) or folder.is_link:
        raise UnusableSamplesError("is a link, or not a regular file in a folder beside the result")
    if status.st_size > 4 * MAX_SAMPLES:
        raise UnusableSamplesError(f"is over the limit of {MAX_SAMPLES:,} samples")
    if status.st_size == 0:
        raise UnusableSamplesError("is empty")
    if status.st_size != 4 * size:
        raise UnusableSamplesError("has the wrong length, so it is cut or from another run")
    descriptor = os.open(path, _READ_ONLY)  # a file object would take longer than the read
    try:
        return os.read(descriptor, status.st_size)
    finally:
        os.close(descriptor)


def _checked(content: bytes, expected: Summary) -> Floats:
    if len(content) != 4 * (expected.size or 0):
        raise UnusableSamplesError("has the wrong length, so it is cut or from another run")
    stored = np.frombuffer(content, "<f4")
    # On small arrays argmin and argmax are faster than min and max.
    least, greatest = stored.item(stored.argmin()), stored.item(stored.argmax())
    if not 0 <= least <= greatest < math.inf:
        raise UnusableSamplesError("holds NaN, infinite or negative values")
    values = stored.astype(np.float64)
    mean = float(np.add.reduce(values)) / len(values)
    for found, stated in (
        (mean, expected.mean),
        (least, expected.minimum),
        (greatest, expected.maximum),
    ):
        if stated is not None and not math.isclose(found, stated, rel_tol=_TOLERANCE):
            raise UnusableSamplesError("does not match the summaries, so it is from another run")
    return values
