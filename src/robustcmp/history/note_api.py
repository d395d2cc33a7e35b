"""`robustcmp.note`."""

from collections.abc import Sequence
from dataclasses import dataclass

from robustcmp.compare.pairing.filters import Benchmarks, Selection
from robustcmp.errors import RobustcmpError
from robustcmp.history.gathering import RecordedPoints, gather_store
from robustcmp.history.lookup import named_points, required_text
from robustcmp.history.notes import MAX_TEXT_LENGTH, NoteFile
from robustcmp.history.store import Store
from robustcmp.model.points import Point
from robustcmp.support.files import PathLike


@dataclass(frozen=True, slots=True, kw_only=True)
class AddedNote:
    """What `note` did."""

    point: Point
    location: str  # The note's file. Deleting it takes the note back.
    is_new: bool  # False if the store already held this note.
    states: int  # So many of the store's states pass the filters.


def note(
    store: PathLike,
    point: str,
    text: str,
    *,
    accept: bool = False,
    machine: str | None = None,
    files: str | Sequence[str] = (),
    benchmarks: Benchmarks = (),
    axes: str | Sequence[str] = (),
) -> AddedNote:
    """Say something about a point of a store, such as "driver 580".

    Args:
        store: A store that `record` wrote, as a path or a URI.
        point: A label; or a commit or a day, which stands for its first point.
        text: Reports and charts show it.
        accept: The changes and losses up to this point are the new normal. Later ones are not.
        machine: The note is about this machine alone.
        files, benchmarks, axes: Choose the series that it is about, as for `compare`.

    Raises:
        RobustcmpError: If there is no such point, a filter matches nothing, or the store cannot
            be read or written.
    """
    name, words = required_text("point", point or ""), required_text("text", text or "")
    assert name and words
    if len(words) > MAX_TEXT_LENGTH:
        raise RobustcmpError(f"text must have at most {MAX_TEXT_LENGTH:,} characters")
    if not isinstance(accept, bool):
        raise RobustcmpError(f"accept must be True or False, not {accept!r}")
    machine, selection = required_text("machine", machine), Selection.parse(benchmarks, axes, files)
    target = Store(store)
    found = gather_store(target)
    points = [found.readings[index].point for index in found.on_machine(machine, target.title)]
    chosen = points[named_points(points, name, target.title)[0]]
    states = _count_states(found, selection)
    content = NoteFile(
        label=chosen.label,
        machine=machine,
        text=words,
        accept=accept,
        files=list(selection.files),
        benchmarks=[(scope, [one.spec for one in own]) for scope, own in selection.scopes],
        axes=[one.spec for one in selection.axes],
    )
    file = target.add_note(content.to_bytes())
    is_new = all(earlier.location != file.title for earlier in found.notes)
    return AddedNote(point=chosen, location=file.title, is_new=is_new, states=states)


def _count_states(found: RecordedPoints, selection: Selection) -> int:
    """A filter that matches nothing is refused, as such a note would silently accept nothing."""
    selection.require_files({name.file for name in found.names})
    names = [name for name in found.names if selection.accepts_file(name.file)]
    catalogue = {(name.benchmark, axis) for name in names for axis in (None, *name.axes)}
    selection = selection.among(catalogue)
    selection.require_matches(catalogue)
    keys = {name.key for name in names if selection.accepts(name.benchmark, name.axes)}
    if not keys:
        raise RobustcmpError("no state passes all the filters together")
    return len(keys)
