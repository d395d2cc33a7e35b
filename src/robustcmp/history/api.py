"""`robustcmp.history`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from robustcmp.compare.api import make_request
from robustcmp.compare.pairing.filters import Benchmarks
from robustcmp.errors import RobustcmpError
from robustcmp.findings.finding import Answer
from robustcmp.history import export as data
from robustcmp.history.advice import Advice, judging_options
from robustcmp.history.analysis import analyse
from robustcmp.history.document import brief, document_of
from robustcmp.history.findings import headline
from robustcmp.history.gathering import gather
from robustcmp.history.location import as_locations, store_of
from robustcmp.history.timeline import Timeline
from robustcmp.model.options import one_of
from robustcmp.output.document import Medium
from robustcmp.readers.inputs import Inputs
from robustcmp.redaction import redacted
from robustcmp.support.execution import collector_paused
from robustcmp.support.files import PathLike

if TYPE_CHECKING:
    import pandas

_FRAMES = {"changes": data.changes_frame, "values": data.values_frame}


@dataclass(frozen=True, kw_only=True, repr=False)
class History(Timeline):
    """What is open in a history, and the changes that led there. It cannot be changed."""

    @property
    def answer(self) -> Answer:
        return self.tally.answer

    @property
    def headline(self) -> str:
        return headline(self)

    def render(self) -> str:
        """GitHub Markdown that also lines up in a terminal."""
        return "".join(document_of(self).render(Medium()))

    def to_json(self) -> str:
        return data.to_json(self)

    def to_pandas(self, table: str = "changes") -> "pandas.DataFrame":
        """A row for each change; or, with "values", for each series at each of its points."""
        return _FRAMES[one_of(_FRAMES).checked("table", table)](self)

    def _repr_markdown_(self) -> str:
        return brief(self)

    def __repr__(self) -> str:
        return f"<History: {self.headline}>"


def history(
    results_or_store: Inputs,
    *,
    machine: str | None = None,
    recent: int | None = None,
    files: str | Sequence[str] = (),
    benchmarks: Benchmarks = (),
    axes: str | Sequence[str] = (),
    rename: Mapping[str, str] | str | Sequence[str] | None = None,
    ignore_axes: str | Sequence[str] | None = None,
    preset: str | None = None,
    config: PathLike | None = None,
    timing: str | None = None,
    margin: float | None = None,
    margin_time: float | None = None,
    confidence: float | None = None,
) -> History:
    """Find what is slower now than it should be, and when each series stepped or drifted.

    Args:
        results_or_store: A store that `record` wrote, as a path or a URI; or result files or
            folders, each a point, the oldest first. Results that follow a store are its newest.
        machine: Where the results that follow a store ran, if they do not say.
        recent: The command's gates cover only slowdowns in this many of the newest points.
        confidence: Of each interval, and that no flat series at all is found to change.

    The other arguments are those of `compare`.

    Raises:
        RobustcmpError: On bad input or options, or if there is no series to follow.
    """
    return history_of(results_or_store, locals())


@collector_paused()
def history_of(sources: Inputs, options: Mapping[str, Any]) -> History:
    recent = options.get("recent")
    if recent is not None and (type(recent) is not int or recent < 1):
        raise RobustcmpError(f"recent must be a whole number from 1 up, not {recent!r}")
    locations = as_locations(sources)
    request, machine = make_request(options, reads_noise=False), options.get("machine")
    stores = [redacted(os.fspath(store)) for one in locations if (store := store_of([one]))]
    if machine is not None and len(stores) == len(locations):
        raise RobustcmpError("machine names where results ran, but only a store was given")
    found = gather(locations, request.settings.timing, machine=machine)
    advice = Advice(
        next(iter(stores), None), options=judging_options(request, options.get("config"))
    )
    timeline = analyse(found, request, advice, recent)
    return History(**{part.name: getattr(timeline, part.name) for part in fields(timeline)})
