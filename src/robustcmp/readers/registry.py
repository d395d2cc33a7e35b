"""Every format of results, and the one way in which a result file is read."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from robustcmp.errors import NotAResultError
from robustcmp.model.measurements import Result
from robustcmp.readers.nvbench import kinds, results, sidecars
from robustcmp.support.files import load_json
from robustcmp.support.garbage import collector_paused


class Reader(NamedTuple):
    recognises: Callable[[dict[str, Any]], bool]
    read: Callable[[Path, dict[str, Any]], Result]
    is_sidecar_folder: Callable[[str], bool] = lambda name: False


READERS = (Reader(kinds.recognises, results.read, sidecars.is_sidecar_folder),)

_OTHER_TOOLS = {
    "Google Benchmark": {"context", "benchmarks"},
    "pytest-benchmark": {"machine_info", "benchmarks"},
    "pyperf": {"version", "metadata", "benchmarks"},
}


@collector_paused()
def read_result(path: Path) -> Result:
    if os.path.islink(path) and os.path.isdir(path):  # noqa: PTH112, PTH114 (these never raise)
        raise NotAResultError(f"{path}: is a link to a folder, which is not followed")
    document = load_json(path)
    root = document if isinstance(document, dict) else {}
    for reader in READERS:
        if reader.recognises(root):
            return reader.read(path, root)
    raise NotAResultError(f"{path}: is {_kind(root)}")


def holds_sidecars(folder_name: str) -> bool:
    return any(reader.is_sidecar_folder(folder_name) for reader in READERS)


def _kind(root: dict[str, Any]) -> str:
    for tool, keys in _OTHER_TOOLS.items():
        if keys <= root.keys():
            return f"{tool} output, not an NVBench result"
    if isinstance(name := root.get("format"), str) and name.startswith("robustcmp-"):
        return f"a saved {name[:50].replace('-', ' ')}, not an NVBench result"
    return "JSON, but not an NVBench result"
