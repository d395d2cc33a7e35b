"""The stored form of a result's traces."""

import sys
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from robustcmp._version import __version__
from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Result
from robustcmp.model.traces import StateTrace
from robustcmp.support.formats import Format, schema_of, to_model, to_plain

_Count = Annotated[int, Meta(ge=0, le=sys.maxsize)]
_Shape = tuple[_Count, _Count, _Count]
TRACE_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("count", "registers", "shared_bytes", "bytes", "streams"), _Count),
    **dict.fromkeys(("local_bytes", "blocks_per_sm", "code_bytes"), _Count | None),
    **dict.fromkeys(("grid", "block"), _Shape),
    "cluster": _Shape | None,
    "duration": Annotated[float, Meta(ge=0, le=1e9)],
}
_StoredTrace: Any = schema_of(StateTrace, TRACE_FIELDS)


class _TracedState(Struct):
    index: _Count  # among all the states of the result, from 0
    trace: _StoredTrace


class _Sidecar(Struct):
    result: str
    states: tuple[_TracedState, ...]
    doubts: tuple[str, ...]


TRACE = Format("robustcmp-trace", 1, "trace", _Sidecar)


def traces_json(result: Result, traces: Mapping[int, StateTrace], doubts: Sequence[str]) -> str:
    """`traces` are by the index of their state. The names are there for other programs."""
    states = [
        {
            "index": index,
            "benchmark": result.states[index].benchmark,
            "state": result.states[index].name,
            "trace": to_plain(traces[index]),
        }
        for index in sorted(traces)
    ]
    content = {"result": _fingerprint(result), "doubts": doubts, "states": states}
    return TRACE.to_json({"robustcmp_version": __version__, **content})


def read_traces(path: Path, result: Result) -> tuple[dict[int, StateTrace], tuple[str, ...]]:
    """The traces by the index of their state, and the doubts that were stored with them."""
    stored = TRACE.read(path)
    if stored.result != _fingerprint(result):
        raise RobustcmpError(f"{path}: is stale, as it was made for another {result.path.name}")
    traces = {state.index: to_model(state.trace) for state in stored.states}
    with TRACE.reading(path):
        if len(traces) < len(stored.states) or any(at >= len(result.states) for at in traces):
            raise ValueError("its states are not those of the result")
    return traces, stored.doubts


def _fingerprint(result: Result) -> str:
    """It tells one run from every other, and survives reformatting or compressing the result."""
    lines = (
        f"{state.benchmark} {state.name} {state.gpu.mean if state.gpu else None}\n"
        for state in result.states
    )
    return sha256("".join(lines).encode(errors="backslashreplace")).hexdigest()
