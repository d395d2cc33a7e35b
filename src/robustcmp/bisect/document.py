"""What a search through commits found, as Markdown that also lines up in a terminal."""

from collections.abc import Iterator, Sequence
from functools import partial

from robustcmp.bisect.bisection import Bisection, Cause, key_of
from robustcmp.findings.names import Names
from robustcmp.model.naming import axes_caption
from robustcmp.model.rows import Row, Status
from robustcmp.output.document import Document, Medium
from robustcmp.support import units
from robustcmp.support.escaping import shorten
from robustcmp.support.git import short_hash

_MOST_LISTED = 10  # A list shows this many rows or commits. The JSON holds them all.
_LONGEST_NAME = 100
_CAUSES = {
    Cause.SKIPPED: "The change is confirmed across these commits. "
    "All but the last could not be built or measured; `--resume` tries them again.",
    Cause.NOISE: "The change lies among these commits, but is too noisy or small to confirm. "
    "`--resume` with a higher `--max-rounds` or a lower `--margin` may settle it.",
    Cause.GRADUAL: "The change shows across these commits, but no part of them passed the margin. "
    "`--resume` with a lower `--margin` looks for smaller steps.",
    Cause.BUDGET: "The budget ran out here. `--resume` goes on.",
}


def document_of(bisection: Bisection) -> Document:
    return Document(
        name="bisection",
        headline=bisection.headline,
        tone=_tone(bisection),
        blocks=partial(_blocks, bisection),
        warnings=bisection.warnings,
        exports={"json": bisection.to_json},
    )


def _tone(bisection: Bisection) -> Status:
    """Naming no commit is never an all-clear, since rows that stayed undecided are not followed."""
    if not all(culprit.is_speedup for culprit in bisection.culprits):
        return Status.SLOW
    is_explained = bisection.culprits and bisection.is_finished and not bisection.ranges
    return Status.FAST if is_explained else Status.AMBG


def _blocks(bisection: Bisection, medium: Medium) -> Iterator[str]:
    yield medium.wrap(
        f"Searched {units.count(bisection.searched, 'commit')} after "
        f"{short_hash(bisection.good.commit)}, up to {short_hash(bisection.bad.commit)}, "
        f"in {units.count(bisection.builds, 'build')}. Between those two:\n"
        f"{medium.escape(bisection.ends_headline)}"
    )
    for culprit in sorted(bisection.culprits, key=lambda culprit: culprit.is_speedup):
        name = short_hash(culprit.commit)
        title = f"{name} {shorten(culprit.subject, _LONGEST_NAME)}".strip()
        yield medium.heading(f"Faster since {title}" if culprit.is_speedup else title, 2)
        yield medium.findings(culprit.findings)
        yield from _table(bisection.rows, medium, culprit.rows, "Against its parent")
        yield medium.paragraph(f"Measured in {culprit.folder}.")
        if culprit.is_merge:
            yield medium.wrap(
                f"It is a merge. To look inside it, bisect from `{name}^1` to `{name}^2`."
            )
    for found in bisection.ranges:
        revisions = f"{short_hash(found.parent)}..{short_hash(found.commits[-1].commit)}"
        yield medium.heading(f"Within {revisions}, {units.count(len(found.commits), 'commit')}", 2)
        yield medium.wrap(_CAUSES[found.cause])
        yield medium.items([str(commit) for commit in found.commits], _MOST_LISTED)
        yield from _table(bisection.rows, medium, found.rows, "Change")
    if bisection.skipped:
        yield medium.heading("Skipped", 2)
        yield medium.items([f"{one}: {one.reason}" for one in bisection.skipped], _MOST_LISTED)


def _table(
    followed: Sequence[Row], medium: Medium, rows: Sequence[Row], header: str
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
        cells.append([medium.escape(shorten(name, _LONGEST_NAME)), change, whole])
    yield medium.table(["Row", header, "End to end"], ["left", "left", "right"], cells)
    if more := len(timed) - len(largest):
        yield f"And {units.count(more, 'row')} that changed less."


def _size(row: Row) -> float:
    ratio = 1 + (row.change or 0)
    return max(ratio, 1 / ratio)
