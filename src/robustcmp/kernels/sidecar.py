"""Finding a result's trace. A result without one costs a single look, and imports nothing more."""

import os
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Result


def sidecar_of(result: Path) -> Path:
    """It does not end in .json, so nothing takes it for a result."""
    return Path(f"{str(result).removesuffix('.gz')}-trace")


def with_trace(result: Result) -> Result:
    """The result with the traces of its states, or with a warning if they cannot be used."""
    path = sidecar_of(result.path)
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on overlong names)
        return result
    from robustcmp.kernels.stored import read_traces

    try:
        traces, doubts = read_traces(path, result)
    except RobustcmpError as error:
        warning = f"{error}; it is left out, and `robustcmp trace` writes a new one"
        return result._replace(warnings=(*result.warnings, warning))
    states = (one._replace(trace=traces.get(index)) for index, one in enumerate(result.states))
    warnings = (*result.warnings, *(f"{path}: {doubt}" for doubt in doubts))
    return result._replace(states=tuple(states), warnings=warnings)
