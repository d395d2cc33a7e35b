"""A bisect folder's record of what was asked and tried. Each step is a run folder of its own."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Self

from msgspec import Meta

from robustcmp.errors import RobustcmpError
from robustcmp.support.files import load_document, write_whole
from robustcmp.support.formats import convert

FORMAT = "robustcmp-bisect-folder"
VERSION = 1
RECORD = "bisect.json"


def step_folder(folder: Path, number: int) -> Path:
    return folder / f"step-{number:02}"


@dataclass(frozen=True, slots=True)
class Question:
    """What is searched. Searches for different questions never share a folder."""

    good: str
    bad: str
    command: list[str]  # with the arguments that are passed on
    programs: list[str]
    build: str | None


@dataclass(frozen=True, slots=True)
class StoredStep:
    purpose: str
    ref: str
    cmp: str
    rows: str  # a digest of the rows that it follows


@dataclass(slots=True)
class Record:
    """No verdict is stored: a resumed search judges the steps again, and so retraces its path."""

    question: Question
    steps: list[StoredStep] = field(default_factory=list)  # the first is kept in step-01
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, by commit
    builds: Annotated[int, Meta(ge=0)] = 0

    def save(self, folder: Path) -> None:
        document = {"format": FORMAT, "version": VERSION, **asdict(self)}
        write_whole(folder / RECORD, json.dumps(document, indent=1) + "\n")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / RECORD
        try:
            return convert(load_document(path, FORMAT, VERSION), cls)
        except ValueError as error:
            raise RobustcmpError(f"{path}: is damaged ({error})") from None
