"""Appends one run of three CuPy functions to a table: python with_cupy.py TABLE.csv"""

import sys
import uuid
from pathlib import Path

import cupy
import pandas as pd
from cupyx.profiler import benchmark


def measure(name, size):
    x = cupy.random.random(size, dtype=cupy.float32)
    times = benchmark(getattr(cupy, name), (x,), n_repeat=200).gpu_times[0]
    return pd.DataFrame({"benchmark": name, "size": size, "time_s": times})


table = pd.concat(measure(name, 2**n) for name in ("sqrt", "sum", "sort") for n in (14, 18, 22, 25))
gpu = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
table = table.assign(run=uuid.uuid4().hex, device=gpu)
path = Path(sys.argv[1])
table.to_csv(path, mode="a", header=not path.exists(), index=False)
