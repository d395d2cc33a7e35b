"""What the groups of files, or the programs of a run, each add to an outcome."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from robustcmp.compare.pairing.filters import Catalogue
from robustcmp.compare.request import Request
from robustcmp.model.rows import Row, Unmatched


@dataclass(slots=True)
class PartialOutcome:
    rows: list[Row] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    catalogue: Catalogue = field(default_factory=set)  # filled only where filters need it
    ignored: int = 0  # rows and one-sided states that policies left out
    # The policies, renames and ignored axes that matched, and those that an unread file may match.
    used: set[object] = field(default_factory=set)
    excused: set[object] = field(default_factory=set)
    suggestions: Counter[tuple[str, ...]] = field(default_factory=Counter)
    has_batch_times: bool = False  # on both sides of some pair

    def add(self, other: Self) -> None:
        self.rows += other.rows
        self.unmatched += other.unmatched
        self.warnings += other.warnings
        self.errors += other.errors
        self.catalogue |= other.catalogue
        self.ignored += other.ignored
        self.used |= other.used
        self.excused |= other.excused
        self.suggestions.update(other.suggestions)
        self.has_batch_times |= other.has_batch_times

    def pass_over(self, file: str, request: Request) -> None:
        """Note a file that was left out, or could not be read."""
        self.excused.update(policy for policy in request.policies if policy.covers_file(file))
        self.excused.update(request.renames.captions())
