"""The table of a row's kernels, copies and memsets, as plain text for any display."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from robustcmp.kernels.explain import bytes_text, seconds_text, shape_text, transfer_name
from robustcmp.model.traces import Explanation, Kernel, KernelPair, Transfer

_Work = TypeVar("_Work", Kernel, Transfer)


def _number(value: int | None) -> str:
    return "" if value is None else f"{value:,}"


_KERNEL_COLUMNS: Mapping[str, Callable[[Kernel], str]] = {
    "Kernel": lambda one: one.name,
    "Count": lambda one: _number(one.count),
    "Time": lambda one: seconds_text(one.duration),
    "Grid": lambda one: shape_text(one.grid),
    "Block": lambda one: shape_text(one.block),
    "Cluster": lambda one: shape_text(one.cluster) if one.cluster else "",
    "Registers": lambda one: _number(one.registers),
    "Shared": lambda one: _number(one.shared_bytes),
    "Local": lambda one: _number(one.local_bytes),
    "Blocks/SM": lambda one: _number(one.blocks_per_sm),
    "Code": lambda one: _number(one.code_bytes),
}
_TRANSFER_COLUMNS: Mapping[str, Callable[[Transfer], str]] = {
    "Kernel": lambda one: f"{transfer_name(one)}, {bytes_text(one.bytes)}",
    "Count": lambda one: _number(one.count),
    "Time": lambda one: seconds_text(one.duration),
}


def kernel_table(explanation: Explanation) -> tuple[list[str], list[list[str]]]:
    """The headers and the cells. A cell that differs reads `ref → cmp`; sizes are bytes."""
    lines = [
        *map(_kernel_line, explanation.kernels),
        *(_line(pair.ref, pair.cmp, _TRANSFER_COLUMNS) for pair in explanation.transfers),
    ]
    # A column is left out if it has nothing to say, as for kernels without shared memory.
    headers = [name for name in _KERNEL_COLUMNS if {one.get(name, "") for one in lines} - {"", "0"}]
    return headers, [[line.get(name, "") for name in headers] for line in lines]


def _kernel_line(pair: KernelPair) -> dict[str, str]:
    line = _line(pair.ref, pair.cmp, _KERNEL_COLUMNS)
    ref, cmp = pair.ref, pair.cmp
    if ref and cmp and ref.code_bytes == cmp.code_bytes and ref.code_digest != cmp.code_digest:
        line["Code"] += " (changed)"
    return line


def _line(
    ref: _Work | None, cmp: _Work | None, columns: Mapping[str, Callable[[_Work], str]]
) -> dict[str, str]:
    line = {}
    for name, cell in columns.items():
        values = dict.fromkeys(cell(work) for work in (ref, cmp) if work)
        line[name] = " → ".join(value or "none" for value in values) if any(values) else ""
    if not (ref and cmp):
        line["Kernel"] += f" ({'ref' if ref else 'cmp'} only)"
    return line
