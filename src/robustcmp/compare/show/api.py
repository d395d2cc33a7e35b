"""One result by itself, as a table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from robustcmp.compare.pairing.filters import Benchmarks, Selection
from robustcmp.compare.request import Request
from robustcmp.compare.show.survey import survey
from robustcmp.compare.show.table import to_arrow
from robustcmp.errors import RobustcmpError
from robustcmp.history.location import Location, as_locations, as_results, store_of
from robustcmp.model.settings import Settings
from robustcmp.readers.inputs import Input, Inputs

if TYPE_CHECKING:
    import pandas


def load_results(
    results: Inputs,
    *,
    benchmarks: Benchmarks = (),
    axes: str | Sequence[str] = (),
    files: str | Sequence[str] = (),
    timing: str = "gpu",
    point: str | None = None,
    machine: str | None = None,
) -> "pandas.DataFrame":
    """A row for each state, with its time in seconds and a column for each axis and metric.

    It is the table of `robustcmp show --format csv`. Any warnings are in `attrs["warnings"]`.

    Args:
        results: A result file, a folder, a DataFrame or a store; a list means repeated runs.
        benchmarks, axes, files, timing: As for `compare`.
        point: The label, commit or day at which to take a store's level. By default, its newest.
        machine: Take only the points of this machine of a store.

    Raises:
        RobustcmpError: On bad input or options, also for one damaged file in a folder.
    """
    import pandas
    import pyarrow

    selection, settings = Selection.parse(benchmarks, axes, files), Settings(timing=timing)
    inputs, of_store = inputs_to_show(as_locations(results), point, machine, settings)
    states, warnings, errors = survey(inputs, selection, settings)
    if errors:
        raise RobustcmpError("; ".join(errors))
    # Without this, an axis that some states lack would turn from whole numbers into floats.
    whole_numbers = {pyarrow.int64(): pandas.Int64Dtype()}
    frame = cast("pandas.DataFrame", to_arrow(states).to_pandas(types_mapper=whole_numbers.get))
    frame.attrs["warnings"] = [*of_store, *warnings]
    return frame


def inputs_to_show(
    given: Sequence[Location], point: str | None, machine: str | None, settings: Settings
) -> tuple[list[Input], Sequence[str]]:
    """The results, or a store's level in their place; and any warnings about the store."""
    if store := store_of(given):
        from robustcmp.history.reference import at_points

        (side,) = at_points([(store, point)], machine, Request(settings=settings))
        return [side.results], side.warnings
    if point is not None or machine is not None:
        raise RobustcmpError("--point and --machine choose from a store, but none was given")
    return as_results(given), ()
