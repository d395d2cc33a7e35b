"""`robustcmp.record`."""

import datetime as dt
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from robustcmp.errors import RobustcmpError
from robustcmp.history import recording
from robustcmp.history.loading import LoadedRun, load_runs, point_of, split_into_points
from robustcmp.history.lookup import default_label, lasting_commit, required_text
from robustcmp.history.recording import Values
from robustcmp.history.store import Store, StoredFile
from robustcmp.model.points import Point
from robustcmp.readers.inputs import Inputs, as_inputs
from robustcmp.support.files import PathLike
from robustcmp.support.git import commit_date, commit_of, has_uncommitted_changes

_CLOCK_ERROR = dt.timedelta(hours=1)  # The clocks of two machines may differ by this much.


@dataclass(frozen=True, slots=True, kw_only=True)
class Recording:
    """What `record` did. Where it made several points, `point` and `location` are the newest."""

    point: Point
    location: str  # The file that holds the results.
    is_new: bool  # False if the store already held them all.
    states: int
    points: tuple[Point, ...]  # The oldest first.
    warnings: tuple[str, ...]
    errors: tuple[str, ...]  # Files that could not be read. The others were recorded.


def record(
    results: Inputs,
    store: PathLike,
    *,
    label: str | None = None,
    commit: str | None = None,
    date: str | dt.date | None = None,
    machine: str | None = None,
) -> Recording:
    """Add results to a store, as a point of its history or as a further part of one.

    Results that name different commits or nights give a point each.

    Args:
        results: A file, a folder of them or a DataFrame; a list holds shards or repeated runs.
        store: A folder, which is made if need be, or a URI that pyarrow opens, such as s3://.
        label: With `machine`, it identifies the point. By default, the day and the commit.
        commit: By default the one that the results name, else that of the current checkout.
        date: It orders the points; ISO 8601, in UTC unless it has a zone. By default the one that
            the results name, else now.
        machine: By default the host that the results name. NVBench's name none.

    Raises:
        RobustcmpError: On bad options, if no result can be read, or if the store cannot be written.
    """
    label, machine = required_text("label", label), required_text("machine", machine)
    commit, moment = required_text("commit", commit), _moment(date)
    commit = commit and lasting_commit(commit)
    target, loaded = Store(store), load_runs(as_inputs(results))
    if not loaded.runs:
        raise RobustcmpError((*loaded.errors, *loaded.warnings, "the results hold no states")[0])
    groups = _groups(loaded.runs, label, commit, moment)
    now = _now()
    points = []
    for index, runs in enumerate(groups, 1 - len(groups)):
        own = point_of(runs, "")
        # Points without dates keep the order in which they were given.
        when = moment or own.date or now + dt.timedelta(milliseconds=index)
        point = replace(own, commit=commit or own.commit, date=when, machine=machine or own.machine)
        _require_past(when, "date" if moment else f"{runs[0].result.path}: its date")
        if point.commit is None and len(groups) == 1:
            point = _at_checkout(point, when)
        points.append(replace(point, label=label or default_label(point)))
    added = [
        _add(target, point, runs, has_label=bool(label), has_date=bool(moment))
        for point, runs in zip(_told_apart(points), groups, strict=True)
    ]
    newest, file, _ = added[-1]
    return Recording(
        point=newest,
        location=file.title,
        is_new=any(is_new for _, _, is_new in added),
        states=sum(run.states for run in loaded.runs),
        points=tuple(point for point, _, _ in added),
        warnings=tuple(dict.fromkeys(loaded.warnings)),
        errors=tuple(loaded.errors),
    )


def _groups(
    runs: list[LoadedRun], label: str | None, commit: str | None, moment: dt.datetime | None
) -> list[list[LoadedRun]]:
    """A label or a date says that the results are one point, whenever each was measured."""
    groups = split_into_points(runs)
    if len(groups) == 1 or not (label or moment):
        return groups
    commits = {run.result.commit for run in runs} - {None}
    if any(run.result.is_dated_point for run in runs) or (len(commits) > 1 and not commit):
        raise RobustcmpError(
            f"the results are of {len(groups)} dates or commits, and each is a point of its own; "
            f"leave out the {'label' if label else 'date'}, or record them one by one"
        )
    return [runs]


def _at_checkout(point: Point, when: dt.datetime) -> Point:
    """The point at the checkout's commit, unless that was made after the results."""
    try:
        head = commit_of("HEAD")
    except RobustcmpError:
        return point
    slack = dt.timedelta(days=1) if when.time() == dt.time() else _CLOCK_ERROR  # A whole day.
    if commit_date(head) - when > slack:
        return point
    return replace(point, commit=head, edited=has_uncommitted_changes())


def _told_apart(points: Sequence[Point]) -> list[Point]:
    labels: dict[str | None, list[str]] = {}
    relabelled = []
    for point in points:
        taken = labels.setdefault(point.machine, [])
        if point.label in taken:
            point = _with_free_label(point, taken)
        taken.append(point.label)
        relabelled.append(point)
    return relabelled


def _labels_for(point: Point) -> list[str]:
    return [default_label(point, precision) for precision in (None, "seconds", "microseconds")]


def _with_free_label(point: Point, taken: Collection[str]) -> Point:
    """A point whose default label is taken gains the time of day."""
    labels = _labels_for(point)
    return replace(point, label=next((one for one in labels if one not in taken), labels[-1]))


def _add(
    store: Store, point: Point, runs: Sequence[LoadedRun], *, has_label: bool, has_date: bool
) -> tuple[Point, StoredFile, bool]:
    """The point as it is stored, its file, and whether that is new."""
    # Results that are left over from yesterday are no new point, though the default label is.
    is_fixed = has_label or has_date or any(run.result.date for run in runs)
    identity = recording.identifier(
        point.label if is_fixed else None,
        None if has_label else point.commit,
        point.machine,
        sorted(run.id for run in runs),
    )
    for file, values in _readable(store.recordings_with(identity)):
        return values.point, file, False
    rows = [row for run in runs for row in run.rows]
    if not has_label and (point.commit is None or point.edited):
        series = {row["series_id"] for row in rows}
        point = _apart_from_unknown_code(store, point, series, is_now=not is_fixed)
    if is_fixed and point.commit:
        point = _after_other_commits(store, point)
    assert point.date is not None
    content = recording.to_parquet(point, rows)
    file = store.add(content, point.date, identity)
    with recording.opened(file.title, lambda: content) as table:
        return recording.read_values(table).point, file, True


def _after_other_commits(store: Store, point: Point) -> Point:
    """A bare day does not order its commits, so they keep the order in which they are recorded."""
    if point.date is None or point.date.time() != dt.time():
        return point
    others = (values.point for _, values in _readable(store.recordings_on(point.date)))
    dates = [
        one.date + dt.timedelta.resolution
        for one in others
        if one.date
        and one.date - point.date < dt.timedelta(seconds=1)
        and one.machine == point.machine
        and one.commit != point.commit
    ]
    return replace(point, date=max(dates, default=point.date))


def _apart_from_unknown_code(store: Store, point: Point, series: set[int], is_now: bool) -> Point:
    """Where no commit says what was measured, a second run of a state may be of other code.

    So the results join the day's latest point only as a shard, and otherwise start a new one.
    """
    assert point.date is not None
    on_that_day = [values for _, values in _readable(store.recordings_on(point.date))]
    earlier = [
        values
        for values in on_that_day
        if (values.point.machine, values.point.commit) == (point.machine, point.commit)
        and values.point.edited == point.edited
        and values.point.date
        and values.point.label.startswith(f"{point.date:%Y-%m-%d}")
    ]
    if not earlier:
        return point
    points = [values.point for values in earlier]
    if is_now:  # The clock may have been set back, or that of another runner may be ahead.
        following = (one.date + dt.timedelta.resolution for one in points if one.date)
        point = replace(point, date=max(point.date, *following))
    latest = max(points, key=lambda one: (one.date == point.date, one.date))
    recorded = (values.series_ids for values in earlier if values.point.label == latest.label)
    if latest.date == point.date or all(series.isdisjoint(ids.tolist()) for ids in recorded):
        return replace(point, label=latest.label)
    return _with_free_label(point, {values.point.label for values in earlier})


def _readable(files: Iterable[StoredFile]) -> Iterator[tuple[StoredFile, Values]]:
    """The recordings that are whole. `history` names the others."""
    for file in files:
        with suppress(RobustcmpError):
            with recording.opened(*file) as table:
                table.read()
                values = recording.read_values(table)
            yield file, values


def _now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


def _moment(date: object) -> dt.datetime | None:
    if date is None:
        return None
    try:
        moment = dt.datetime.fromisoformat(str(date).strip())
        return moment.replace(tzinfo=moment.tzinfo or dt.UTC).astimezone(dt.UTC)
    except (ValueError, OverflowError):
        raise RobustcmpError(
            f"date must be written as 2026-03-14 or 2026-03-14T02:00:00+01:00, not {date!r}"
        ) from None


def _require_past(moment: dt.datetime, name: str) -> None:
    """A point in the future would stay the newest, and hide every night that follows."""
    # A date without a zone counts as UTC, though it may have been read off a clock that is ahead.
    now = max(dt.datetime.now(dt.UTC), dt.datetime.now().replace(tzinfo=dt.UTC))
    if moment > now + _CLOCK_ERROR:
        raise RobustcmpError(
            f"{name} must not lie in the future, as {moment:%Y-%m-%d %H:%M} UTC does"
        )
