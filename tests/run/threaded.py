"""A CPU-only program that really works, and writes its result as NVBench does.

    python threaded.py SHARE [NVBench's options]

A second thread does that share of the benchmark `hash`. The benchmarks around it use one thread.
"""

import hashlib
import json
import sys
import threading
import time
from array import array
from pathlib import Path

DATA = bytes(200_000)  # Hashing this much lets other threads of Python run.
SECONDS = 0.3


def call(share):
    split = int(share * len(DATA))
    helper = threading.Thread(target=hashlib.sha256, args=[DATA[:split]])
    if share:
        helper.start()
    hashlib.sha256(DATA[split:])
    if share:
        helper.join()


def summary(tag, **values):
    kinds = {int: "int64", float: "float64", str: "string"}
    data = [{"name": name, "type": kinds[type(v)], "value": str(v)} for name, v in values.items()]
    return {"tag": tag, "data": data}


def measure(name, share, result):
    times, end = array("f"), time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end or len(times) < 100:
        call(share)
        times.append(time.perf_counter() - start)
    sidecar = Path(f"{result}-bin/{len(name)}.bin")
    sidecar.parent.mkdir(exist_ok=True)
    sidecar.write_bytes(times.tobytes())
    summaries = [
        summary("nv/cpu_only/sample_size", value=len(times)),
        summary("nv/cpu_only/time/cpu/mean", value=sum(times) / len(times)),
        summary("nv/cpu_only/time/cpu/stdev/absolute", value=1e-5),
        summary("nv/json/bin:nv/cpu_only/sample_times", filename=str(sidecar), size=len(times)),
    ]
    state = {"name": "", "device": 0, "axis_values": None, "summaries": summaries}
    return {"name": name, "devices": None, "axes": None, "states": [state | {"is_skipped": False}]}


def main(share, *options):
    result = Path(options[options.index("--jsonbin") + 1])
    shares = {"before": 0, "hash": float(share), "after": 0}
    names = [name for name in shares if name in options] or shares
    benchmarks = [measure(name, shares[name], result) for name in names]
    meta = {
        "argv": ["threaded", *options],
        "version": {"json": {"major": 1, "minor": 0, "patch": 0}},
    }
    result.write_text(json.dumps({"meta": meta, "devices": [], "benchmarks": benchmarks}))


if __name__ == "__main__":
    main(*sys.argv[1:])
