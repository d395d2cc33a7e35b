"""Matching the names of benchmarks and files against what users type."""

from collections.abc import Collection
from fnmatch import fnmatchcase

from robustcmp.model.keys import program_of


def matches_name(pattern: str, name: str) -> bool:
    """A name may itself hold a glob's characters, as `sort[int]` does."""
    return name == pattern or fnmatchcase(name, pattern)


def matches_file(pattern: str, file: str) -> bool:
    """By its path or its base name, with or without the suffix; or by a folder that holds it."""
    pattern = pattern.removeprefix("./").rstrip("/")
    paths = (file, program_of(file))
    names = (*paths, *(path.rpartition("/")[2] for path in paths))
    return any(matches_name(pattern, name) for name in names) or fnmatchcase(file, f"{pattern}/*")


def likeness(one: str, other: str) -> float:
    import difflib  # only a message needs it

    return difflib.SequenceMatcher(None, one.lower()[:200], other.lower()[:200]).ratio()


def suggest(wanted: str, names: Collection[str]) -> str:
    """The end of a message, with the name that is most like `wanted`."""
    nearest = max(sorted(names), key=lambda name: likeness(wanted, name), default=None)
    return "" if nearest is None else f"; did you mean {nearest!r}?"
