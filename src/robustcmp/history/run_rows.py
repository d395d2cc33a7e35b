"""A run as the rows of a recording, and back. They are enough to judge without the samples."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from robustcmp.compare.pairing.states import Recorded
from robustcmp.compare.sampling import Sampler
from robustcmp.history.recording import PROCESSOR, SECONDS, Name, identifier, parse_items
from robustcmp.judge.evidence import run_noise
from robustcmp.judge.noise import NoiseModel
from robustcmp.judge.runs import Basis, basis_of, reduce_run, summarize
from robustcmp.model.keys import keys_of
from robustcmp.model.measurements import (
    BYTES,
    MODEL_PROPERTIES,
    MetricValues,
    Result,
    RunSummary,
    SampleStatistics,
    State,
    Summary,
    Timed,
    is_time,
)

Cells = dict[str, Any]  # One row, or a part of one, by the names of the columns.

_DEVICE_ITEM = re.compile(r"^Device=\d+ ?")
_IDENTITY = ("in_folder", "device", "device_properties", "benchmark", "axes", "occurrence")
_STATED = ("mean", "stdev", "minimum", "q1", "median", "q3")
_SAMPLED = ("error", "fastest", "slowest", "interquartile_range", "drift")
_IQR_PER_DEVIATION_IN_VERSION_1 = 1.35
# With these columns, `state_from` gives a state back.
STATE_COLUMNS = (
    *("quantity", "unit", "skip_reason", "value", "basis", "samples", *_STATED, "hints", "deciles"),
    *("device_id", "processes", "clock", "elements", "bytes", "gpu_timer", "options"),
)


def rows_of(
    result: Result, file: str, in_folder: bool, samplers: Mapping[str, Sampler], model: NoiseModel
) -> list[Cells]:
    """The rows of one run, with the timings that have a sampler. They still lack the `run_id`."""
    of_run = {
        "file": file,
        "in_folder": in_folder,
        "program": result.program,
        "program_path": program_path(result),
        "cpu": result.host and result.host.cpu,
        "host_properties": _json(result.host.properties) if result.host else None,
        "tool": result.tool,
        "tool_revision": result.tool_revision,
    }
    rows, timed = [], []
    for key, state in zip(keys_of(result.states), result.states, strict=True):
        shared = of_run | _state_cells(result, state) | {"occurrence": key.occurrence}
        # A single file may bear a new name each night, so its program stands for it.
        identity = [file if in_folder else result.program, *(shared[name] for name in _IDENTITY)]
        identity += ["bounded"] if state.time_bound else []
        for cells, summary in list(_quantities(result, state, samplers)) or [({}, None)]:
            kind = cells.get("quantity"), cells.get("unit"), state.error is not None
            rows.append(shared | cells | {"series_id": identifier(*identity, *kind)})
            if summary:
                timed.append((rows[-1], summary))
    scales = run_noise([summary for _, summary in timed], model).scale.tolist()
    for (row, _), scale in zip(timed, scales, strict=True):
        row["noise"] = scale if scale >= 0 else None
    return rows


def program_path(result: Result) -> str | None:
    """Within the current folder it is relative, so that it does not depend on the CI runner."""
    if result.program_path is None:
        return None
    path = PurePosixPath(result.program_path.replace("\\", "/"))
    here = Path.cwd().as_posix()
    # A relative path starts where the program ran, which is often the folder of its result.
    beside = result.path.absolute().parent / path
    if not path.is_absolute() and os.path.isfile(beside):  # noqa: PTH113 (it never raises)
        path = PurePosixPath(Path(os.path.normpath(beside)).as_posix())
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def _json(items: Iterable[tuple[str, object]]) -> str | None:
    return json.dumps(found) if (found := dict(items)) else None


def _state_cells(result: Result, state: State) -> Cells:
    device = None if state.device is None else result.devices[state.device]
    known = device.properties if device else {}
    return {
        "device": device and device.name,
        "device_id": state.device,
        "device_properties": device
        and json.dumps({name: known[name] for name in MODEL_PROPERTIES if name in known}),
        "benchmark": state.benchmark,
        "state": _DEVICE_ITEM.sub("", state.name),
        "axes": json.dumps({axis.name: axis.value for axis in state.axes}),
        "axis_labels": json.dumps({axis.name: axis.label for axis in state.axes}),
        "error": state.error,
        "skip_reason": state.skip_reason,
        "is_averaged": state.is_averaged,
        "processes": state.processes,
        "clock": state.clock,
        "elements": state.elements,
        "bytes": state.bytes,
        "gpu_timer": state.gpu_timer,
        "options": json.dumps(dict(state.options)),
    }


def quantity_of(timing: str, uses_gpu: bool, has_processor_time: bool) -> str:
    """What a recording calls the time that `--timing` chooses for a state."""
    if timing == "cpu" and has_processor_time:
        return PROCESSOR
    return "cpu" if timing == "gpu" and not uses_gpu else timing


def _quantities(
    result: Result, state: State, samplers: Mapping[str, Sampler]
) -> Iterator[tuple[Cells, RunSummary | None]]:
    if state.skip_reason is not None:
        return
    done = set()
    for timing, sampler in samplers.items():
        quantity = quantity_of(timing, state.device is not None, state.processor is not None)
        if quantity not in done:
            done.add(quantity)
            summary = summarize(sampler.measure([Recorded(result, state)])[0])
            if (basis := basis_of(summary)) is not None:
                yield _time_cells(summary, basis) | {"quantity": quantity, "unit": SECONDS}, summary
    for metric in state.metrics:
        if metric.unit == BYTES:
            value = metric.value
            yield {"quantity": metric.name, "unit": BYTES, "value": value, "mean": value}, None


def _time_cells(summary: RunSummary, basis: Basis) -> Cells:
    stated, sampled = summary.stated, summary.sampled
    assert stated is not None and stated.mean is not None
    cells: Cells = {name: getattr(stated, name) for name in _STATED}
    if stated.stdev is None and stated.relative_stdev is not None:
        cells["stdev"] = stated.relative_stdev * stated.mean
    centre = reduce_run(summary, basis).centre
    cells |= {"value": centre, "basis": basis.name.lower(), "samples": stated.size}
    cells["hints"] = {"overhead": summary.overhead, "jitter_share": summary.jitter_share}
    if sampled:
        cells["hints"] |= {name: getattr(sampled, name) for name in _SAMPLED}
        if (ordered := sampled.ordered) is not None:
            cells["deciles"] = [ordered.item(n * (len(ordered) - 1) // 10) for n in range(11)]
    return cells


def state_from(name: Name, rows: Sequence[Cells], timing: str, factor: float = 1) -> State:
    """The state that gave these rows, as far as `timing` needs it, with its times scaled.

    Beside its columns, each row has a "factor" by which its own times are scaled too.
    """
    first = rows[0]
    times = {row["quantity"]: row for row in rows if row["unit"] == SECONDS}
    stated = {quantity: _stated(row, factor * row["factor"]) for quantity, row in times.items()}
    judged = times.get(quantity_of(timing, name.device is not None, PROCESSOR in times))
    device = (first["device_id"] or 0) if name.device else None
    return State(
        benchmark=name.benchmark,
        name=name.state if device is None else f"Device={device} {name.state}".rstrip(),
        device=device,
        axes=name.axes,
        skip_reason=first["skip_reason"],
        error=name.error,
        time_bound=name.time_bound,
        gpu=stated.get("gpu"),
        cpu=stated.get("cpu"),
        batch=stated.get("batch"),
        processor=Timed(stated[PROCESSOR]) if PROCESSOR in stated else None,
        sampled=_sampled(judged, factor * judged["factor"]) if judged else None,
        metrics=tuple(
            MetricValues(row["quantity"], BYTES, (row["value"],))
            for row in rows
            if row["unit"] == BYTES and row["quantity"] and 0 <= (row["value"] or 0) == row["value"]
        ),
        clock=first["clock"],
        elements=first["elements"],
        bytes=first["bytes"],
        gpu_timer=first["gpu_timer"],
        options=parse_items(first["options"]),
        is_averaged=bool(name.is_averaged),
        processes=max(first["processes"] or 1, 1),
    )


def _stated(row: Cells, factor: float) -> Summary:
    stated = Summary(row["samples"], **{name: row[name] and row[name] * factor for name in _STATED})
    # Version 1 has no minimum, and no deviation where the tool gave only a relative one.
    if stated.minimum is None and row["deciles"] and row["deciles"][0]:
        stated = stated._replace(minimum=row["deciles"][0] * factor)
    spread = (row["hints"] or {}).get("interquartile_range")
    if stated.stdev is None and row["basis"] == "mean" and spread is not None:
        stated = stated._replace(stdev=spread * factor / _IQR_PER_DEVIATION_IN_VERSION_1)
    if stated.mean and stated.stdev is not None:
        stated = stated._replace(relative_stdev=stated.stdev / stated.mean)
    return stated


def _sampled(row: Cells, factor: float) -> SampleStatistics | None:
    values = [(row["hints"] or {}).get(name) for name in _SAMPLED]
    is_whole = all(value == 0 or is_time(value) for value in values)
    if row["basis"] != Basis.SAMPLES.name.lower() or not is_time(row["value"]) or not is_whole:
        return None
    cells = {name: (value or 0) * factor for name, value in zip(_SAMPLED, values, strict=True)}
    return SampleStatistics(row["value"] * factor, **cells, ordered=None)
