"""The programs and scripts behind a command, which show what kind of benchmark it starts."""

import mmap
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

_DEPTH = 3  # A shell script may start a Python script, which imports the module that measures.
_LONGEST_SCRIPT = 100_000
_PATH = re.compile(r"[\w./+-]+")


def program_files(command: Sequence[str], folder: Path) -> Iterator[list[Path]]:
    """The files that the command names, then those that its scripts name, and so on."""
    words = [*command, *(word for one in command for word in _PATH.findall(one))]
    if command and (found := shutil.which(command[0])) and "/" not in command[0]:
        words.append(found)
    level, seen = _programs(words, [folder]), set()
    for _ in range(_DEPTH):
        level = [path for path in dict.fromkeys(level) if path not in seen]
        seen.update(level)
        yield level
        level = [one for path in level for one in _programs(_words(path), [folder, path.parent])]


def contains(path: Path, signs: tuple[bytes, ...]) -> bool:
    try:
        return _contains(path.absolute(), path.stat().st_mtime_ns, signs)
    except (OSError, ValueError):  # An empty file cannot be mapped.
        return False


@lru_cache(maxsize=1024)  # Every round asks again, and a program can take a gigabyte.
def _contains(path: Path, modified: int, signs: tuple[bytes, ...]) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return any(content.find(sign) >= 0 for sign in signs)


def _programs(words: Iterable[str], folders: Sequence[Path]) -> list[Path]:
    """The words that name a program, a script or a Python module. Data is never searched."""
    names = (
        name
        for word in dict.fromkeys(words)
        for name in (word, word.lstrip("/"), f"{word.replace('.', '/')}.py")
    )
    paths = (folder / name for name in names for folder in folders)
    return [
        path
        for path in paths
        if os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises on overlong names)
        and (path.suffix in (".py", ".sh") or os.access(path, os.X_OK))
    ]


def _words(script: Path) -> list[str]:
    try:
        with script.open("rb") as file:
            text = file.read(_LONGEST_SCRIPT)
    except OSError:
        return []
    return [] if b"\0" in text else _PATH.findall(os.fsdecode(text))
