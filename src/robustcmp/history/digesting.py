"""From results to the rows of a recording, which are enough to judge without the samples."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from robustcmp.compare.pairing.states import Recorded
from robustcmp.compare.sampling import Sampler
from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.history.recording import identifier
from robustcmp.judge.noise import DEFAULT_MODEL, NoiseModel
from robustcmp.judge.runs import basis_of, reduce_run, summarize
from robustcmp.model.keys import keys_of
from robustcmp.model.measurements import BYTES, MODEL_PROPERTIES, Measurement, Result, State
from robustcmp.model.settings import TIMINGS
from robustcmp.readers.inputs import group_files
from robustcmp.readers.registry import read_runs

SECONDS = "seconds"
PROCESSOR = "processor"  # the time that the CPU worked, where a tool gives it beside the real time

_DEVICE_ITEM = re.compile(r"^Device=\d+ ?")


@dataclass
class Digest:
    """The results of one point."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    runs: set[int] = field(default_factory=set)
    states: int = 0
    results: list[Result] = field(default_factory=list)  # without their states
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def digest(
    paths: Sequence[Path], timings: Iterable[str] = TIMINGS, model: NoiseModel = DEFAULT_MODEL
) -> Digest:
    """Files and folders, be they shards or repeated runs. A bad file stops no other."""
    found = Digest()
    samplers = {timing: Sampler(timing) for timing in timings}
    for group in (group for path in paths for group in group_files([path], ())):
        try:
            (result,) = read_runs(group.ref[0])
        except RobustcmpError as error:
            if isinstance(error, NotAResultError) and group.in_folder:
                found.warnings.append(f"{error}; left out")
            else:
                found.errors.append(str(error))
            continue
        found.warnings += result.warnings
        found.results.append(replace(result, states=()))
        rows = list(_rows(result, samplers, group.name, group.in_folder, model))
        run = identifier([(row["series_id"], row.get("value"), row.get("mean")) for row in rows])
        if run in found.runs:
            found.warnings.append(f"{result.path}: is the same run as another; it counts once")
            continue
        found.runs.add(run)
        found.rows += [row | {"run_id": run} for row in rows]
        found.states += len(result.states)
    found.warnings += [warning for sampler in samplers.values() for warning in sampler.warnings()]
    return found


def _rows(
    result: Result, samplers: dict[str, Sampler], file: str, in_folder: bool, model: NoiseModel
) -> Iterator[dict[str, Any]]:
    for key, state in zip(keys_of(result.states), result.states, strict=True):
        row = _described(result, state) | {"occurrence": key.occurrence}
        row |= {"file": file, "in_folder": in_folder, "program": result.program}
        # A single file may bear a new name each night, so its program stands for it.
        names = "in_folder", "device", "device_properties", "benchmark", "axes", "occurrence"
        identity = [file if in_folder else result.program, *(row[name] for name in names)]
        for part in list(_quantities(Recorded(result, state), samplers, model)) or [{}]:
            kind = part.get("quantity"), part.get("unit"), state.error is not None
            yield row | part | {"series_id": identifier(*identity, *kind)}


def _described(result: Result, state: State) -> dict[str, Any]:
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
        "cpu": result.host and result.host.cpu,
        "tool": result.tool,
        "tool_revision": result.tool_revision,
    }


def _quantities(
    recorded: Recorded, samplers: dict[str, Sampler], model: NoiseModel
) -> Iterator[dict[str, Any]]:
    state = recorded.state
    if state.skip_reason is not None:
        return
    done = set()
    for timing, sampler in samplers.items():
        is_processor = timing == "cpu" and state.processor is not None
        on_host = timing == "gpu" and state.device is None
        quantity = PROCESSOR if is_processor else "cpu" if on_host else timing
        if quantity not in done and (time := _time(sampler.measure([recorded])[0], model)):
            done.add(quantity)
            yield time | {"quantity": quantity, "unit": SECONDS}
    for metric in state.metrics:
        if metric.unit == BYTES:
            value = metric.value
            yield {"quantity": metric.name, "unit": BYTES, "value": value, "mean": value}


def _time(measurement: Measurement, model: NoiseModel) -> dict[str, Any] | None:
    summarized = summarize(measurement)
    basis, summary = basis_of(summarized), summarized.stated
    if basis is None or summary is None:
        return None
    run = reduce_run(summarized, basis)
    row = {name: getattr(summary, name) for name in ("mean", "stdev", "q1", "median", "q3")}
    row |= {"value": run.centre, "basis": basis.name.lower(), "samples": summary.size}
    if run.features:
        row["hints"] = run.features._asdict()
        row["noise"] = model.noise(model.run_squares(run.features)).scale
    if (ordered := run.ordered) is not None:
        row["deciles"] = [ordered.item(tenth * (len(ordered) - 1) // 10) for tenth in range(11)]
    return row
