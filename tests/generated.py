"""Seeded pairs of results that reach every branch of the nvbench rule."""

import json

import numpy as np
from builders import State, samples, write_result

GPU = "nv/cold/time/gpu/"
CLOCK = "nv/cold/sm_clock_rate/mean"
TIMES = "nv/json/bin:nv/cold/sample_times"
CLOCKS = "nv/json/freqs-bin:nv/cold/sample_freqs"
QUARTILES = (GPU + "q", GPU + "median", GPU + "iqr")

# The tags that an era of NVBench, or a way to run it, leaves out.
LEFT_OUT = [
    (),
    (),
    (),
    (CLOCKS,),
    (CLOCKS, CLOCK),
    (TIMES, CLOCKS),
    (TIMES, CLOCKS, CLOCK),
    QUARTILES,
    (*QUARTILES, TIMES, CLOCKS),
    (*QUARTILES, TIMES, CLOCKS, CLOCK, GPU + "min", GPU + "max", GPU + "stdev/absolute"),
]
NO_SAMPLES = (TIMES, CLOCKS)
# What the compare side leaves out, and the values that it states instead of its own.
ODDITIES = [
    (("nv/",), {}),
    ((GPU, *NO_SAMPLES), {}),
    ((*QUARTILES, *NO_SAMPLES), {GPU + "mean": "nan"}),
    ((*QUARTILES, *NO_SAMPLES), {GPU + "mean": "0"}),
    ((*QUARTILES, *NO_SAMPLES), {GPU + "min": "1"}),
    (NO_SAMPLES, {CLOCK: "0"}),
    (NO_SAMPLES, {CLOCK: "nan"}),
]


def write_pair(folder, size=480, seed=0):
    """Write ref.json and cmp.json, and return their paths."""
    rng = np.random.default_rng(seed)
    cases = [_case(rng, number) for number in range(size)]
    paths = []
    for name, side in zip(("ref", "cmp"), zip(*cases, strict=True), strict=True):
        path = write_result(folder / f"{name}.json", *(state for state, *_ in side))
        document = json.loads(path.read_text())
        entries = [state for benchmark in document["benchmarks"] for state in benchmark["states"]]
        for entry, (_, left_out, stated) in zip(entries, side, strict=True):
            _alter(entry, left_out, stated, folder)
        path.write_text(json.dumps(document))
        paths.append(path)
    return paths


def _case(rng, number):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    time = pick(4e-6, 100e-6, 999.5e-6, 1.5e-3, 0.3, 2.5)
    spread = pick(0, 0.0001, 0.001, 0.003, 0.003, 0.02, 0.06)
    size = pick(1, 3, 12, 150, 150, 150, 1200)
    step = pick(0, 0, time / 2000, time / 200)
    factor = pick(1, 1, 1, 1, 1, 1, 1.002, 0.996, 1.008, 1.02, 0.97, 1.5, 0.01)
    clock = pick(1, 1, 1, 1, 1 / factor, 1.003, 0.98)
    tail = pick(0, 0, 0, 0.006, 0.04, 0.2)
    era = pick(*LEFT_OUT)
    sides = []
    for is_cmp in False, True:
        times = samples(time, spread=spread, size=size, seed=rng.integers(1 << 30))
        if is_cmp:
            slow = rng.random(size) < tail
            times = times * factor * np.where(slow, rng.uniform(1.05, 1.3, size), 1)
        if step and factor > 0.1:
            times = np.round(times / step) * step
        state = State(times, {"N": number}, f"b{number // 12}", clock=1.98e9 * clock**is_cmp)
        left_out, stated = pick(*LEFT_OUT) if rng.random() < 0.1 else era, {}
        if is_cmp and size > 4 and rng.random() < 0.15:
            left_out, stated = pick(*ODDITIES)
        elif size > 4 and rng.random() < 0.02:
            state.skip = "too large"
        elif size > 4 and rng.random() < 0.02:
            state.times[0] = 0
        elif rng.random() < 0.03:
            state.clock = 0
        elif size == 1 and is_cmp:  # as --profile writes it
            left_out, stated = (CLOCK,), {CLOCKS: "0"}
        sides.append((state, left_out, stated))
    return sides


def _alter(state, left_out, stated, folder):
    kept = [entry for entry in state["summaries"] or () if not entry["tag"].startswith(left_out)]
    for entry in kept:
        if entry["tag"] in stated:
            entry["data"][-1]["value"] = stated[entry["tag"]]
        if entry["tag"] == CLOCKS and CLOCKS in stated:
            (folder / entry["data"][0]["value"]).write_bytes(b"")
    state["summaries"] = kept or None
