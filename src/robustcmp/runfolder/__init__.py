"""The folder that `robustcmp run` keeps, and the verdicts that follow from it."""

import os
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.pipeline import Findings, Request

MANIFEST = "manifest.json"


def is_run_folder(path: Path) -> bool:
    return os.path.exists(path / MANIFEST)  # noqa: PTH110 (Path.exists raises on overlong names)


def holds_rounds(path: Path) -> bool:
    """Stricter than `is_run_folder`, as any folder of results may have a manifest of its own."""
    return is_run_folder(path) and any(path.glob("round-*/cmp.json"))


def judge_folder(folder: Path, request: Request) -> tuple[Findings, Request]:
    """The findings, and the request with the settings under which they were judged."""
    if not is_run_folder(folder):
        raise RobustcmpError(
            f"{folder}: is not a folder that `robustcmp run` wrote; give two sides to compare"
        )
    # Every comparison imports this module, and few need these.
    from robustcmp.runfolder.ledger import Ledger
    from robustcmp.runfolder.manifest import Manifest

    manifest = Manifest.read(folder)
    request = manifest.complete(request)
    ledger = Ledger(manifest, request)
    ledger.catch_up()
    if not ledger.rounds:
        raise RobustcmpError(f"{folder}: holds no finished round; `robustcmp run --resume` goes on")
    return ledger.findings(), request
