"""Recorded NVBench results behind NVBench's command line, for machines without a GPU.

    python replay.py 'SUITE/base-*/run.json' [--first N] [--fault N:KIND] [NVBench's options]

Round N of a run gets the Nth recording, counted from --first. A duet ignores --first, as its sides
meet the same host. A fault's N is a pattern for the round and the side, as in `2` or `[23]cmp`.

Selection follows NVBench's option_parser.cu, oddities included; test_commandline.py holds it to
what a real program did. Only the standard library is imported, so that a process starts quickly.
"""

import glob
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from array import array
from pathlib import Path

FLAGS = {"--no-batch", "--profile", "-q", "--quiet"}
SETTINGS = {"--timeout", "--min-samples", "--stopping-criterion"}


def parse_values(text):
    if match := re.fullmatch(r"\[\s*([^\]]+?,[^\]]+?)\s*\]", text):
        return [value.strip() for value in match[1].split(",")]
    if match := re.fullmatch(r"\[?\s*([^,\]:]+?)\s*\]?", text):
        return [match[1]]
    raise SystemExit(f"Invalid axis value spec: {text}")


def set_axis(axes, spec):
    match = re.search(r"\s*([^\[:]+?)\s*(?:\[\s*([^\]]*?)\s*\])?\s*=\s*(.+?)\s*$", spec)
    axis = next((axis for axis in axes if axis["name"] == match[1]), None)
    if axis is None:
        raise SystemExit(f"Axis '{match[1]}' not found.")
    inputs = parse_values(match[3])
    if axis["type"] == "type":
        names = [value["input_string"] for value in axis["values"]]
        active = {names.index(name) for name in inputs}
        for index, value in enumerate(axis["values"]):
            value["is_active"] = index in active
        return
    axis["flags"] = match[2] or ""
    convert = {"int64": int, "float64": float, "string": str}[axis["type"]]
    axis["values"] = [
        {"input_string": text, "value": 1 << int(text) if match[2] else convert(text)}
        for text in inputs
    ]


def find_benchmark(benchmarks, handle):
    if number := re.match(r"\s*\+?\d+", handle):
        return benchmarks[int(number[0])]
    for benchmark in benchmarks:
        if benchmark["name"] == handle:
            return benchmark
    raise SystemExit(f"No benchmark named '{handle}'.")


def parse(arguments):
    """The options for all benchmarks, and each -b with its own."""
    common, blocks = [], []
    words = iter(arguments)
    for word in words:
        if word in ("-b", "--benchmark"):
            blocks.append((next(words), []))
        elif word in {"-a", "--axis", "-d", "--devices", "--jsonbin", *SETTINGS}:
            (blocks[-1][1] if blocks and word != "--jsonbin" else common).append(
                (word, next(words))
            )
        elif word not in FLAGS:
            raise SystemExit(f"Unrecognized command-line argument: `{word}`.")
    return common, blocks


def point(state):
    kinds = {"int64": int, "float64": float, "string": str}
    return tuple(kinds[axis["type"]](axis["value"]) for axis in state["axis_values"] or ())


def select(recorded, options):
    benchmark = json.loads(json.dumps(recorded))
    axes = benchmark["axes"] or []
    for option, value in options:
        if option in ("-a", "--axis"):
            set_axis(axes, value)
        elif option in ("-d", "--devices") and benchmark["devices"]:
            benchmark["devices"] = [int(device) for device in value.split(",")]
        elif option == "--timeout":
            benchmark["timeout"] = float(value)
    values = [
        [one.get("value", one["input_string"]) for one in axis["values"] if one.get("is_active", 1)]
        for axis in axes
    ]
    twins = {}
    for state in benchmark["states"]:
        twins.setdefault((benchmark["devices"] and state["device"], point(state)), []).append(state)
    cycles = {key: itertools.cycle(states) for key, states in twins.items()}
    types = [place for place, axis in enumerate(axes) if axis["type"] == "type"]
    slowest_first = types + [place for place in reversed(range(len(axes))) if place not in types]
    names = [axis["name"] for axis in axes]  # all axes of one name report the first one's value
    places = [slowest_first.index(names.index(name)) for name in names]
    combinations = itertools.product(*(values[place] for place in slowest_first))
    wanted = itertools.product(benchmark["devices"] or [None], combinations)
    keys = [(device, tuple(own[place] for place in places)) for device, own in wanted]
    benchmark["states"] = json.loads(json.dumps([next(cycles[key]) for key in keys]))
    return benchmark


def copy_sidecars(benchmarks, source, target):
    states = (state for benchmark in benchmarks for state in benchmark["states"])
    for number, state in enumerate(states):
        for summary in state["summaries"] or ():
            if kind := re.match(r"nv/json/(.*bin):", summary["tag"]):
                field = next(item for item in summary["data"] if item["name"] == "filename")
                name = Path(f"{target.name}-{kind[1]}", f"{number}.bin")
                (target.parent / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(source.parent / field["value"], target.parent / name)
                field["value"] = str(name)


def distort(kind, document):
    """Faults that leave a result behind."""
    states = document["benchmarks"][-1]["states"]
    if kind == "throw":
        states[-1].update(
            is_skipped=True, skip_reason="Unexpected error: out of bounds", summaries=None
        )
    if kind == "vanish":
        states.pop()
    if kind == "rename":
        document["benchmarks"][-1]["name"] += "_again"
    if kind == "move":
        document["devices"][0].update(name="NVIDIA A100", sm_version=800)


def slow_down(document, folder, factor=1.5):
    """As a busy neighbour would, with every time and every sample."""
    states = (state for benchmark in document["benchmarks"] for state in benchmark["states"])
    for summary in (summary for state in states for summary in state["summaries"] or ()):
        field = summary["data"][0]
        if summary["tag"].startswith("nv/json/bin:"):
            path = folder / field["value"]
            samples = array("f", path.read_bytes())
            path.write_bytes(array("f", [factor * sample for sample in samples]).tobytes())
        elif "/time/" in summary["tag"] and not summary["tag"].endswith("relative"):
            field["value"] = str(factor * float(field["value"]))


def misbehave(kind, target):
    print("about to", kind, flush=True)
    if kind == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if kind == "cut":
        target.write_text('{"meta": {')
    if kind == "hang":
        helper = subprocess.Popen(["sleep", "60"])
        print("processes", os.getpid(), helper.pid, flush=True)
        time.sleep(60)
    raise SystemExit(7 if kind == "fail" else 0)


def main(pattern, *arguments):
    own = {"--first": "0", "--fault": os.environ.get("REPLAY_FAULT", "")}
    while arguments[0] in own:
        own[arguments[0]], arguments = arguments[1], arguments[2:]
    common, blocks = parse(arguments)
    target = Path(dict(common)["--jsonbin"])
    number = int(re.sub(r"\D", "", target.parent.name) or 1)
    where, _, fault = own["--fault"].partition(":")
    if not re.fullmatch(f"({where})(ref|cmp)?", f"{number}{target.stem}"):
        fault = None
    if fault not in (None, "throw", "vanish", "rename", "move", "disturb"):
        misbehave(fault, target)
    recordings = sorted(glob.glob(pattern))  # noqa: PTH207 (the pattern may be absolute)
    first = 0 if target.stem.endswith("-duet") else int(own["--first"])
    source = Path(recordings[(first + number - 1) % len(recordings)])
    document = json.loads(source.read_text())
    listed = document["benchmarks"]
    chosen = [(find_benchmark(listed, handle), options) for handle, options in blocks]
    document["benchmarks"] = [
        select(benchmark, common + options) | {"index": index}
        for index, (benchmark, options) in enumerate(chosen or [(one, []) for one in listed])
    ]
    distort(fault, document)
    document["meta"]["argv"] = ["replay", *arguments]
    copy_sidecars(document["benchmarks"], source, target)
    if fault == "disturb":
        slow_down(document, target.parent)
    target.write_text(json.dumps(document))
    print("replayed", source, "on cores", *sorted(os.sched_getaffinity(0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
