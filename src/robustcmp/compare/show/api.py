"""One result by itself, as a table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from robustcmp.compare.pairing.filters import Benchmarks, Selection
from robustcmp.compare.show.survey import survey
from robustcmp.compare.show.table import to_arrow
from robustcmp.errors import RobustcmpError
from robustcmp.model.settings import Settings
from robustcmp.readers.inputs import Inputs, as_inputs

if TYPE_CHECKING:
    import pandas


def load_results(
    results: Inputs,
    *,
    benchmarks: Benchmarks = (),
    axes: str | Sequence[str] = (),
    files: str | Sequence[str] = (),
    timing: str = "gpu",
) -> "pandas.DataFrame":
    """A row for each state, with its time in seconds and a column for each axis and metric.

    It is the table of `robustcmp show --format csv`. Any warnings are in `attrs["warnings"]`.

    Args:
        results: A result file, a folder of them or a DataFrame; a list means repeated runs.
        benchmarks, axes, files, timing: As for `compare`.

    Raises:
        RobustcmpError: On bad input or options, also for one damaged file in a folder.
    """
    import pandas
    import pyarrow

    selection = Selection.parse(benchmarks, axes, files)
    readings, warnings, errors = survey(as_inputs(results), selection, Settings(timing=timing))
    if errors:
        raise RobustcmpError("; ".join(errors))
    # Without this, an axis that some states lack would turn from whole numbers into floats.
    whole_numbers = {pyarrow.int64(): pandas.Int64Dtype()}
    frame = cast("pandas.DataFrame", to_arrow(readings).to_pandas(types_mapper=whole_numbers.get))
    frame.attrs["warnings"] = warnings
    return frame
