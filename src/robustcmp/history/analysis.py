"""The whole of a history: gather, line up, fit, and tell the changes from everything else."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.history.changes import find_changes
from robustcmp.history.events import find_events
from robustcmp.history.fitting import Fitted, fit_track, margin_of
from robustcmp.history.gathering import gather
from robustcmp.history.subjects import make_roster
from robustcmp.history.timeline import (
    FEWEST_POINTS,
    Breakage,
    Change,
    Disturbance,
    Series,
    SetupChange,
    Timeline,
)
from robustcmp.history.tracks import Track, make_tracks
from robustcmp.model.measurements import Floats
from robustcmp.model.points import Point
from robustcmp.model.settings import Settings
from robustcmp.support.files import PathLike
from robustcmp.support.garbage import collector_paused


@collector_paused()
def analyse(locations: Sequence[PathLike], request: Request, recent: int | None) -> Timeline:
    settings = request.settings
    found = gather(locations, settings.timing, request.noise_model)
    roster = make_roster(found, request)
    points = tuple(reading.point for reading in found.readings)
    tracks = list(make_tracks(found, roster))
    found.readings.clear()
    if not tracks:
        lack = f"no state has a {settings.timing} time"
        if roster.ignored:
            lack = "policies ignore every state"
        raise RobustcmpError(f"there is no series to follow: {lack}")
    risk = (1 - settings.confidence) / sum(len(track.members) for track in tracks)
    series: list[Series] = []
    changes: list[Change] = []
    unconfirmed: list[Change] = []
    disturbed: dict[int, Disturbance] = {}
    warnings = [*request.warnings, *found.warnings, *roster.warnings]
    setup_changes = {(new.point, new.kind): new for new in _new_devices(tracks, points)}
    for track in tracks:
        fitted = fit_track(track, settings, risk)
        own = find_changes(fitted, settings, risk)
        series += _series(fitted, len(points), settings)
        changes += own.changes
        unconfirmed += own.unconfirmed
        warnings += fitted.setups.warnings
        for one in fitted.disturbed:
            disturbed.setdefault(one.point, one)
        for cause in dict.fromkeys([*fitted.setups.news(), *own.explained]):
            new = fitted.setups.described(*cause)
            new = setup_changes.get((new.point, new.kind), new)
            moved = (*new.changes, *own.explained.get(cause, ()))
            setup_changes[new.point, new.kind] = replace(new, changes=moved)
    changes.sort(key=lambda change: change.point)
    return Timeline(
        points=points,
        series=tuple(series),
        changes=tuple(changes),
        findings=find_events(changes, series),
        unconfirmed=tuple(unconfirmed),
        disturbed=tuple(disturbed[point] for point in sorted(disturbed)),
        setup_changes=tuple(setup_changes[key] for key in sorted(setup_changes)),
        broken=tuple(breakage for track in tracks for breakage in _broken(track)),
        missing=tuple(row for track in tracks for row in _missing(track, points)),
        ignored=roster.ignored,
        recent=recent,
        settings=settings,
        warnings=tuple(dict.fromkeys(warnings)),
        errors=tuple(found.errors),
    )


def _series(fitted: Fitted, points: int, settings: Settings) -> Iterator[Series]:
    track, setups = fitted.track, fitted.setups

    def over_all_points(table: Floats) -> Floats:
        wide = np.full((len(table), points), np.nan)
        wide[:, track.columns] = table
        wide.flags.writeable = False
        return wide

    levels = fitted.levels() + fitted.bases[:, None] + setups.offsets[:, setups.machines]
    noises = [
        deviation if size >= FEWEST_POINTS else None
        for _, block in fitted.blocks
        for deviation, size in zip(
            block.noise.deviation.tolist(), block.fit.series.sizes, strict=True
        )
    ]
    tables = over_all_points(track.values), over_all_points(np.exp(levels))
    typical = np.exp(fitted.bases).tolist()
    for member, values, own, noise, level in zip(
        track.members, *tables, noises, typical, strict=True
    ):
        margin = margin_of(member, settings, level)
        yield Series(
            **member.subject.names(), values=values, levels=own, noise=noise, margin=margin
        )


def _new_devices(tracks: Sequence[Track], points: Sequence[Point]) -> Iterator[SetupChange]:
    for track in tracks:
        first, model = int(track.columns[0]), track.members[0].subject.device
        earlier = next((point.devices for point in points[:first][::-1] if point.devices), None)
        if model and earlier:
            yield SetupChange(point=first, kind="device", before=", ".join(earlier), after=model)


def _broken(track: Track) -> Iterator[Breakage]:
    """A shard that is missing mends nothing, so a state's last run counts until its file's next."""
    is_timed = ~np.isnan(track.values)
    newest: dict[str, int] = {}
    if track.errors:
        lasts = len(track.points) - 1 - (is_timed | track.threw)[:, ::-1].argmax(axis=1)
        for member, last in zip(track.members, lasts.tolist(), strict=True):
            newest[member.subject.file] = max(last, newest.get(member.subject.file, 0))
    for row, message in track.errors.items():
        subject = track.members[row].subject
        worked = np.flatnonzero(is_timed[row] & ~track.threw[row])
        if track.threw[row, newest[subject.file]] and len(worked):
            first = worked[-1] + track.threw[row, worked[-1] :].argmax()
            yield Breakage(
                **subject.names(),
                series=track.first_series + row,
                point=int(track.columns[first]),
                from_commit=track.points[worked[-1]].commit,
                to_commit=track.points[first].commit,
                message=message,
            )


def _missing(track: Track, points: Sequence[Point]) -> list[int]:
    """The series that the newest point lacks, though the last point on its machine had them."""
    newest = points[-1]
    model = track.members[0].subject.device
    is_present = track.columns[-1] == len(points) - 1
    if not is_present and model is not None and newest.devices:
        return []
    earlier = range(len(track.points) - is_present)
    last = next((n for n in earlier[::-1] if track.points[n].machine == newest.machine), None)
    if last is None and is_present and earlier:
        last = earlier[-1]
    if last is None or any(
        p.machine == newest.machine for p in points[track.columns[last] + 1 : -1]
    ):
        return []
    lacks = ~np.isnan(track.values[:, last])
    if is_present:
        lacks &= np.isnan(track.values[:, -1]) & ~track.threw[:, -1]
    rows: list[int] = (track.first_series + np.flatnonzero(lacks)).tolist()
    return rows
