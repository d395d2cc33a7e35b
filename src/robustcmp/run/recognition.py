"""Recognising the folder that `robustcmp run` keeps, without opening its manifest."""

import os
from pathlib import Path

MANIFEST = "manifest.json"


def is_run_folder(path: Path) -> bool:
    return os.path.exists(path / MANIFEST)  # noqa: PTH110 (Path.exists raises on overlong names)


def holds_rounds(path: Path) -> bool:
    """Stricter than `is_run_folder`, as any folder of results may have a manifest of its own."""
    patterns = "round-*/cmp.json", "programs/**/round-*/ref.json"
    return is_run_folder(path) and any(any(path.glob(pattern)) for pattern in patterns)
