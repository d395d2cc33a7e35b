"""What the timed region of a state launched, and how two such traces differ. Times are seconds."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

Dimensions: TypeAlias = tuple[int, int, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Build:
    """How a kernel's machine code was made."""

    architecture: str  # It is spelled as sm_90a is.
    ptx: str  # The code was made from PTX of this architecture, such as compute_75.
    compiler: str | None  # This is the release of CUDA, such as 13.0.
    is_debug: bool = False  # It was built with -G.
    is_jit: bool = False  # The driver compiled it from PTX at run time.


@dataclass(frozen=True, slots=True, kw_only=True)
class Kernel:
    """All launches of one kernel that have the same shape. None is unknown."""

    name: str  # It has no namespace, template arguments or parameters.
    signature: str  # This is the whole demangled name.
    count: int
    duration: float  # All the launches together take this long.
    grid: Dimensions
    block: Dimensions
    cluster: Dimensions | None = None  # A launch without clusters has None.
    registers: int  # Each thread has this many.
    shared_bytes: int  # Each block has this much, static and dynamic together.
    local_bytes: int | None = None  # Each thread has this much for spills and local arrays.
    blocks_per_sm: int | None = None
    code_digest: str | None = None
    code_bytes: int | None = None
    build: Build | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Transfer:
    """All copies or memsets of one size between the same kinds of memory."""

    source: str | None  # It is a kind of memory, such as pinned or device. A memset has none.
    destination: str
    bytes: int  # Each transfer moves this many.
    count: int
    duration: float  # All the transfers together take this long.


@dataclass(frozen=True, slots=True, kw_only=True)
class StateTrace:
    """The work of one sample of a state, in the order in which each part was first launched."""

    gpu: str | None = None  # It was traced on this model.
    kernels: tuple[Kernel, ...] = ()
    transfers: tuple[Transfer, ...] = ()
    streams: int = 0  # This many received work, apart from that in CUDA graphs.


class Difference(StrEnum):
    """The kinds of difference between two traces. The most telling comes first."""

    BUILD = "build"
    KERNELS = "kernels"
    LAUNCHES = "launches"
    TRANSFERS = "transfers"
    RESOURCES = "resources"
    CODE = "code"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class KernelPair:
    """A kernel on both sides. One that only a single side launches has None on the other."""

    ref: Kernel | None
    cmp: Kernel | None


@dataclass(frozen=True, slots=True)
class TransferPair:
    ref: Transfer | None
    cmp: Transfer | None


@dataclass(frozen=True, slots=True)
class Explanation:
    """How the traces of a row's two sides differ. No verdict depends on it."""

    kind: Difference
    text: str  # It gives the most telling difference in one line.
    kernels: tuple[KernelPair, ...] = ()
    transfers: tuple[TransferPair, ...] = ()
