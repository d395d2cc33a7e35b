"""A point of a history: one night, or one commit, on one machine."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Point:
    """Its label and its machine identify it. None is unknown."""

    label: str
    commit: str | None = None
    date: datetime | None = None  # in UTC
    machine: str | None = None
    devices: tuple[str, ...] = ()  # the names of its GPU models
    cpu: str | None = None  # the model, where the results name it
    tool_revision: str | None = None  # of NVBench, or whichever harness measured it
    edited: bool = False  # The checkout had changes that the commit lacks.
