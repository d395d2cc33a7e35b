"""What a bisection found, and its JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeAlias

from robustcmp._version import __version__
from robustcmp.findings.finding import Finding, as_documents
from robustcmp.model.keys import StateKey
from robustcmp.model.rows import Row
from robustcmp.output.document import Medium
from robustcmp.support import units
from robustcmp.support.escaping import plain, shorten
from robustcmp.support.formats import Format, to_plain
from robustcmp.support.git import short_hash

RowKey: TypeAlias = tuple[StateKey, str]  # The text is the timing.

FORMAT: Format[None] = Format("robustcmp-bisection", 1, "bisection")

_LONGEST_SUBJECT = 72
_NAMED_IN_HEADLINE = 3


def key_of(row: Row) -> RowKey:
    return StateKey.of_row(row), row.timing


class Cause(StrEnum):
    """Why a change was traced to a range, and to no single commit."""

    SKIPPED = "skipped"
    NOISE = "noise"
    GRADUAL = "gradual"
    BUDGET = "budget"


@dataclass(frozen=True, kw_only=True)
class Commit:
    commit: str  # This is the full hash.
    subject: str
    is_merge: bool

    def __str__(self) -> str:
        return f"{short_hash(self.commit)} ({shorten(plain(self.subject), _LONGEST_SUBJECT)})"


@dataclass(frozen=True, kw_only=True)
class Culprit(Commit):
    """A commit that changed a time, as measured against its first parent."""

    parent: str
    findings: tuple[Finding[Row], ...]
    rows: tuple[Row, ...]  # The commit changed these.
    folder: str  # This run folder holds the measurement.
    is_speedup: bool  # It only made things faster.


@dataclass(frozen=True, kw_only=True)
class CommitRange:
    """Commits among which a change lies."""

    parent: str  # This is the first commit's parent.
    commits: tuple[Commit, ...]  # The oldest comes first.
    cause: Cause
    rows: tuple[Row, ...]


@dataclass(frozen=True, kw_only=True)
class SkippedCommit(Commit):
    reason: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Bisection:
    """What `bisect` found. It cannot be changed."""

    good: Commit
    bad: Commit
    searched: int  # So many commits follow the good one.
    builds: int  # Those before a --resume count too.
    ends_headline: str  # This is the first line of the two ends' comparison.
    rows: tuple[Row, ...]  # These clearly changed between the ends, and were followed.
    culprits: tuple[Culprit, ...]  # The oldest comes first.
    ranges: tuple[CommitRange, ...]
    skipped: tuple[SkippedCommit, ...]
    warnings: tuple[str, ...]
    is_finished: bool

    @property
    def headline(self) -> str:
        """One sentence that names the culprits, or says why there is none."""
        parts = []
        if blamed := [culprit for culprit in self.culprits if not culprit.is_speedup]:
            parts.append(f"Found {units.count(len(blamed), 'culprit')}: {_names(blamed)}")
        if faster := [culprit for culprit in self.culprits if culprit.is_speedup]:
            start = "and" if blamed else "Found"
            parts.append(f"{start} {units.count(len(faster), 'speedup')}: {_names(faster)}")
        if self.ranges:
            suspects = {one.commit for found in self.ranges for one in found.commits}
            rows = {key_of(row) for found in self.ranges for row in found.rows}
            start = "a further change" if self.culprits else "No commit named: a change"
            place = units.count(len(suspects), "commit")
            parts.append(f"{start} in {units.count(len(rows), 'row')} lies within {place}")
        if not self.is_finished:
            if not parts:
                parts.append("No commit named")
            parts.append("the budget ran out before the search ended")
        elif not parts:
            ends = " and ".join(short_hash(end.commit) for end in (self.good, self.bad))
            cause = "none explains the change" if self.rows else "no time clearly changed"
            parts.append(f"No commit named: {cause} between {ends}")
        return "; ".join(parts) + "."

    def render(self) -> str:
        """GitHub Markdown that also lines up in a terminal."""
        from robustcmp.bisect.document import document_of

        return "".join(document_of(self).render(Medium()))

    def to_json(self) -> str:
        """Strict JSON, as `robustcmp bisect --format json` writes it."""
        culprits = [
            to_plain(replace(culprit, findings=()))
            | {"findings": as_documents(culprit.findings, culprit.rows)}
            for culprit in self.culprits
        ]
        head = {"robustcmp_version": __version__, "headline": self.headline}
        return FORMAT.to_json(head | to_plain(replace(self, culprits=())) | {"culprits": culprits})

    def __repr__(self) -> str:
        return f"<Bisection: {self.headline}>"


def _names(commits: Sequence[Commit]) -> str:
    named = [str(commit) for commit in commits[:_NAMED_IN_HEADLINE]]
    more = len(commits) - len(named)
    return ", ".join([*named, f"{more} more"] if more else named)
