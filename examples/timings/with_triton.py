"""Appends one run of a Triton kernel to a table: python with_triton.py TABLE.csv"""

import sys
import uuid
from pathlib import Path

import pandas as pd
import torch
import triton
import triton.language as tl


@triton.jit
def scale(source, target, size, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(target + at, 2 * tl.load(source + at, mask=at < size), mask=at < size)


def measure(size, block):
    x, y = torch.rand(size, device="cuda"), torch.empty(size, device="cuda")
    grid = (triton.cdiv(size, block),)
    times = triton.testing.do_bench(lambda: scale[grid](x, y, size, block), return_mode="all")
    return pd.DataFrame({"benchmark": "scale", "size": size, "block": block, "time_ms": times})


table = pd.concat(measure(2**n, block) for n in range(12, 29, 4) for block in (256, 1024))
table = table.assign(run=uuid.uuid4().hex, device=torch.cuda.get_device_name())
path = Path(sys.argv[1])
table.to_csv(path, mode="a", header=not path.exists(), index=False)
