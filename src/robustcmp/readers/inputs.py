"""From the files, folders and results that were given to the runs of each program."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Result
from robustcmp.model.renames import Renames
from robustcmp.readers.registry import holds_sidecars, holds_table, read_frame
from robustcmp.support.files import PathLike, as_path

if TYPE_CHECKING:
    from pandas import DataFrame

MANIFEST = "manifest.json"  # It marks the folder that `robustcmp run` keeps.


@dataclass(frozen=True, slots=True)
class ResultSet:
    """Results that come from elsewhere than files, such as a store. They stand in for a path."""

    title: str
    runs: Mapping[str, Sequence[Result]]  # The key is the name that their file would have.
    is_folder: bool = True  # If not, they are the runs of one program, whatever its name.

    def __str__(self) -> str:
        return self.title


Input: TypeAlias = Path | ResultSet
# A caller of the library may give any of these for one side. Several are repeated runs.
Inputs: TypeAlias = "PathLike | DataFrame | Sequence[PathLike | DataFrame]"


class FileGroup(NamedTuple):
    """The runs of one benchmark program on each side. In a folder, a side may have none."""

    name: str
    ref: tuple[Path | Result, ...]
    cmp: tuple[Path | Result, ...]
    in_folder: bool


def as_inputs(given: Inputs, side: str = "the") -> tuple[Input, ...]:
    """Paths, and the runs of any data frames. Messages call those by `side`."""
    is_one = isinstance(given, str) or is_frame(given) or not isinstance(given, Iterable)
    many: list[Any] = [given] if is_one else list(given)  # type: ignore[arg-type]
    if not many:
        raise RobustcmpError("a side needs at least one result file or folder")
    inputs: list[Input] = []
    for number, one in enumerate(many, 1):
        if is_frame(one):
            title = f"{side} DataFrame {number if len(many) > 1 else ''}".strip()
            inputs.append(ResultSet(title, {"DataFrame": read_frame(title, one)}, is_folder=False))
        else:
            inputs.append(as_path(one))
    return tuple(inputs)


def is_frame(value: object) -> bool:
    """Told without importing pandas, which takes longer than a comparison."""
    return hasattr(value, "columns") and hasattr(value, "shape")


def group_files(ref: Sequence[Input], cmp: Sequence[Input]) -> list[FileGroup]:
    """Files are runs of one program; the files in folders meet by their relative paths."""
    inputs = [*ref, *cmp]
    folders = [one for one in inputs if _is_folder(one)]
    if folders and (files := [one for one in inputs if not _is_folder(one)]):
        raise RobustcmpError(f"{folders[0]} is a folder but {files[0]} is a file; give one kind")
    before, after = _runs_by_name(ref), _runs_by_name(cmp)
    if not folders:
        runs = (tuple(chain(*side.values())) for side in (before, after))
        return [FileGroup(next(iter(after or before)), next(runs), next(runs), in_folder=False)]
    return [
        FileGroup(name, tuple(before.get(name, ())), tuple(after.get(name, ())), in_folder=True)
        for name in sorted(before | after)
    ]


def title_of(source: Input) -> str:
    """A path may hold bytes that no output can."""
    return os.fsencode(str(source)).decode(errors="replace")


def _is_folder(source: Input) -> bool:
    if isinstance(source, ResultSet):
        return source.is_folder
    if not os.path.exists(source):  # noqa: PTH110 (Path.exists raises on overlong names)
        raise RobustcmpError(f"{source}: no such file or folder")
    return source.is_dir()


def _runs_by_name(sources: Sequence[Input]) -> dict[str, list[Path | Result]]:
    found: dict[str, list[Path | Result]] = {}
    for source in sources:
        if isinstance(source, ResultSet):
            for name, results in source.runs.items():
                found.setdefault(name, []).extend(results)
            continue
        files = _result_files(source) if source.is_dir() else {source.name: source}
        for name, path in files.items():
            found.setdefault(title_of(Path(name)), []).append(path)
    return found


def rename_files(
    groups: Sequence[FileGroup], renames: Renames, used: set[object]
) -> list[FileGroup]:
    """Each renamed file's reference runs go to its new name. `used` gains those renames."""
    old = {group.name: group.ref for group in groups if group.ref}
    translation = renames.between_files(old, [group.name for group in groups if group.cmp])
    used |= translation.used
    runs = {translation.files.get(name, name): paths for name, paths in old.items()}
    moved = (group._replace(ref=runs.get(group.name, ())) for group in groups)
    return [group for group in moved if group.ref or group.cmp]


def _result_files(root: Path) -> dict[str, Path]:
    """The files below a folder, each under the name by which it meets: x.json.gz meets x.json."""

    def refuse(error: OSError) -> None:
        raise RobustcmpError(f"{error.filename}: cannot be read: {error.strerror}")

    names: set[str] = set()
    for folder, children, files in os.walk(root, onerror=refuse):
        # Hidden entries belong to tools, such as .git or the ._ files in archives from macOS.
        children[:] = [
            child
            for child in children
            if not child.startswith(".") and not (".json" in child and holds_sidecars(child))
        ]
        relative = Path(folder).relative_to(root)
        names.update(
            (relative / name).as_posix()
            for name in files
            if not name.startswith(".")
            if name.lower().endswith((".json", ".json.gz")) or holds_table(Path(folder, name))
        )
        # A link may lead anywhere. It is listed, so that the reader says that it is left out.
        links = (child for child in children if Path(folder, child).is_symlink())
        names.update((relative / link).as_posix() for link in links)
    if not names:
        raise RobustcmpError(f"{root}: holds no JSON files, and no tables of timings")
    plain = {name: name[:-3] if name.lower().endswith(".gz") else name for name in names}
    return {name if plain[name] in names else plain[name]: root / name for name in names}


def is_run_folder(path: Path) -> bool:
    return os.path.exists(path / MANIFEST)  # noqa: PTH110 (Path.exists raises on overlong names)


def holds_rounds(path: Path) -> bool:
    """Stricter than `is_run_folder`, as any folder of results may have a manifest of its own."""
    patterns = "round-*/cmp.json", "programs/**/round-*/ref.json"
    return is_run_folder(path) and any(any(path.glob(pattern)) for pattern in patterns)
