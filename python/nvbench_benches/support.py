"""What the twins share: the work scale and the check of a result."""

import math
import os
import sys


def _read_work_scale() -> float:
    text = os.environ.get("ROBUSTCMP_WORK_SCALE") or "1"
    try:
        scale = float(text)
    except ValueError:
        scale = math.nan
    if not 0.1 <= scale <= 10:
        print(
            f"ROBUSTCMP_WORK_SCALE must be a number from 0.1 to 10, not '{text}'.", file=sys.stderr
        )
        sys.exit(2)
    return scale


# Read at start-up, so that a typing mistake stops the program before it records anything.
WORK_SCALE = _read_work_scale()


def scaled(amount: int) -> int:
    """Apply ROBUSTCMP_WORK_SCALE as the C++ programs do: in steps that keep a round size round."""
    step = max(1, amount // 256)
    extra_steps = math.floor(amount * (WORK_SCALE - 1) / step + 0.5)
    return max(1, amount + extra_steps * step)


def check_result(is_right: bool, what: str) -> None:
    if not is_right:
        raise RuntimeError(f"wrong result: {what}")
