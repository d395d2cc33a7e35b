"""Finding the programs of a suite, and pairing them by name."""

import glob
import os
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

from robustcmp.model.renames import Renames
from robustcmp.run.records import SIDES, Program, Recipe


def find_programs(patterns: Sequence[str], folder: Path, *, has_launcher: bool) -> list[str]:
    """The matching paths within `folder`. A Python script counts if something launches it."""
    matches = {
        os.path.normpath(match)
        for pattern in patterns
        for match in glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    }
    return sorted(
        match
        for match in matches
        if (folder / match).is_file()
        and (os.access(folder / match, os.X_OK) or (has_launcher and match.endswith(".py")))
    )


def pair_programs(recipe: Recipe, workplaces: Mapping[str, Path | None]) -> list[Program]:
    """Every program of either side."""
    suite = recipe.suite
    assert suite is not None
    shared_start = _fixed_folder(suite.patterns)
    programs: dict[str, Program] = {}
    for side in SIDES:
        launcher = recipe.commands[side]
        prefix = suite.folders[side] if suite.folders else os.curdir
        folder = workplaces[side] or Path(prefix)
        paths = find_programs(suite.patterns, folder, has_launcher=bool(launcher))
        for path in paths:
            name = os.path.relpath(path, shared_start)
            stem = name if path.removesuffix(".py") in paths else name.removesuffix(".py")
            file = f"{stem}.json"
            program = programs.setdefault(file, Program(name, file, {}))
            program.commands[side] = [*launcher, f"{prefix.rstrip('/')}/{path}", *suite.arguments]
    return sorted(programs.values(), key=lambda program: program.file)


def join_renamed(programs: list[Program], renames: Renames) -> None:
    """Each program that only the reference side has joins the one that bears its new name."""
    new = {program.file: program for program in programs if "ref" not in program.commands}
    gone = {program.file: program for program in programs if "cmp" not in program.commands}
    moved = renames.between_files(gone, new).files
    for old in gone.values():
        if partner := new.pop(moved.get(old.file, old.file), None):
            partner.commands, partner.ref_file = old.commands | partner.commands, old.file
            programs.remove(old)


def _fixed_folder(patterns: Sequence[str]) -> str:
    """The folder that all patterns start with, which the programs' names can do without."""
    folders = (PurePosixPath(pattern).parent.parts for pattern in patterns)
    fixed = (takewhile(lambda part: glob.escape(part) == part, parts) for parts in folders)
    return os.path.commonpath([PurePosixPath(*parts) for parts in fixed]) or os.curdir


def why_none_is_paired(recipe: Recipe, programs: Sequence[Program]) -> str:
    suite = recipe.suite
    assert suite is not None
    patterns = " or ".join(map(repr, suite.patterns))
    for side in SIDES:
        if not any(side in program.commands for program in programs):
            place = suite.folders[side] if suite.folders else f"the {side} revision's worktree"
            hint = "; a worktree holds only what git tracks and --build makes"
            return f"no executable in {place} matches {patterns}{'' if suite.folders else hint}"
    return f"no program that matches {patterns} has the same name on both sides"
