"""The files and the log through which a step of GitHub Actions speaks to its runner."""

import os
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from robustcmp.compare.report import Report
from robustcmp.errors import RobustcmpError
from robustcmp.output.console import notice


def summary_path() -> Path:
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        raise RobustcmpError(
            "--github-summary needs GITHUB_STEP_SUMMARY, which GitHub Actions sets; "
            "elsewhere, set it to the file to append to"
        )
    return Path(name)


def append_summary(render: Callable[[int], str | None]) -> None:
    """`render` is told how many bytes are left, and gives nothing if it cannot keep to them."""
    from robustcmp.output.fitting import SUMMARY_LIMIT

    path = summary_path()
    used = path.stat().st_size if path.exists() else 0
    gap = "\n\n" if used else ""  # ends whatever table or paragraph came before
    room = SUMMARY_LIMIT - used - len(gap)
    if (text := render(room)) and len(text.encode()) <= room:
        _append(path, gap + text)
    else:
        notice("warning", f"{path}: the step summary is full, so nothing was added to it")


def annotate(report: Report, failed: Collection[str]) -> None:
    """The runner reads standard error too, which leaves standard output to the report."""
    if os.environ.get("GITHUB_ACTIONS") == "true" and sys.stderr:
        from robustcmp.compare.displays.annotations import annotations

        print(annotations(report, failed), end="", file=sys.stderr)


def set_step_outputs(outputs: Callable[[], str]) -> None:
    """`outputs` gives lines of `name=value`, and is only called where a runner reads them."""
    if name := os.environ.get("GITHUB_OUTPUT"):
        try:
            _append(Path(name), outputs())
        except RobustcmpError as error:
            # Nobody asked for them, and a container often has the variable without the file.
            notice("warning", f"no step outputs were set: {error}")


def _append(path: Path, text: str) -> None:
    """All of the text or none of it. The file stays the same one: others may hold it open."""
    try:
        size = path.stat().st_size if path.exists() else 0
        try:
            with path.open("ab") as file:
                file.write(text.encode())
        except OSError:
            if path.is_file():
                os.truncate(path, size)
            raise
    except OSError as error:
        raise RobustcmpError(f"{path}: cannot be written: {error.strerror}") from None
