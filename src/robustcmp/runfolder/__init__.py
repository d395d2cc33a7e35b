"""The folder that `robustcmp run` keeps, and the verdicts that follow from it."""

from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.pipeline import Findings, Request


def is_run_folder(path: Path) -> bool:
    return (path / "manifest.json").exists()


def judge_folder(folder: Path, request: Request) -> tuple[Findings, Request]:
    """The findings, and the request with the settings under which they were judged."""
    raise RobustcmpError(f"{folder}: is not a folder that `robustcmp run` wrote")
