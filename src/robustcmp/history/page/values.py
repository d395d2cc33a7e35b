"""Every series at every point, in the compact form that values.js unpacks."""

from collections.abc import Sequence

import numpy as np

from robustcmp.model.measurements import Floats
from robustcmp.output.page.packing import deflated

# Of a float's 23 bits of fraction this many are dropped. The rest give a value to within 0.004%.
_DROPPED_BITS = 9


def packed_values(series: Sequence[Floats]) -> str:
    """The three upper bytes of each value as a 32-bit float, with like bytes together.

    Neighbouring values share their first bytes, so a year of 10,000 series takes a few megabytes.
    """
    bits = np.array(series, np.float32).ravel().view(np.uint32)
    rounded = (bits + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS << _DROPPED_BITS
    return deflated(
        b"".join((rounded >> shift).astype(np.uint8).tobytes() for shift in (24, 16, 8))
    )
