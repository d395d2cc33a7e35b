"""From the paths that were given to groups of result files to compare."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.model.renames import Renames
from robustcmp.readers.registry import holds_sidecars


@dataclass(frozen=True, slots=True)
class FileGroup:
    """The runs of one benchmark program on each side. In a folder, a side may have none."""

    name: str
    ref: tuple[Path, ...]
    cmp: tuple[Path, ...]
    in_folder: bool


def group_files(ref: Sequence[Path], cmp: Sequence[Path]) -> list[FileGroup]:
    """Files are runs of one program; the files in folders meet by their relative paths."""
    paths = [*ref, *cmp]
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on overlong names)
            raise RobustcmpError(f"{path}: no such file or folder")
    folders = [path for path in paths if path.is_dir()]
    if not folders:
        return [FileGroup(_printable(paths[len(ref) if cmp else 0].name), (*ref,), (*cmp,), False)]
    if files := [path for path in paths if not path.is_dir()]:
        raise RobustcmpError(f"{folders[0]} is a folder but {files[0]} is a file; give one kind")
    found = {folder: _json_files(folder) for folder in folders}
    return [
        FileGroup(
            _printable(name),
            tuple(folder / found[folder][name] for folder in ref if name in found[folder]),
            tuple(folder / found[folder][name] for folder in cmp if name in found[folder]),
            in_folder=True,
        )
        for name in sorted(set().union(*found.values()))
    ]


def rename_files(
    groups: Sequence[FileGroup], renames: Renames, used: set[object]
) -> list[FileGroup]:
    """Each renamed file's reference runs go to its new name. `used` gains those renames."""
    old = {group.name: group.ref for group in groups if group.ref}
    translation = renames.between_files(old, [group.name for group in groups if group.cmp])
    used |= translation.used
    runs = {translation.files.get(name, name): paths for name, paths in old.items()}
    moved = (replace(group, ref=runs.get(group.name, ())) for group in groups)
    return [group for group in moved if group.ref or group.cmp]


def _json_files(root: Path) -> dict[str, str]:
    """The relative paths, each under the name by which it meets: x.json.gz meets x.json."""

    def refuse(error: OSError) -> None:
        raise RobustcmpError(f"{error.filename}: cannot be read: {error.strerror}")

    names: set[str] = set()
    for folder, children, files in os.walk(root, onerror=refuse):
        # Hidden entries are tools' own: .git, or the ._ twins that macOS puts in archives.
        children[:] = [
            child
            for child in children
            if not child.startswith(".") and not (".json" in child and holds_sidecars(child))
        ]
        relative = Path(folder).relative_to(root)
        names.update(
            (relative / name).as_posix()
            for name in files
            if name.lower().endswith((".json", ".json.gz")) and not name.startswith(".")
        )
        # A link may lead anywhere. It is listed, so that the reader says that it is left out.
        links = (child for child in children if Path(folder, child).is_symlink())
        names.update((relative / link).as_posix() for link in links)
    if not names:
        raise RobustcmpError(f"{root}: holds no JSON files")
    plain = {name: name[:-3] if name.lower().endswith(".json.gz") else name for name in names}
    return {name if plain[name] in names else plain[name]: name for name in names}


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
