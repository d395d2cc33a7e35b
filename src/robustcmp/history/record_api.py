"""`robustcmp.record`."""

import datetime as dt
import re
from dataclasses import dataclass, replace

from robustcmp.errors import RobustcmpError
from robustcmp.history import recording
from robustcmp.history.digesting import digest
from robustcmp.history.events import short_commit
from robustcmp.history.gathering import default_point
from robustcmp.history.store import Store
from robustcmp.model.points import Point
from robustcmp.support.files import PathLike, Runs, as_paths
from robustcmp.support.git import commit_of


@dataclass(frozen=True, slots=True, kw_only=True)
class Recording:
    """What `record` did."""

    point: Point
    location: str  # of the file that holds the results
    is_new: bool  # false if the store already held them
    states: int
    warnings: tuple[str, ...]
    errors: tuple[str, ...]  # files that could not be read; the others were recorded


def record(
    results: Runs,
    store: PathLike,
    *,
    label: str | None = None,
    commit: str | None = None,
    date: str | dt.date | None = None,
    machine: str | None = None,
) -> Recording:
    """Add results to a store, as one point of its history or as a further part of one.

    Args:
        results: A result file or a folder of them; a list holds shards or repeated runs.
        store: A folder, which is made if need be, or a URI that pyarrow opens, such as s3://.
        label: With `machine`, it identifies the point. By default, the day and the commit.
        commit: By default the one that the results name, else that of the current checkout.
        date: It orders the points; ISO 8601, in UTC unless it has a zone. By default, now.
        machine: By default the host that the results name. NVBench's name none.

    Raises:
        RobustcmpError: On bad options, if no result can be read, or if the store cannot be written.
    """
    label, machine = _text("label", label), _text("machine", machine)
    commit, moment = _text("commit", commit), _moment(date)
    target, found = Store(store), digest(as_paths(results))
    if not found.rows:
        raise RobustcmpError((*found.errors, *found.warnings, "the results hold no states")[0])
    own = default_point(found, "")
    commit = _resolved(commit) if commit else own.commit or _resolved("HEAD", quietly=True)
    name = label or " ".join(
        filter(None, (moment.date().isoformat(), commit and short_commit(commit)))
    )
    point = replace(own, label=name, commit=commit, date=moment, machine=machine or own.machine)
    # Results that are left over from yesterday are no new point, though the default label is.
    identity = recording.identifier(
        name if label or date else None,
        None if label else commit,
        point.machine,
        sorted(found.runs),
    )
    earlier = target.find(identity)
    source = earlier or target.add(recording.to_parquet(point, found.rows), moment, identity)
    with recording.opened(*source) as file:
        point = recording.read_values(file).point
    return Recording(
        point=point,
        location=source.title,
        is_new=earlier is None,
        states=found.states,
        warnings=tuple(dict.fromkeys(found.warnings)),
        errors=tuple(found.errors),
    )


def _text(name: str, value: object) -> str | None:
    # An unset shell variable is an empty string, which would put all nights into one point.
    if value is not None and not (isinstance(value, str) and value.strip()):
        raise RobustcmpError(f"{name} must be text that is not empty, not {value!r}")
    return value and value.strip()


def _moment(date: object) -> dt.datetime:
    if date is None:
        return dt.datetime.now(dt.UTC)
    try:
        moment = dt.datetime.fromisoformat(str(date).strip())
        return moment.replace(tzinfo=moment.tzinfo or dt.UTC).astimezone(dt.UTC)
    except (ValueError, OverflowError):
        raise RobustcmpError(
            f"date must be written as 2026-03-14 or 2026-03-14T02:00:00+01:00, not {date!r}"
        ) from None


def _resolved(revision: str, *, quietly: bool = False) -> str | None:
    """A name such as HEAD means another commit tomorrow, so its hash is kept where git knows it."""
    if revision.startswith("-"):
        raise RobustcmpError(f"commit must name a commit, not {revision!r}")
    if re.fullmatch(r"[0-9a-fA-F]{7,}", revision):
        return revision.lower()
    try:
        return commit_of(revision)
    except RobustcmpError:
        return None if quietly else revision
