"""What a search through commits found, as Markdown that also lines up in a terminal."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from robustcmp.bisect.outcome import (
    BisectOutcome,
    Cause,
    Commit,
    CommitRange,
    Culprit,
    key_of,
    short_hash,
)
from robustcmp.compare.displays.findings import findings_list
from robustcmp.compare.displays.terminal_tables import fitted_table
from robustcmp.findings.names import Names
from robustcmp.model.naming import axes_caption
from robustcmp.model.rows import Row
from robustcmp.output.tables import pipe_table
from robustcmp.output.wrapping import wrapped
from robustcmp.support import units
from robustcmp.support.escaping import markdown, shorten

_RowTable: TypeAlias = Callable[[Sequence[Row], str], Iterator[str]]

_MOST_LISTED = 10  # rows or commits in one list; the JSON holds all
_LONGEST_NAME = 100
_CAUSES = {
    Cause.SKIPPED: "The change is confirmed across these commits. "
    "All but the last could not be built or measured.",
    Cause.NOISE: "The change lies among these commits, but is too noisy or small to confirm. "
    "`--resume` with a higher `--max-rounds` or a lower `--margin` may settle it.",
    Cause.GRADUAL: "The change shows across these commits, but no part of them passed the margin. "
    "`--resume` with a lower `--margin` looks for smaller steps.",
    Cause.BUDGET: "The budget ran out here. `--resume` goes on.",
}


def render_bisection(
    outcome: BisectOutcome, *, width: int | None = None, with_warnings: bool = False
) -> str:
    """`width` is that of the terminal, if the text is for one."""
    table = partial(fitted_table, width=width) if width else pipe_table
    paragraphs = list(_paragraphs(outcome, partial(_table, outcome.rows, table)))
    if with_warnings and outcome.warnings:
        paragraphs += ["## Warnings", _list(outcome.warnings)]
    text = "\n\n".join(paragraphs) + "\n"
    return wrapped(text, width) if width else text


def _paragraphs(outcome: BisectOutcome, table: _RowTable) -> Iterator[str]:
    yield markdown(outcome.headline)
    yield (
        f"Searched {units.count(outcome.searched, 'commit')} after "
        f"{short_hash(outcome.good.commit)}, up to {short_hash(outcome.bad.commit)}, "
        f"in {units.count(outcome.builds, 'build')}. Between those two:\n"
        f"{markdown(outcome.ends_headline)}"
    )
    for culprit in outcome.culprits:
        yield from _culprit(culprit, table)
    for found in outcome.ranges:
        yield from _range(found, table)
    if outcome.skipped:
        yield "## Skipped"
        yield _list([f"{commit}: {commit.reason}" for commit in outcome.skipped])


def _culprit(culprit: Culprit, table: _RowTable) -> Iterator[str]:
    yield f"## {_title(culprit)}"
    yield findings_list(culprit.findings)
    yield from table(culprit.rows, "Against its parent")
    yield f"Measured in {markdown(culprit.folder)}."
    if culprit.is_merge:
        merge = short_hash(culprit.commit)
        yield f"It is a merge. To look inside it, bisect from `{merge}^1` to `{merge}^2`."


def _range(found: CommitRange, table: _RowTable) -> Iterator[str]:
    revisions = f"{short_hash(found.parent)}..{short_hash(found.commits[-1].commit)}"
    yield f"## Within {revisions}, {units.count(len(found.commits), 'commit')}"
    yield _CAUSES[found.cause]
    yield _list([str(commit) for commit in found.commits])
    yield from table(found.rows, "Change")


def _title(commit: Commit) -> str:
    return markdown(f"{short_hash(commit.commit)} {shorten(commit.subject, _LONGEST_NAME)}".strip())


def _list(items: Sequence[str]) -> str:
    lines = [f"- {markdown(item)}" for item in items[:_MOST_LISTED]]
    if more := len(items) - len(lines):
        lines.append(f"- and {more:,} more")
    return "\n".join(lines)


def _table(
    followed: Sequence[Row], layout: Callable[..., str], rows: Sequence[Row], header: str
) -> Iterator[str]:
    """The rows that changed most, beside their whole change."""
    ends = {key_of(row): units.change_in_words(row.change or 0) for row in followed}
    names = Names((row.file, row.benchmark) for row in (*followed, *rows))
    has_devices = len({row.cmp_device for row in rows} - {None}) > 1
    timed = [row for row in rows if row.change is not None]
    largest = sorted(timed, key=_size, reverse=True)[:_MOST_LISTED]
    cells = []
    for row in largest:
        device = f"Device={row.cmp_device}" if has_devices and row.cmp_device is not None else ""
        words = names.of_place((row.file, row.benchmark)), device, axes_caption(row)
        name = " ".join(filter(None, words))
        change = units.change_with_interval(row.change or 0, row.change_low, row.change_high)
        whole = ends.get(key_of(row), "not followed")
        cells.append([markdown(shorten(name, _LONGEST_NAME)), change, whole])
    yield layout(["Row", header, "End to end"], ["left", "left", "right"], cells)
    if more := len(timed) - len(largest):
        yield f"And {units.count(more, 'row')} that changed less."


def _size(row: Row) -> float:
    ratio = 1 + (row.change or 0)
    return max(ratio, 1 / ratio)
