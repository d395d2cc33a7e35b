"""Short names for kernels, and which kernel of one build is which of another."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import TypeVar

from robustcmp.model.traces import Kernel, KernelPair, Transfer, TransferPair

_Work = TypeVar("_Work")

# Inline namespaces that hold a library's version and the architectures that it was built for.
_VERSION_NAMESPACE = re.compile(r"\b(?:(?:_V|CUB|THRUST)_\d\w*|__\d+)::")
_INNERMOST_BRACKETS = re.compile(r"<[^<>()]*>|\([^<>()]*\)")
_OPERATOR_SIGN = re.compile(r"operator[<>=]+|->")
_MANGLED_START = re.compile(r"_Z(N?)L?(?=\d)")
_MANGLED_PART = re.compile(r"L?(\d{1,4})")


@lru_cache(maxsize=4096)
def short_name(signature: str) -> str:
    """`void cub::detail::Sort<int>(int*)` is `Sort`."""
    if start := _MANGLED_START.search(signature):
        return _last_mangled_part(signature[start.end() :], is_nested=bool(start[1]))
    text, removed = _OPERATOR_SIGN.sub("", signature), 1
    while removed:
        text, removed = _INNERMOST_BRACKETS.subn("", text)
    # An expression among the template arguments can leave a bracket open.
    words = re.split(r"[<(]", text)[0].replace("::", " ").split()
    return words[-1] if words else signature


def _last_mangled_part(text: str, is_nested: bool) -> str:
    """The C++ library does not demangle long names. Each part of one starts with its length."""
    name, position = text, 0
    while part := _MANGLED_PART.match(text, position):
        position = part.end() + int(part[1])
        name = text[part.end() : position]
        if not is_nested:
            break
    return name


@lru_cache(maxsize=4096)
def _without_versions(signature: str) -> str:
    return _VERSION_NAMESPACE.sub("", signature)


def pair_kernels(ref: Sequence[Kernel], cmp: Sequence[Kernel]) -> tuple[KernelPair, ...]:
    """Each kernel meets its closest relative, though policy types or versions change its name."""
    pairs = _pair(
        ref,
        cmp,
        lambda one: (one.name, one.code_digest, one.grid, one.block, one.shared_bytes),
        lambda one: (_without_versions(one.signature), one.grid, one.block),
        lambda one: _without_versions(one.signature),
        lambda one: one.code_digest and (one.name, one.code_digest),
        lambda one: one.name,
        lambda one: one.code_digest,  # Only its name has changed.
    )
    return tuple(KernelPair(*pair) for pair in pairs)


def pair_transfers(ref: Sequence[Transfer], cmp: Sequence[Transfer]) -> tuple[TransferPair, ...]:
    pairs = _pair(
        ref,
        cmp,
        lambda one: (one.source, one.destination, one.bytes),
        lambda one: (one.source, one.destination),
    )
    return tuple(TransferPair(*pair) for pair in pairs)


def _pair(
    ref: Sequence[_Work], cmp: Sequence[_Work], *keys: Callable[[_Work], Hashable]
) -> list[tuple[_Work | None, _Work | None]]:
    """Pair by each key in turn what is still single, in order. A key of None matches nothing."""
    partners: dict[int, int] = {}  # from an index into cmp to one into ref
    single: set[int] = set(range(len(ref)))
    for key in keys:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index in sorted(single):
            waiting[key(ref[index])].append(index)
        waiting.pop(None, None)
        for index, work in enumerate(cmp):
            if index not in partners and (candidates := waiting.get(key(work))):
                partners[index] = candidates.popleft()
                single.remove(partners[index])
    return [
        *((ref[index], None) for index in sorted(single)),
        *((ref[partners[i]] if i in partners else None, work) for i, work in enumerate(cmp)),
    ]
