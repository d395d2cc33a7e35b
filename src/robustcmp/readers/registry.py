"""Every format of results, and the one way in which a result file is read."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from robustcmp.errors import NotAResultError
from robustcmp.model.measurements import Result
from robustcmp.readers.nvbench import results, sidecars, states
from robustcmp.support.files import load_json
from robustcmp.support.garbage import collector_paused


class Reader(NamedTuple):
    recognises: Callable[[dict[str, Any]], bool]
    read: Callable[[Path, dict[str, Any]], Result]
    is_sidecar_folder: Callable[[str], bool] = lambda name: False
    # From the start of a text, it may say that this is other output of the tool, and what to do.
    name_text: Callable[[str], str | None] = lambda start: None


def readers() -> Iterator[Reader]:
    """NVBench's comes first, and reading its results does not wait for the others to load."""
    yield Reader(results.recognises, results.read, sidecars.is_sidecar_folder, results.name_text)

    from robustcmp.readers import google_benchmark, pyperf, pytest_benchmark

    yield Reader(pytest_benchmark.recognises, pytest_benchmark.read)
    yield Reader(pyperf.recognises, pyperf.read)
    yield Reader(
        google_benchmark.recognises, google_benchmark.read, name_text=google_benchmark.name_text
    )


def read_runs(source: Path | Result) -> list[Result]:
    """The runs that a file holds. A result that is in memory already is one run."""
    return [source if isinstance(source, Result) else read_result(source)]


@collector_paused()
def read_result(path: Path) -> Result:
    if os.path.islink(path) and os.path.isdir(path):  # noqa: PTH112, PTH114 (these never raise)
        raise NotAResultError(f"{path}: is a link to a folder, which is not followed")
    document = load_json(path, _name_text)
    root = document if isinstance(document, dict) else {}
    for reader in readers():
        if reader.recognises(root):
            return reader.read(path, root)
    raise NotAResultError(f"{path}: is {_kind(root)}")


def time_bound_of(skip_reason: str | None) -> float | None:
    """The limit that a state was skipped for being under, from a reason that a store has kept."""
    return states.time_bound_of(skip_reason)


def holds_sidecars(folder_name: str) -> bool:
    return any(reader.is_sidecar_folder(folder_name) for reader in readers())


def _name_text(start: str) -> str | None:
    return next(filter(None, (reader.name_text(start) for reader in readers())), None)


def _kind(root: dict[str, Any]) -> str:
    if isinstance(name := root.get("format"), str) and name.startswith("robustcmp-"):
        return f"a saved {name[:50].replace('-', ' ')}, not an NVBench result"
    return "JSON, but not an NVBench result"
