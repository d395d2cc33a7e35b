"""What the timed region of a state launched, and how two such traces differ. Times are seconds."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

Dimensions: TypeAlias = tuple[int, int, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Build:
    """How a kernel's machine code was made."""

    architecture: str  # such as sm_90a
    ptx: str  # The architecture of the PTX that it was made from, such as compute_75.
    compiler: str | None  # The release of CUDA, such as 13.0.
    is_debug: bool = False  # It was built with -G.
    is_jit: bool = False  # The driver compiled it from PTX at run time.


@dataclass(frozen=True, slots=True, kw_only=True)
class Kernel:
    """All launches of one kernel that have the same shape. None is unknown."""

    name: str  # It has no namespace, template arguments or parameters.
    signature: str  # The whole demangled name.
    count: int
    duration: float  # of all the launches together
    grid: Dimensions
    block: Dimensions
    cluster: Dimensions | None = None  # None if it is launched without clusters.
    registers: int  # of each thread
    shared_bytes: int  # of each block, static and dynamic
    local_bytes: int | None = None  # of each thread, for spilled registers and local arrays
    blocks_per_sm: int | None = None
    code_digest: str | None = None
    code_bytes: int | None = None
    build: Build | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Transfer:
    """All copies or memsets of one size between the same kinds of memory."""

    source: str | None  # A kind of memory, such as pageable, pinned or device. A memset has none.
    destination: str
    bytes: int  # of each
    count: int
    duration: float  # of all together


@dataclass(frozen=True, slots=True, kw_only=True)
class StateTrace:
    """The work of one sample of a state, in the order in which each part was first launched."""

    gpu: str | None = None  # the model that it was traced on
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
    text: str  # The most telling difference, as one line.
    kernels: tuple[KernelPair, ...] = ()
    transfers: tuple[TransferPair, ...] = ()
