"""Appends one run of two PyTorch operations to a table: python with_torch.py TABLE.csv"""

import sys
import uuid
from pathlib import Path

import pandas as pd
import torch
from torch.utils.benchmark import Timer

STATEMENTS = {"matmul": "x @ x", "softmax": "x.softmax(-1)"}


def measure(name, size):
    x = torch.rand(size, size, device="cuda", dtype=torch.float16)
    times = Timer(STATEMENTS[name], globals={"x": x}).blocked_autorange().times
    return pd.DataFrame({"benchmark": name, "size": size, "time_s": times})


table = pd.concat(measure(name, size) for name in STATEMENTS for size in (256, 1024, 2048, 4096))
# The Timer waits for the GPU, but it reads the host's clock.
table = table.assign(run=uuid.uuid4().hex, timing="cpu")
path = Path(sys.argv[1])
table.to_csv(path, mode="a", header=not path.exists(), index=False)
