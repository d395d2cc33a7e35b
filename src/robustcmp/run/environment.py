"""The environment of a program in a worktree, which must find that revision's code.

A search path or an editable Python package may lead into the user's checkout. Both sides would
then load the same code, and no change would be found.
"""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from robustcmp.support.git import git, git_environment

_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH")
_PYTHON_TOOL = re.compile(r"(python[\d.]*)|pytest|pyperf")
# It prints the search path, and then the URL of each editable package.
_LIST_SOURCES = """
import importlib.metadata, json, sys
print(*sys.path, sep="\\n")
for package in importlib.metadata.distributions():
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        print(origin["url"])
"""
_PYTHON_TIMEOUT = 60  # It is in seconds.


def worktree_environment(folder: Path, command: Sequence[str]) -> dict[str, str]:
    """`folder` is the worktree's counterpart of the current folder."""
    environment = git_environment()
    checkout = git("rev-parse", "--show-toplevel", check=False)
    for name in _SEARCH_PATHS if checkout else ():
        inherited = environment[name].split(os.pathsep) if environment.get(name) else []
        sources = _python_sources(_python_of(command), folder) if name == "PYTHONPATH" else []
        paths = (Path(one).resolve() for one in (*inherited, *sources) if Path(one).is_absolute())
        own = (folder / os.path.relpath(one) for one in paths if one.is_relative_to(checkout))
        if first := [os.path.normpath(one) for one in own if one.is_dir()]:
            environment[name] = os.pathsep.join(dict.fromkeys([*first, *inherited]))
    return environment


def _python_of(command: Sequence[str]) -> str:
    """The interpreter that the command names, or that lies beside a tool which it names."""
    for word in command:
        if tool := _PYTHON_TOOL.fullmatch(word.rpartition("/")[2]):
            return word if tool[1] else f"{word.removesuffix(tool[0])}python3"
    return "python3"


@cache
def _python_sources(python: str, folder: Path) -> list[str]:
    """The folders from which an interpreter imports, or none if it does not start."""
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            [python, "-c", _LIST_SOURCES],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PYTHON_TIMEOUT,
        )
        lines = os.fsdecode(done.stdout).splitlines()
        return [unquote(urlsplit(one).path) if one.startswith("file:") else one for one in lines]
    return []
