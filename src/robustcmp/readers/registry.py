"""Every format of results, and the one way in which a result file is read."""

import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.model.measurements import Result
from robustcmp.readers.nvbench import results, sidecars, states
from robustcmp.support.execution import collector_paused
from robustcmp.support.files import parse_json, read_content

TABLE_SUFFIX = re.compile(r"(?i)\.([ct]sv(\.gz)?|parquet)$")
_WORKBOOK_SUFFIX = re.compile(r"(?i)\.(xls[xmb]?|ods)$")
_START_BYTES = 10_000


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


@collector_paused()
def read_runs(source: Path | Result) -> list[Result]:
    """The runs that a file holds, whatever its format. Only a table can hold several."""
    if isinstance(source, Result):
        return [source]
    if os.path.islink(source) and os.path.isdir(source):  # noqa: PTH112, PTH114 (they never raise)
        raise NotAResultError(f"{source}: is a link to a folder, which is not followed")
    content = read_content(source)
    start = _start_of(content)
    if not start.lstrip().startswith("{") and (runs := _read_other(source, content, start)):
        return runs
    document = parse_json(source, content)
    root = document if isinstance(document, dict) else {}
    for reader in readers():
        if reader.recognises(root):
            return [reader.read(source, root)]
    raise NotAResultError(f"{source}: is {_kind(root)}")


def read_result(path: Path) -> Result:
    """The one run that a program has just written."""
    result, *others = read_runs(path)
    if others:
        raise RobustcmpError(f"{path}: holds {len(others) + 1} runs, where one was expected")
    return result


def read_frame(title: str, frame: Any) -> list[Result]:
    """The runs of a long table in a data frame of pandas, or of a library that converts to one."""
    from robustcmp.readers import table, table_files

    frame = frame.to_pandas() if hasattr(frame, "to_pandas") else frame
    return table.read(Path(title), table_files.cells_of(frame))


def holds_table(path: Path) -> bool:
    """Whether a file in a folder is a long table, which is told from its name and its header."""
    if not TABLE_SUFFIX.search(path.name) or not path.is_file():
        return False
    from robustcmp.readers import table_files

    try:
        content = read_content(path)
    except RobustcmpError:
        return True  # Reading it as a result reports the fault.
    return not _name_text(_start_of(content)) and table_files.is_table(content)


def _read_other(path: Path, content: bytes, start: str) -> list[Result]:
    """The runs of a table. Text that is neither that nor a tool's other output gives none."""
    from robustcmp.readers import table_files

    if _WORKBOOK_SUFFIX.search(path.name):
        raise RobustcmpError(f"{path}: is a spreadsheet's own file; save it as CSV in UTF-8")
    if what := _name_text(start):
        raise RobustcmpError(f"{path}: {what}")
    if (cells := table_files.read_cells(path, content)) is None:
        if TABLE_SUFFIX.search(path.name) and start.strip() and "git-lfs" not in start:
            raise table_files.not_a_table(path)
        return []
    from robustcmp.readers import table

    return table.read(path, cells)


def _start_of(content: bytes) -> str:
    return content[:_START_BYTES].decode(json.detect_encoding(content), errors="replace")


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
