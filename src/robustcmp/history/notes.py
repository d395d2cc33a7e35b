"""Notes on a store's points. Each is a JSON file of its own, so that they never conflict."""

import json
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct, to_builtins

from robustcmp.compare.pairing.filters import Catalogue, Selection
from robustcmp.errors import RobustcmpError
from robustcmp.history.store import StoredFile
from robustcmp.model.measurements import AxisValue
from robustcmp.support.formats import Format

MAX_TEXT_LENGTH = 1000  # A note is shown in reports and on charts.


class NoteFile(Struct):
    label: str
    machine: str | None
    text: Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
    accept: bool
    files: list[str]
    benchmarks: list[tuple[str, list[str]]]  # Each with the axis filters that narrow it.
    axes: list[str]

    def selection(self) -> Selection:
        return Selection.parse(self.benchmarks, self.axes, self.files)

    def to_bytes(self) -> bytes:
        return NOTE.to_json(to_builtins(self)).encode()


NOTE = Format("robustcmp-note", 1, "note", NoteFile)


class StoredNote(NamedTuple):
    label: str  # That of its point.
    machine: str | None  # None stands for every machine.
    text: str
    accept: bool  # Whether the changes and losses up to its point are the new normal.
    selection: Selection = Selection()
    location: str = ""
    point: int = 0  # The index of the last point that has its label and machine.

    def covers(self, file: str, benchmark: str, axes: Sequence[AxisValue]) -> bool:
        return self.selection.accepts_file(file) and self.selection.accepts(benchmark, axes)


def read_note(file: StoredFile, catalogue: Catalogue) -> StoredNote:
    """`catalogue` holds the store's benchmarks, so that an exact name is not taken for a glob."""
    with NOTE.reading(file.title):
        try:
            document = json.loads(file.read())
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        stored = NOTE.parse(file.title, document)
        try:
            selection = stored.selection().among(catalogue)
        except RobustcmpError as error:
            raise ValueError(error) from None
    return StoredNote(
        stored.label, stored.machine, stored.text, stored.accept, selection, file.title
    )
