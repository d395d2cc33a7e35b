"""The folders in which the two sides run: the current one, or a built worktree each."""

from collections.abc import Callable, Mapping
from pathlib import Path

from robustcmp.run import process, worktrees
from robustcmp.run.manifest import Manifest
from robustcmp.run.records import SIDES


def prepare(
    manifest: Manifest, hang_after: float, announce: Callable[[str], None]
) -> Mapping[str, Path | None]:
    """Both sides are built before either is timed."""
    recipe = manifest.recipe
    places: dict[str, Path | None] = dict.fromkeys(SIDES)
    for side, commit in (recipe.commits or {}).items():
        places[side] = folder = worktrees.check_out(commit, _tree(manifest, side))
        if recipe.build:
            announce(f"building {side}, commit {commit[:12]}")
            process.build(
                f"the {side} build",
                recipe.build,
                folder,
                manifest.folder / f"build-{side}.log",
                environment=worktrees.environment(),
                hang_after=hang_after,
            )
    return places


def remove(manifest: Manifest) -> None:
    """This also removes the worktrees that a killed run left."""
    for side in manifest.recipe.commits or ():
        worktrees.remove(_tree(manifest, side))


def _tree(manifest: Manifest, side: str) -> Path:
    return manifest.folder.absolute() / f"worktree-{side}"
