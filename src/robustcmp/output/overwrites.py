"""No output replaces an input, or another output of the same call."""

import os
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.readers.registry import holds_sidecars
from robustcmp.support.files import load_json

_REPORT_FORMATS = (
    "robustcmp-report",
    "robustcmp-results",
    "robustcmp-history-report",
    "robustcmp-bisection",
)


def refuse_overlaps(outputs: Mapping[str, Path], inputs: Sequence[Path]) -> None:
    """`outputs` go by their option's name. Devices and pipes can take any number of them."""
    files = {
        option: Path(os.path.realpath(path))
        for option, path in outputs.items()
        if os.path.isfile(path) or not os.path.exists(path)  # noqa: PTH110, PTH113 (never raise)
    }
    for first, second in combinations(files, 2):
        if _is_same(files[first], files[second]):
            raise RobustcmpError(f"{outputs[second]}: {first} and {second} cannot share one file")
    for option, path in files.items():
        if _is_input(path, inputs):
            raise RobustcmpError(f"{outputs[option]}: {option} would overwrite an input")


def _is_same(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def _is_input(path: Path, inputs: Sequence[Path]) -> bool:
    """An earlier report in a folder of results is no input, so it may be replaced."""
    if path.suffix == ".bin" and holds_sidecars(path.parent.name):
        return True
    if any(_is_same(path, other) for other in inputs):
        return True
    in_folders = (
        Path(folder, name)
        for root in inputs
        for folder, _, names in os.walk(root)
        for name in names
        if name.lower().endswith((".json", ".json.gz"))
    )
    exists = os.path.exists(path)  # noqa: PTH110
    return exists and any(_is_same(path, other) for other in in_folders) and not _is_report(path)


def _is_report(path: Path) -> bool:
    try:
        content = load_json(path)
    except RobustcmpError:
        return False
    return isinstance(content, dict) and content.get("format") in _REPORT_FORMATS
