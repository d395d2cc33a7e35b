"""A point of a history: one night, or one commit, on one machine."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Point:
    """Its label and its machine identify it. None is unknown."""

    label: str
    commit: str | None = None
    date: datetime | None = None  # It is in UTC.
    machine: str | None = None
    devices: tuple[str, ...] = ()  # These are the names of GPU models.
    cpu: str | None = None
    tool_revision: str | None = None  # The tool is the harness, such as NVBench.
    edited: bool = False  # The checkout had changes that the commit lacks.
