"""The most telling difference between two traces of a state, as one line.

Differences are ranked by their kind, and within a kind by the time of the work that they concern.
The line gives the first. If that is not about the main kernel, it adds how the main kernel differs,
so that a trifle in a short kernel cannot hide it. Where the traced durations show which kernel
carries the change, that is the main one, and if more than its code differs, the others go untold.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from robustcmp.kernels.matching import pair_kernels, pair_transfers
from robustcmp.model.traces import (
    Build,
    Difference,
    Dimensions,
    Explanation,
    Kernel,
    KernelPair,
    StateTrace,
    Transfer,
    TransferPair,
)
from robustcmp.support import units

_Value = TypeVar("_Value")
_Pair = tuple[Kernel, Kernel]

_MOST_NAMES = 3
# A trace has one launch of each kernel, without a warm-up. Between two traces of the same code,
# its duration moves by up to this many seconds and this share of itself.
_DURATION_NOISE = 2e-6
_RELATIVE_DURATION_NOISE = 0.02


class _Clause(NamedTuple):
    kind: Difference
    text: str
    duration: float = 0.0  # of the work that it concerns
    kernel: Kernel | None = None  # on the compare side, if it is about a pair


def explain(ref: StateTrace, cmp: StateTrace, difference: float | None = None) -> Explanation:
    """`difference` is the seconds by which the state's measured time changed."""
    kernels = pair_kernels(ref.kernels, cmp.kernels)
    transfers = pair_transfers(ref.transfers, cmp.transfers)
    # With -G every kernel differs in every way, so nothing more is worth saying.
    if ref.kernels and cmp.kernels and _is_debug(ref) != _is_debug(cmp):
        return Explanation(Difference.BUILD, _debug_side(cmp), kernels, transfers)
    pairs = [(one.ref, one.cmp) for one in kernels if one.ref and one.cmp]
    total = sum(one.duration for one in cmp.kernels) + sum(one.duration for one in cmp.transfers)
    clauses = [
        *_builds(ref, cmp, pairs),
        *_unpaired_kernels(kernels),
        *_transfers(transfers),
        *filter(None, (_kernel(old, new, total) for old, new in pairs)),
    ]
    clauses = clauses or list(_scheduling(ref, cmp, pairs))
    if not clauses:
        return Explanation(Difference.NONE, _no_difference(cmp, pairs), kernels, transfers)
    carrier = _carrier(pairs, difference) if len(kernels) + len(transfers) > 1 else None
    return Explanation(*_most_telling(clauses, pairs, carrier), kernels, transfers)


def _most_telling(
    clauses: Sequence[_Clause], pairs: Sequence[_Pair], carrier: _Pair | None
) -> tuple[Difference, str]:
    main = carrier or max(pairs, key=lambda pair: pair[1].duration, default=None)
    own = next((clause for clause in clauses if main and clause.kernel is main[1]), None)
    if carrier and own and own.kind is not Difference.CODE:
        clauses = [clause for clause in clauses if clause is own or clause.kernel is None]
    kinds = list(Difference)
    first = min(clauses, key=lambda clause: (kinds.index(clause.kind), -clause.duration))
    parts = [first.text, own.text] if own and own is not first else [first.text]
    if carrier:
        old, new = carrier
        subject = "it" if own else f"{new.name} is unchanged, but"
        parts.append(
            f"{subject} took {seconds_text(old.duration)}, now {seconds_text(new.duration)}"
        )
    return first.kind, "; ".join(parts)


def _carrier(pairs: Sequence[_Pair], difference: float | None) -> _Pair | None:
    """The kernel whose traced durations show most of the measured change, if one does."""
    if not difference:
        return None

    def share(pair: _Pair) -> float:
        return (pair[1].duration - pair[0].duration) / difference

    for old, new in sorted(pairs, key=share)[-1:]:
        noise = _DURATION_NOISE + _RELATIVE_DURATION_NOISE * old.duration
        if 0.5 < share((old, new)) < 2 and abs(new.duration - old.duration) > noise:
            return old, new
    return None


def _no_difference(trace: StateTrace, pairs: Sequence[_Pair]) -> str:
    if any(None in (old.code_digest, new.code_digest) for old, new in pairs):
        return "Same kernel names, launched alike; the trace did not see all their machine code"
    if pairs:
        return "Same kernels, launched alike, so look at the data, the host or the machine"
    if trace.transfers:
        return "Same copies and memsets, and no kernel, so look at the host or the machine"
    return "Neither side launches any work on the GPU, so look at the host or the machine"


def _is_debug(trace: StateTrace) -> bool:
    return any(kernel.build and kernel.build.is_debug for kernel in trace.kernels)


def _debug_side(cmp: StateTrace) -> str:
    side, other = ("compare", "reference") if _is_debug(cmp) else ("reference", "compare")
    return f"The {side} side is a debug build (-G), and the {other} side is not"


def _builds(ref: StateTrace, cmp: StateTrace, pairs: Sequence[_Pair]) -> Iterator[_Clause]:
    # Different kernels may come from different libraries, so only pairs show a change of build.
    builds = [(old.build, new.build) for old, new in pairs if old.build and new.build]
    changes = dict.fromkeys(text for pair in builds for text in _build_changes(*pair))
    parts = [f"Another build: {', '.join(changes)}"] if changes else []
    if changes and all(old.code_digest == new.code_digest for old, new in pairs):
        parts[0] += ", with the same machine code"
    if ref.gpu and cmp.gpu and ref.gpu != cmp.gpu and (changes or _differ_in_shape(pairs)):
        parts.append(f"Traced on another GPU: {ref.gpu} → {cmp.gpu}")
    if parts:
        yield _Clause(Difference.BUILD, "; ".join(parts))


def _differ_in_shape(pairs: Sequence[_Pair]) -> bool:
    return any((old.grid, old.block) != (new.grid, new.block) for old, new in pairs)


def _build_changes(old: Build, new: Build) -> Iterator[str]:
    if old.is_debug != new.is_debug:
        yield "now with -G" if new.is_debug else "no longer with -G"
    if old.is_jit != new.is_jit:
        yield f"{'now' if new.is_jit else 'no longer'} compiled from PTX at run time"
    # The driver picks the architecture of what it compiles, so there the PTX says more.
    if old.is_jit == new.is_jit and old.architecture != new.architecture:
        yield f"{old.architecture} → {new.architecture}"
    elif old.ptx != new.ptx:
        yield f"{old.ptx} → {new.ptx}"
    if old.compiler and new.compiler and old.compiler != new.compiler:
        yield f"CUDA {old.compiler} → {new.compiler}"


def _unpaired_kernels(kernels: Sequence[KernelPair]) -> Iterator[_Clause]:
    gone = [one.ref for one in kernels if one.ref and not one.cmp]
    come = [one.cmp for one in kernels if one.cmp and not one.ref]
    before = _launch_counts(one.ref for one in kernels)
    after = _launch_counts(one.cmp for one in kernels)
    # Both sides launch these, but one does so in more shapes or instantiations.
    shared = before.keys() & after.keys()
    for name, duration in _durations(one for one in (*gone, *come) if one.name in shared).items():
        change = "launched in other shapes or instantiations"
        if before[name] != after[name]:
            change = f"{before[name]:,} → {after[name]:,} launches"
        yield _Clause(Difference.LAUNCHES, f"{name}: {change}", duration)
    old = _names(one for one in gone if one.name not in shared)
    new = _names(one for one in come if one.name not in shared)
    if old and new:
        yield _Clause(Difference.KERNELS, f"Other kernels: {old} → {new}")
    elif old or new:
        yield _Clause(Difference.KERNELS, f"{'Now' if new else 'No longer'} launches {old or new}")


def _launch_counts(kernels: Iterable[Kernel | None]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for kernel in filter(None, kernels):
        counts[kernel.name] += kernel.count
    return counts


def _durations(kernels: Iterable[Kernel]) -> dict[str, float]:
    durations: dict[str, float] = {}
    for kernel in kernels:
        durations[kernel.name] = durations.get(kernel.name, 0) + kernel.duration
    return durations


def _names(kernels: Iterable[Kernel]) -> str:
    """Those that take longest, and a count of the rest."""
    durations = _durations(kernels)
    names = sorted(durations, key=lambda name: -durations[name])
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def _transfers(transfers: Sequence[TransferPair]) -> Iterator[_Clause]:
    gone = [one.ref for one in transfers if one.ref and not one.cmp]
    come = [one.cmp for one in transfers if one.cmp and not one.ref]
    if gone or come:
        sides = ("now", come), ("no longer", gone)
        text = ", and ".join(f"{when} {_longest_transfer(own)}" for when, own in sides if own)
        duration = sum(one.duration for one in (*gone, *come))
        yield _Clause(Difference.TRANSFERS, f"N{text[1:]}", duration)
    for pair in transfers:
        if pair.ref and pair.cmp and _amount(pair.ref) != _amount(pair.cmp):
            text = f"{transfer_name(pair.cmp).capitalize()}: {_arrow(pair.ref, pair.cmp, _amount)}"
            yield _Clause(Difference.TRANSFERS, text, max(pair.ref.duration, pair.cmp.duration))


def _longest_transfer(transfers: Sequence[Transfer]) -> str:
    longest = max(transfers, key=lambda one: one.duration)
    more = f" and {len(transfers) - 1:,} more" if len(transfers) > 1 else ""
    return f"{transfer_name(longest)} ({_amount(longest)}){more}"


def _amount(transfer: Transfer) -> str:
    size = bytes_text(transfer.bytes)
    return size if transfer.count == 1 else f"{transfer.count:,} × {size}"


def _kernel(old: Kernel, new: Kernel, total: float) -> _Clause | None:
    """Everything in which a pair differs. The machine code counts only if nothing else does."""
    launch = [
        *_changed("{} launches", old.count, new.count),
        *_changed("grid {}", old.grid, new.grid, shape_text),
        *_changed("block {}", old.block, new.block, shape_text),
        *_changed("cluster {}", old.cluster or (1, 1, 1), new.cluster or (1, 1, 1), shape_text),
    ]
    resources = [
        *_changed("{} registers", old.registers, new.registers),
        *_changed("{} bytes of local memory (spills or arrays)", old.local_bytes, new.local_bytes),
        *_changed("{} bytes of shared memory", old.shared_bytes, new.shared_bytes),
    ]
    so = "so " if resources or old.block != new.block else ""
    resources += _changed(so + "{} blocks fit an SM", old.blocks_per_sm, new.blocks_per_sm)
    if launch or resources:
        kind, parts = Difference.LAUNCHES if launch else Difference.RESOURCES, launch + resources
    elif old.code_digest and new.code_digest and old.code_digest != new.code_digest:
        sizes = _changed("{} bytes", old.code_bytes, new.code_bytes) or ["the same size"]
        share = [f"{new.duration / total:.0%} of the traced time"] if total else []
        kind, parts = Difference.CODE, [f"other machine code ({', '.join(sizes + share)})"]
    else:
        return None
    return _Clause(kind, f"{new.name}: {', '.join(parts)}", max(old.duration, new.duration), new)


def _scheduling(ref: StateTrace, cmp: StateTrace, pairs: Sequence[_Pair]) -> Iterator[_Clause]:
    """The order and the streams follow from most other differences, so they are told only alone."""
    if ref.streams != cmp.streams:
        counts = f"{ref.streams} → {cmp.streams} streams outside CUDA graphs"
        yield _Clause(Difference.LAUNCHES, f"The same work, on {counts}")
    elif [old for old, _ in pairs] != list(ref.kernels):
        yield _Clause(Difference.LAUNCHES, "The same kernels, launched in another order")


def _changed(
    template: str,
    old: _Value | None,
    new: _Value | None,
    spell: Callable[[_Value], str] = "{:,}".format,
) -> list[str]:
    if old is None or new is None or old == new:
        return []
    return [template.format(_arrow(old, new, spell))]


def _arrow(old: _Value, new: _Value, spell: Callable[[_Value], str]) -> str:
    return f"{spell(old)} → {spell(new)}"


def shape_text(shape: Dimensions) -> str:
    """`256` or `32×8`: the dimensions that are 1 at the end are left out."""
    return "×".join(map(str, shape)).removesuffix("×1").removesuffix("×1")


def seconds_text(seconds: float) -> str:
    return units.prefixed(seconds, "s")


def bytes_text(size: int) -> str:
    """Exact, so that different sizes never read alike."""
    for unit, scale in ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10):
        if size and size % scale == 0:
            return f"{size // scale:,} {unit}"
    return units.count(size, "byte")


def transfer_name(transfer: Transfer) -> str:
    if transfer.source is None:
        return f"sets {transfer.destination} memory"
    return f"copies {transfer.source} to {transfer.destination} memory"
