"""Synthetic nightly results, and stores of them."""

import json
from datetime import date, timedelta

import numpy as np
from builders import H100, State, samples, write_result

import robustcmp

A100 = H100 | {"name": "NVIDIA A100-SXM4-80GB", "sm_version": 800, "number_of_sms": 108}
_SHAPE = samples(1.0, size=20) / np.median(samples(1.0, size=20))


def flat(states=4, nights=16, noise=0.003, seed=0):
    """Times with a row for each state, and a column for each night."""
    return 1e-3 * np.exp(np.random.default_rng(seed).normal(0, noise, (states, nights)))


def write_night(path, times, *, benchmark="sum", axis="N", memory=None, **options):
    """State n has the axis value n. NaN leaves it out, and infinity makes it throw."""
    states = [
        State(
            time * _SHAPE,
            {axis: number},
            benchmark,
            skip="Unexpected error: out of memory" if np.isinf(time) else None,
        )
        for number, time in enumerate(times)
        if not np.isnan(time)
    ]
    write_result(path, *states, **{"sidecars": False} | options)
    if memory is not None:
        document = json.loads(path.read_text())
        for state, size in zip(document["benchmarks"][0]["states"], memory, strict=True):
            value = {"name": "value", "type": "int64", "value": str(size)}
            summary = {"tag": "peak", "name": "peak_memory_usage", "hint": "bytes", "data": [value]}
            state["summaries"].append(summary)
        path.write_text(json.dumps(document))
    return path


def make_store(folder, times, machines=None, each=lambda night: {}):
    """Night 7 is `n7` at the commit `c0ffee07`. `each` gives the options of `write_night`."""
    for night, column in enumerate(np.transpose(times)):
        result = write_night(folder / f"results/{night}/run.json", column, **each(night))
        robustcmp.record(
            result.parent,
            folder / "store",
            label=f"n{night}",
            commit=f"c0ffee{night:02}",
            date=date(2026, 1, 1) + timedelta(days=night),
            machine=machines and machines[night],
        )
    return folder / "store"
