"""Which programs a run has: one a side, or all those of a suite."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import StateKey
from robustcmp.model.rows import Row
from robustcmp.run.launcher import Launcher
from robustcmp.run.manifest import Manifest
from robustcmp.run.records import SIDES, Program
from robustcmp.run.suite import join_renamed, pair_programs, why_none_is_paired


def list_programs(manifest: Manifest, launcher: Launcher) -> list[Program]:
    recipe = manifest.recipe
    if not recipe.suite:
        return [Program("", "cmp.json", recipe.commands)]  # its result will give a better name
    programs = pair_programs(recipe, launcher.workplaces())
    join_renamed(programs, manifest.request.renames)
    if not any(program.is_paired for program in programs):
        raise RobustcmpError(why_none_is_paired(recipe, programs))
    return programs


def narrow_to(
    folder: Path, rows: Collection[Row], programs: Sequence[Program], launcher: Launcher
) -> Iterator[Program]:
    """The programs that had these rows in an earlier run, changed to run little else."""
    manifest = Manifest.read(folder)
    earlier = {program.name: program for program in manifest.programs}
    for program in programs:
        before = earlier.get(program.name)
        own = [row for row in rows if before and row.file == before.file]
        if not before or not own:
            continue
        # With renames, a row does not tell what each side's program calls its state.
        if not program.is_paired or manifest.request.renames:
            yield program
            continue
        result = before.result_path(folder, before.runs[0], "cmp")
        wanted = {StateKey.of(row).bare() for row in own}
        commands = dict(program.commands)
        for side in SIDES:
            first = launcher.driver(program, side).first_run(result)
            if first.can_narrow(commands[side]):
                commands[side] = first.narrow(commands[side], wanted)
        yield replace(program, commands=commands)
