"""A bisect folder's record of its steps. Each is a run folder, which says what was asked."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from robustcmp.readers.inputs import holds_rounds
from robustcmp.run.experiment import SIDES, Experiment
from robustcmp.run.manifest import Manifest
from robustcmp.run.workspace import FolderLayout, Workspace
from robustcmp.support.files import write_atomically
from robustcmp.support.formats import Format
from robustcmp.support.git import short_hash

# The worktrees' names are equally long, because a path's length can move a program's times.
BISECT_FOLDER = FolderLayout("search", "bisect.json", ("step-*",), ("worktree-a", "worktree-b"))


def step_folder(folder: Path, number: int) -> Path:
    return folder / f"step-{number:02}"


@dataclass(frozen=True, slots=True)
class StoredStep:
    purpose: str
    ref: str
    cmp: str
    rows: str  # This is a digest of the rows that it follows.


@dataclass(slots=True)
class BisectRecord:
    """No verdict is stored: a resumed search judges the steps again, and so retraces its path."""

    steps: list[StoredStep] = field(default_factory=list)  # The first is kept in step-01.
    skipped: dict[str, str] = field(default_factory=dict)  # It maps each commit to the reason.
    builds: Annotated[int, Meta(ge=0)] = 0

    def save(self, folder: Path) -> None:
        write_atomically(folder / BISECT_FOLDER.record, FORMAT.to_json(asdict(self)))

    @classmethod
    def open(cls, workspace: Workspace, experiment: Experiment) -> "BisectRecord":
        """The record to go on with. If nothing was measured, a mended command starts afresh."""
        if workspace.has_record:
            record = FORMAT.read(workspace.folder / BISECT_FOLDER.record)
            first = step_folder(workspace.folder, 1)
            if len(record.steps) > 1 or holds_rounds(first):
                workspace.require_resumable(_change(Manifest.read(first).experiment, experiment))
                record.save(workspace.folder)
                return record
        return cls()


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 repeated the command, with the values of its variables."""
    return {key: value for key, value in document.items() if key != "question"}


FORMAT = Format("robustcmp-bisect-folder", 2, "bisect folder", BisectRecord, [_from_version_1])


def _change(old: Experiment, new: Experiment) -> str | None:
    if old.commits and old.commits != new.commits:
        good, bad = (short_hash(old.commits[side]) for side in SIDES)
        return f"it searched from {good} to {bad}"
    return new.change_since(old)
